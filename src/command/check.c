/* `check`: finds the faults that any schedule of a program could meet. */
#include "sim/check.h"
#include "command/program_options.h"
#include "command/results.h"
#include "report/summary.h"
#include "sim/execute.h"

static bool is_among(const sdla_findings *findings, sdla_finding_kind kind) {
  SDLA_EACH (finding, *findings)
    if (finding->kind == kind) return true;
  return false;
}

static sdla_status check(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  sdla_program_file file;
  SDLA_TRY(sdla_given_program(invocation, &file, error));
  sdla_check_options options = {.max_instructions = sdla_given(invocation, "max-instructions")->integer,
                                .progress = &invocation->progress};
  sdla_findings of_values = {0};
  if (sdla_has_inputs(invocation) || file.inputs.count || sdla_program_loads(&file.program)) {
    sdla_values *values = sdla_values_create(arena, file.chip, &file.program,
                                             (sdla_values_options){.threads = 1,
                                                                   .max_instructions = options.max_instructions,
                                                                   .progress = options.progress});
    SDLA_TRY(sdla_given_inputs(invocation, &file, values, error));
    SDLA_TRY(sdla_values_execute(values, file.arguments, arena, &of_values, error));
    sdla_put_values_warning(invocation, values);
    options.tape = sdla_values_tape(values);
  }
  options.too_long = is_among(&of_values, SDLA_LIMIT) ||
                     sdla_program_is_longer(arena, &file.program, file.arguments, options.max_instructions);
  sdla_verdict verdict = {0};
  SDLA_TRY(sdla_program_check(arena, file.chip, &file.program, file.arguments, options, &verdict, error));
  /* Only values show an index that is out of bounds, and only they know which limit they met. */
  sdla_findings *found = &verdict.findings;
  if (found->count && found->items[found->count - 1].kind == SDLA_LIMIT && is_among(&of_values, SDLA_LIMIT))
    found->count--;
  SDLA_EACH (finding, of_values)
    if (!is_among(found, finding->kind)) *SDLA_PUSH(arena, *found) = *finding;
  SDLA_EACH (doubt, verdict.doubts) sdla_warn(invocation, "%s", *doubt);
  if (verdict.gap) sdla_warn(invocation, "%s", verdict.gap);
  if (!sdla_put_findings(invocation, &verdict.findings)) sdla_tree_list(invocation->result, "findings");
  sdla_tree_integer(invocation->result, "instructions", verdict.instructions);
  sdla_tree_integer(invocation->result, "calls", verdict.calls);
  return SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_text_print(text, "%s on %s: no findings in %s macro-instructions\n", sdla_text_at(result, "inputs.program"),
                  sdla_text_at(result, "inputs.chip"), sdla_count_at(text->arena, result, "instructions"));
}

const sdla_command sdla_check_command = {
    .name = "check",
    .summary = "find races, deadlocks and other faults that any schedule of a program could meet",
    .details =
        "The exit status is 1 if there are findings. --input matters only where data steers the program or gives "
        "it indices.",
    .options = {sdla_program_options, sdla_input_options, sdla_chip_options},
    .examples = {"check examples/gemm.npl --define K=8192", "check step.disa --json"},
    .run = check,
    .summarise = summarise,
};

/* `exec`: executes a program for its time, and with arrays for its values too. */
#include "command/general_options.h"
#include "command/program_options.h"
#include "command/results.h"
#include "report/summary.h"
#include "sim/execute.h"
#include "sim/races.h"
#include "study/buffers.h"

typedef struct {
  int32_t buffer;
  const char *path;
  sdla_output *file;
} wanted_output;

typedef SDLA_LIST(wanted_output) wanted_outputs;

static sdla_status open_outputs(sdla_invocation *invocation, const sdla_program *program, wanted_outputs *out,
                                sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  SDLA_EACH (text, sdla_given(invocation, "output")->texts) {
    const char *name;
    wanted_output *wanted = SDLA_PUSH(arena, *out);
    SDLA_TRY(sdla_assignment_split(arena, "--output", *text, &name, &wanted->path, error));
    for (const wanted_output *earlier = out->items; earlier < wanted; earlier++)
      if (sdla_paths_meet(arena, earlier->path, wanted->path))
        return SDLA_REFUSE(error, "--output names %s twice; give each buffer its own file", wanted->path);
    SDLA_TRY_IN(sdla_buffer_find(arena, program, name, &wanted->buffer, error), error, "--output");
    SDLA_TRY(sdla_output_open(arena, wanted->path, &wanted->file, error));
  }
  return SDLA_OK;
}

static sdla_status write_outputs(const sdla_invocation *invocation, const sdla_program *program, sdla_values *values,
                                 const wanted_outputs *outputs, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_buffer *buffers = program->buffers.items;
  SDLA_EACH (wanted, *outputs)
    SDLA_TRY(sdla_buffer_write_npy(arena, &buffers[wanted->buffer], sdla_values_buffer(values, wanted->buffer),
                                   wanted->file, error));
  SDLA_EACH (array, invocation->lent.arrays) {
    int32_t number;
    if (!array->output) continue;
    SDLA_TRY(sdla_buffer_find(arena, program, array->buffer, &number, error));
    sdla_buffer_fetch(arena, &buffers[number], sdla_values_buffer(values, number),
                      (sdla_array){SDLA_FP32, array->output});
  }
  return SDLA_OK;
}

static sdla_status refuse_model_options(const sdla_invocation *invocation, sdla_error *error) {
  const sdla_option *const groups[] = {sdla_general_options, sdla_format_options, sdla_compiler_options};
  for (int i = 0; i < SDLA_COUNT(groups); i++)
    for (const sdla_option *option = groups[i]; option->name; option++)
      if (sdla_given(invocation, option->name)->given)
        return SDLA_REFUSE(error, "--%s is for an ONNX file; a program has its own formats and shapes", option->name);
  return SDLA_OK;
}

static sdla_status execute(sdla_invocation *invocation, sdla_error *error) {
  if (invocation->lent.graph || sdla_general_is_named(sdla_given(invocation, "program")->text))
    return sdla_exec_general(invocation, error);
  SDLA_TRY(refuse_model_options(invocation, error));
  sdla_arena *arena = invocation->arena;
  sdla_program_file file;
  const sdla_program *program = &file.program;
  wanted_outputs outputs = {0};
  SDLA_TRY(sdla_given_program(invocation, &file, error));
  SDLA_TRY(open_outputs(invocation, program, &outputs, error));
  sdla_values *values = NULL;
  if (outputs.count || sdla_has_inputs(invocation) || sdla_program_loads(program)) {
    /* A program written by hand may race. One thread takes its instructions in the same order on every run. */
    sdla_values_options options = sdla_given_values(invocation);
    options.threads = 1;
    options.max_instructions = sdla_given(invocation, "max-instructions")->integer;
    values = sdla_values_create(arena, file.chip, program, options);
    SDLA_TRY(sdla_given_inputs(invocation, &file, values, error));
  }

  sdla_timing_options options = sdla_given_timing(invocation);
  options.max_instructions = sdla_given(invocation, "max-instructions")->integer;
  sdla_timing timing = {0};
  sdla_timer *timer = sdla_timer_create(arena, file.chip, program, options);
  SDLA_TRY(sdla_program_execute(program, timer, values, file.arguments, arena, &timing, error));
  sdla_put_values_warning(invocation, values);
  if (file.automatic && !timing.findings.count) {
    const sdla_tape *tape = sdla_program_loads(program) ? sdla_values_tape(values) : NULL;
    const char *unwritten;
    SDLA_TRY(
        sdla_program_find_races(arena, file.chip, program, file.arguments, tape, &timing.findings, &unwritten, error));
    if (unwritten) sdla_warn(invocation, "%s", unwritten);
    if (timing.total.instructions > SDLA_CHECK_SAMPLE_INSTRUCTIONS)
      sdla_warn(invocation, "races were sought in the first %d instructions; `sdla check` goes through all",
                SDLA_CHECK_SAMPLE_INSTRUCTIONS);
  }
  if (sdla_put_findings(invocation, &timing.findings)) return SDLA_OK;

  SDLA_TRY(write_outputs(invocation, program, values, &outputs, error));
  sdla_put_cost(invocation, invocation->result, file.chip, &timing.total);
  sdla_put_packets(invocation, invocation->result, &timing.total.packets);
  sdla_put_operators(invocation->result, file.chip, &timing);
  return SDLA_OK;
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_text_print(text, "%s on %s\n", sdla_text_at(result, "inputs.program"), sdla_text_at(result, "inputs.chip"));
  sdla_grid grid = {.arena = text->arena};
  sdla_summary_cost(&grid, result);
  sdla_grid_print(&grid, text);
  if (!sdla_tree_at(result, "operators.1")) return;
  sdla_text_print(text, "\n");
  sdla_summary_operators(text, result);
}

static const sdla_option options[] = {
    {"output", SDLA_OPTION_TEXTS, "NAME=FILE.npy", .help = "write a buffer to a file, as float32 or int32",
     .writes = true},
    {0},
};

const sdla_command sdla_exec_command = {
    .name = "exec",
    .summary = "execute a kernel, a compiled program or an ONNX file, for its time and its values",
    .details = "Without --input or --output it gives the time alone. Assembly text runs on the chip that it records.",
    .options = {sdla_program_options, sdla_input_options, options, sdla_chip_options, sdla_general_options,
                sdla_format_options, sdla_compiler_options, sdla_simulation_options, sdla_explain_options},
    .examples = {"exec examples/gemm.npl --define K=8192",
                 "exec examples/vector_add.npl --input a=a.npy --input b=b.npy --output c=c.npy",
                 "exec step.disa --define position=100",
                 "exec model.onnx --dtype fp32 --input x=x.npy --output y=y.npy"},
    .run = execute,
    .summarise = summarise,
};

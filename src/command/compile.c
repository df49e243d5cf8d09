/* `compile`: writes a model's step, or a program, as assembly text; or one operator's kernel as NPL. */
#include "command/kernel_options.h"
#include "command/model_options.h"
#include "command/program_options.h"
#include "command/results.h"
#include "command/split_options.h"
#include "isa/assembly.h"
#include "sim/execute.h"

#include <string.h>

static sdla_status compile_model(sdla_invocation *invocation, sdla_program *out, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  sdla_deployment deployment;
  sdla_model *model;
  sdla_estimate estimated;
  SDLA_TRY(sdla_given_model(invocation, &model, error));
  SDLA_TRY(sdla_given_deployment(invocation, model, &deployment, error));
  SDLA_TRY(sdla_given_split(invocation, &deployment, error));
  if (deployment.split.pp > 1)
    return SDLA_REFUSE(error, "each stage of --pp is a program of its own, and `compile` writes one; use --tp alone");
  SDLA_TRY(sdla_estimate_step(arena, model, &deployment, sdla_given_workload(invocation), &estimated, error));
  sdla_put_model_notes(invocation, model);
  sdla_put_compiler_warnings(invocation, &estimated.measurement.compiled);
  *out = estimated.measurement.compiled.program;
  out->chip = sdla_given(invocation, "chip")->text;
  SDLA_EACH (setting, sdla_given(invocation, "set")->texts) *SDLA_PUSH(arena, out->chip_settings) = *setting;
  *SDLA_PUSH(arena, out->defaults) = estimated.step.graph.last_position;
  return SDLA_OK;
}

/* The NPL of the operator's first kernel, simplified but not yet routed. */
static sdla_status find_operator(sdla_invocation *invocation, const sdla_program *program, const char *label,
                                 const char **out, sdla_error *error) {
  SDLA_TRY_IN(sdla_own_kernels_check_label(invocation->own_kernels, label, error), error, "--operator");
  int32_t kernel = -1;
  bool varies = false;
  SDLA_EACH (call, program->calls) {
    if (strcmp(call->label, label) != 0) continue;
    varies |= kernel >= 0 && kernel != call->kernel;
    if (kernel < 0) kernel = call->kernel;
  }
  if (varies) sdla_warn(invocation, "%s has several kernels, and this is the first; --dump writes them all", label);
  /* The program's kernels were the last to be lowered. */
  kernel += invocation->dumps->kernel_count - program->kernels.count;
  SDLA_EACH (dump, invocation->dumps->list)
    if (dump->kernel == kernel && dump->step == 1) *out = dump->text;
  return SDLA_OK;
}

static sdla_status check_usage(const sdla_invocation *invocation, bool is_program, sdla_error *error) {
  const sdla_option *const model_groups[] = {sdla_workload_options, sdla_format_options, sdla_compiler_options};
  const char *extension = strrchr(sdla_given(invocation, "output")->text, '.');
  bool has_operator = sdla_given(invocation, "operator")->given;
  for (int i = 0; is_program && i < SDLA_COUNT(model_groups); i++)
    for (const sdla_option *option = model_groups[i]; option->name; option++)
      if (sdla_given(invocation, option->name)->given)
        return SDLA_REFUSE(error, "--%s is for a model; a program's parameters are set with --define", option->name);
  if (is_program && (has_operator || sdla_given(invocation, "kernel")->given))
    return SDLA_REFUSE(error, "--operator and --kernel are for a model, and this is a program");
  if (!has_operator && extension && strcasecmp(extension, ".npl") == 0)
    return SDLA_REFUSE(
        error, "this writes assembly, so name the output FILE.disa; for NPL, add --operator NAME or --dump FOLDER");
  return SDLA_OK;
}

static void put_program(sdla_tree result, const sdla_program *program) {
  int64_t instructions = 0;
  SDLA_EACH (kernel, program->kernels) instructions += kernel->instructions.count;
  sdla_tree_integer(result, "kernels", program->kernels.count);
  sdla_tree_integer(result, "instructions_in_text", instructions);
  sdla_tree_boolean(result, "steered_by_data", sdla_program_loads(program));
  sdla_tree written = sdla_tree_list(result, "outputs");
  SDLA_EACH (buffer, program->buffers)
    if (buffer->role == SDLA_OUTPUT || buffer->role == SDLA_STATE) sdla_tree_text(written, NULL, buffer->name);
}

static sdla_status compile(sdla_invocation *invocation, sdla_error *error) {
  const char *source = sdla_given(invocation, "model")->text, *label = sdla_given(invocation, "operator")->text;
  sdla_output *output;
  sdla_program_file file;
  SDLA_TRY(check_usage(invocation, sdla_path_is_program(source), error));
  const char *path = sdla_given(invocation, "output")->text, *extension = strrchr(path, '.');
  /* A program may be rewritten in place, in its own language. */
  if (!extension || strcasecmp(extension, label ? ".npl" : ".disa") != 0)
    sdla_path_reserve(invocation->arena, path, "output");
  SDLA_TRY(sdla_output_open(invocation->arena, path, &output, error));
  sdla_warn_unused(invocation, "exact network", "on what is compiled");
  if (sdla_path_is_program(source))
    sdla_warn_unused(invocation, "chips tp pp dp ep micro-batches kv-compression kv-recent", "on a program");
  if (label && !invocation->dumps) invocation->dumps = sdla_dumps_create(invocation->arena);
  if (sdla_path_is_program(source))
    SDLA_TRY(sdla_load_as_given(invocation, source, invocation->own_kernels->defines, &file, error));
  else
    SDLA_TRY(compile_model(invocation, &file.program, error));
  SDLA_TRY(sdla_own_kernels_check(invocation->own_kernels, error));
  const char *text = "";
  if (label) {
    SDLA_TRY(find_operator(invocation, &file.program, label, &text, error));
  } else {
    text = sdla_assembly_print(invocation->arena, &file.program);
    put_program(invocation->result, &file.program);
  }
  sdla_output_write(output, text, strlen(text));
  return sdla_output_commit(output, error);
}

static sdla_status compile_with_kernels(sdla_invocation *invocation, sdla_error *error) {
  return sdla_run_with_kernels(invocation, compile, error);
}

static void summarise(sdla_text *text, const json_t *result) {
  const char *label = sdla_text_at(result, "inputs.operator"), *path = sdla_text_at(result, "inputs.output");
  double kernels = sdla_number_at(result, "kernels");
  sdla_text_print(text, "wrote %s for %s: ", path, sdla_text_at(result, "inputs.chip"));
  if (*label)
    sdla_text_print(text, "edit it, and put it back with --kernel %s=%s\n", label, path);
  else
    sdla_text_print(text, "%.0f kernel%s, with %s lines of macro-instructions\n", kernels, kernels == 1 ? "" : "s",
                    sdla_count_at(text->arena, result, "instructions_in_text"));
}

static const sdla_option options[] = {
    {"model", SDLA_OPTION_TEXT, "MODEL|PROGRAM", "a model, as for `estimate`, or a .npl, .disa or .ttir file",
     .required = true, .positional = true},
    {"output", SDLA_OPTION_TEXT, "FILE.disa", "where to write", .alias = "-o", .required = true},
    {"operator", SDLA_OPTION_TEXT, "NAME", .help = "write only this operator's kernel, as NPL, to start your own from"},
    {0},
};

const sdla_command sdla_compile_command = {
    .name = "compile",
    .summary = "write a kernel, or one step of a model, as assembly text",
    .details = "The text records its chip and arguments, so `exec`, `check` and `debug` need nothing else.",
    .options = {options, sdla_workload_options, sdla_kernel_options, sdla_chip_options, sdla_split_options,
                sdla_format_options, sdla_compression_options, sdla_compiler_options, sdla_simulation_options},
    .examples = {"compile llama-3.2-1b --phase decode --context 1024 -o step.disa",
                 "compile llama-3.2-1b --operator qkv -o qkv.npl",
                 "compile examples/gemm.npl --define K=8192 --dump passes -o gemm.disa"},
    .run = compile_with_kernels,
    .summarise = summarise,
};

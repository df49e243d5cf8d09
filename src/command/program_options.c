/* Reads a program, and the arrays for its buffers, from options. */
#include "command/program_options.h"

#include "command/groups.h"
#include "report/escape.h"
#include "study/buffers.h"

const sdla_option sdla_program_options[] = {
    {"program", SDLA_OPTION_TEXT, "PROGRAM", "a .npl, .disa or .ttir file", .required = true, .positional = true},
    {"define", SDLA_OPTION_TEXTS, "NAME=VALUE", "set one of the program's parameters or arguments", .alias = "-D"},
    {"max-instructions", SDLA_OPTION_COUNT, "N", "stop a program that has not ended after N macro-instructions",
     .fallback = "100000000", .minimum = 1},
    {0},
};

sdla_status sdla_load_as_given(sdla_invocation *invocation, const char *path, sdla_defines *defines,
                               sdla_program_file *out, sdla_error *error) {
  const sdla_option_value *chip = sdla_given(invocation, "chip"), *settings = sdla_given(invocation, "set");
  sdla_program_request request = {.path = path,
                                  .text = invocation->lent.program_text,
                                  .chip = chip->text,
                                  .chip_chosen = chip->given,
                                  .settings = settings->texts.items,
                                  .setting_count = settings->texts.count,
                                  .defines = defines,
                                  .dumps = invocation->dumps};
  SDLA_TRY(sdla_program_load(invocation->arena, &request, out, error));
  const sdla_program *program = &out->program;
  sdla_put_known_errors(invocation->result, out->chip);
  if (out->warning) sdla_warn(invocation, "%s", out->warning);
  sdla_tree_text(invocation->inputs, "chip", program->chip);
  sdla_tree set = sdla_tree_list(invocation->inputs, "set"),
            arguments = sdla_tree_object(invocation->inputs, "arguments");
  SDLA_EACH (setting, program->chip_settings) sdla_tree_text(set, NULL, *setting);
  for (int i = 0; i < program->registers.arguments.count; i++)
    sdla_tree_integer(arguments,
                      sdla_escaped(invocation->arena, program->registers.arguments.items[i], SDLA_KEEP_LINES),
                      out->arguments[i]);
  return SDLA_OK;
}

sdla_status sdla_given_program(sdla_invocation *invocation, sdla_program_file *out, sdla_error *error) {
  const sdla_option_value *given = sdla_given(invocation, "define");
  sdla_defines *defines;
  SDLA_TRY(sdla_defines_create(invocation->arena, given->texts.items, given->texts.count, &defines, error));
  return sdla_load_as_given(invocation, sdla_given(invocation, "program")->text, defines, out, error);
}

const sdla_option sdla_input_options[] = {
    {"input", SDLA_OPTION_TEXTS, "NAME=FILE.npy", .help = "fill a buffer from a file, rounding to its format"},
    {0},
};

bool sdla_has_inputs(const sdla_invocation *invocation) {
  return sdla_given(invocation, "input")->given || invocation->lent.arrays.count > 0;
}

sdla_status sdla_given_inputs(sdla_invocation *invocation, const sdla_program_file *file, sdla_values *values,
                              sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_program *program = &file->program;
  bool *filled = SDLA_NEW(arena, bool, program->buffers.count);
  SDLA_EACH (text, sdla_given(invocation, "input")->texts) {
    const char *name, *path;
    int32_t buffer;
    SDLA_TRY(sdla_assignment_split(arena, "--input", *text, &name, &path, error));
    SDLA_TRY_IN(sdla_buffer_find(arena, program, name, &buffer, error), error, "--input");
    if (filled[buffer]) return SDLA_REFUSE(error, "--input fills %s twice", name);
    SDLA_TRY(
        sdla_buffer_read_npy(arena, &program->buffers.items[buffer], sdla_values_buffer(values, buffer), path, error));
    filled[buffer] = true;
  }
  SDLA_EACH (array, invocation->lent.arrays) {
    int32_t number;
    SDLA_TRY(sdla_buffer_find(arena, program, array->buffer, &number, error));
    const sdla_buffer *buffer = &program->buffers.items[number];
    if (array->count != (size_t)sdla_buffer_count(buffer))
      return SDLA_REFUSE(error, "buffer %s has %lld values, and its array %zu", buffer->name,
                         (long long)sdla_buffer_count(buffer), array->count);
    if (!array->input) continue;
    sdla_buffer_store(arena, buffer, sdla_values_buffer(values, number), (sdla_array){SDLA_FP32, (void *)array->input});
    filled[number] = true;
  }
  SDLA_EACH (input, file->inputs) {
    int32_t number;
    SDLA_TRY(sdla_buffer_find(arena, program, input->buffer, &number, error));
    if (filled[number]) continue;
    const sdla_buffer *buffer = &program->buffers.items[number];
    sdla_array memory = sdla_values_buffer(values, number);
    SDLA_TRY(input->scales ? sdla_buffer_read_codes(arena, buffer, memory, input->path, input->scales, error)
                           : sdla_buffer_read_npy(arena, buffer, memory, input->path, error));
    filled[number] = true;
  }
  const char *first = NULL;
  int missing = 0;
  for (int i = 0; i < program->buffers.count; i++) {
    const sdla_buffer *buffer = &program->buffers.items[i];
    if (!filled[i] && (buffer->role == SDLA_INPUT || buffer->role == SDLA_WEIGHT) && !missing++) first = buffer->name;
  }
  if (missing)
    sdla_warn(invocation, "no --input fills %s%s, so zeros stand in", first,
              missing > 1 ? sdla_arena_format(arena, " or %d more", missing - 1) : "");
  return SDLA_OK;
}

void sdla_put_values_warning(sdla_invocation *invocation, const sdla_values *values) {
  if (values && sdla_values_warning(values)) sdla_warn(invocation, "%s", sdla_values_warning(values));
}

#include "study/program_file.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "isa/assembly.h"
#include "isa/verify.h"
#include "kernel/alone.h"
#include "kernel/npl.h"

#include <string.h>

/* A program may come from a stranger and name any path. So the file must not keep us waiting, and nothing of it is
 * quoted unless it is a chip. */
static sdla_status load_recorded_chip(sdla_arena *arena, sdla_program_file *file, sdla_error *error) {
  const sdla_program *program = &file->program;
  bool is_file = !sdla_chip_built_in(arena, program->chip) && sdla_path_exists(program->chip);
  if (is_file && !sdla_path_holds_data(program->chip)) return SDLA_REFUSE(error, "it is empty, or not a regular file");
  sdla_status status = sdla_chip_load(arena, program->chip, program->chip_settings.items, program->chip_settings.count,
                                      &file->chip, error);
  if (status == SDLA_OK || !is_file ||
      sdla_chip_load(arena, program->chip, NULL, 0, &file->chip, &(sdla_error){0}) == SDLA_OK)
    return status;
  return SDLA_REFUSE(error, "it does not load as a chip; give it to `sdla show chip` to see why");
}

/* Settles on a chip, and records it in the program. */
static sdla_status load_chip(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *file,
                             sdla_error *error) {
  sdla_program *program = &file->program;
  bool recorded = program->chip && !request->chip_chosen;
  if (!recorded) {
    program->chip = request->chip;
    program->chip_settings.count = 0;
  }
  for (int i = 0; i < request->setting_count; i++) *SDLA_PUSH(arena, program->chip_settings) = request->settings[i];
  file->chip = request->loaded;
  if (file->chip && !program->chip_settings.count && strcmp(file->chip->name, program->chip) == 0) return SDLA_OK;
  if (!recorded)
    return sdla_chip_load(arena, program->chip, program->chip_settings.items, program->chip_settings.count, &file->chip,
                          error);
  SDLA_TRY_IN(load_recorded_chip(arena, file, error), error, "%s records chip %s (--chip chooses another)", file->path,
              program->chip);
  return SDLA_OK;
}

static sdla_status read_assembly(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *file,
                                 sdla_error *error) {
  sdla_program *program = &file->program;
  SDLA_TRY(sdla_assembly_parse(arena, file->path, file->text, program, error));
  for (int i = 0; i < program->defaults.count; i++) {
    const char *name = program->registers.arguments.items[i], *value = sdla_defines_take(request->defines, name);
    if (value) SDLA_TRY_IN(sdla_count_parse(value, &program->defaults.items[i], error), error, "--define %s", name);
  }
  return load_chip(arena, request, file, error);
}

static sdla_status read_npl(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *file,
                            sdla_error *error) {
  sdla_npl_kernel source;
  sdla_kernel kernel;
  file->program.chip = sdla_npl_chip(arena, file->text);
  SDLA_TRY(load_chip(arena, request, file, error));
  SDLA_TRY(
      sdla_npl_parse(arena, file->path, file->text, &(sdla_npl_setting){file->chip, request->defines}, &source, error));
  file->automatic = !source.ir->synchronised;
  const sdla_target target = {file->chip, file->chip->cluster_sram_bytes, .dumps = request->dumps};
  SDLA_TRY(sdla_ir_lower(source.ir, &target, &kernel, error));
  sdla_program_of_kernel(arena, source.ir, &kernel, source.arguments.items, &file->program);
  return SDLA_OK;
}

static sdla_status read_triton(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *file,
                               sdla_error *error) {
  sdla_triton_launch launch;
  sdla_triton_kernel compiled;
  SDLA_TRY(sdla_triton_launch_read(arena, file->path, file->text, &launch, error));
  file->program.chip = launch.chip;
  SDLA_EACH (setting, launch.settings) *SDLA_PUSH(arena, file->program.chip_settings) = *setting;
  SDLA_TRY(load_chip(arena, request, file, error));
  const sdla_target target = {file->chip, file->chip->cluster_sram_bytes, .dumps = request->dumps};
  SDLA_TRY(sdla_triton_compile(arena, file->path, file->text, &launch, request->defines, &target, &compiled, error));
  sdla_program_of_kernel(arena, compiled.ir, &compiled.kernel, NULL, &file->program);
  file->inputs = compiled.inputs;
  file->source = compiled.kernel.source;
  file->source_text = compiled.kernel.source_text ? compiled.kernel.source_text : "";
  file->warning = compiled.warning;
  return SDLA_OK;
}

typedef struct {
  const char *extension;
  /* Fills in the program, with a default for every argument, and the chip. */
  sdla_status (*read)(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *file,
                      sdla_error *error);
} language;

static const language languages[] = {{".npl", read_npl}, {".disa", read_assembly}, {".ttir", read_triton}};

static const language *language_of(const char *path) {
  const char *extension = strrchr(path, '.');
  for (int i = 0; extension && i < SDLA_COUNT(languages); i++)
    if (strcasecmp(extension, languages[i].extension) == 0) return &languages[i];
  return NULL;
}

static const char *with_plain_newlines(sdla_arena *arena, sdla_bytes text) {
  if (!strchr(text.bytes, '\r')) return text.bytes;
  char *plain = SDLA_NEW(arena, char, text.length + 1), *to = plain;
  for (const char *at = text.bytes; *at; at++)
    if (at[0] != '\r' || at[1] != '\n') *to++ = (char)(*at == '\r' ? '\n' : *at);
  return plain;
}

bool sdla_path_is_program(const char *path) { return language_of(path) != NULL; }

sdla_status sdla_program_load(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *out,
                              sdla_error *error) {
  const language *written_in = language_of(request->path);
  if (!written_in) {
    sdla_text known = {.arena = arena};
    for (int i = 0; i < SDLA_COUNT(languages); i++)
      sdla_text_print(&known, "%s%s", i ? " or " : "", languages[i].extension);
    return SDLA_REFUSE(error, "%s: a program's name ends in %s; `sdla compile MODEL -o FILE.disa` makes one of a model",
                       request->path, sdla_text_string(&known));
  }
  sdla_bytes text = {request->text};
  if (!text.bytes) {
    SDLA_TRY(sdla_file_read_text(arena, request->path, SDLA_PROGRAM_MAX_BYTES, &text, error));
    text.bytes = with_plain_newlines(arena, text);
  }
  *out = (sdla_program_file){
      .path = request->path, .text = text.bytes, .source = request->path, .source_text = text.bytes};
  SDLA_TRY(written_in->read(arena, request, out, error));
  if (request->defines) SDLA_TRY(sdla_defines_check(request->defines, error));
  sdla_status status = sdla_program_verify(out->chip, &out->program, error);
  if (status != SDLA_OK && strncmp(error->message, out->path, strlen(out->path)) != 0)
    sdla_error_prefix(error, "%s", out->path);
  SDLA_TRY(status);
  const sdla_program *program = &out->program;
  out->arguments = sdla_arena_copy(arena, program->defaults.items, (size_t)program->defaults.count, sizeof(int64_t));
  return SDLA_OK;
}

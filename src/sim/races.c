#include "sim/races.h"

#include <string.h>

sdla_status sdla_program_find_races(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                                    const int64_t *arguments, const sdla_tape *tape, sdla_findings *findings,
                                    const char **unwritten, sdla_error *error) {
  sdla_verdict verdict = {0};
  const sdla_check_options options = {.max_instructions = SDLA_CHECK_SAMPLE_INSTRUCTIONS, .tape = tape};
  SDLA_TRY(sdla_program_check(arena, chip, program, arguments, options, &verdict, error));
  const char *read = NULL;
  SDLA_EACH (finding, verdict.findings) {
    if (finding->kind == SDLA_RACE) *SDLA_PUSH(arena, *findings) = *finding;
    if (finding->kind == SDLA_UNWRITTEN && !read) read = finding->message;
  }
  if (unwritten) *unwritten = read ? sdla_arena_format(arena, "%.*s", (int)strcspn(read, "\n"), read) : verdict.gap;
  return SDLA_OK;
}

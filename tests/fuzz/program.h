/* What the targets of the three languages share: whatever loads must print as assembly that reads back the same, and
 * must take a short run and a short check. */
#pragma once

#include "fuzz/target.h"
#include "fuzz/words.h"

#include "isa/assembly.h"
#include "isa/verify.h"
#include "sim/check.h"
#include "sim/execute.h"
#include "study/program_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FUZZ_MOST_INSTRUCTIONS = 100, FUZZ_MOST_CHIPS = 8, FUZZ_MOST_ITERATIONS = 10000 };

static inline void fuzz_require(bool holds, const char *text, const char *complaint) {
  if (holds) return;
  (void)fprintf(stderr, "%s\n%s\n", text, complaint);
  abort();
}

static inline void fuzz_round_trip(sdla_arena *arena, const sdla_program_file *file) {
  const char *text = sdla_assembly_print(arena, &file->program);
  sdla_program again;
  sdla_error error;
  fuzz_require(sdla_assembly_parse(arena, "printed.disa", text, &again, &error) == SDLA_OK &&
                   sdla_program_verify(file->chip, &again, &error) == SDLA_OK,
               text, error.message);
  const char *second = sdla_assembly_print(arena, &again);
  fuzz_require(strcmp(text, second) == 0, text, second);
}

/* Loading it for each input would take most of the time. */
static inline const sdla_chip *fuzz_default_chip(void) {
  static sdla_arena *arena;
  static const sdla_chip *chip;
  sdla_error error;
  if (!arena) {
    arena = sdla_arena_create();
    if (!arena || sdla_chip_load(arena, "maia200", NULL, 0, &chip, &error) != SDLA_OK) abort();
  }
  return chip;
}

/* A loop that issues nothing escapes the limit on instructions, and every tile takes its honest time over it. */
static inline bool fuzz_loops_long(const sdla_program *program) {
  SDLA_EACH (kernel, program->kernels)
    for (int level = 0; level < SDLA_LEVEL_COUNT; level++)
      SDLA_EACH (operation, kernel->code[level]) {
        int32_t constant = operation->a - sdla_first_constant(&kernel->registers);
        if (operation->kind == SDLA_LOOP && constant >= 0 && constant < kernel->registers.constants.count &&
            kernel->registers.constants.items[constant] > FUZZ_MOST_ITERATIONS)
          return true;
      }
  return false;
}

static inline sdla_status fuzz_program(sdla_arena *arena, const char *path, bool runs, sdla_error *error) {
  sdla_program_file file;
  const sdla_chip *chip = fuzz_default_chip();
  SDLA_TRY(sdla_program_load(arena, &(sdla_program_request){.path = path, .chip = chip->name, .loaded = chip}, &file,
                             error));
  fuzz_round_trip(arena, &file);
  const sdla_program *program = &file.program;
  if (!runs || sdla_program_loads(program) || program->chips > FUZZ_MOST_CHIPS || fuzz_loops_long(program))
    return SDLA_OK;
  sdla_timer *timer =
      sdla_timer_create(arena, file.chip, program, (sdla_timing_options){.max_instructions = FUZZ_MOST_INSTRUCTIONS});
  SDLA_TRY(sdla_timer_execute(timer, file.arguments, arena, &(sdla_timing){0}, error));
  return sdla_program_check(arena, file.chip, program, file.arguments,
                            (sdla_check_options){.max_instructions = FUZZ_MOST_INSTRUCTIONS}, &(sdla_verdict){0},
                            error);
}

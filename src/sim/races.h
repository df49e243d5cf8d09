/* Automatic semaphores trust that the members of a section do not depend on each other. This holds a user to that. */
#pragma once

#include "sim/check.h"

/* Adds the races among a program's first instructions. The tape is NULL for a program that does not load.
 * `unwritten`, which may be NULL, gets the first sign of values that nothing wrote, or NULL. */
sdla_status sdla_program_find_races(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                                    const int64_t *arguments, const sdla_tape *tape, sdla_findings *findings,
                                    const char **unwritten, sdla_error *error);

/* The checker: finds the faults that any schedule of a program could meet. It computes no values and keeps no clock. */
#pragma once

#include "base/progress.h"
#include "sim/tape.h"

typedef struct {
  int64_t max_instructions; /* with the calls; 0 for no limit */
  const sdla_tape *tape;    /* what the control processors load; NULL for a program that does not */
  const sdla_progress *progress;
  bool too_long; /* it is known to pass max_instructions, so only its start is checked */
} sdla_check_options;

/* Start from zeros. */
typedef struct {
  sdla_findings findings;
  SDLA_LIST(const char *) doubts; /* what it could not decide, for people */
  const char *gap;                /* says which part of an output nothing wrote; or NULL */
  int64_t instructions, calls;
} sdla_verdict;

/* Long programs repeat themselves, and the checker is slower than the timing engine. */
enum { SDLA_CHECK_SAMPLE_INSTRUCTIONS = 1000000 };

/* Whether its control code issues more than so many instructions and calls. False where that code faults, or loads. */
bool sdla_program_is_longer(sdla_arena *arena, const sdla_program *program, const int64_t *arguments, int64_t limit);

/* Goes through one execution of a verified program. The verdict's lists and texts go in `arena`. */
sdla_status sdla_program_check(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                               const int64_t *arguments, sdla_check_options options, sdla_verdict *verdict,
                               sdla_error *error);

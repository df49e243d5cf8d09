/* The values engine: executes a program for what it computes. */
#pragma once

#include "base/progress.h"
#include "numeric/host.h"
#include "sim/tape.h"

typedef struct {
  int threads;
  bool exact;         /* every DMA really copies, and every product is done at once */
  bool shuffled;      /* for tests: one thread, in an order drawn from the seed among those that the semaphores allow */
  bool steering_only; /* computes only the integers that steer; any other int32 buffer keeps what it was given */
  int64_t max_instructions; /* of the calls that load, in one execution; 0 for no limit */
  uint64_t seed;
  const sdla_progress *progress;
} sdla_values_options;

/* Borrows the chip and the program. */
typedef struct sdla_values sdla_values;

sdla_values *sdla_values_create(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                                sdla_values_options options);

/* Lends host memory, of the buffer's format and length, to be one of the program's buffers. An FP32 buffer that the
 * program only reads may be lent in BF16 or FP16, and is widened as it is read; and a sparse one, already pruned, in
 * its dense format with the same strides, which is faster. */
void sdla_values_bind(sdla_values *values, int32_t buffer, sdla_array array);
/* A buffer's memory. One that was never bound is zeros, reserved on first use. */
sdla_array sdla_values_buffer(sdla_values *values, int32_t buffer);

/* Those two are for chip 0, whose weights and inputs every chip shares unless it is lent its own. */
void sdla_values_bind_on(sdla_values *values, int32_t chip, int32_t buffer, sdla_array array);
sdla_array sdla_values_buffer_on(sdla_values *values, int32_t chip, int32_t buffer);

/* The calling thread's kernels, for work between executions. */
sdla_host *sdla_values_host(const sdla_values *values);

/* Executes the program once. A fault ends it and is added to `findings`, in `arena`, which is of the
 * same family as the engine's. */
sdla_status sdla_values_execute(sdla_values *values, const int64_t *arguments, sdla_arena *arena,
                                sdla_findings *findings, sdla_error *error);

/* Always that of the latest execution. It lives as long as the engine. */
const sdla_tape *sdla_values_tape(const sdla_values *values);
/* Names the first integer that an `exact` term has lost in any execution, or is NULL. */
const char *sdla_values_warning(const sdla_values *values);

/* Does the pieces of a finished plan on the host. Nothing here allocates, so threads may share a plan. */
#pragma once

#include "sim/values.h"
#include "sim/values/plan.h"

/* Where one call has a parameter. */
typedef struct {
  sdla_array array;
  int64_t offset;
} sdla_bound;

/* An index of a gather or a scatter that lies outside its operand. */
typedef struct {
  const sdla_action *action; /* NULL if there is none */
  int64_t position, index, limit;
} sdla_bad_index;

/* An integer that an exact term lost. The run goes on, since a mask or a minimum may yet discard it. */
typedef struct {
  const sdla_action *action;
  double integer; /* 0 if there is none */
} sdla_lost_integer;

void sdla_findings_add_bad_index(sdla_arena *arena, sdla_findings *findings, const sdla_kernel *kernel,
                                 const sdla_bad_index *fault);
/* The first becomes the engine's warning. */
void sdla_values_note_lost(sdla_values *values, const sdla_kernel *kernel, sdla_lost_integer lost);

/* A block of a sum, which is the work of one thread. */
typedef struct {
  const sdla_sum *sum;
  int64_t row, rows, column, columns;
} sdla_sum_block;

void sdla_perform_sum(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                      const sdla_sum_block *block);
/* False, with `fault` set, if it meets a bad index. Only a vector instruction sets `lost`. */
bool sdla_perform_action(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                         const sdla_action *action, sdla_bad_index *fault, sdla_lost_integer *lost);

/* Does the pieces of a finished plan on the host. Nothing here allocates, so threads may share a plan. */
#pragma once

#include "numeric/host.h"
#include "sim/values/plan.h"

/* Where one call has a parameter. */
typedef struct {
  sdla_array array;
  int64_t offset;
} sdla_bound;

/* An index of a gather or a scatter that lies outside its operand, or an integer that an expression lost. */
typedef struct {
  const sdla_action *action; /* NULL if there is none */
  int64_t position, index, limit;
  double lost;
} sdla_bad_index;

void sdla_findings_add_bad_index(sdla_arena *arena, sdla_findings *findings, const sdla_kernel *kernel,
                                 const sdla_bad_index *fault);

/* A block of a sum, which is the work of one thread. */
typedef struct {
  const sdla_sum *sum;
  int64_t row, rows, column, columns;
} sdla_sum_block;

void sdla_perform_sum(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                      const sdla_sum_block *block);
/* False, with `fault` set, if it meets a bad index. */
bool sdla_perform_action(sdla_host *host, const sdla_plan *plan, const sdla_bound *parameters,
                         const sdla_action *action, sdla_bad_index *fault);

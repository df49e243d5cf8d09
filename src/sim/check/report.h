/* Puts what the checker saw of a call into words. */
#pragma once

#include "sim/check.h"
#include "sim/check/accesses.h"
#include "sim/check/homes.h"

/* One walk through a call, on one chip. */
typedef struct {
  const sdla_program *program;
  const sdla_call *call;
  sdla_order *order;
  sdla_accesses *accesses;
  sdla_stamp *last_transfers; /* by queue */
  sdla_homes *homes;
} sdla_walk;

/* Each adds to the verdict, in `arena`, unless an earlier call had a finding of that kind at the same lines. */

/* Races and unwritten reads. */
void sdla_report_conflicts(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk);
/* Of a call that ran to its end: unbalanced semaphores and transfers in flight. */
void sdla_report_leftovers(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk);
/* Of a program that ran to its end. `contents` is by buffer. */
void sdla_report_gap(sdla_arena *arena, sdla_verdict *verdict, const sdla_program *program,
                     const sdla_contents *contents);
/* Of a call without races: pairings that are ambiguous all the same, and scatters. Returns whether there are any. */
bool sdla_report_doubts(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk, bool tried_all);

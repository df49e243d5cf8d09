/* Shares the work of a plan among threads. Each value is computed by one thread, in one way, whatever their number. */
#pragma once

#include "base/threads.h"
#include "sim/values/perform.h"

typedef struct {
  sdla_threads threads;
  sdla_host **hosts;   /* one for each thread */
  sdla_random *random; /* for tests: if set, one thread takes each round's actions in a drawn order */
} sdla_team;

/* A run of actions that is done before the next begins. */
typedef struct {
  int32_t end; /* in `order` */
  bool shared; /* it is one round, with work enough to share */
} sdla_shift;

/* How a team gets through a plan. */
typedef struct {
  SDLA_LIST(sdla_sum_block) blocks;
  bool blocks_shared;
  int32_t *order; /* of the actions */
  SDLA_LIST(sdla_shift) shifts;
} sdla_rota;

/* For a plan whose sums are joined. The rota points into it. */
sdla_rota sdla_team_divide(const sdla_team *team, sdla_arena *arena, const sdla_plan *plan);
/* Gives the first bad index in the plan's own order, if there is one, and likewise the first lost integer. */
sdla_bad_index sdla_team_run(sdla_team *team, const sdla_plan *plan, const sdla_rota *rota,
                             const sdla_bound *parameters, sdla_lost_integer *out_lost);

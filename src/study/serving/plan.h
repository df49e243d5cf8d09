/* The search for the cheapest deployment that meets latency targets. Every candidate is a whole replay. */
#pragma once

#include "study/serving/bill.h"
#include "study/standing.h"

typedef enum { SDLA_LEAST_COST, SDLA_LEAST_POWER, SDLA_FEWEST_CHIPS } sdla_objective;

typedef struct {
  sdla_service service; /* all but its pools' chips and splits; the first pool's deployment is the pattern */
  const sdla_load *load;
  const sdla_prices *prices;
  int64_t max_chips;
  double max_power_w; /* infinite for no limit */
  sdla_objective objective;
  bool keeps_max_batch, keeps_max_tokens;
  sdla_standing *standing; /* counts what is tried */
} sdla_plan_request;

typedef struct {
  sdla_service service;
  sdla_served served; /* without its lists */
  sdla_bill bill;
  double objective;
  double ratio;     /* of latency to target, the larger of the two */
  int64_t rejected; /* of requests that a larger replica would take */
} sdla_candidate;

static inline bool sdla_candidate_qualifies(const sdla_candidate *candidate) {
  return !candidate->rejected && candidate->ratio <= 1;
}

/* Those that qualify come first, by the objective, and then the rest, by how near they come. Accepts NULL for b. */
bool sdla_candidate_is_better(const sdla_candidate *a, const sdla_candidate *b);

typedef SDLA_LIST(const sdla_candidate *) sdla_candidates;

/* Appends what it tried of one chip within the limits, and gives the best of those. If the model runs on none, that is
 * NULL and the error says why. */
sdla_status sdla_plan_search(sdla_arena *arena, const sdla_plan_request *request, const sdla_chip *chip,
                             sdla_candidates *tried, const sdla_candidate **out_best, sdla_error *error);

/* Those that no other beats in both objective and ratio, from the cheapest. */
sdla_candidates sdla_plan_frontier(sdla_arena *arena, const sdla_candidates *tried);

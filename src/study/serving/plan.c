/* For each way to split a replica, bisects on the number of replicas, under several limits on the batch. Then looks
 * for a length of step with which fewer replicas do, and sizes separate pools the same way: first for the time to the
 * first token, and then for the time per token. */
#include "study/serving/plan.h"

#include "isa/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TP = 16, USUAL_TP = 8, MOST_PP = 16, MOST_EP = 64 };

typedef struct {
  int64_t max_batch, max_tokens;
} limits;

/* Every layout is tried with the first. Short steps help the time per token, and long ones the first token and the
 * throughput. */
static const limits all_limits[] = {{256, 2048}, {256, 512}, {1024, 8192}, {32, 2048}};
/* The lengths that tuning chooses from. */
static const int64_t step_tokens[] = {128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192};

typedef struct {
  sdla_arena *arena;
  const sdla_plan_request *request;
  const sdla_chip *chip;
  int64_t most_chips, impossible;
  SDLA_LIST(sdla_pool) layouts; /* that hold every request; each has the fewest replicas that step together */
  sdla_candidates *tried;
  const sdla_candidate *best;
  sdla_status refused; /* the latest attempt, or SDLA_OK */
  sdla_error refusal;  /* of one chip, or the latest for want of room */
} search;

bool sdla_candidate_is_better(const sdla_candidate *a, const sdla_candidate *b) {
  if (!b) return true;
  if (sdla_candidate_qualifies(a) != sdla_candidate_qualifies(b)) return sdla_candidate_qualifies(a);
  if (!sdla_candidate_qualifies(a)) return a->rejected != b->rejected ? a->rejected < b->rejected : a->ratio < b->ratio;
  return a->objective != b->objective ? a->objective < b->objective : a->ratio < b->ratio;
}

static int64_t chips_of(const sdla_pool *pool) { return sdla_split_chips(pool->deployment.split); }

static sdla_pool repeated(sdla_pool layout, int64_t times) {
  layout.deployment.split.dp *= times;
  return layout;
}

/* No deployment with more chips than this can win. */
static int64_t chips_to_beat(const search *self) {
  return self->best && sdla_candidate_qualifies(self->best) ? self->best->bill.chips : self->most_chips;
}

static double ratio_of(const sdla_candidate *candidate, int latency) {
  double target_s = latency == SDLA_TTFT ? candidate->service.ttft_target_s : candidate->service.tpot_target_s;
  return fmax(candidate->served.latencies[latency].at_percentile / target_s, 0);
}

static void judge(const search *self, sdla_candidate *candidate) {
  const sdla_bill *bill = &candidate->bill;
  const double objectives[] = {bill->dollars / (double)sdla_max(candidate->served.output_tokens, 1),
                               bill->provisioned_power_w, (double)bill->chips};
  candidate->objective = objectives[self->request->objective];
  candidate->ratio = fmax(ratio_of(candidate, SDLA_TTFT), ratio_of(candidate, SDLA_TPOT));
  candidate->rejected = candidate->served.rejected - self->impossible;
}

static bool is_same(const sdla_service *a, const sdla_service *b) {
  bool same = a->pool_count == b->pool_count && a->max_batch == b->max_batch && a->max_tokens == b->max_tokens;
  for (int i = 0; same && i < a->pool_count; i++)
    same = a->pools[i].costs == b->pools[i].costs && a->pools[i].deployment.split.dp == b->pools[i].deployment.split.dp;
  return same;
}

/* Gives NULL for a deployment that cannot run. */
static sdla_status attempt(search *self, const sdla_service *service, const sdla_candidate **out, sdla_error *error) {
  SDLA_EACH (earlier, *self->tried)
    if (is_same(&(*earlier)->service, service)) return *out = *earlier, SDLA_OK;
  sdla_arena *scratch = sdla_arena_child(self->arena);
  sdla_candidate *candidate = SDLA_NEW(self->arena, sdla_candidate, 1);
  sdla_served *served = &candidate->served;
  sdla_status status = sdla_serve(scratch, service, self->request->load, served, error);
  sdla_arena_destroy(scratch);
  *out = NULL;
  self->refused = status;
  if (status == SDLA_DOES_NOT_FIT ||
      (status == SDLA_BAD_INPUT && service->pools[SDLA_MAIN_POOL].deployment.split.tp == 1 &&
       service->pools[SDLA_MAIN_POOL].deployment.split.pp == 1))
    self->refusal = *error;
  if (status == SDLA_BAD_INPUT || status == SDLA_DOES_NOT_FIT) return SDLA_OK;
  SDLA_TRY(status);
  served->outcomes = NULL;
  memset(&served->moments, 0, sizeof served->moments);
  memset(served->sampled, 0, sizeof served->sampled);
  candidate->service = *service;
  candidate->bill = sdla_bill_of(service, served, self->request->prices);
  judge(self, candidate);
  *out = candidate;
  if (candidate->bill.chips > self->most_chips) return SDLA_OK;
  *SDLA_PUSH(self->arena, *self->tried) = candidate;
  self->request->standing->done++;
  if (sdla_candidate_is_better(candidate, self->best)) self->best = candidate;
  return SDLA_OK;
}

static sdla_service service_with(const search *self, limits batch) {
  sdla_service service = self->request->service;
  if (!self->request->keeps_max_batch) service.max_batch = batch.max_batch;
  if (!self->request->keeps_max_tokens) service.max_tokens = batch.max_tokens;
  return service;
}

/* Finds how few repeats of a layout, up to `most`, do for one pool; 0 if none does. A prefill pool answers for the
 * first token alone. */
static sdla_status size_pool(search *self, sdla_service service, int index, sdla_pool layout, int64_t most,
                             int64_t *out, sdla_error *error) {
  *out = 0;
  for (int64_t low = 1, count = most; low <= count; count = *out > low ? (low + *out - 1) / 2 : 0) {
    const sdla_candidate *candidate;
    service.pools[index] = repeated(layout, count);
    SDLA_TRY(attempt(self, &service, &candidate, error));
    if (candidate &&
        (index == SDLA_PREFILL_POOL ? ratio_of(candidate, SDLA_TTFT) <= 1 : sdla_candidate_qualifies(candidate)))
      *out = count;
    else
      low = count + 1;
  }
  return SDLA_OK;
}

/* Where the best keeps pace with the arrivals, more chips cannot end the load much sooner, and so cannot cost less. */
static bool is_worth_trying(const search *self, int64_t chips) {
  if (chips <= chips_to_beat(self)) return true;
  const sdla_served *best = &self->best->served;
  bool keeps_pace =
      !self->request->load->concurrency && best->duration_s * best->offered_per_s < 1.5 * (double)best->arrived;
  return chips <= USUAL_TP && !(keeps_pace && chips > 2 * chips_to_beat(self));
}

/* Sets `holds` if a replica has room for every request. */
static sdla_status try_layout(search *self, sdla_split split, bool *holds, sdla_error *error) {
  sdla_deployment deployment = self->request->service.pools[SDLA_MAIN_POOL].deployment;
  split.dp = sdla_split_linked(split);
  deployment.chip = self->chip;
  deployment.split = split;
  int64_t chips = sdla_split_chips(split), enough;
  *holds = false;
  if (chips > sdla_min(self->most_chips, sdla_network_chips(&self->chip->network))) return SDLA_OK;
  if (!is_worth_trying(self, chips) || sdla_peers_verify_count(self->chip, chips, error) != SDLA_OK) return SDLA_OK;
  sdla_pool layout = sdla_pool_create(self->arena, &self->request->service, deployment);
  int32_t before = self->tried->count;
  /* Twice the best's chips, so that the frontier has faster deployments too. */
  int64_t most = sdla_max(sdla_min(2 * chips_to_beat(self), self->most_chips) / chips, 1);
  SDLA_TRY(size_pool(self, service_with(self, all_limits[0]), SDLA_MAIN_POOL, layout, most, &enough, error));
  *holds = self->tried->count > before && !self->tried->items[before]->rejected;
  if (*holds) *SDLA_PUSH(self->arena, self->layouts) = layout;
  return SDLA_OK;
}

/* Stages add room, and no speed, so each width gets the fewest that hold the model. If that was only just, it gets
 * twice as many too. */
static sdla_status try_layouts(search *self, sdla_error *error) {
  int64_t experts = self->request->service.model->experts.count;
  bool holds = false;
  for (int64_t tp = 1; tp <= MOST_TP; tp++)
    for (int64_t pp = 1, held = 0; pp <= MOST_PP && held < 2; pp += held ? pp : 1) {
      int32_t first = self->tried->count;
      self->refused = SDLA_OK;
      SDLA_TRY(try_layout(self, (sdla_split){tp, pp, .ep = experts && experts % tp == 0 ? tp : 1}, &holds, error));
      if (pp == 1 && !holds && self->refused == SDLA_BAD_INPUT) break; /* the heads do not divide so */
      bool cramped = false;
      for (int32_t i = first; i < self->tried->count; i++) cramped |= self->tried->items[i]->served.preemptions > 0;
      held += !holds ? 0 : cramped ? 1 : 2;
    }
  for (int64_t ep = USUAL_TP; experts && ep <= MOST_EP && experts % ep == 0; ep *= 2)
    SDLA_TRY(try_layout(self, (sdla_split){1, 1, .ep = ep}, &holds, error));
  return SDLA_OK;
}

static sdla_status try_limits(search *self, sdla_error *error) {
  if (self->request->keeps_max_batch && self->request->keeps_max_tokens) return SDLA_OK;
  for (int i = 1; i < SDLA_COUNT(all_limits); i++)
    SDLA_EACH (layout, self->layouts) {
      int64_t most = (chips_to_beat(self) - sdla_candidate_qualifies(self->best)) / chips_of(layout), enough;
      SDLA_TRY(size_pool(self, service_with(self, all_limits[i]), SDLA_MAIN_POOL, *layout, most, &enough, error));
    }
  return SDLA_OK;
}

/* Bisects on the tokens of a step, towards whichever target is missed, until both are met or both are missed. */
static sdla_status tune_step(search *self, sdla_pool pool, bool *out_met, sdla_error *error) {
  *out_met = false;
  for (int low = 0, high = SDLA_COUNT(step_tokens) - 1; low <= high;) {
    int middle = (low + high) / 2;
    const sdla_candidate *candidate;
    sdla_service service = service_with(self, (limits){all_limits->max_batch, step_tokens[middle]});
    service.pools[SDLA_MAIN_POOL] = pool;
    SDLA_TRY(attempt(self, &service, &candidate, error));
    if (!candidate) break;
    bool late = ratio_of(candidate, SDLA_TTFT) > 1, slow = ratio_of(candidate, SDLA_TPOT) > 1;
    *out_met = sdla_candidate_qualifies(candidate);
    if (late == slow) break;
    if (late)
      low = middle + 1;
    else
      high = middle - 1;
  }
  return SDLA_OK;
}

static sdla_status try_steps(search *self, sdla_error *error) {
  SDLA_EACH (layout, self->layouts)
    for (bool met = !self->request->keeps_max_tokens; met;) {
      int64_t count = (chips_to_beat(self) - sdla_candidate_qualifies(self->best)) / chips_of(layout);
      const sdla_candidate *before = self->best;
      if (count) SDLA_TRY(tune_step(self, repeated(*layout, count), &met, error));
      met &= self->best != before;
    }
  return SDLA_OK;
}

static sdla_status try_pools(search *self, limits batch, sdla_error *error) {
  int64_t fabric = sdla_network_chips(&self->chip->network), budget = sdla_min(chips_to_beat(self), fabric), count;
  sdla_service service = service_with(self, batch);
  sdla_pool prefill = {0}, *first = self->layouts.items;
  service.pool_count = 2;
  SDLA_EACH (layout, self->layouts) {
    int64_t most = (prefill.costs ? chips_of(&prefill) - 1 : budget - chips_of(first)) / chips_of(layout);
    if (most < 1) continue;
    /* Behind it stands an ample pool, which does not hold it up. */
    service.pools[SDLA_MAIN_POOL] =
        repeated(*first, sdla_min(budget, fabric - most * chips_of(layout)) / chips_of(first));
    SDLA_TRY(size_pool(self, service, SDLA_PREFILL_POOL, *layout, most, &count, error));
    if (count) prefill = repeated(*layout, count);
  }
  if (!prefill.costs) return SDLA_OK;
  service.pools[SDLA_PREFILL_POOL] = prefill;
  SDLA_EACH (layout, self->layouts) {
    int64_t most = (sdla_min(chips_to_beat(self), fabric) - chips_of(&prefill)) / chips_of(layout);
    SDLA_TRY(size_pool(self, service, SDLA_MAIN_POOL, *layout, most, &count, error));
  }
  return SDLA_OK;
}

sdla_status sdla_plan_search(sdla_arena *arena, const sdla_plan_request *request, const sdla_chip *chip,
                             sdla_candidates *tried, const sdla_candidate **out_best, sdla_error *error) {
  double affordable = floor(request->max_power_w / sdla_provisioned_power_w(chip));
  search self = {arena, request, chip, (int64_t)fmin((double)request->max_chips, affordable), .tried = tried};
  sdla_error_set(&self.refusal,
                 "one chip, with its share of hosts and switches, takes %.0f W, which is over --max-power",
                 sdla_provisioned_power_w(chip));
  for (int64_t i = 0; i < sdla_load_requests(request->load); i++) {
    sdla_lengths lengths = sdla_load_lengths(request->load, i);
    self.impossible += sdla_max(lengths.input, 1) + lengths.output > sdla_longest_request(request->service.model);
  }
  if (self.impossible == sdla_load_requests(request->load))
    return SDLA_REFUSE(error, "every request is longer than the %lld tokens that the model can take",
                       (long long)sdla_longest_request(request->service.model));
  SDLA_TRY(try_layouts(&self, error));
  if (self.layouts.count) {
    SDLA_TRY(try_limits(&self, error));
    SDLA_TRY(try_steps(&self, error));
    SDLA_TRY(try_pools(&self, all_limits[0], error));
  }
  *out_best = self.best;
  if (!self.best) *error = self.refusal;
  return SDLA_OK;
}

static int compare_costs(const void *left, const void *right) {
  const sdla_candidate *a = *(const sdla_candidate *const *)left, *b = *(const sdla_candidate *const *)right;
  if (a->objective != b->objective) return a->objective < b->objective ? -1 : 1;
  return (a->ratio > b->ratio) - (a->ratio < b->ratio);
}

sdla_candidates sdla_plan_frontier(sdla_arena *arena, const sdla_candidates *tried) {
  sdla_candidates sorted = {0}, frontier = {0};
  SDLA_EACH (each, *tried)
    if (!(*each)->rejected) *SDLA_PUSH(arena, sorted) = *each;
  if (sorted.count) qsort(sorted.items, (size_t)sorted.count, sizeof(const sdla_candidate *), compare_costs);
  SDLA_EACH (each, sorted)
    if (!frontier.count || (*each)->ratio < frontier.items[frontier.count - 1]->ratio)
      *SDLA_PUSH(arena, frontier) = *each;
  return frontier;
}

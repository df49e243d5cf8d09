/* The pools, the arrivals, the router and the loop over events. */
#include "base/units.h"
#include "study/serving/replay.h"

#include <math.h>
#include <string.h>

enum { MOST_DAYS = 90, EVENTS_BETWEEN_REPORTS = 1 << 9 };

static const double last_s = MOST_DAYS * 86400.0;

sdla_pool sdla_pool_create(sdla_arena *arena, const sdla_service *service, sdla_deployment deployment) {
  sdla_pool pool = {deployment, sdla_costs_create(arena, service->model, &deployment, service->drafted_tokens)};
  if (!service->draft) return pool;
  /* It is on the chips of one stage, and routes its own experts. */
  deployment.split = (sdla_split){deployment.split.tp, 1, 1};
  deployment.routing = (sdla_routing){0};
  pool.draft_costs = sdla_costs_create(arena, service->draft, &deployment, 0);
  return pool;
}

static sdla_status size_cache(sdla_replay *replay, int index, sdla_cache_pool *out, sdla_error *error) {
  const sdla_service *service = replay->service;
  const sdla_pool *pool = &service->pools[index];
  const sdla_chip *chip = pool->deployment.chip;
  sdla_step_memory sizes, draft = {0};
  sdla_status status = sdla_costs_memory(pool->costs, service->max_tokens, &sizes, error);
  if (status != SDLA_OK && index == SDLA_PREFILL_POOL)
    sdla_error_prefix(error, "the prefill pool, whose split is --prefill-tp, --prefill-pp and --prefill-dp");
  SDLA_TRY(status);
  if (pool->draft_costs) SDLA_TRY(sdla_costs_memory(pool->draft_costs, service->max_tokens, &draft, error));
  sizes.fixed_bytes += draft.fixed_bytes;
  sizes.full_bytes += draft.full_bytes + draft.window_bytes;
  sizes.state_bytes += draft.state_bytes;
  bool shares = service->prefix_cache && sdla_load_has_prefixes(replay->load) && !sizes.state_bytes &&
                index == service->pool_count - 1;
  if (shares) { /* a block may be the end of some later prompt, so window layers keep it too */
    sizes.full_bytes += sizes.window_bytes;
    sizes.window_bytes = 0;
  }
  int64_t memory = chip->dram_bytes ? chip->dram_bytes : chip->clusters * chip->cluster_sram_bytes;
  int64_t usable = (int64_t)((double)memory * service->memory_share);
  *out = (sdla_cache_pool){replay->arena, shares ? replay->load : NULL, sizes, usable - sizes.fixed_bytes,
                           service->offload_bytes};
  int64_t low = 0, high = sdla_longest_request(service->model);
  while (low < high) {
    int64_t middle = (low + high + 1) / 2;
    if (sdla_cache_bytes(&sizes, middle + service->drafted_tokens) <= out->capacity_bytes)
      low = middle;
    else
      high = middle - 1;
  }
  replay->served->pools[index].cache_tokens = low;
  if (low) return SDLA_OK;
  return SDLA_FAIL(
      error, SDLA_DOES_NOT_FIT,
      "%s leaves no room for a cache on chip %s: weights and activations take %s of each, and %s may be used; "
      "split it with --%stp or --%spp, or use a narrower --dtype",
      service->model->source.name, chip->name, sdla_bytes_format(replay->arena, sizes.fixed_bytes),
      sdla_bytes_format(replay->arena, usable), index ? "prefill-" : "", index ? "prefill-" : "");
}

static sdla_status build_pool(sdla_replay *replay, int index, int32_t first_chip, sdla_error *error) {
  sdla_arena *arena = replay->arena;
  sdla_split split = replay->service->pools[index].deployment.split;
  int32_t linked = (int32_t)sdla_split_linked(split), chips = (int32_t)(split.tp * split.pp);
  sdla_cache_pool cache;
  SDLA_TRY(size_cache(replay, index, &cache, error));
  sdla_rank *ranks = SDLA_NEW(arena, sdla_rank, split.dp);
  replay->pools[index] = (sdla_pool_ranks){ranks, (int32_t)split.dp};
  for (int32_t first = 0; first < split.dp; first += linked) {
    sdla_stepper *stepper = SDLA_NEW(arena, sdla_stepper, 1);
    *stepper = (sdla_stepper){{.kind = SDLA_RING_STEPPER},
                              index,
                              ranks + first,
                              linked,
                              first_chip + first * chips,
                              linked * chips,
                              SDLA_NEW(arena, sdla_running_step, split.pp),
                              (int32_t)split.pp};
    for (sdla_running_step *step = stepper->steps; step < stepper->steps + split.pp; step++) {
      *step = (sdla_running_step){{.kind = SDLA_RING_STEP}, stepper};
      step->entries.items = SDLA_NEW(arena, sdla_step_entry, linked * replay->service->max_batch);
    }
    for (int32_t i = first; i < first + linked; i++)
      ranks[i] = (sdla_rank){stepper, i, first_chip + i * chips, cache, -1};
  }
  return SDLA_OK;
}

static sdla_status build_pools(sdla_replay *replay, sdla_error *error) {
  const sdla_service *service = replay->service;
  if (service->pool_count == 1) return build_pool(replay, SDLA_MAIN_POOL, 0, error);
  const sdla_deployment *prefill = &service->pools[SDLA_PREFILL_POOL].deployment;
  const sdla_chip *chip = service->pools[SDLA_MAIN_POOL].deployment.chip;
  int64_t first = sdla_split_chips(prefill->split);
  /* Two kinds of chip do not share a tray. */
  if (strcmp(chip->name, prefill->chip->name) != 0)
    first = sdla_round_up(first, sdla_max(chip->network.tray_chips, prefill->chip->network.tray_chips));
  SDLA_TRY(build_pool(replay, SDLA_PREFILL_POOL, 0, error));
  SDLA_TRY(build_pool(replay, SDLA_MAIN_POOL, (int32_t)first, error));
  return sdla_transfers_prepare(replay, error);
}

/* The rank that has the most of the prompt, if that is a good part more than the least loaded one has, and it is not
 * far busier. */
static sdla_rank *prefer_cached(sdla_replay *replay, const sdla_pool_ranks *pool, sdla_rank *least, int32_t request) {
  enum { SPARE_REQUESTS = 4 };
  int64_t tokens = sdla_load_lengths(replay->load, request).input;
  int64_t most = sdla_cache_match(&least->cache, request, tokens) + tokens / 8;
  sdla_rank *best = least;
  for (sdla_rank *rank = pool->ranks; rank < pool->ranks + pool->rank_count; rank++) {
    if (rank->load > least->load * 3 / 2 + SPARE_REQUESTS) continue;
    int64_t matched = sdla_cache_match(&rank->cache, request, tokens);
    if (matched <= most) continue;
    most = matched;
    best = rank;
  }
  return best;
}

sdla_rank *sdla_replay_route(sdla_replay *replay, int index, int32_t request) {
  sdla_pool_ranks *pool = &replay->pools[index];
  sdla_replica_choice router = replay->service->router;
  sdla_rank *best = &pool->ranks[pool->next_rank], *rank = best;
  for (int32_t i = 1; router != SDLA_ROUND_ROBIN && best->load > 0 && i < pool->rank_count; i++) {
    if (++rank == pool->ranks + pool->rank_count) rank = pool->ranks;
    if (rank->load < best->load) best = rank;
  }
  pool->next_rank = (best->number + 1) % pool->rank_count;
  return router == SDLA_PREFIX_AWARE ? prefer_cached(replay, pool, best, request) : best;
}

sdla_active *sdla_replay_activate(sdla_replay *replay, int32_t request) {
  sdla_active *active = replay->spare ? replay->spare : SDLA_NEW(replay->arena, sdla_active, 1);
  sdla_lengths lengths = sdla_load_lengths(replay->load, request);
  replay->spare = active->next;
  /* An empty prompt still has the token that starts a text. */
  *active = (sdla_active){.request = request, .prompt = sdla_max(lengths.input, 1), .output = lengths.output};
  return active;
}

static void retire(sdla_replay *replay, sdla_active *active) {
  active->next = replay->spare;
  replay->spare = active;
}

/* False if it can never fit. */
static bool arrive(sdla_replay *replay, int32_t request) {
  sdla_served *served = replay->served;
  sdla_lengths lengths = sdla_load_lengths(replay->load, request);
  int first_pool = replay->service->pool_count - 1;
  int64_t prompt = sdla_max(lengths.input, 1);
  served->outcomes[request] = (sdla_outcome){replay->agenda.now_ps, -1, -1, .rank = -1, .next = -1};
  served->arrived++;
  if (prompt > served->pools[first_pool].cache_tokens ||
      prompt + lengths.output > served->pools[SDLA_MAIN_POOL].cache_tokens) {
    served->rejected++;
    return false;
  }
  sdla_rank *rank = sdla_replay_route(replay, first_pool, request);
  *(rank->first_waiting < 0 ? &rank->first_waiting : &served->outcomes[rank->last_waiting].next) = request;
  rank->last_waiting = request;
  rank->load++;
  sdla_stepper_wake(replay, rank->stepper);
  return true;
}

/* The turns after a rejected one are longer, and are rejected with it. False if that ends the conversation. */
static bool continue_from(sdla_replay *replay, int64_t request) {
  do
    if (arrive(replay, (int32_t)request)) return true;
  while (++request % replay->load->turns);
  return false;
}

static bool start_conversation(sdla_replay *replay) {
  return continue_from(replay, replay->started++ * replay->load->turns);
}

static void replace_conversation(sdla_replay *replay) {
  while (replay->load->concurrency && replay->started < replay->load->conversations && !start_conversation(replay)) {
  }
}

void sdla_replay_finish(sdla_replay *replay, sdla_active *active) {
  sdla_outcome *outcome = &replay->served->outcomes[active->request];
  outcome->finish_ps = replay->agenda.now_ps;
  outcome->rank = active->rank->number;
  replay->served->finished++;
  sdla_cache_publish(&active->rank->cache, active->request, active->cached, &active->hold);
  sdla_cache_release(&active->rank->cache, active->request, &active->hold);
  if ((active->request + 1) % replay->load->turns) {
    active->alarm.kind = SDLA_RING_TURN;
    sdla_agenda_add(&replay->agenda, &active->alarm,
                    outcome->finish_ps + sdla_duration_ps(replay->load->tool_s * SDLA_PS_PER_S));
    return;
  }
  retire(replay, active);
  replace_conversation(replay);
}

static sdla_status refuse_length(sdla_error *error) {
  return SDLA_REFUSE(error,
                     "the load lasts over %d days, and the clock does not; check the unit of its times, or use "
                     "--speed-up, a higher --rate or a lower --count",
                     MOST_DAYS);
}

static sdla_status start_due_conversations(sdla_replay *replay, sdla_error *error) {
  const sdla_load *load = replay->load;
  for (int64_t i = 0; i < sdla_min(load->concurrency, load->conversations); i++) replace_conversation(replay);
  while (!load->concurrency && replay->started < load->conversations) {
    if (replay->next_start_s > last_s) return refuse_length(error);
    int64_t start_ps = llround(replay->next_start_s * SDLA_PS_PER_S);
    if (start_ps > replay->agenda.now_ps) return sdla_agenda_add(&replay->agenda, &replay->arrival, start_ps), SDLA_OK;
    start_conversation(replay);
    if (replay->started < load->conversations)
      replay->next_start_s = sdla_load_start_s(load, replay->started, replay->next_start_s, &replay->arrivals);
  }
  return SDLA_OK;
}

static void take_next_turn(sdla_replay *replay, sdla_active *finished) {
  int64_t request = finished->request + 1;
  retire(replay, finished);
  if (!continue_from(replay, request)) replace_conversation(replay);
}

static void receive_cache(sdla_replay *replay, sdla_active *active) {
  active->busy = false;
  sdla_stepper_wake(replay, active->rank->stepper);
  if (!active->source) return;
  sdla_cache_release(&active->source->cache, active->request, &active->source_hold);
  active->source->stepper->transfers--;
  active->rank->stepper->transfers--;
  sdla_stepper_wake(replay, active->source->stepper);
  active->source = NULL;
}

static sdla_status ring(sdla_replay *replay, sdla_alarm *alarm, sdla_error *error) {
  switch (alarm->kind) {
  case SDLA_RING_ARRIVAL: return start_due_conversations(replay, error);
  case SDLA_RING_STEPPER: return sdla_stepper_start(replay, (sdla_stepper *)alarm, error);
  case SDLA_RING_TURN: take_next_turn(replay, (sdla_active *)alarm); break;
  case SDLA_RING_STEP: sdla_step_end(replay, (sdla_running_step *)alarm); break;
  case SDLA_RING_LOADED: receive_cache(replay, (sdla_active *)alarm); break;
  default: sdla_transport_ring(&replay->transport, alarm);
  }
  return SDLA_OK;
}

/* Steps start last among the events of one moment, so that they see every request that came with it. */
static sdla_alarm *take_alarm(sdla_agenda *agenda) {
  sdla_alarm **place = &agenda->due;
  while (*place && (*place)->kind == SDLA_RING_STEPPER) place = &(*place)->next;
  sdla_alarm *other = *place;
  if (!other) return sdla_agenda_take(agenda);
  *place = other->next;
  other->armed = false;
  return other;
}

static sdla_status run(sdla_replay *replay, sdla_error *error) {
  sdla_agenda *agenda = &replay->agenda;
  sdla_served *served = replay->served;
  const sdla_progress *progress = replay->service->pools[SDLA_MAIN_POOL].deployment.timing.progress;
  sdla_agenda_add(agenda, &replay->arrival, 0);
  for (int64_t events = 0; agenda->due || sdla_agenda_advance(agenda); events++) {
    if ((double)agenda->now_ps > last_s * SDLA_PS_PER_S) return refuse_length(error);
    if (agenda->now_ps > served->moments.count * replay->moment_gap_ps) sdla_tally_moments(replay);
    if (events % EVENTS_BETWEEN_REPORTS == 0)
      SDLA_TRY(sdla_progress_report(progress, "serving", served->finished + served->rejected,
                                    sdla_load_requests(replay->load), "requests", error));
    sdla_alarm *alarm = take_alarm(agenda);
    if (alarm) SDLA_TRY(ring(replay, alarm, error));
    const sdla_message *stranded = replay->transport.stranded;
    if (stranded) return sdla_fabric_refuse_route(replay->transport.network, stranded->from, stranded->to, error);
  }
  assert(served->finished + served->rejected == sdla_load_requests(replay->load));
  return SDLA_OK;
}

sdla_status sdla_serve(sdla_arena *arena, const sdla_service *service, const sdla_load *load, sdla_served *out,
                       sdla_error *error) {
  enum { FIRST_MOMENT_GAP_PS = 10000000 };
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_replay *replay = SDLA_NEW(scratch, sdla_replay, 1);
  *out = (sdla_served){.outcomes = sdla_arena_reserve(arena, (size_t)sdla_load_requests(load) * sizeof *out->outcomes)};
  replay->arena = scratch;
  replay->result_arena = arena;
  replay->service = service;
  replay->load = load;
  replay->served = out;
  replay->arrivals.seed = sdla_hash(load->seed, UINT32_MAX);
  replay->draws.seed = sdla_hash(replay->arrivals.seed, UINT64_MAX - 1);
  replay->moment_gap_ps = FIRST_MOMENT_GAP_PS;
  replay->mix.items = SDLA_NEW(scratch, sdla_sequence, service->max_batch);
  SDLA_TRY(build_pools(replay, error));
  SDLA_TRY(run(replay, error));
  sdla_tally_finish(replay);
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

/* Cuts sums into blocks and actions into shifts, and runs them. */
#include "sim/values/team.h"

#include <stdlib.h>

/* The estimates of host time here decide only how work is shared. */
static const double least_shared_ns = 10000;

/* The granules are whole register blocks for every set of host kernels, or half of the widest. */
enum { ROW_GRANULE = 24, COLUMN_GRANULE = 32, CHUNKS_PER_THREAD = 16 };

static double product_ns(int64_t rows, int64_t columns, int64_t depth) {
  return (double)columns * (double)depth * ((double)rows + 4) / 48;
}

static double sum_ns(const sdla_plan *plan, const sdla_sum *sum) {
  double time_ns = 0;
  for (int32_t i = sum->first; i != SDLA_NO_STRETCH; i = plan->stretches.items[i].next)
    time_ns += product_ns(sum->rows, sum->columns, plan->stretches.items[i].a.view.extents[3]);
  return time_ns;
}

static double action_ns(const sdla_plan *plan, const sdla_action *action) {
  const sdla_place *places = &plan->places.items[action->first_place];
  const int64_t *extents = action->opcode == SDLA_COPY ? places[0].view.extents : action->extents;
  int64_t rows = extents[0] * extents[1] * extents[2];
  if (action->opcode == SDLA_MATMUL) return product_ns(rows, extents[3], places[1].view.extents[3]);
  int passes = action->opcode == SDLA_VECTOR ? action->instruction->expression->term_count : 1;
  return (double)rows * (double)extents[3] * passes / 8;
}

/* The scaled blocks of a transposed b run along the columns, and cannot be cut. */
static int64_t column_granule(const sdla_plan *plan, const sdla_sum *sum) {
  int64_t granule = COLUMN_GRANULE;
  for (int32_t i = sum->first; i != SDLA_NO_STRETCH; i = plan->stretches.items[i].next) {
    const sdla_view *b = &plan->stretches.items[i].b.view;
    if (b->strides[2] == 1) granule = sdla_common_multiple(granule, sdla_formats[b->array.format].block_values);
  }
  return granule;
}

/* Cuts along the longer side, since every block widens the whole of the other side's factor. */
static void cut_sum(sdla_rota *rota, sdla_arena *arena, const sdla_plan *plan, const sdla_sum *sum, int64_t blocks) {
  bool by_rows = sum->rows > sum->columns;
  int64_t extent = by_rows ? sum->rows : sum->columns;
  int64_t step = sdla_round_up(sdla_divide_up(extent, blocks), by_rows ? ROW_GRANULE : column_granule(plan, sum));
  for (int64_t start = 0; start < extent; start += step) {
    int64_t length = sdla_min(step, extent - start);
    *SDLA_PUSH(arena, rota->blocks) = by_rows ? (sdla_sum_block){sum, start, length, 0, sum->columns}
                                              : (sdla_sum_block){sum, 0, sum->rows, start, length};
  }
}

static void divide_sums(sdla_rota *rota, const sdla_team *team, sdla_arena *arena, const sdla_plan *plan) {
  double total_ns = 0;
  SDLA_EACH (sum, plan->sums) total_ns += sum_ns(plan, sum);
  rota->blocks_shared = team->threads.count > 1 && total_ns >= least_shared_ns;
  SDLA_EACH (sum, plan->sums) {
    bool is_large = rota->blocks_shared && sum_ns(plan, sum) * team->threads.count * CHUNKS_PER_THREAD > total_ns;
    cut_sum(rota, arena, plan, sum, is_large ? team->threads.count : 1);
  }
}

typedef struct {
  sdla_round round;
  uint64_t within_round;
  int32_t action;
} ranked_action;

static int compare_ranks(const void *left, const void *right) {
  const ranked_action *a = left, *b = right;
  if (a->round != b->round) return a->round < b->round ? -1 : 1;
  return (a->within_round > b->within_round) - (a->within_round < b->within_round);
}

/* Returns whether any shift is shared. */
static bool divide_by_rounds(sdla_rota *rota, const sdla_team *team, sdla_arena *arena, const sdla_plan *plan) {
  int32_t count = plan->actions.count;
  ranked_action *ranked = SDLA_NEW(arena, ranked_action, count);
  for (int32_t i = 0; i < count; i++)
    ranked[i] =
        (ranked_action){plan->actions.items[i].round, team->random ? sdla_random_bits(team->random) : (uint64_t)i, i};
  qsort(ranked, (size_t)count, sizeof *ranked, compare_ranks);
  bool any_shared = false;
  for (int32_t start = 0, end = 0; start < count; start = end) {
    double time_ns = 0;
    for (; end < count && ranked[end].round == ranked[start].round; end++) {
      rota->order[end] = ranked[end].action;
      time_ns += action_ns(plan, &plan->actions.items[ranked[end].action]);
    }
    bool shared = team->threads.count > 1 && end - start > 1 && time_ns >= least_shared_ns;
    *SDLA_PUSH(arena, rota->shifts) = (sdla_shift){end, shared};
    any_shared |= shared;
  }
  return any_shared;
}

sdla_rota sdla_team_divide(const sdla_team *team, sdla_arena *arena, const sdla_plan *plan) {
  sdla_rota rota = {.order = SDLA_NEW(arena, int32_t, plan->actions.count)};
  divide_sums(&rota, team, arena, plan);
  if ((team->threads.count > 1 || team->random) && (divide_by_rounds(&rota, team, arena, plan) || team->random))
    return rota;
  /* The plan's own order follows one tile for as long as it can, which suits the host's caches. */
  for (int32_t i = 0; i < plan->actions.count; i++) rota.order[i] = i;
  rota.shifts.count = 0;
  *SDLA_PUSH(arena, rota.shifts) = (sdla_shift){.end = plan->actions.count};
  return rota;
}

typedef struct {
  const sdla_team *team;
  const sdla_plan *plan;
  const sdla_rota *rota;
  const sdla_bound *parameters;
  int32_t start, end, chunk_length; /* of the current shift */
  sdla_bad_index fault;
  sdla_lost_integer lost;
} plan_run;

static void run_block(void *context, int thread, int32_t block) {
  const plan_run *run = context;
  sdla_perform_sum(run->team->hosts[thread], run->plan, run->parameters, &run->rota->blocks.items[block]);
}

/* Between two runs of a plan, the weights have pushed it out of the host's caches. */
static void fetch_ahead(const plan_run *run, int32_t i) {
  enum { PLACES_AHEAD = 2, ACTIONS_AHEAD = 6, LINE_BYTES = 64 };
  const sdla_action *actions = run->plan->actions.items;
  const int32_t *order = run->rota->order, last = run->plan->actions.count - 1;
  const sdla_action *far = &actions[order[sdla_min(i + ACTIONS_AHEAD, last)]];
  const sdla_action *near = &actions[order[sdla_min(i + PLACES_AHEAD, last)]];
  for (size_t at = 0; at < sizeof *far; at += LINE_BYTES) __builtin_prefetch((const char *)far + at);
  for (size_t at = 0; at < (size_t)near->place_count * sizeof(sdla_place); at += LINE_BYTES)
    __builtin_prefetch((const char *)&run->plan->places.items[near->first_place] + at);
}

static void run_chunk(void *context, int thread, int32_t chunk) {
  plan_run *run = context;
  int32_t start = run->start + chunk * run->chunk_length;
  for (int32_t i = start; i < start + run->chunk_length && i < run->end; i++) {
    const sdla_action *action = &run->plan->actions.items[run->rota->order[i]];
    sdla_bad_index fault;
    sdla_lost_integer lost = {0};
    fetch_ahead(run, i);
    bool sound = sdla_perform_action(run->team->hosts[thread], run->plan, run->parameters, action, &fault, &lost);
    if (sound && lost.integer == 0) continue;
#pragma omp critical(sdla_first_fault)
    {
      if (!sound && (!run->fault.action || action < run->fault.action)) run->fault = fault;
      if (sound && (!run->lost.action || action < run->lost.action)) run->lost = lost;
    }
  }
}

static void run_items(sdla_team *team, bool shared, sdla_thread_task *task, plan_run *run, int64_t items) {
  if (shared)
    sdla_threads_share(&team->threads, task, run, (int32_t)items);
  else
    for (int32_t i = 0; i < items; i++) task(run, 0, i);
}

sdla_bad_index sdla_team_run(sdla_team *team, const sdla_plan *plan, const sdla_rota *rota,
                             const sdla_bound *parameters, sdla_lost_integer *out_lost) {
  plan_run run = {.team = team, .plan = plan, .rota = rota, .parameters = parameters};
  run_items(team, rota->blocks_shared, run_block, &run, rota->blocks.count);
  SDLA_EACH (shift, rota->shifts) {
    run.start = run.end;
    run.end = shift->end;
    run.chunk_length = 1 + (run.end - run.start) / team->threads.count / CHUNKS_PER_THREAD;
    run_items(team, shift->shared, run_chunk, &run, sdla_divide_up(run.end - run.start, run.chunk_length));
  }
  *out_lost = run.lost;
  return run.fault;
}

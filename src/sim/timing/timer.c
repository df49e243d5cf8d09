/* Runs the main program, times each distinct call once, and sums the costs by operator. */
#include "sim/timing.h"

#include "base/random.h"
#include "sim/lockstep.h"
#include "sim/timing/messages.h"
#include "sim/timing/period.h"
#include "sim/timing/probe.h"

#include <string.h>

enum { MEMO_BUCKETS = 1024 };

/* Every kernel starts on an idle chip, so its key alone decides its cost: its arguments, and what it loads. */
typedef struct memo {
  struct memo *next;
  int32_t length;
  const int32_t *key;
  sdla_cost cost;
  const sdla_record *record; /* NULL without a recorder */
} memo;

struct sdla_timer {
  sdla_arena *arena;
  const sdla_chip *chip;
  const sdla_program *program;
  sdla_timing_options options;
  sdla_plan *plans; /* one for each kernel, made at its first call */
  int64_t *registers, *call_arguments;
  const sdla_tape *tape;
  const sdla_take *take; /* of the present call, or NULL */
  SDLA_LIST(int32_t) key;
  memo *memos[MEMO_BUCKETS];
};

/* One execution of the program. */
typedef struct {
  sdla_timer *timer;
  sdla_arena *arena;
  sdla_timing *timing;
  int32_t earlier_findings;
  int32_t takes_played;
  const sdla_call *call;
} execution;

sdla_timer *sdla_timer_create(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                              sdla_timing_options options) {
  int64_t most_arguments = 0;
  SDLA_EACH (kernel, program->kernels) most_arguments = sdla_max(most_arguments, kernel->registers.arguments.count);
  sdla_timer *timer = SDLA_NEW(arena, sdla_timer, 1);
  timer->arena = arena;
  timer->chip = chip;
  timer->program = program;
  timer->options = options;
  timer->plans = SDLA_NEW(arena, sdla_plan, program->kernels.count);
  timer->registers = SDLA_NEW(arena, int64_t, program->registers.count);
  timer->call_arguments = SDLA_NEW(arena, int64_t, most_arguments);
  return timer;
}

void sdla_timer_follow(sdla_timer *timer, const sdla_tape *tape) { timer->tape = tape; }

static bool has_faulted(const execution *run) { return run->timing->findings.count > run->earlier_findings; }

/* Adds a finding if so many more instructions, and their call, take the program past its limit. */
static void hold_to_limit(const execution *run, const sdla_kernel *kernel, int64_t instructions) {
  const sdla_cost *total = &run->timing->total;
  int64_t limit = run->timer->options.max_instructions;
  if (limit && !has_faulted(run) &&
      sdla_size_add(instructions, sdla_size_add(total->instructions, total->calls)) > limit)
    sdla_findings_add_limit(run->arena, &run->timing->findings, kernel, limit);
}

static int64_t instructions_of(const sdla_simulation *simulation) {
  int64_t count = 0;
  for (const sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++)
    for (int32_t i = 0; i < simulation->plan->counts[agent->member.level]; i++)
      count = sdla_size_add(count, sdla_size_multiply(agent->tallies[i].instructions, agent->members));
  return count;
}

static bool chips_load_alike(const sdla_timer *timer, const sdla_kernel *kernel) {
  for (int32_t chip = 1; timer->take && chip < sdla_program_chips(timer->program); chip++)
    for (int32_t i = 0; i < sdla_track_count(kernel); i++) {
      const sdla_track *first = &timer->take->tracks[i], *own = &timer->take[chip].tracks[i];
      if (own->count != first->count ||
          (own->count && memcmp(own->items, first->items, (size_t)own->count * sizeof *own->items) != 0))
        return false;
    }
  return true;
}

/* Chips that load different values are folded one by one. */
static bool fold_chips(sdla_arena *scratch, const sdla_timer *timer, const sdla_plan *plan,
                       const sdla_chip_classes *classes, bool apart, sdla_roster *out) {
  sdla_roster one = {0};
  for (int32_t i = 0; i < classes->count; i++) {
    const sdla_take *take = apart ? &timer->take[classes->chips[i]] : timer->take;
    if ((i == 0 || apart) && !sdla_roster_of_classes(scratch, plan, timer->call_arguments, take, &one)) return false;
    sdla_roster_add_chip(scratch, out, &one, classes, i);
  }
  return true;
}

static sdla_status simulate_in(sdla_arena *scratch, const execution *run, const sdla_plan *plan, sdla_cost *cost,
                               sdla_error *error) {
  const sdla_timer *timer = run->timer;
  sdla_roster roster = {0};
  int32_t chips = sdla_program_chips(timer->program);
  bool apart = !chips_load_alike(timer, plan->kernel),
       together = apart || plan->variety.communicates || plan->variety.steered;
  sdla_chip_classes classes = {.count = 1, .chips = (int32_t[]){0}, .weights = &chips};
  if (together)
    classes = sdla_chip_classes_find(scratch, plan, chips, timer->options.first_chip,
                                     apart || timer->options.exact || timer->options.network == SDLA_PACKET_MODEL);
  bool folded = !timer->options.exact && !plan->variety.steered && !(plan->variety.reads_chip && timer->take) &&
                fold_chips(scratch, timer, plan, &classes, apart, &roster);
  if (!folded) {
    roster.count = 0;
    sdla_roster all = sdla_roster_of_all(scratch, plan->kernel);
    for (int32_t i = 0; i < classes.count; i++) sdla_roster_add_chip(scratch, &roster, &all, &classes, i);
  }
  sdla_simulation *simulation = sdla_simulation_build(scratch, plan, &roster, timer->call_arguments);
  simulation->take = timer->take;
  if (plan->variety.communicates) sdla_messages_attach(scratch, simulation, &classes, &timer->options);
  if (folded && !together) sdla_periods_watch(scratch, simulation);
  sdla_probe_attach(scratch, simulation, timer->options.recorder);
  simulation->most_simulated = timer->options.max_instructions;
  sdla_lockstep_attach(timer->options.lockstep, scratch, simulation, run->call, timer->registers);
  SDLA_TRY(sdla_simulation_run(simulation, timer->options.progress, run->arena, &run->timing->findings, error));
  run->timing->simulated_instructions += simulation->simulated_instructions;
  hold_to_limit(run, plan->kernel, instructions_of(simulation));
  SDLA_TRY(sdla_lockstep_detach(timer->options.lockstep, error));
  return has_faulted(run) ? SDLA_OK : sdla_simulation_account(simulation, cost, error);
}

static sdla_status simulate(const execution *run, int32_t kernel, sdla_cost *cost, sdla_error *error) {
  sdla_timer *timer = run->timer;
  sdla_plan *plan = &timer->plans[kernel];
  if (!plan->kernel)
    SDLA_TRY(sdla_plan_make(timer->arena, timer->chip, &timer->program->kernels.items[kernel], plan, error));
  sdla_arena *scratch = sdla_arena_child(timer->arena);
  sdla_status status = simulate_in(scratch, run, plan, cost, error);
  sdla_arena_destroy(scratch);
  sdla_recorder_measure_sram(timer->options.recorder, timer->chip, timer->program, plan->kernel);
  return status;
}

static void make_key(sdla_timer *timer, int32_t number) {
  const sdla_kernel *kernel = &timer->program->kernels.items[number];
  timer->key.count = 0;
  SDLA_APPEND(timer->arena, timer->key, &number, 1);
  SDLA_APPEND(timer->arena, timer->key, timer->call_arguments, 2 * (int64_t)kernel->registers.arguments.count);
  for (int32_t chip = 0; timer->take && chip < sdla_program_chips(timer->program); chip++) {
    const sdla_track *tracks = timer->take[chip].tracks;
    for (int32_t i = 0; i < sdla_track_count(kernel) && (chip == 0 || tracks != timer->take->tracks); i++)
      SDLA_APPEND(timer->arena, timer->key, tracks[i].items, tracks[i].count);
  }
}

static sdla_status recall_or_simulate(const execution *run, int32_t kernel, sdla_cost *cost,
                                      const sdla_record **recalled, sdla_error *error) {
  sdla_timer *timer = run->timer;
  if (timer->options.exact) return simulate(run, kernel, cost, error);
  make_key(timer, kernel);
  size_t count = (size_t)timer->key.count;
  uint64_t hash = sdla_hash_integers(0, timer->key.items, timer->key.count);
  memo **bucket = &timer->memos[hash % MEMO_BUCKETS];
  for (const memo *known = *bucket; known; known = known->next)
    if (known->length == timer->key.count && memcmp(known->key, timer->key.items, count * sizeof(int32_t)) == 0) {
      *cost = known->cost;
      *recalled = known->record;
      return SDLA_OK;
    }
  SDLA_TRY(simulate(run, kernel, cost, error));
  if (has_faulted(run)) return SDLA_OK;
  memo *added = SDLA_NEW(timer->arena, memo, 1);
  *added =
      (memo){*bucket, timer->key.count, sdla_arena_copy(timer->arena, timer->key.items, count, sizeof(int32_t)), *cost};
  added->record = sdla_recorder_keep(timer->options.recorder, timer->arena);
  *bucket = added;
  return SDLA_OK;
}

static sdla_cost *cost_of_operator(const execution *run, const char *label) {
  SDLA_EACH (known, run->timing->operators)
    if (strcmp(known->label, label) == 0) return &known->cost;
  const char *copy = sdla_arena_format(run->arena, "%s", label);
  sdla_operator_cost *added = SDLA_PUSH(run->arena, run->timing->operators);
  added->label = copy;
  return &added->cost;
}

static sdla_status time_call(execution *run, const sdla_call *call, sdla_error *error) {
  sdla_timer *timer = run->timer;
  const sdla_kernel *kernel = &timer->program->kernels.items[call->kernel];
  if (!sdla_findings_check_call(run->arena, &run->timing->findings, timer->program, call, timer->registers))
    return SDLA_OK;
  for (int32_t i = 0; i < kernel->registers.arguments.count; i++)
    timer->call_arguments[i] = timer->registers[call->arguments[i]];
  run->call = call;
  timer->take = NULL;
  if (sdla_kernel_loads(kernel) && !timer->options.lockstep) {
    if (!timer->tape || run->takes_played == timer->tape->count)
      return SDLA_REFUSE(error, "kernel %s loads values, so it cannot be timed without them", kernel->name);
    timer->take = &timer->tape->items[run->takes_played];
    run->takes_played += sdla_program_chips(timer->program);
  }
  sdla_cost cost = {0};
  const char *label = call->label ? call->label : kernel->name;
  sdla_call_event event = {timer->chip, kernel, label, &cost};
  SDLA_TRY_IN(recall_or_simulate(run, call->kernel, &cost, &event.record, error), error, "kernel %s", kernel->name);
  hold_to_limit(run, kernel, cost.instructions);
  if (has_faulted(run)) return SDLA_OK;
  if (call->useful_flop != SDLA_NO_REGISTER) {
    int64_t useful = sdla_size_multiply(timer->registers[call->useful_flop], sdla_program_chips(timer->program));
    if (useful < 0 ||
        (useful > cost.flop &&
         (double)(useful - cost.flop) > 2 * (cost.vector_operations + cost.unit_work[SDLA_NONLINEAR_OPERATIONS])))
      return SDLA_REFUSE(error, "a call of kernel %s claims %lld useful flop, but executes %lld", kernel->name,
                         (long long)useful, (long long)cost.flop);
    cost.flop = useful;
  }
  if (!sdla_cost_add(&run->timing->total, &cost) || !sdla_cost_add(cost_of_operator(run, label), &cost))
    return SDLA_REFUSE(error, "the program's picoseconds, instructions or flop do not fit in 64 bits; "
                              "use a smaller problem");
  sdla_recorder_add_call(timer->options.recorder, event);
  return SDLA_OK;
}

sdla_status sdla_timer_execute(sdla_timer *timer, const int64_t *arguments, sdla_arena *arena, sdla_timing *timing,
                               sdla_error *error) {
  execution run = {timer, arena, timing, timing->findings.count, 0};
  sdla_control control;
  sdla_control_start_main(&control, timer->program, arguments, timer->registers);
  while (!has_faulted(&run)) {
    sdla_control_event event = sdla_control_step(&control, NULL);
    if (event == SDLA_CONTROL_ENDED) break;
    if (event == SDLA_CONTROL_ISSUED)
      SDLA_TRY(time_call(&run, &timer->program->calls.items[control.call], error));
    else
      sdla_findings_add_control_fault(arena, &timing->findings, NULL, (sdla_member){0}, event, NULL);
  }
  return SDLA_OK;
}

/* One call. Its instructions are put in order (flow.h) and recorded (record.h) as a plan
 * (plan.h), which threads then carry out (team.h). A kernel's latest plan is kept, so the layers of a model and the
 * steps of a generation go through the same instructions only once. */
#include "sim/values/engine.h"
#include "sim/values/record.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_KEPT_PLACES = 4 * SDLA_PLAN_PLACES };

typedef struct {
  uintptr_t start, end;
} host_range;

static host_range range_of(const sdla_tensor *tensor, const sdla_bound *bound) {
  const sdla_format_info *format = &sdla_formats[bound->array.format];
  uintptr_t start =
      (uintptr_t)bound->array.codes + (uintptr_t)(bound->offset / format->block_values * format->block_code_bytes);
  return (host_range){start,
                      start + (uintptr_t)(sdla_tensor_span(tensor) / format->block_values * format->block_code_bytes)};
}

/* A parameter is constant if it shares no memory with one that the kernel writes. */
static void bind_call(execution *self, const sdla_call *call) {
  sdla_values *values = self->values;
  int32_t count = self->state->parameter_count;
  host_range ranges[SDLA_MAX_TENSORS];
  for (int32_t i = 0; i < count; i++) {
    sdla_binding binding = call->bindings[i];
    if (values->options.steering_only && self->kernel->tensors.items[i].format != SDLA_INT32) {
      ranges[i] = (host_range){0};
      continue;
    }
    self->parameters[i] =
        (sdla_bound){sdla_values_buffer_on(values, self->chip, binding.buffer), values->registers[binding.offset]};
    ranges[i] = range_of(&self->kernel->tensors.items[i], &self->parameters[i]);
  }
  for (int32_t i = 0; i < count; i++) {
    /* The host's products cannot read sparse memory where it lies. */
    self->constant[i] = !values->options.exact && !sdla_format_sparsity(self->parameters[i].array.format);
    for (int32_t j = 0; j < count; j++)
      if (self->state->written[j] && ranges[i].start < ranges[j].end && ranges[j].start < ranges[i].end)
        self->constant[i] = false;
  }
}

/* False after a finding. */
static bool run_plan(execution *self, const sdla_plan *plan, const sdla_rota *rota) {
  sdla_lost_integer lost;
  sdla_bad_index fault = sdla_team_run(&self->values->team, plan, rota, self->parameters, &lost);
  sdla_values_note_lost(self->values, self->kernel, lost);
  if (fault.action) sdla_findings_add_bad_index(self->arena, self->findings, self->kernel, &fault);
  return !fault.action;
}

static void clear_plan(sdla_plan *plan) {
  plan->sums.count = plan->stretches.count = plan->actions.count = plan->places.count = 0;
  plan->sum_floats = 0;
}

/* Runs the plan that is being made. False after a finding. */
static bool run_new_plan(execution *self) {
  sdla_values *values = self->values;
  sdla_arena *scratch = sdla_arena_child(values->arena);
  sdla_plan_join_sums(&values->plan, scratch, values->sums);
  sdla_rota rota = sdla_team_divide(&values->team, scratch, &values->plan);
  bool sound = run_plan(self, &values->plan, &rota);
  sdla_arena_destroy(scratch);
  return sound;
}

#define KEEP_LIST(arena, list)                                                                                         \
  ((list).items =                                                                                                      \
       sdla_arena_copy((arena), (list).items, (size_t)((list).capacity = (list).count), sizeof *(list).items))

static void keep_plan(execution *self) {
  sdla_values *values = self->values;
  kernel_state *state = self->state;
  if (state->arena) values->kept_places -= sdla_plan_places(&state->plan);
  sdla_arena_destroy(state->arena);
  state->arena = NULL;
  if (values->kept_places + sdla_plan_places(&values->plan) > MOST_KEPT_PLACES) return;
  sdla_arena *arena = sdla_arena_child(values->arena);
  state->arguments =
      sdla_arena_copy(arena, values->arguments, (size_t)self->kernel->registers.arguments.count, sizeof(int64_t));
  state->constant = sdla_arena_copy(arena, self->constant, (size_t)state->parameter_count, sizeof(bool));
  state->plan = values->plan;
  KEEP_LIST(arena, state->plan.sums);
  KEEP_LIST(arena, state->plan.stretches);
  KEEP_LIST(arena, state->plan.actions);
  KEEP_LIST(arena, state->plan.places);
  state->rota = sdla_team_divide(&values->team, arena, &state->plan);
  state->arena = arena;
  values->kept_places += sdla_plan_places(&state->plan);
}

static bool kept_plan_serves(const execution *self) {
  const kernel_state *state = self->state;
  size_t argument_bytes = (size_t)self->kernel->registers.arguments.count * sizeof(int64_t);
  return state->arena && memcmp(state->arguments, self->values->arguments, argument_bytes) == 0 &&
         memcmp(state->constant, self->constant, (size_t)state->parameter_count * sizeof(bool)) == 0;
}

sdla_status sdla_execution_report(const execution *self, sdla_error *error) {
  const sdla_values *values = self->values;
  return sdla_progress_report(values->options.progress, "computing values", self->calls_done,
                              sdla_max(self->calls_done + 1, values->program->calls.count), "calls", error);
}

/* Runs the plan so far, and begins another. False after a finding. */
static bool catch_up(execution *self, sdla_plan_writer *recorder) {
  sdla_sram_settle_sums(&recorder->sram);
  if (!run_new_plan(self)) return false;
  clear_plan(&self->values->plan);
  return true;
}

/* What lies in a constant parameter needs none of the plan. False after a finding. */
static bool load(execution *self, sdla_plan_writer *recorder, sdla_flow *flow, const sdla_turn *turn) {
  sdla_values *values = self->values;
  sdla_place place = sdla_record_load(recorder, turn);
  bool in_parameter = place.origin == SDLA_IN_PARAMETER;
  if (!(in_parameter && self->constant[place.number]) && values->plan.actions.count && !catch_up(self, recorder))
    return false;
  sdla_bound source = in_parameter ? self->parameters[place.number] : (sdla_bound){place.view.array, 0};
  int32_t value;
  memcpy(&value, (const char *)source.array.codes + (source.offset + place.view.offset) * sizeof value, sizeof value);
  sdla_flow_give(flow, value);
  sdla_track *track = sdla_take_track(&values->tape.items[self->first_take + self->chip], self->kernel, turn->member);
  *SDLA_PUSH(values->tape_arena, *track) = value;
  return true;
}

/* Calls that load come here before the timing engine can stop them. False after a finding. */
static bool is_within_limit(execution *self, const sdla_turn *turn) {
  enum { MOST_LOADS_IN_A_ROW = 1000000 }; /* a loop that only polls */
  int64_t limit = self->values->options.max_instructions;
  self->loads_in_a_row = turn->issued->instruction->opcode == SDLA_LOAD ? self->loads_in_a_row + 1 : 0;
  bool polls = self->loads_in_a_row > MOST_LOADS_IN_A_ROW;
  if (!limit || (++self->steered_instructions <= limit && !polls)) return true;
  sdla_findings_add(self->arena, self->findings, SDLA_LIMIT, self->kernel, turn->member, turn->issued->instruction,
                    sdla_arena_format(self->arena, "the program has passed its limit of %" PRId64 " %s",
                                      polls ? MOST_LOADS_IN_A_ROW : limit,
                                      polls ? "loads with no other instruction between them" : "instructions"));
  return false;
}

static bool is_executed(const execution *self, const sdla_instruction *instruction) {
  return !self->values->options.steering_only ||
         self->state->steering.steers[instruction - self->kernel->instructions.items];
}

/* One chip's way through a call. */
typedef struct {
  sdla_flow *flow;
  sdla_plan_writer recorder;
  bool reusable, faulted;
} runner;

static runner start_runner(const execution *self, sdla_arena *scratch, char *sram) {
  sdla_values *values = self->values;
  runner run = {.flow = sdla_flow_start(scratch, values->chip, self->kernel, values->arguments, values->team.random),
                .recorder = {.sram = {.arena = scratch,
                                      .plan_arena = values->arena,
                                      .plan = &values->plan,
                                      .kernel = self->kernel},
                             .chip = values->chip,
                             .constant = self->constant},
                .reusable = !values->options.exact && !self->state->loads && !self->state->variety.reads_chip};
  run.recorder.sram.unused = sram;
  sdla_flow_place(run.flow, self->chip);
  sdla_sram_start(&run.recorder.sram);
  clear_plan(&values->plan);
  return run;
}

/* False after a finding. */
static bool take_turn(execution *self, runner *run, const sdla_turn *turn) {
  const sdla_instruction *instruction = turn->issued->instruction;
  if (self->state->loads && !is_within_limit(self, turn)) return false;
  if (sdla_engine_is_of_network(instruction->engine)) {
    bool moves = !self->values->options.steering_only || !instruction->operand_count ||
                 self->kernel->tensors.items[instruction->operands[0].tensor].format == SDLA_INT32;
    sdla_exchange_take(self->exchange, self->chip, turn->issued, moves ? self->parameters : NULL);
    return true;
  }
  if (instruction->opcode == SDLA_LOAD && !load(self, &run->recorder, run->flow, turn)) return false;
  if (is_executed(self, instruction)) sdla_record_turn(&run->recorder, turn);
  return true;
}

/* Records until the chip can go no further. */
static sdla_status record(execution *self, runner *run, sdla_error *error) {
  enum { TURNS_PER_REPORT = 1 << 20 };
  sdla_turn turn;
  for (int64_t turns = 1; !run->faulted && sdla_flow_next(run->flow, &turn); turns++) {
    run->faulted = !take_turn(self, run, &turn);
    if (turns % TURNS_PER_REPORT == 0) SDLA_TRY(sdla_execution_report(self, error));
    if (run->faulted || !sdla_plan_is_full(&self->values->plan)) continue;
    run->faulted = !catch_up(self, &run->recorder);
    run->reusable = false;
    SDLA_TRY(sdla_execution_report(self, error));
  }
  return SDLA_OK;
}

static bool is_scouted(const execution *self) { return self->values->recall && self->state->steering.only_loads; }

/* Of the present call and chip, or NULL. */
static sdla_take *take_of(const execution *self) {
  return self->state->loads ? &self->values->tape.items[self->first_take + self->chip] : NULL;
}

static void start_take(const execution *self) {
  if (self->state->loads)
    take_of(self)->tracks = SDLA_NEW(self->values->tape_arena, sdla_track, sdla_track_count(self->kernel));
}

static sdla_status run_bound(execution *self, sdla_error *error) {
  sdla_values *values = self->values;
  start_take(self);
  if (is_scouted(self)) {
    sdla_steering_scout(values->tape_arena, self->kernel, &self->state->steering, self->chip, values->arguments,
                        self->parameters, take_of(self));
    return SDLA_OK;
  }
  if (kept_plan_serves(self)) {
    run_plan(self, &self->state->plan, &self->state->rota);
    return SDLA_OK;
  }
  sdla_arena *scratch = sdla_arena_child(self->values->arena);
  runner run = start_runner(self, scratch, self->values->sram);
  sdla_status status = record(self, &run, error);
  if (status == SDLA_OK && !run.faulted && run_new_plan(self) &&
      sdla_flow_check(run.flow, self->arena, self->findings) && run.reusable)
    keep_plan(self);
  sdla_arena_destroy(scratch);
  return status;
}

static sdla_steered_call steered_call(const execution *self, const sdla_call *call, int32_t chips,
                                      const sdla_bound *parameters) {
  const sdla_values *values = self->values;
  return (sdla_steered_call){values->program,
                             call,
                             &self->state->steering,
                             values->arguments,
                             parameters,
                             self->state->variety.reads_chip ? self->chip : 0,
                             chips};
}

static sdla_status run_alone(execution *self, const sdla_call *call, sdla_error *error) {
  sdla_values *values = self->values;
  bind_call(self, call);
  const sdla_steered_call steered = steered_call(self, call, 1, self->parameters);
  if (values->recall && sdla_recall_repeat(values->recall, &steered, take_of(self))) return SDLA_OK;
  SDLA_TRY(run_bound(self, error));
  if (values->recall) sdla_recall_keep(values->recall, &steered, take_of(self));
  return SDLA_OK;
}

/* Each chip goes as far as it can, and then its messages go, until none can go on. */
static sdla_status run_together(execution *self, const sdla_call *call, sdla_arena *scratch, sdla_error *error) {
  int32_t chips = sdla_program_chips(self->values->program);
  int64_t sram_bytes = sdla_sram_bytes(self->kernel);
  char *sram = sdla_arena_reserve(scratch, (size_t)sdla_size_multiply(sram_bytes, chips));
  runner *runs = SDLA_NEW(scratch, runner, chips);
  sdla_flow **flows = SDLA_NEW(scratch, sdla_flow *, chips);
  for (self->chip = 0; self->chip < chips; self->chip++) {
    start_take(self);
    runs[self->chip] = start_runner(self, scratch, sram + self->chip * sram_bytes);
    flows[self->chip] = runs[self->chip].flow;
  }
  self->exchange = sdla_exchange_start(scratch, self->kernel, flows, chips, self->values->team.hosts[0]);
  while ((self->chip = sdla_exchange_next_chip(self->exchange)) >= 0) {
    runner *run = &runs[self->chip];
    bind_call(self, call);
    SDLA_TRY(record(self, run, error));
    if (run->faulted || !catch_up(self, &run->recorder)) return SDLA_OK;
    if (sdla_flow_has_faulted(run->flow) && !sdla_flow_check(run->flow, self->arena, self->findings)) return SDLA_OK;
    if (!sdla_exchange_deliver(self->exchange, self->chip, self->arena, self->findings)) return SDLA_OK;
  }
  bool sound = sdla_exchange_check(self->exchange, self->arena, self->findings);
  for (int32_t chip = 0; chip < chips && sound; chip++)
    sound = sdla_flow_check(flows[chip], self->arena, self->findings);
  return SDLA_OK;
}

static sdla_status recall_or_run_together(execution *self, const sdla_call *call, sdla_arena *scratch,
                                          sdla_error *error) {
  sdla_recall *recall = self->values->recall;
  if (!recall) return run_together(self, call, scratch, error);
  int32_t chips = sdla_program_chips(self->values->program), known = self->findings->count;
  int64_t count = self->state->parameter_count;
  sdla_bound *parameters = SDLA_NEW(scratch, sdla_bound, chips * count);
  for (self->chip = 0; self->chip < chips; self->chip++) {
    bind_call(self, call);
    memcpy(parameters + self->chip * count, self->parameters, (size_t)count * sizeof *parameters);
  }
  self->chip = 0;
  const sdla_steered_call steered = steered_call(self, call, chips, parameters);
  sdla_take *takes = take_of(self);
  if (sdla_recall_repeat(recall, &steered, takes)) return SDLA_OK;
  SDLA_TRY(run_together(self, call, scratch, error));
  if (self->findings->count == known) sdla_recall_keep(recall, &steered, takes);
  return SDLA_OK;
}

sdla_status sdla_execution_call(execution *self, const sdla_call *call, sdla_error *error) {
  sdla_values *values = self->values;
  if (!sdla_findings_check_call(self->arena, self->findings, values->program, call, values->registers)) return SDLA_OK;
  self->kernel = &values->program->kernels.items[call->kernel];
  self->state = &values->kernels[call->kernel];
  if (values->options.steering_only && self->state->steering.blind_load)
    return SDLA_REFUSE(error, "the control code of kernel %s depends on data, so it cannot be timed without its inputs",
                       self->kernel->name);
  if (values->options.steering_only && !self->state->steering.any) return SDLA_OK;
  for (int i = 0; i < self->kernel->registers.arguments.count; i++)
    values->arguments[i] = values->registers[call->arguments[i]];
  int32_t chips = sdla_program_chips(values->program), known = self->findings->count;
  self->first_take = values->tape.count;
  bool once = values->options.steering_only && !values->chips_differ;
  for (int32_t chip = 0; self->state->loads && chip < chips; chip++) SDLA_PUSH(values->tape_arena, values->tape);
  if (self->state->variety.communicates && !is_scouted(self)) {
    sdla_arena *scratch = sdla_arena_child(values->arena);
    sdla_status status = recall_or_run_together(self, call, scratch, error);
    sdla_arena_destroy(scratch);
    return status;
  }
  for (self->chip = 0; self->chip < (once ? 1 : chips) && self->findings->count == known; self->chip++)
    SDLA_TRY(run_alone(self, call, error));
  for (; once && self->state->loads && self->chip < chips; self->chip++)
    *take_of(self) = values->tape.items[self->first_take];
  return SDLA_OK;
}

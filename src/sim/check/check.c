/* Runs the main program, and walks through each call in one order that its semaphores allow. The happens-before order
 * of that walk holds for every other, unless some wait can take either of two signals. Then the call is walked again
 * for each signaller, with that one held back for as long as anything else can go on.
 *
 * A message moves between a send and a receive, so every access is to the issuer's own chip, and each chip has an order
 * of its own. */
#include "sim/check/report.h"

#include "isa/peers.h"
#include "sim/values/exchange.h"

enum { TURNS_PER_REPORT = 1 << 18 };

typedef struct {
  sdla_arena *arena;
  const sdla_chip *chip;
  const sdla_program *program;
  sdla_check_options options;
  sdla_verdict *verdict;
  int32_t chips;
  sdla_contents *contents; /* by chip, then buffer */
  int64_t *registers;
  int64_t repeated_instructions; /* of further walks */
  int32_t takes_played;
  bool stopped;
  /* The current call. */
  const sdla_call *call;
  const sdla_kernel *kernel;
  int64_t *arguments;
  const sdla_take *take;
} checker;

/* One walk through a call, on every chip. */
typedef struct {
  sdla_walk *walks;
  sdla_flow **flows;
  sdla_exchange *exchange;
  int64_t turns, room;
  bool cut_short; /* by a fault, the limit, or the end of the tape */
  sdla_findings faults;
} tour;

static bool is_transfer(const sdla_issued *issued) {
  sdla_opcode opcode = issued->instruction->opcode;
  return !issued->empty &&
         (opcode == SDLA_COPY || opcode == SDLA_GATHER || opcode == SDLA_SCATTER || opcode == SDLA_RECEIVE);
}

/* False where the tape has ended, as it does at a fault. */
static bool play_load(const checker *self, sdla_flow *flow, const sdla_turn *turn) {
  const sdla_track *track =
      self->take ? sdla_take_track(self->take + turn->member.chip, self->kernel, turn->member) : NULL;
  if (!track || turn->loads_before >= track->count) return false;
  sdla_flow_give(flow, track->items[turn->loads_before]);
  return true;
}

/* A clock counts in 32 bits, which bounds a call. */
static int64_t room_after(const checker *self, int64_t spent) {
  int64_t most = self->options.max_instructions;
  if (self->options.too_long) most = sdla_min(most, SDLA_CHECK_SAMPLE_INSTRUCTIONS);
  return most ? sdla_min(most - spent, INT32_MAX - 1) : INT32_MAX - 1;
}

static sdla_contents *contents_of(const checker *self, int32_t chip) {
  return self->contents + (int64_t)chip * self->program->buffers.count;
}

static tour start_tour(const checker *self, sdla_arena *scratch, int64_t room) {
  tour made = {SDLA_NEW(scratch, sdla_walk, self->chips), SDLA_NEW(scratch, sdla_flow *, self->chips), .room = room};
  for (int32_t chip = 0; chip < self->chips; chip++) {
    /* Members that take turns at random keep near each other, so few signals pile up. */
    made.flows[chip] =
        sdla_flow_start(scratch, self->chip, self->kernel, self->arguments, SDLA_NEW(scratch, sdla_random, 1));
    sdla_flow_place(made.flows[chip], chip);
    sdla_order *order = sdla_order_create(scratch, self->kernel, chip);
    made.walks[chip] =
        (sdla_walk){self->program,
                    self->call,
                    order,
                    sdla_accesses_create(scratch, self->kernel, self->call, self->registers, contents_of(self, chip)),
                    SDLA_NEW(scratch, sdla_stamp, order->width),
                    sdla_homes_create(scratch, self->kernel)};
  }
  made.exchange = sdla_exchange_start(scratch, self->kernel, made.flows, self->chips, NULL);
  return made;
}

static void take_turn(const checker *self, tour *going, const sdla_turn *turn) {
  const sdla_instruction *instruction = turn->issued->instruction;
  int32_t chip = turn->member.chip;
  const sdla_walk *walk = &going->walks[chip];
  sdla_moment moment = sdla_order_take(walk->order, going->flows[chip], turn);
  sdla_accesses_add(walk->accesses, turn, &moment);
  sdla_homes_add(walk->homes, turn->member, turn->issued);
  if (is_transfer(turn->issued)) walk->last_transfers[moment.stamp.queue] = moment.stamp;
  if (instruction->opcode == SDLA_NOTIFY)
    sdla_order_notify(going->walks[sdla_peer_of(instruction, chip, turn->issued->scalars[0])].order, instruction);
  if (sdla_engine_is_of_network(instruction->engine)) sdla_exchange_take(going->exchange, chip, turn->issued, NULL);
  going->cut_short =
      ++going->turns > going->room || (instruction->opcode == SDLA_LOAD && !play_load(self, going->flows[chip], turn));
}

/* Each chip goes as far as it can, and then its messages go, until none can go on. */
static sdla_status run_tour(const checker *self, tour *going, sdla_error *error) {
  for (int32_t chip; !going->cut_short && (chip = sdla_exchange_next_chip(going->exchange)) >= 0;) {
    sdla_flow *flow = going->flows[chip];
    for (sdla_turn turn; !going->cut_short && sdla_flow_next(flow, &turn);) {
      take_turn(self, going, &turn);
      if (going->turns % TURNS_PER_REPORT == 0)
        SDLA_TRY(sdla_progress_report(self->options.progress, "checking", self->verdict->instructions + going->turns, 0,
                                      "instructions", error));
    }
    going->cut_short = going->cut_short ||
                       (sdla_flow_has_faulted(flow) && !sdla_flow_check(flow, self->arena, &going->faults)) ||
                       !sdla_exchange_deliver(going->exchange, chip, self->arena, &going->faults);
  }
  going->cut_short = going->cut_short || !sdla_exchange_check(going->exchange, self->arena, &going->faults);
  for (int32_t chip = 0; chip < self->chips && !going->cut_short; chip++)
    going->cut_short = !sdla_flow_check(going->flows[chip], self->arena, &going->faults);
  return SDLA_OK;
}

static bool has_race(const checker *self, const tour *done) {
  for (int32_t chip = 0; chip < self->chips; chip++)
    SDLA_EACH (conflict, done->walks[chip].accesses->conflicts)
      if (conflict->kind == SDLA_RACE) return true;
  return false;
}

static bool signals_ambiguously(const sdla_order *order, const sdla_instruction *instruction) {
  SDLA_EACH (ambiguity, order->ambiguities)
    if (sdla_instruction_signals(instruction, ambiguity->semaphore)) return true;
  return false;
}

/* An instruction of the queue that signals an ambiguous semaphore, or NULL. */
static const sdla_instruction *suspect_in(const sdla_order *order, int32_t queue) {
  if (!order->ambiguities.count) return NULL;
  sdla_level level = sdla_order_member(order, queue).level;
  int32_t lane = (queue - order->first_queue[level]) % order->queues_each[level];
  SDLA_EACH (instruction, order->kernel->instructions)
    if (instruction->level == level && order->lanes[instruction - order->kernel->instructions.items] == lane &&
        signals_ambiguously(order, instruction))
      return instruction;
  return NULL;
}

/* Of a first tour that ran to its end without a race. */
static sdla_status try_other_pairings(checker *self, sdla_arena *scratch, const tour *first, sdla_error *error) {
  bool raced = false, tried_all = true;
  for (int32_t queue = 0; queue < first->walks->order->width && !raced && tried_all; queue++) {
    const sdla_instruction *held = NULL;
    for (int32_t chip = 0; chip < self->chips && !held; chip++) held = suspect_in(first->walks[chip].order, queue);
    if (!held) continue;
    sdla_arena *own = sdla_arena_child(scratch);
    tour again = start_tour(self, own, room_after(self, self->repeated_instructions));
    for (int32_t chip = 0; chip < self->chips; chip++)
      sdla_flow_hold_back(again.flows[chip], sdla_order_member(first->walks->order, queue), held);
    SDLA_TRY(run_tour(self, &again, error));
    self->repeated_instructions += again.turns;
    raced = has_race(self, &again);
    tried_all = !again.cut_short;
    for (int32_t chip = 0; chip < self->chips && raced; chip++)
      sdla_report_conflicts(self->arena, self->verdict, &again.walks[chip]);
    sdla_arena_destroy(own);
  }
  if (raced) return SDLA_OK;
  for (int32_t chip = 0; chip < self->chips; chip++)
    if (sdla_report_doubts(self->arena, self->verdict, &first->walks[chip], tried_all)) break;
  return SDLA_OK;
}

static sdla_status check_call(checker *self, sdla_arena *scratch, sdla_error *error) {
  sdla_verdict *verdict = self->verdict;
  self->kernel = &self->program->kernels.items[self->call->kernel];
  self->stopped =
      !sdla_findings_check_call(self->arena, &verdict->findings, self->program, self->call, self->registers);
  if (self->stopped) return SDLA_OK;
  self->arguments = SDLA_NEW(scratch, int64_t, self->kernel->registers.arguments.count);
  for (int i = 0; i < self->kernel->registers.arguments.count; i++)
    self->arguments[i] = self->registers[self->call->arguments[i]];
  const sdla_tape *tape = self->options.tape;
  bool taped = sdla_kernel_loads(self->kernel) && tape && self->takes_played < tape->count;
  self->take = taped ? &tape->items[self->takes_played] : NULL;
  self->takes_played += taped ? self->chips : 0;

  tour first = start_tour(self, scratch, room_after(self, verdict->instructions + ++verdict->calls));
  SDLA_TRY(run_tour(self, &first, error));
  verdict->instructions += first.turns;
  for (int32_t chip = 0; chip < self->chips; chip++) sdla_report_conflicts(self->arena, verdict, &first.walks[chip]);
  SDLA_EACH (fault, first.faults) *SDLA_PUSH(self->arena, verdict->findings) = *fault;
  if (first.turns > first.room)
    sdla_findings_add_limit(self->arena, &verdict->findings, self->kernel,
                            first.room == INT32_MAX - 1 ? first.room : self->options.max_instructions);
  if (first.turns > first.room && verdict->instructions + verdict->calls <= self->options.max_instructions &&
      self->options.too_long)
    *SDLA_PUSH(self->arena, verdict->doubts) =
        sdla_arena_format(self->arena, "the program passes the limit, so only its first %d instructions were checked",
                          SDLA_CHECK_SAMPLE_INSTRUCTIONS);
  self->stopped = first.cut_short || first.turns > first.room;
  if (self->stopped) return SDLA_OK;
  if (!has_race(self, &first)) SDLA_TRY(try_other_pairings(self, scratch, &first, error));
  for (int32_t chip = 0; chip < self->chips; chip++) {
    sdla_report_leftovers(self->arena, verdict, &first.walks[chip]);
    sdla_accesses_commit(first.walks[chip].accesses, self->arena);
    self->stopped = self->stopped || !sdla_homes_check(first.walks[chip].homes, self->arena, &verdict->findings);
  }
  return sdla_progress_report(self->options.progress, "checking", verdict->instructions, 0, "instructions", error);
}

sdla_status sdla_program_check(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                               const int64_t *arguments, sdla_check_options options, sdla_verdict *verdict,
                               sdla_error *error) {
  checker self = {.arena = arena, .chip = chip, .program = program, .options = options, .verdict = verdict};
  self.registers = SDLA_NEW(arena, int64_t, program->registers.count);
  self.chips = sdla_program_chips(program);
  self.contents = SDLA_NEW(arena, sdla_contents, (int64_t)self.chips * program->buffers.count);
  for (int32_t i = 0; i < self.chips; i++)
    SDLA_EACH (buffer, program->buffers)
      contents_of(&self, i)[buffer - program->buffers.items].filled =
          buffer->role != SDLA_SCRATCH && buffer->role != SDLA_OUTPUT;
  sdla_control control;
  sdla_control_start_main(&control, program, arguments, self.registers);
  for (sdla_control_event event; !self.stopped && (event = sdla_control_step(&control, NULL)) != SDLA_CONTROL_ENDED;) {
    if (event != SDLA_CONTROL_ISSUED) {
      sdla_findings_add_control_fault(arena, &verdict->findings, NULL, (sdla_member){0}, event, NULL);
      return SDLA_OK;
    }
    self.call = &program->calls.items[control.call];
    sdla_arena *scratch = sdla_arena_child(arena);
    sdla_status status = check_call(&self, scratch, error);
    sdla_arena_destroy(scratch);
    SDLA_TRY(status);
  }
  if (!self.stopped) sdla_report_gap(arena, verdict, program, self.contents);
  return SDLA_OK;
}

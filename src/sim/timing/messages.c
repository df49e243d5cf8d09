#include "sim/timing/messages.h"

#include "sim/mail.h"
#include "sim/timing/probe.h"

#include <math.h>

typedef struct {
  sdla_letter letter;
  sdla_slot *slot;
} end;

typedef struct transfer transfer;

typedef struct {
  sdla_job job; /* without an owner, which tells it from a channel's */
  transfer *whole;
} part;

struct transfer {
  sdla_message message;
  sdla_alarm alarm; /* of a notify */
  const sdla_instruction *notify;
  transfer *next; /* in its postbox */
  sdla_postbox *box;
  sdla_slot *slots[2];
  int32_t running; /* jobs on the chips, and one until the fabric has taken it all */
  int64_t arrival_ps, latency_ps;
  part parts[];
};

typedef struct sdla_messages {
  sdla_arena *arena;
  sdla_simulation *simulation;
  sdla_transport transport;
  sdla_mail mail;
  sdla_agent **devices; /* by the first chip of each class */
  int64_t *slow_bytes;  /* likewise: how many it has sent at half rate */
  sdla_letter *spare_ends;
  transfer *spare_transfers;
  sdla_letter disagreeing[2];
  int64_t most_uses; /* of one end of a message */
  bool switched;     /* some message left its tray */
} messages;

sdla_chip_classes sdla_chip_classes_find(sdla_arena *arena, const sdla_plan *plan, int32_t chips, int32_t first_chip,
                                         bool apart) {
  sdla_chip_classes classes = {{.chips = chips}, 0, SDLA_NEW(arena, int32_t, chips), SDLA_NEW(arena, int32_t, chips)};
  SDLA_LIST(sdla_span) groups = {0};
  SDLA_EACH (instruction, plan->kernel->instructions)
    if (sdla_opcode_has_peer(instruction->opcode) && instruction->group_size > 1)
      *SDLA_PUSH(arena, groups) = (sdla_span){instruction->group_stride, instruction->group_size};
  if (!apart && !plan->variety.steered)
    classes.symmetry = sdla_symmetry_find(arena, &plan->chip->network, first_chip, chips, groups.items, groups.count);
  int32_t *sizes = SDLA_NEW(arena, int32_t, chips);
  for (int32_t chip = 0; chip < chips; chip++) sizes[sdla_symmetry_first(&classes.symmetry, chip)]++;
  for (int32_t chip = 0; chip < chips; chip++) {
    if (!sizes[chip]) continue;
    classes.chips[classes.count] = chip;
    classes.weights[classes.count++] = sizes[chip];
  }
  return classes;
}

void sdla_roster_add_chip(sdla_arena *arena, sdla_roster *all, const sdla_roster *one, const sdla_chip_classes *classes,
                          int32_t number) {
  int32_t first = all->count;
  SDLA_EACH (delegate, *one) {
    sdla_delegate *copy = SDLA_PUSH(arena, *all);
    *copy = *delegate;
    copy->member.chip = classes->chips[number];
    copy->members *= classes->weights[number];
    if (copy->parent >= 0) copy->parent += first;
  }
}

/* The peer of a slot's instruction. Where the last rack is taken to be full, so is a group that spans all chips. */
static int32_t peer_of(const messages *self, const sdla_slot *slot) {
  const sdla_symmetry *symmetry = &self->transport.symmetry;
  const sdla_instruction *instruction = slot->task->profile->instruction;
  int32_t chip = slot->task->channel->agent->member.chip, size = instruction->group_size;
  int64_t places = (int64_t)slot->amounts[SDLA_MESSAGE_PLACES];
  if (!symmetry->padded_chips || size * instruction->group_stride != symmetry->chips)
    return sdla_peer_of(instruction, chip, places);
  if (2 * places + (instruction->opcode == SDLA_RECEIVE) > size) places -= size;
  return (int32_t)((chip + places * instruction->group_stride + symmetry->padded_chips) % symmetry->padded_chips);
}

static transfer *take_transfer(messages *self) {
  transfer *taken = self->spare_transfers;
  if (!taken) taken = sdla_arena_allocate(self->arena, 1, sizeof *taken + 2 * (size_t)self->most_uses * sizeof(part));
  self->spare_transfers = taken->next;
  *taken = (transfer){.alarm.kind = SDLA_ALARM_NOTICE, .arrival_ps = SDLA_NOT_YET};
  return taken;
}

static void give_back(messages *self, transfer *done) {
  done->next = self->spare_transfers;
  self->spare_transfers = done;
}

static void begin(messages *self, transfer *next) {
  sdla_simulation *simulation = self->simulation;
  int32_t count = 0;
  for (int side = 0; side < 2; side++) {
    const sdla_slot *slot = next->slots[side];
    for (int32_t i = 0; i < slot->task->use_count && slot->amounts[SDLA_MESSAGE_BYTES] > 0; i++) {
      const sdla_use *use = &slot->task->uses[i];
      part *job = &next->parts[count++];
      *job = (part){.whole = next};
      sdla_server_start(&use->station->server, &job->job, sdla_use_work_ps(use, slot->amounts), use->weight,
                        simulation->now_ps);
      sdla_server_await(&use->station->server, &job->job, &simulation->agenda);
    }
    if (slot->amounts[SDLA_MESSAGE_BYTES] > 0) next->latency_ps += slot->task->profile->latency_ps;
  }
  next->running = count + 1;
  sdla_transport_send(&self->transport, &next->message);
  simulation->halted |= self->transport.stranded != NULL;
}

static bool is_switched(const sdla_network *network, int32_t from, int32_t to) {
  return !sdla_network_is_torus(network) && from / network->tray_chips != to / network->tray_chips;
}

static void finish_if_whole(messages *self, transfer *done) {
  if (done->running > 0 || done->arrival_ps == SDLA_NOT_YET) return;
  int64_t time_ps = sdla_max(done->arrival_ps, self->simulation->now_ps) + done->latency_ps;
  sdla_slot *send = done->slots[0], *receive = done->slots[1];
  bool switched = is_switched(self->transport.network, done->message.from, done->message.to);
  SDLA_PROBE(deliver, self->simulation, done->slots, switched ? SDLA_NETWORK : SDLA_DELAY_OF_FIXED_LINK);
  give_back(self, done);
  sdla_simulation_resolve(self->simulation, send, time_ps);
  sdla_simulation_resolve(self->simulation, receive, time_ps);
}

static void end_part(messages *self, transfer *owner) {
  if (--owner->running > 0) return;
  if (owner->next) {
    begin(self, owner->next);
  } else {
    owner->box->newest = NULL;
    sdla_mail_tidy(&self->mail, owner->box);
  }
  finish_if_whole(self, owner);
}

void sdla_messages_end_job(sdla_simulation *simulation, sdla_job *job) {
  end_part(simulation->messages, ((part *)job)->whole);
}

static void on_sent(void *context, sdla_message *message) {
  if (!((transfer *)message)->notify) end_part(context, (transfer *)message);
}

static void on_arrival(void *context, sdla_message *message, int64_t delay_ps) {
  messages *self = context;
  transfer *arriving = (transfer *)message;
  arriving->arrival_ps = self->simulation->now_ps + delay_ps;
  if (arriving->notify)
    sdla_agenda_add(&self->simulation->agenda, &arriving->alarm, arriving->arrival_ps);
  else
    finish_if_whole(self, arriving);
}

static sdla_message message_of(messages *self, const sdla_slot *send) {
  const sdla_network *network = self->transport.network;
  int32_t from = send->task->channel->agent->member.chip, to = peer_of(self, send), first = self->transport.first_chip;
  int64_t bytes = (int64_t)send->amounts[SDLA_MESSAGE_BYTES];
  int64_t slow_bytes = from == to ? 0 : sdla_min(bytes, network->slow_start_bytes - self->slow_bytes[from]);
  self->slow_bytes[from] += slow_bytes;
  self->switched |= is_switched(network, first + from, first + to);
  return (sdla_message){first + from, first + to, (double)(bytes + slow_bytes),
                        send->task->profile->instruction->urgent};
}

static void meet(messages *self, sdla_postbox *box, end *send, end *receive) {
  if (!sdla_letters_agree(&send->letter, &receive->letter)) {
    self->disagreeing[0] = send->letter;
    self->disagreeing[1] = receive->letter;
    self->simulation->halted = true;
    return;
  }
  transfer *made = take_transfer(self), *before = box->newest;
  made->message = message_of(self, send->slot);
  made->box = box;
  made->slots[0] = send->slot;
  made->slots[1] = receive->slot;
  SDLA_PROBE(meet, self->simulation, made->slots);
  receive->letter.next = self->spare_ends;
  send->letter.next = &receive->letter;
  self->spare_ends = &send->letter;
  box->newest = made;
  if (before)
    before->next = made;
  else
    begin(self, made);
}

void sdla_messages_post(sdla_simulation *simulation, sdla_slot *slot) {
  messages *self = simulation->messages;
  const sdla_profile *profile = slot->task->profile;
  end *own = self->spare_ends ? (end *)self->spare_ends : SDLA_NEW(self->arena, end, 1);
  self->spare_ends = own->letter.next;
  int32_t chip = slot->task->channel->agent->member.chip, peer = peer_of(self, slot);
  *own = (end){
      {NULL, profile->instruction, chip, peer, (int64_t)slot->amounts[SDLA_MESSAGE_BYTES], profile->formats[0]}, slot};
  slot->time_ps = SDLA_NOT_YET;
  /* A receive meets the send of its peer's class, so the pair is seen from the sender. */
  bool sends = profile->instruction->opcode == SDLA_SEND;
  const sdla_symmetry *symmetry = &self->transport.symmetry;
  sdla_postbox *box =
      sdla_mail_box(&self->mail, sends ? chip : sdla_symmetry_first(symmetry, peer),
                    sends ? peer : sdla_symmetry_view(symmetry, chip, peer), profile->instruction->queue);
  end *other = (end *)sdla_mail_post(box, &own->letter);
  if (other) meet(self, box, sends ? own : other, sends ? other : own);
}

void sdla_messages_notify(sdla_simulation *simulation, const sdla_slot *slot) {
  messages *self = simulation->messages;
  transfer *notice = take_transfer(self);
  notice->notify = slot->task->profile->instruction;
  notice->message = message_of(self, slot);
  sdla_transport_send(&self->transport, &notice->message);
  simulation->halted |= self->transport.stranded != NULL;
}

void sdla_messages_ring(sdla_simulation *simulation, sdla_alarm *alarm) {
  messages *self = simulation->messages;
  if (alarm->kind != SDLA_ALARM_NOTICE) {
    sdla_transport_ring(&self->transport, alarm);
    simulation->halted |= self->transport.stranded != NULL;
    return;
  }
  transfer *notice = (transfer *)((char *)alarm - offsetof(transfer, alarm));
  const sdla_instruction *notify = notice->notify;
  int32_t chip = sdla_symmetry_first(&self->transport.symmetry, notice->message.to - self->transport.first_chip);
  give_back(self, notice);
  for (int32_t i = 0; i < notify->signal_count; i++)
    sdla_simulation_signal(simulation, self->devices[chip], notify->signals[i]);
}

void sdla_messages_attach(sdla_arena *arena, sdla_simulation *simulation, const sdla_chip_classes *classes,
                          const sdla_timing_options *options) {
  const sdla_network *network = &simulation->plan->chip->network;
  messages *self = simulation->messages = SDLA_NEW(arena, messages, 1);
  *self = (messages){.arena = arena,
                     .simulation = simulation,
                     .transport = {arena, network, options->network, options->first_chip, classes->symmetry,
                                   options->seed, &simulation->agenda, self, on_sent, on_arrival},
                     .mail.arena = arena,
                     .devices = SDLA_NEW(arena, sdla_agent *, classes->symmetry.chips),
                     .slow_bytes = SDLA_NEW(arena, int64_t, classes->symmetry.chips)};
  sdla_transport_start(&self->transport);
  for (sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++) {
    agent->clock_ps = sdla_duration_ps(network->launch_s * SDLA_PS_PER_S);
    if (agent->member.level == SDLA_DEVICE) self->devices[agent->member.chip] = agent;
    for (const sdla_task *task = agent->tasks; task < agent->tasks + simulation->plan->counts[agent->member.level];
         task++)
      if (task->channel->of_network) self->most_uses = sdla_max(self->most_uses, task->use_count);
  }
}

sdla_status sdla_messages_check(const sdla_simulation *simulation, sdla_arena *arena, sdla_findings *findings,
                                sdla_error *error) {
  const messages *self = simulation->messages;
  const sdla_message *stranded = self->transport.stranded;
  if (stranded) return sdla_fabric_refuse_route(self->transport.network, stranded->from, stranded->to, error);
  if (simulation->halted)
    sdla_findings_add_disagreement(arena, findings, simulation->plan->kernel, &self->disagreeing[0],
                                   &self->disagreeing[1]);
  else
    sdla_findings_add_unmet(arena, findings, simulation->plan->kernel, &self->mail);
  return SDLA_OK;
}

int sdla_messages_account(const sdla_simulation *simulation, sdla_cost *cost) {
  const messages *self = simulation->messages;
  cost->busy_ps[SDLA_NETWORK] = sdla_transport_busy_ps(&self->transport);
  cost->bytes[SDLA_NETWORK] = round(self->transport.wire_bytes);
  cost->packets = self->transport.packets;
  cost->padded_calls = self->transport.symmetry.padded_chips > 0;
  if (2 * self->transport.network->launch_s * SDLA_PS_PER_S > (double)simulation->now_ps)
    return SDLA_DELAY_OF_NETWORK_LAUNCH;
  return self->switched ? SDLA_NETWORK : SDLA_DELAY_OF_FIXED_LINK;
}

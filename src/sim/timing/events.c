/* The event loop. An instruction passes four points, each a function here: its control processor pushes it, it starts,
 * it releases its channel, and it completes. A recorder's probe watches the run at these points.
 *
 * What happens at one instant may be handled in any order: a semaphore has one waiter and only gains until that takes
 * from it, and arrivals at a server commute. So like members stay alike, whichever goes first. */
#include "sim/timing/fetch.h"
#include "sim/timing/messages.h"
#include "sim/timing/probe.h"

#include <stddef.h>

enum { INSTRUCTIONS_PER_REPORT = 1 << 18 };

static void try_start(sdla_simulation *simulation, sdla_channel *channel);

/* The control processor. */

static void push(sdla_simulation *simulation, sdla_agent *agent, sdla_channel *channel) {
  spend(agent, simulation->push_ps);
  SDLA_PROBE(push, simulation, channel);
  sdla_channel_slot(channel, channel->pushed++)->time_ps = agent->clock_ps;
  if (channel->state == SDLA_CHANNEL_IDLE) try_start(simulation, channel);
}

/* Only a full queue or a load holds a control processor up, so it runs ahead on its own clock, with no events. */
static void run_ahead(sdla_simulation *simulation, sdla_agent *agent) {
  for (sdla_channel *channel; !agent->loading && (channel = fetch(simulation, agent));) {
    if (channel->pushed - channel->started == channel->depth) {
      agent->full = channel;
      return;
    }
    push(simulation, agent, channel);
  }
}

static void resume(sdla_simulation *simulation, sdla_agent *agent) {
  sdla_channel *channel = agent->full;
  SDLA_PROBE(resume, simulation, channel);
  agent->full = NULL;
  agent->clock_ps = sdla_max(agent->clock_ps, simulation->now_ps);
  push(simulation, agent, channel);
  run_ahead(simulation, agent);
}

static void end_load(sdla_simulation *simulation, sdla_agent *agent) {
  SDLA_PROBE(resume, simulation, agent->loading);
  agent->loading = NULL;
  agent->clock_ps = sdla_max(agent->clock_ps, simulation->now_ps);
  run_ahead(simulation, agent);
}

/* Semaphores. */

static int32_t turn(int32_t *place, int32_t ring) {
  int32_t taken = *place;
  *place = taken + 1 == ring ? 0 : taken + 1;
  return taken;
}

static void give_back(sdla_agent *agent, const sdla_sync *waits, int32_t count) {
  while (count-- > 0) {
    sdla_counters *semaphore = &agent->semaphores[waits[count].semaphore];
    semaphore->next_wait = (semaphore->next_wait ? semaphore->next_wait : semaphore->ring) - 1;
    semaphore->counts[semaphore->next_wait] += waits[count].count;
  }
}

/* Takes all the waits, or none and leaves the channel waiting. */
static bool take_waits(sdla_channel *channel, const sdla_instruction *instruction) {
  for (int32_t i = 0; i < instruction->wait_count; i++) {
    const sdla_sync *wait = &instruction->waits[i];
    sdla_counters *semaphore = &channel->agent->semaphores[wait->semaphore];
    if (semaphore->counts[semaphore->next_wait] >= wait->count) {
      semaphore->counts[turn(&semaphore->next_wait, semaphore->ring)] -= wait->count;
      continue;
    }
    channel->state = SDLA_CHANNEL_WAITING;
    channel->wait = wait;
    channel->found = semaphore->counts[semaphore->next_wait];
    channel->next_waiter = semaphore->waiters;
    semaphore->waiters = channel;
    give_back(channel->agent, instruction->waits, i);
    return false;
  }
  return true;
}

static void wake(sdla_simulation *simulation, sdla_counters *semaphore) {
  sdla_channel *waiter = semaphore->waiters;
  semaphore->waiters = NULL;
  while (waiter) {
    sdla_channel *channel = waiter;
    waiter = channel->next_waiter;
    try_start(simulation, channel);
  }
}

void sdla_simulation_signal(sdla_simulation *simulation, sdla_agent *agent, sdla_sync signal) {
  sdla_counters *own = &agent->semaphores[signal.semaphore];
  int32_t place = turn(&own->next_signal, own->ring);
  const sdla_reach *reach = &agent->reach[own->level];
  for (int32_t i = 0; i < reach->count; i++) {
    sdla_counters *semaphore = &reach->first[i].semaphores[signal.semaphore];
    semaphore->counts[place] += signal.count * reach->weight;
    SDLA_LOCKSTEP(signal, simulation, &reach->first[i], signal.semaphore);
    wake(simulation, semaphore);
  }
}

/* Channels. */

/* Its alarm is set for the earliest release that contention could allow. Most often that is the release. */
static void start(sdla_simulation *simulation, sdla_channel *channel) {
  SDLA_PROBE(start, simulation, channel);
  const sdla_slot *slot = sdla_channel_slot(channel, channel->started++);
  const sdla_task *task = slot->task;
  __builtin_prefetch(sdla_channel_slot(channel, channel->started + 1));
  __builtin_prefetch(sdla_channel_slot(channel, channel->pushed + 2));
  int32_t use_count = slot->amounts[0] > 0 && !channel->of_network ? task->use_count : 0;
  double longest_ps = 0;
  for (int32_t i = 0; i < use_count; i++) {
    const sdla_use *use = &task->uses[i];
    double work_ps = sdla_use_work_ps(use, slot->amounts), alone_ps = work_ps * (double)use->weight;
    if (alone_ps > longest_ps) longest_ps = alone_ps;
    if (i < task->shared_count)
      sdla_server_start(&use->station->server, &channel->jobs[i], work_ps, use->weight, simulation->now_ps);
  }
  channel->state = SDLA_CHANNEL_SERVING;
  channel->job_count = use_count ? task->shared_count : 0;
  channel->jobs_seen = 0;
  channel->service_end_ps = simulation->now_ps + sdla_duration_ps(longest_ps);
  sdla_agenda_add(&simulation->agenda, &channel->alarm, channel->service_end_ps + task->profile->issue_ps);
  SDLA_LOCKSTEP(start, simulation, channel);
  if (channel->agent->full == channel) resume(simulation, channel->agent);
}

static void try_start(sdla_simulation *simulation, sdla_channel *channel) {
  const sdla_slot *head = sdla_channel_slot(channel, channel->started);
  if (channel->started == channel->pushed || channel->started - channel->completed == channel->in_flight) {
    channel->state = SDLA_CHANNEL_IDLE;
  } else if (head->time_ps > simulation->now_ps) {
    channel->state = SDLA_CHANNEL_EARLY;
    sdla_agenda_add(&simulation->agenda, &channel->alarm, head->time_ps);
  } else if (take_waits(channel, head->task->profile->instruction)) {
    start(simulation, channel);
  }
}

/* Completes, in order, the instructions whose latency has passed. */
static void complete(sdla_simulation *simulation, sdla_channel *channel) {
  while (channel->completed != channel->released) {
    const sdla_slot *slot = sdla_channel_slot(channel, channel->completed);
    if (slot->time_ps > simulation->now_ps) {
      if (slot->time_ps != SDLA_NOT_YET) sdla_agenda_add(&simulation->agenda, &channel->completion, slot->time_ps);
      break;
    }
    const sdla_instruction *instruction = slot->task->profile->instruction;
    SDLA_PROBE(complete, simulation, channel);
    channel->completed++;
    SDLA_LOCKSTEP(complete, simulation, channel);
    if (instruction->opcode == SDLA_NOTIFY) sdla_messages_notify(simulation, slot);
    for (int32_t i = 0; i < instruction->signal_count && instruction->opcode != SDLA_NOTIFY; i++)
      sdla_simulation_signal(simulation, channel->agent, instruction->signals[i]);
    if (instruction->opcode == SDLA_LOAD) end_load(simulation, channel->agent);
  }
  if (channel->state == SDLA_CHANNEL_IDLE) try_start(simulation, channel);
}

void sdla_simulation_resolve(sdla_simulation *simulation, sdla_slot *slot, int64_t time_ps) {
  sdla_channel *channel = slot->task->channel;
  slot->time_ps = time_ps;
  if (slot == sdla_channel_slot(channel, channel->completed))
    sdla_agenda_add(&simulation->agenda, &channel->completion, time_ps);
}

static void release(sdla_simulation *simulation, sdla_channel *channel) {
  SDLA_PROBE(release, simulation, channel);
  sdla_slot *slot = sdla_channel_slot(channel, channel->released++);
  slot->time_ps = simulation->now_ps + (slot->amounts[0] > 0 ? slot->task->profile->latency_ps : 0);
  channel->state = SDLA_CHANNEL_IDLE;
  if (channel->of_network && slot->task->profile->instruction->operand_count) sdla_messages_post(simulation, slot);
  if (channel->completion.armed)
    try_start(simulation, channel);
  else
    complete(simulation, channel);
}

/* Awaits the next job that still runs. With none left, releases the channel or sets the alarm for that. */
static void follow_service(sdla_simulation *simulation, sdla_channel *channel) {
  const sdla_task *task = sdla_channel_slot(channel, channel->released)->task;
  for (; channel->jobs_seen < channel->job_count; channel->jobs_seen++) {
    sdla_job *job = &channel->jobs[channel->jobs_seen];
    sdla_server *server = &task->uses[channel->jobs_seen].station->server;
    if (job->running) sdla_server_settle(server, simulation->now_ps);
    if (job->running) {
      sdla_server_await(server, job, &simulation->agenda);
      return;
    }
    channel->service_end_ps = sdla_max(channel->service_end_ps, job->end_ps);
  }
  int64_t release_ps = channel->service_end_ps + task->profile->issue_ps;
  if (release_ps > simulation->now_ps)
    sdla_agenda_add(&simulation->agenda, &channel->alarm, release_ps);
  else
    release(simulation, channel);
}

/* The loop. */

#define OWNER(alarm, type, field) ((type *)((char *)(alarm)-offsetof(type, field)))

static void ring(sdla_simulation *simulation, sdla_alarm *alarm) {
  if (alarm->kind == SDLA_ALARM_COMPLETION) {
    complete(simulation, OWNER(alarm, sdla_channel, completion));
  } else if (alarm->kind == SDLA_ALARM_CHANNEL) {
    sdla_channel *channel = OWNER(alarm, sdla_channel, alarm);
    if (channel->state == SDLA_CHANNEL_SERVING)
      follow_service(simulation, channel);
    else
      try_start(simulation, channel);
  } else if (alarm->kind >= SDLA_ALARM_NOTICE) {
    sdla_messages_ring(simulation, alarm);
  } else {
    sdla_job *job = sdla_server_collect(OWNER(alarm, sdla_server, alarm), &simulation->agenda, simulation->now_ps);
    for (sdla_job *next; job; job = next) {
      next = job->next;
      if (job->owner)
        follow_service(simulation, job->owner);
      else
        sdla_messages_end_job(simulation, job);
    }
  }
}

sdla_blocked sdla_channel_blocked(sdla_arena *arena, const sdla_channel *channel) {
  const sdla_instruction *head = sdla_channel_slot(channel, channel->started)->task->profile->instruction;
  sdla_blocked blocked = {channel->agent->member, head, *channel->wait, channel->found,
                          channel->agent->full == channel || head->opcode == SDLA_LOAD};
  for (uint32_t number = channel->started; number != channel->pushed; number++)
    *SDLA_PUSH(arena, blocked.queued) = sdla_channel_slot(channel, number)->task->profile->instruction;
  return blocked;
}

static void find_deadlock(const sdla_simulation *simulation, sdla_arena *arena, sdla_findings *findings) {
  SDLA_LIST(sdla_blocked) blocked = {0};
  for (const sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++)
    for (const sdla_channel *channel = agent->channels; channel < agent->channels + agent->channel_count; channel++) {
      if (channel->state != SDLA_CHANNEL_WAITING) continue;
      *SDLA_PUSH(arena, blocked) = sdla_channel_blocked(arena, channel);
    }
  if (blocked.count)
    sdla_findings_add_deadlock(arena, findings, simulation->plan->kernel, blocked.items, blocked.count);
}

/* Whether the run ended before its time, with no finding. */
static bool is_cut_short(const sdla_simulation *simulation) {
  return simulation->now_ps + simulation->skipped_ps >= SDLA_END_OF_TIME || /* the account refuses such a time */
         (simulation->most_simulated && simulation->simulated_instructions > simulation->most_simulated);
}

static sdla_status run_agents(sdla_simulation *simulation, sdla_agent *first, const sdla_agent *end,
                              const sdla_progress *progress, int64_t *next_report, sdla_error *error) {
  sdla_agenda *agenda = &simulation->agenda;
  simulation->now_ps = agenda->now_ps = 0;
  for (sdla_agent *agent = first; agent < end; agent++) run_ahead(simulation, agent);
  while (!simulation->faulty && !simulation->halted && (agenda->due || sdla_agenda_advance(agenda))) {
    simulation->now_ps = sdla_min(agenda->now_ps, SDLA_END_OF_TIME);
    if (simulation->now_ps + simulation->skipped_ps >= SDLA_END_OF_TIME) break;
    SDLA_LOCKSTEP(show, simulation, &(sdla_point){SDLA_POINT_TIME});
    for (sdla_alarm *alarm; (alarm = sdla_agenda_take(agenda));) ring(simulation, alarm);
    if (simulation->periods && simulation->periods->turned) sdla_periods_skip(simulation);
    if (is_cut_short(simulation)) break;
    if (simulation->simulated_instructions < *next_report) continue;
    *next_report = simulation->simulated_instructions + INSTRUCTIONS_PER_REPORT;
    SDLA_TRY(sdla_progress_report(progress, "timing", simulation->simulated_instructions, 0, "instructions", error));
  }
  return SDLA_OK;
}

sdla_status sdla_simulation_run(sdla_simulation *simulation, const sdla_progress *progress, sdla_arena *arena,
                                sdla_findings *findings, sdla_error *error) {
  /* Chips that exchange nothing run one after another, so that one's state stays in the host's cache. A probe and a
   * fault need the order of time. */
  bool in_turn = !simulation->messages && !simulation->probe && simulation->agents->cursor;
  int64_t next_report = INSTRUCTIONS_PER_REPORT, end_ps = 0;
  sdla_agent *last = simulation->agents + simulation->agent_count;
  for (sdla_agent *first = simulation->agents, *end = first; first < last; first = end) {
    while (end < last && (!in_turn || end->member.chip == first->member.chip)) end++;
    SDLA_TRY(run_agents(simulation, first, end, progress, &next_report, error));
    simulation->now_ps = end_ps = sdla_max(end_ps, simulation->now_ps);
    if (is_cut_short(simulation)) return SDLA_OK;
  }
  int32_t known = findings->count;
  if (simulation->messages && !simulation->faulty) SDLA_TRY(sdla_messages_check(simulation, arena, findings, error));
  if (simulation->faulty)
    sdla_findings_add_control_fault(arena, findings, simulation->plan->kernel, simulation->faulty->member,
                                    simulation->fault, &simulation->issued);
  else if (findings->count == known && !(simulation->lockstep && simulation->lockstep->quit))
    find_deadlock(simulation, arena, findings);
  return SDLA_OK;
}

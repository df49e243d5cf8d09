#include "sim/timing/snapshot.h"

#include <stdlib.h>
#include <string.h>

/* The most words that each part of the state takes. */
enum { AGENT_WORDS = 1, SEMAPHORE_WORDS = 2 + SDLA_MAX_RING, CHANNEL_WORDS = 5, SLOT_WORDS = 4 };

/* One walk over the state serves both to write it down and to compare it, and is compiled once for each. */
#define WALKS static inline __attribute__((always_inline))

typedef struct {
  const sdla_simulation *simulation;
  int64_t *word;
  int64_t now_ps, tolerance_ps;
  bool writing, differs;
} walk;

WALKS void visit_fact(walk *at, int64_t value) {
  if (at->writing)
    *at->word++ = value;
  else
    at->differs |= *at->word++ != value;
}

WALKS void visit_amount(walk *at, double amount) {
  int64_t bits;
  memcpy(&bits, &amount, sizeof bits);
  visit_fact(at, bits);
}

/* A time that has passed can delay nothing, so all such are alike. */
WALKS void visit_time(walk *at, int64_t time_ps) {
  int64_t ahead_ps = sdla_max(time_ps - at->now_ps, 0);
  if (at->writing)
    *at->word++ = ahead_ps;
  else
    at->differs |= llabs(*at->word++ - ahead_ps) > at->tolerance_ps;
}

static int32_t turned_back(int32_t place, int32_t origin, int32_t ring) {
  return place - origin + (place < origin ? ring : 0);
}

/* Turning a ring, with all its members' counters and cursors, changes nothing. So each is seen from the place at which
 * its first member waits. */
WALKS void visit_semaphores(walk *at, const sdla_agent *agent) {
  const sdla_agent *device = at->simulation->agents;
  for (int32_t i = 0; i < at->simulation->plan->kernel->semaphores.count; i++) {
    const sdla_counters *own = &agent->semaphores[i];
    if (!own->signalled && own->level != agent->member.level) continue;
    if (own->ring == 1) {
      if (own->level == agent->member.level) visit_fact(at, own->counts[0]);
      continue;
    }
    int32_t origin = device->reach[own->level].first->semaphores[i].next_wait;
    if (own->signalled) visit_fact(at, turned_back(own->next_signal, origin, own->ring));
    if (own->level != agent->member.level) continue;
    visit_fact(at, turned_back(own->next_wait, origin, own->ring));
    for (int32_t back = 0; back < own->ring; back++) visit_fact(at, own->counts[turned_back(origin, back, own->ring)]);
  }
}

WALKS void visit_service(walk *at, const sdla_channel *channel) {
  const sdla_task *task = sdla_channel_slot(channel, channel->released)->task;
  int64_t now_ps = at->now_ps, issue_ps = task->profile->issue_ps;
  visit_time(at, channel->service_end_ps + issue_ps);
  for (int32_t i = 0; i < channel->job_count; i++) {
    const sdla_job *job = &channel->jobs[i];
    sdla_server *server = &task->uses[i].station->server;
    sdla_server_settle(server, now_ps);
    int64_t end_ps =
        job->running ? now_ps + sdla_duration_ps(sdla_server_remaining_ps(server, job, now_ps)) : job->end_ps;
    visit_time(at, end_ps + issue_ps);
  }
}

WALKS void visit_channel(walk *at, const sdla_channel *channel) {
  uint32_t end = channel->pushed + (channel->agent->full == channel);
  visit_fact(at, end - channel->pushed);
  visit_fact(at, channel->pushed - channel->started);
  visit_fact(at, channel->started - channel->released);
  visit_fact(at, channel->released - channel->completed);
  for (uint32_t number = channel->completed; number != end && !at->differs; number++) {
    const sdla_slot *slot = sdla_channel_slot(channel, number);
    visit_fact(at, slot->task->profile->place);
    visit_amount(at, slot->amounts[0]);
    visit_amount(at, slot->amounts[1]);
    visit_time(at, slot->time_ps);
  }
  if (channel->state == SDLA_CHANNEL_SERVING && !at->differs) visit_service(at, channel);
}

WALKS bool visit_all(walk at) {
  const sdla_agent *agents = at.simulation->agents, *end = agents + at.simulation->agent_count;
  for (const sdla_agent *agent = agents; agent < end && !at.differs; agent++) {
    visit_time(&at, agent->clock_ps);
    visit_semaphores(&at, agent);
    for (int32_t i = 0; i < agent->channel_count && !at.differs; i++) visit_channel(&at, &agent->channels[i]);
  }
  return !at.differs;
}

sdla_snapshot *sdla_snapshot_create(sdla_arena *arena, const sdla_simulation *simulation) {
  int64_t words = 0;
  for (const sdla_agent *agent = simulation->agents; agent < simulation->agents + simulation->agent_count; agent++) {
    words += AGENT_WORDS + (int64_t)simulation->plan->kernel->semaphores.count * SEMAPHORE_WORDS;
    for (const sdla_channel *channel = agent->channels; channel < agent->channels + agent->channel_count; channel++)
      words += CHANNEL_WORDS + channel->most_jobs + SLOT_WORDS * ((int64_t)channel->depth + channel->in_flight + 1);
  }
  sdla_snapshot *snapshot = SDLA_NEW(arena, sdla_snapshot, 1);
  snapshot->cursors = SDLA_NEW(arena, sdla_cursor, simulation->agent_count);
  snapshot->tallies = SDLA_NEW(arena, sdla_tally, simulation->tally_count);
  snapshot->words = SDLA_NEW(arena, int64_t, words);
  return snapshot;
}

void sdla_snapshot_take(sdla_snapshot *snapshot, const sdla_simulation *simulation) {
  snapshot->elapsed_ps = simulation->now_ps + simulation->skipped_ps;
  for (int32_t i = 0; i < simulation->agent_count; i++) {
    const sdla_cursor *cursor = simulation->agents[i].cursor;
    snapshot->cursors[i].depth = cursor->depth;
    for (int32_t depth = 0; depth <= cursor->depth; depth++) snapshot->cursors[i].frames[depth] = cursor->frames[depth];
  }
  memcpy(snapshot->tallies, simulation->tallies, (size_t)simulation->tally_count * sizeof *simulation->tallies);
  visit_all((walk){.simulation = simulation, .word = snapshot->words, .now_ps = simulation->now_ps, .writing = true});
}

bool sdla_snapshot_recurs(const sdla_snapshot *snapshot, const sdla_simulation *simulation, int64_t tolerance_ps) {
  return visit_all((walk){
      .simulation = simulation, .word = snapshot->words, .now_ps = simulation->now_ps, .tolerance_ps = tolerance_ps});
}

/* Inside a probe: counters and the critical path, in memory that does not grow with the run.
 *
 * The path is carried forwards: every event holds the make-up of the longest chain that leads to it, which it takes
 * from whatever enabled it last. Times here include skipped periods, unlike the simulation's. */
#pragma once

#include "sim/timing/probe.h"

typedef struct {
  int64_t end_ps;
  double ps[SDLA_PATH_COUNT];
} path;

/* A lane's counters. A control processor has, in place of the ports, the engines whose queues were full. */
enum { BUSY, EMPTY, IN_FLIGHT, LOAD, IDLE, FIRST_PORT, FIRST_SEMAPHORE = FIRST_PORT + SDLA_LIMITER_CONTROL };

typedef struct {
  path path;
  sdla_slice slice;
  int delivered_by; /* of a message: the latency that it ends with, as a cause of the path */
} passage;          /* of one instruction */

typedef struct {
  sdla_lane name;
  const sdla_agent *agent;
  const sdla_channel *channel; /* NULL for a control processor */
  path path;                   /* to its latest event */
  int64_t clock_ps;            /* the simulation's own time of that event */
  double *counters;            /* within the probe's */
  int64_t counted_ps;          /* what they add up to */
  int64_t freed_ps;            /* when a queue last fell below its limit in flight */
  passage *passages;           /* of a queue, like its slots */
  uint32_t mask;
  passage completed; /* its latest, whose place in the ring may be taken at once */
  sdla_slice signal; /* that woke the instruction in service */
} lane;

struct sdla_probe {
  sdla_arena *arena;
  const sdla_simulation *simulation;
  sdla_recorder *recorder;
  SDLA_LIST(lane) lanes;
  int32_t *first_lanes; /* of each agent: its control processor, which its queues follow */
  double *counters;
  int32_t width; /* counters of a lane */
  const char **names;
  const passage *completed; /* the latest */
  int64_t launch_ps, skipped_ps;
};

static inline lane *control_of(const sdla_probe *probe, const sdla_agent *agent) {
  return &probe->lanes.items[probe->first_lanes[agent - probe->simulation->agents]];
}

static inline lane *lane_of(const sdla_probe *probe, const sdla_channel *channel) {
  return control_of(probe, channel->agent) + 1 + (channel - channel->agent->channels);
}

static inline passage *passage_of(const lane *queue, uint32_t number) { return &queue->passages[number & queue->mask]; }
static inline int64_t now_of(const sdla_probe *probe) { return probe->simulation->now_ps + probe->skipped_ps; }

static inline int32_t task_count(const sdla_probe *probe, const sdla_agent *agent) {
  return probe->simulation->plan->counts[agent->member.level];
}

static inline void extend(path *chain, int cause, int64_t end_ps) {
  if (end_ps <= chain->end_ps) return;
  chain->ps[cause] += (double)(end_ps - chain->end_ps);
  chain->end_ps = end_ps;
}

static inline void count_until(lane *each, int32_t counter, int64_t end_ps) {
  if (end_ps <= each->counted_ps) return;
  each->counters[counter] += (double)(end_ps - each->counted_ps);
  each->counted_ps = end_ps;
}

static inline void catch_up(lane *control) {
  int64_t busy_ps = control->agent->clock_ps - control->clock_ps;
  control->clock_ps = control->agent->clock_ps;
  count_until(control, BUSY, control->counted_ps + busy_ps);
  extend(&control->path, SDLA_LIMITER_CONTROL, control->path.end_ps + busy_ps);
}

/* Brings the counters of all that wait up to the present. */
void sdla_probe_settle(sdla_probe *probe);

/* Follows each instruction through its points, and keeps the lanes' counters and paths up to date. */
#include "sim/timing/lanes.h"

/* Control processors. */

static void count_stall(const sdla_probe *probe, lane *control) {
  catch_up(control);
  const lane *queue = lane_of(probe, control->agent->full ? control->agent->full : control->agent->loading);
  count_until(control, FIRST_PORT + SDLA_LIMITER_OF_ENGINE + queue->name.engine, now_of(probe));
}

/* After a stall, which the event at the end of this path ended. */
static void go_on(const sdla_probe *probe, lane *control, const path *cause) {
  control->clock_ps = sdla_max(control->clock_ps, probe->simulation->now_ps);
  if (cause->end_ps > control->path.end_ps) control->path = *cause;
}

void sdla_probe_push(sdla_probe *probe, const sdla_channel *channel) {
  lane *control = control_of(probe, channel->agent);
  catch_up(control);
  passage_of(lane_of(probe, channel), channel->pushed)->path = control->path;
}

void sdla_probe_resume(sdla_probe *probe, const sdla_channel *channel) {
  lane *control = control_of(probe, channel->agent);
  const lane *queue = lane_of(probe, channel);
  count_stall(probe, control);
  go_on(probe, control, &queue->path);
}

/* Queues. */

/* Of a queue that serves nothing. It is idle, and not empty, once its control processor has ended. */
static void count_wait(const sdla_probe *probe, lane *queue) {
  const sdla_channel *channel = queue->channel;
  int64_t now_ps = now_of(probe);
  if (channel->started == channel->pushed) {
    count_until(queue, EMPTY, channel->agent->full ? now_ps : 0);
    return;
  }
  bool at_limit = channel->started - channel->completed == channel->in_flight;
  count_until(queue, EMPTY, sdla_min(passage_of(queue, channel->started)->path.end_ps, now_ps));
  count_until(queue, IN_FLIGHT, at_limit ? now_ps : sdla_min(queue->freed_ps, now_ps));
  count_until(queue, channel->state == SDLA_CHANNEL_WAITING ? FIRST_SEMAPHORE + channel->wait->semaphore : EMPTY,
              now_ps);
}

void sdla_probe_settle(sdla_probe *probe) {
  SDLA_EACH (each, probe->lanes) {
    if (each->channel && each->channel->state != SDLA_CHANNEL_SERVING) count_wait(probe, each);
    if (!each->channel && each->agent->full) count_stall(probe, each);
  }
}

void sdla_probe_start(sdla_probe *probe, const sdla_channel *channel) {
  lane *queue = lane_of(probe, channel);
  passage *next = passage_of(queue, channel->started);
  const sdla_sync *wait = channel->state == SDLA_CHANNEL_WAITING ? channel->wait : NULL;
  int64_t now_ps = now_of(probe), since_ps = queue->path.end_ps;
  int64_t ready_ps = sdla_clamp(next->path.end_ps, since_ps, now_ps);
  count_wait(probe, queue);
  /* A completion starts its waiters at once, so the latest one is the cause. */
  const passage *cause = probe->completed && probe->completed->path.end_ps == now_ps ? probe->completed : NULL;
  if (cause && now_ps > ready_ps)
    queue->path = cause->path;
  else if (ready_ps > since_ps)
    queue->path = next->path;
  extend(&queue->path, SDLA_LIMITER_LATENCY, now_ps);
  queue->clock_ps = probe->simulation->now_ps;
  bool waited = wait && now_ps > ready_ps;
  if (waited && cause) queue->signal = cause->slice;
  next->slice.semaphore = waited ? probe->simulation->plan->kernel->semaphores.items[wait->semaphore].name : NULL;
  next->slice.signal = waited && cause ? &queue->signal : NULL;
}

/* The part that finished its share of an instruction last. Also gives the work of the instruction's own engine. */
static int slowest_part(const lane *queue, const sdla_channel *channel, const sdla_slot *slot, int64_t *own_ps) {
  int own = SDLA_LIMITER_OF_ENGINE + queue->name.engine, slowest = own;
  double longest_ps = 0;
  for (int32_t i = 0; i < slot->task->use_count && slot->amounts[0] > 0 && !channel->of_network; i++) {
    const sdla_use *use = &slot->task->uses[i];
    double work_ps = sdla_use_work_ps(use, slot->amounts);
    double took_ps = (double)(i < channel->job_count ? channel->jobs[i].end_ps - queue->clock_ps
                                                     : sdla_duration_ps(work_ps * (double)use->weight));
    if (use->station->limiter == own) *own_ps = sdla_duration_ps(work_ps);
    if (took_ps > longest_ps || (took_ps == longest_ps && use->station->limiter == own))
      longest_ps = took_ps, slowest = use->station->limiter;
  }
  return slowest;
}

void sdla_probe_release(sdla_probe *probe, const sdla_channel *channel) {
  lane *queue = lane_of(probe, channel);
  passage *served = passage_of(queue, channel->released);
  const sdla_slot *slot = sdla_channel_slot(channel, channel->released);
  const sdla_profile *profile = slot->task->profile;
  int64_t now_ps = now_of(probe), start_ps = queue->path.end_ps;
  int64_t worked_ps = sdla_max(now_ps - profile->issue_ps, start_ps);
  int64_t own_ps = 0;
  int slowest = slowest_part(queue, channel, slot, &own_ps);
  count_until(queue, FIRST_PORT + slowest, worked_ps - own_ps);
  count_until(queue, BUSY, now_ps);
  extend(&queue->path, slowest, worked_ps);
  extend(&queue->path, SDLA_PATH_OF_DELAY + sdla_delay_of_issue(profile->instruction), now_ps);
  served->path = queue->path;
  served->delivered_by = 0;
  served->slice =
      (sdla_slice){.member = queue->agent->member,
                   .tile = (int32_t)(queue->agent->member.cluster * probe->simulation->plan->chip->tiles_per_cluster +
                                     queue->agent->member.tile),
                   .members = queue->agent->members,
                   .lane = queue->name,
                   .instruction = profile->instruction,
                   .name = probe->names[profile - probe->simulation->plan->profiles],
                   .start_ps = probe->launch_ps + start_ps,
                   .end_ps = probe->launch_ps + now_ps,
                   .bytes = slot->amounts[0],
                   .limiter = slowest,
                   .semaphore = served->slice.semaphore,
                   .signal = served->slice.signal};
  SDLA_EACH (listener, probe->recorder->listeners) listener->on_slice(listener->context, &served->slice);
  served->slice.signal = NULL;
}

static void add_latency(path *chain, const sdla_profile *profile, int64_t end_ps) {
  const sdla_burden *burdens = profile->burdens, *end = burdens + profile->burden_count;
  double latency_ps = 0;
  for (const sdla_burden *burden = burdens; burden < end; burden++) latency_ps += burden->latency_ps;
  if (latency_ps > 0 && end_ps > chain->end_ps) {
    double scale = (double)(end_ps - chain->end_ps) / latency_ps;
    for (const sdla_burden *burden = burdens; burden < end; burden++)
      chain->ps[SDLA_PATH_OF_DELAY + burden->limiter] += burden->latency_ps * scale;
    chain->end_ps = end_ps;
  }
  extend(chain, SDLA_LIMITER_LATENCY, end_ps);
}

void sdla_probe_complete(sdla_probe *probe, const sdla_channel *channel) {
  lane *queue = lane_of(probe, channel);
  passage *done = passage_of(queue, channel->completed);
  const path *before = &queue->completed.path;
  const sdla_slot *slot = sdla_channel_slot(channel, channel->completed);
  int64_t now_ps = now_of(probe);
  if (slot->time_ps < probe->simulation->now_ps && before->end_ps == now_ps)
    done->path = *before; /* a queue completes in order */
  else if (channel->of_network && done->delivered_by)
    extend(&done->path, done->delivered_by, now_ps);
  else
    add_latency(&done->path, slot->task->profile, now_ps);
  if (channel->started - channel->completed == channel->in_flight) queue->freed_ps = now_ps;
  queue->completed = *done;
  probe->completed = &queue->completed;
  if (slot->task->profile->instruction->opcode != SDLA_LOAD) return;
  lane *control = control_of(probe, channel->agent);
  count_until(control, LOAD, now_ps);
  go_on(probe, control, &done->path);
}

/* Messages. */

static passage *passage_in(const sdla_probe *probe, const sdla_slot *slot) {
  const sdla_channel *channel = slot->task->channel;
  return passage_of(lane_of(probe, channel), (uint32_t)(slot - channel->slots));
}

void sdla_probe_meet(sdla_probe *probe, sdla_slot *const *ends) {
  path *send = &passage_in(probe, ends[0])->path, *receive = &passage_in(probe, ends[1])->path;
  *send = *receive = send->end_ps >= receive->end_ps ? *send : *receive;
}

void sdla_probe_deliver(sdla_probe *probe, sdla_slot *const *ends, int delay) {
  for (int side = 0; side < 2; side++) {
    passage *end = passage_in(probe, ends[side]);
    extend(&end->path, SDLA_NETWORK, now_of(probe));
    end->delivered_by = SDLA_PATH_OF_DELAY + delay;
  }
}

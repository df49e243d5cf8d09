/* Lays out a probe's lanes before a run, and makes the record of them after it. */
#include "sim/timing/lanes.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static const char *name_work(sdla_arena *arena, const sdla_kernel *kernel, const sdla_instruction *instruction) {
  const char *opcode = sdla_opcode_names[instruction->opcode];
  if (instruction->operand_count == 0) return opcode;
  const char *to = kernel->tensors.items[instruction->operands[0].tensor].name;
  if (instruction->opcode == SDLA_MATMUL || instruction->opcode == SDLA_VECTOR || instruction->operand_count == 1)
    return sdla_arena_format(arena, "%s %s", opcode, to);
  return sdla_arena_format(arena, "%s %s to %s", opcode, kernel->tensors.items[instruction->operands[1].tensor].name,
                           to);
}

/* A line of Python lowers to many instructions, whose buffers say little, so these name the line. */
static const char *name_instruction(sdla_arena *arena, const sdla_kernel *kernel, const sdla_instruction *instruction) {
  const char *work = name_work(arena, kernel, instruction),
             *extension = kernel->source ? strrchr(kernel->source, '.') : NULL;
  if (!extension || strcmp(extension, ".py") != 0) return work;
  const char *slash = strrchr(kernel->source, '/');
  return sdla_arena_format(arena, "%s (%s:%d)", work, slash ? slash + 1 : kernel->source, instruction->line);
}

static void add_lanes(sdla_probe *probe, const sdla_agent *agent) {
  probe->first_lanes[agent - probe->simulation->agents] = probe->lanes.count;
  *SDLA_PUSH(probe->arena, probe->lanes) = (lane){.name = {agent->member.level, SDLA_ENGINE_COUNT, 0}, .agent = agent};
  for (const sdla_channel *channel = agent->channels; channel < agent->channels + agent->channel_count; channel++) {
    uint32_t mask = 0;
    while (mask + 1 < channel->depth + channel->in_flight) mask = 2 * mask + 1;
    passage *passages = SDLA_NEW(probe->arena, passage, mask + 1);
    *SDLA_PUSH(probe->arena, probe->lanes) =
        (lane){.agent = agent, .channel = channel, .passages = passages, .mask = mask};
  }
  for (const sdla_task *task = agent->tasks; task < agent->tasks + task_count(probe, agent); task++) {
    const sdla_instruction *instruction = task->profile->instruction;
    lane_of(probe, task->channel)->name = (sdla_lane){instruction->level, instruction->engine, instruction->queue};
  }
}

void sdla_probe_attach(sdla_arena *arena, sdla_simulation *simulation, sdla_recorder *recorder) {
  if (!recorder) return;
  const sdla_kernel *kernel = simulation->plan->kernel;
  sdla_probe *probe = simulation->probe = SDLA_NEW(arena, sdla_probe, 1);
  *probe = (sdla_probe){.arena = arena,
                        .simulation = simulation,
                        .recorder = recorder,
                        .first_lanes = SDLA_NEW(arena, int32_t, simulation->agent_count),
                        .width = FIRST_SEMAPHORE + kernel->semaphores.count,
                        .names = SDLA_NEW(arena, const char *, kernel->instructions.count),
                        .launch_ps = sdla_duration_ps(simulation->plan->chip->control.launch_s * SDLA_PS_PER_S)};
  for (int32_t i = 0; i < kernel->instructions.count; i++)
    probe->names[i] = name_instruction(arena, kernel, &kernel->instructions.items[i]);
  for (int32_t i = 0; i < simulation->agent_count; i++) add_lanes(probe, &simulation->agents[i]);
  double *counters = probe->counters = SDLA_NEW(arena, double, (size_t)probe->lanes.count * probe->width);
  SDLA_EACH (each, probe->lanes) {
    /* A kernel that sends starts late, by the network's launch. */
    each->clock_ps = each->counted_ps = each->path.end_ps = each->agent->clock_ps;
    counters[IDLE] = each->path.ps[SDLA_PATH_OF_DELAY + SDLA_DELAY_OF_NETWORK_LAUNCH] = (double)each->clock_ps;
    each->counters = counters;
    counters += probe->width;
  }
}

/* The record. */

static sdla_counter name_counter(const sdla_probe *probe, const lane *each, int32_t index) {
  static const sdla_lane_state plain[IDLE] = {SDLA_LANE_BUSY, SDLA_LANE_EMPTY, SDLA_LANE_IN_FLIGHT, SDLA_LANE_LOAD};
  if (index < IDLE) return (sdla_counter){each->name, plain[index], ""};
  if (index < FIRST_SEMAPHORE)
    return (sdla_counter){each->name, each->channel ? SDLA_LANE_PORT : SDLA_LANE_FULL,
                          sdla_limiter_part(index - FIRST_PORT)->name};
  const sdla_semaphore *semaphores = probe->simulation->plan->kernel->semaphores.items;
  return (sdla_counter){each->name, SDLA_LANE_SEMAPHORE, semaphores[index - FIRST_SEMAPHORE].name};
}

static void count_lane(const sdla_probe *probe, const lane *each, int64_t elapsed_ps) {
  double sum_ps = 0;
  for (int32_t i = 0; i < probe->width; i++) {
    sum_ps += each->counters[i];
    if (each->counters[i] == 0 || i == IDLE) continue;
    sdla_counter counter = name_counter(probe, each, i);
    counter.time_ps = each->counters[i] * (double)each->agent->members;
    sdla_recorder_count(probe->recorder, counter);
  }
  assert(each->counted_ps <= elapsed_ps && fabs(sum_ps - (double)each->counted_ps) <= 1e-6 * (double)elapsed_ps);
}

static void sum_work(const sdla_probe *probe, const sdla_agent *agent, double *work_ps) {
  for (int32_t i = 0; i < task_count(probe, agent); i++) {
    const sdla_task *task = &agent->tasks[i];
    for (const sdla_use *use = task->uses; use < task->uses + task->use_count; use++)
      work_ps[use->station->limiter] += sdla_use_work_ps(use, agent->tallies[i].demand.amounts) * (double)use->weight *
                                        (double)use->station->instances;
  }
}

void sdla_probe_finish(sdla_probe *probe, const sdla_cost *cost) {
  sdla_account *account = sdla_recorder_renew(probe->recorder);
  path longest = probe->completed ? probe->completed->path : (path){0};
  int64_t elapsed_ps = cost->time_ps - probe->launch_ps;
  SDLA_EACH (each, probe->lanes) {
    if (each->channel) {
      count_until(each, EMPTY, control_of(probe, each->agent)->counted_ps);
    } else {
      catch_up(each);
      sum_work(probe, each->agent, account->work_ps);
    }
    if (each->path.end_ps > longest.end_ps) longest = each->path;
    count_lane(probe, each, elapsed_ps);
  }
  extend(&longest, SDLA_LIMITER_LATENCY, elapsed_ps);
  memcpy(account->path_ps, longest.ps, sizeof longest.ps);
  account->path_ps[SDLA_LIMITER_LAUNCH] = (double)probe->launch_ps;
  /* Of the fabric, only its busiest link is known. */
  account->work_ps[SDLA_NETWORK] = cost->busy_ps[SDLA_NETWORK] * cost->chip_ps / fmax((double)cost->time_ps, 1);
  account->cost = *cost;
}

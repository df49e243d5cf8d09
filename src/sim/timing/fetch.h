/* A control processor's way to its next instruction, by its program or by its script. It is part of the event loop, and
 * inline for that reason. */
#pragma once

#include "sim/lockstep.h"
#include "sim/timing/gauge.h"
#include "sim/timing/period.h"

#include <assert.h>

/* The value is given at once, since the code goes no further until the load completes. */
static inline void play_load(const sdla_simulation *simulation, sdla_agent *agent, const sdla_profile *load) {
  if (simulation->lockstep) return; /* it gives the value when the load completes */
  const sdla_track *track =
      sdla_take_track(simulation->take + agent->member.chip, simulation->plan->kernel, agent->member);
  assert(agent->loads < track->count);
  sdla_control_give(&agent->control, load->instruction, track->items[agent->loads++]);
}

/* Gives NULL at the end of the program, or at a fault. */
static inline const sdla_profile *step_program(sdla_simulation *simulation, sdla_agent *agent, double *operations,
                                               const sdla_demand **demand) {
  const sdla_plan *plan = simulation->plan;
  if (simulation->faulty) return NULL;
  sdla_control_event event = sdla_control_step(&agent->control, NULL);
  *operations = (double)agent->control.operations;
  if (event == SDLA_CONTROL_ISSUED) {
    const sdla_profile *profile = &plan->profiles[agent->control.call];
    const sdla_reading *reading = sdla_gauge_read(profile->gauge, agent->control.registers);
    /* Only the lockstep and a finding need the operands. */
    if (simulation->lockstep || !reading)
      sdla_instruction_resolve(plan->kernel, profile->instruction, agent->control.registers, &simulation->issued);
    if (reading) {
      *demand = &reading->demand;
      if (profile->instruction->opcode == SDLA_LOAD) play_load(simulation, agent, profile);
      return profile;
    }
    event = SDLA_CONTROL_BAD_OPERAND;
  }
  if (event != SDLA_CONTROL_ENDED) {
    simulation->faulty = agent;
    simulation->fault = event;
  }
  return NULL;
}

static inline const sdla_profile *step_script(sdla_simulation *simulation, sdla_agent *agent, double *operations,
                                              const sdla_demand **demand) {
  const sdla_script_step *step = sdla_cursor_next(agent->cursor, operations);
  if (!step) return NULL;
  if (agent->cursor->turned && simulation->periods) sdla_periods_note_turn(simulation->periods, agent);
  *demand = &step->demand;
  return step->profile;
}

static inline void spend(sdla_agent *agent, int64_t duration_ps) {
  agent->clock_ps = sdla_min(agent->clock_ps + duration_ps, SDLA_END_OF_TIME);
}

/* Runs up to the next instruction, and puts it in the slot past its channel's last. Gives that channel, or NULL. */
static inline sdla_channel *fetch(sdla_simulation *simulation, sdla_agent *agent) {
  double operations = 0;
  const sdla_demand *demand = NULL;
  const sdla_profile *profile = agent->cursor ? step_script(simulation, agent, &operations, &demand)
                                              : step_program(simulation, agent, &operations, &demand);
  spend(agent, sdla_duration_ps(operations * simulation->operation_ps));
  if (!profile) {
    agent->closing_operations = operations;
    return NULL;
  }
  simulation->simulated_instructions++;
  sdla_tally_add(&agent->tallies[profile->place], &(sdla_tally){1, operations, *demand}, 1);
  const sdla_task *task = &agent->tasks[profile->place];
  if (profile->instruction->opcode == SDLA_LOAD) agent->loading = task->channel;
  *sdla_channel_slot(task->channel, task->channel->pushed) =
      (sdla_slot){task, {demand->amounts[0], demand->amounts[1]}, 0};
  SDLA_LOCKSTEP(fetch, simulation, task->channel);
  return task->channel;
}

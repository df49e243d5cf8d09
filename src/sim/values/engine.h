/* The state of the values engine, and of one execution. */
#pragma once

#include "isa/peers.h"
#include "sim/values.h"
#include "sim/values/exchange.h"
#include "sim/values/recall.h"
#include "sim/values/team.h"

typedef struct {
  int32_t parameter_count;
  bool *written; /* for each parameter */
  bool loads;
  sdla_kernel_variety variety;
  sdla_steering steering;
  /* The latest call that made a single plan; `arena` is NULL without one. */
  sdla_arena *arena;
  int64_t *arguments;
  bool *constant;
  sdla_plan plan;
  sdla_rota rota;
} kernel_state;

struct sdla_values {
  sdla_arena *arena;
  const sdla_chip *chip;
  const sdla_program *program;
  sdla_values_options options;
  sdla_random random;
  sdla_team team;
  sdla_array *buffers; /* by chip, and then by number */
  kernel_state *kernels;
  bool chips_differ; /* in the integers that steer them */
  int64_t kept_places;
  sdla_plan plan; /* the one being made */
  char *sram;
  float *sums;
  int64_t *registers, *arguments;
  const char *warning;
  sdla_arena *tape_arena;
  sdla_tape tape;
  sdla_recall *recall; /* in the tape's arena; NULL unless only steering is computed, with shortcuts */
};

typedef struct {
  sdla_values *values;
  sdla_arena *arena; /* of the findings */
  sdla_findings *findings;
  const int64_t *arguments; /* of the main program */
  int64_t calls_done, steered_instructions, loads_in_a_row;
  /* The current call. */
  int32_t chip, first_take;
  sdla_exchange *exchange; /* NULL if it sends nothing */
  const sdla_kernel *kernel;
  kernel_state *state;
  sdla_bound parameters[SDLA_MAX_TENSORS];
  bool constant[SDLA_MAX_TENSORS];
} execution;

/* A fault is added to the execution's findings. */
sdla_status sdla_execution_call(execution *self, const sdla_call *call, sdla_error *error);
sdla_status sdla_execution_report(const execution *self, sdla_error *error);

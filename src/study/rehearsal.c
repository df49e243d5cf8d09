#include "study/rehearsal.h"

#include "sim/execute.h"

#include <string.h>

typedef struct {
  sdla_arena *arena;
  const sdla_step *step;
  const sdla_compiled *compiled;
  sdla_timer *timer;
  sdla_values *values;
  /* Of all the replicas that run the program, one after the other within each layer. */
  int64_t tokens;
  int32_t *choices;
  int32_t *lent; /* the same by replica, where there are several */
} rehearsal;

static void lend(const rehearsal *self, int32_t chip, sdla_value value, int32_t *integers) {
  int32_t buffer = self->compiled->buffer_of_tensor[value.tensor];
  if (buffer >= 0) sdla_values_bind_on(self->values, chip, buffer, (sdla_array){SDLA_INT32, integers, NULL});
}

static void lend_lengths(const rehearsal *self) {
  const sdla_step_shape *shape = &self->step->shape;
  int32_t *cached = SDLA_NEW(self->arena, int32_t, shape->sequence_count);
  for (int64_t i = 0; i < shape->sequence_count; i++) cached[i] = (int32_t)shape->sequences[i].cached;
  lend(self, 0, self->step->mixed.tables.cached, cached);
}

static void lend_choices(rehearsal *self) {
  const sdla_step *step = self->step;
  int64_t layers = step->choices.shape[1], pairs = step->choices.shape[2] * step->choices.shape[3];
  int64_t replicas = self->tokens / step->choices.shape[2], shards = sdla_max(step->shape.shards, 1);
  if (!self->lent)
    self->lent = replicas > 1 ? SDLA_NEW(self->arena, int32_t, replicas * layers * pairs) : self->choices;
  for (int64_t replica = 0; replica < replicas; replica++) {
    int32_t *own = self->lent + replica * layers * pairs;
    for (int64_t layer = 0; layer < layers && replicas > 1; layer++)
      memcpy(own + layer * pairs, self->choices + (layer * replicas + replica) * pairs, (size_t)pairs * sizeof *own);
    /* The other chips share what the first is lent. */
    for (int64_t rank = 0; rank < (replica ? shards : 1); rank++)
      lend(self, (int32_t)(replica * shards + rank), step->choices, own);
  }
}

static sdla_status execute(rehearsal *self, sdla_timing *timing, sdla_error *error) {
  if (self->choices) lend_choices(self);
  return sdla_program_execute(&self->compiled->program, self->timer, self->values, &self->step->graph.last_position,
                              self->arena, timing, error);
}

/* A recorder must not see the second execution. */
static sdla_status weigh(rehearsal *self, const sdla_deployment *deployment, sdla_estimate *estimate,
                         sdla_error *error) {
  const sdla_experts *experts = &self->step->model->experts;
  int64_t chips = sdla_max(self->step->shape.expert_chips, 1);
  estimate->load = sdla_routing_weigh(self->arena, experts, chips, self->tokens, self->choices);
  sdla_routing_balance(self->arena, experts, chips, self->tokens, self->choices);
  sdla_timing_options unwatched = deployment->timing;
  unwatched.recorder = NULL;
  if (deployment->timing.recorder)
    self->timer = sdla_timer_create(self->arena, deployment->chip, &self->compiled->program, unwatched);
  sdla_timing balanced = {0};
  SDLA_TRY(execute(self, &balanced, error));
  estimate->balanced_ps = balanced.total.time_ps;
  return SDLA_OK;
}

sdla_status sdla_estimate_steered(sdla_arena *arena, const sdla_deployment *deployment, bool weighs_routing,
                                  sdla_estimate *estimate, sdla_error *error) {
  const sdla_step *step = &estimate->step;
  sdla_measurement *out = &estimate->measurement;
  out->timing = (sdla_timing){0};
  SDLA_TRY(sdla_graph_compile(arena, &step->graph, deployment->chip, deployment->compiler, &out->compiled, error));
  const sdla_program *program = &out->compiled.program;
  sdla_values_options options = {
      .steering_only = true, .exact = deployment->timing.exact, .progress = deployment->timing.progress};
  rehearsal self = {arena, step, &out->compiled,
                    sdla_timer_create(arena, deployment->chip, program, deployment->timing),
                    sdla_values_create(arena, deployment->chip, program, options)};
  if (step->shape.sequences) lend_lengths(&self);
  if (step->choices.rank) {
    const sdla_experts *experts = &step->model->experts;
    self.tokens = step->choices.shape[2] * sdla_split_linked(deployment->split);
    self.choices = SDLA_NEW(arena, int32_t, experts->layers * self.tokens * experts->chosen);
    sdla_routing_fill(arena, &deployment->routing, experts, 0, self.tokens, self.choices);
  }
  SDLA_TRY(execute(&self, &out->timing, error));
  return weighs_routing && self.choices && !out->timing.findings.count ? weigh(&self, deployment, estimate, error)
                                                                       : SDLA_OK;
}

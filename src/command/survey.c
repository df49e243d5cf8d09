#include "command/survey.h"

#include "command/batch_options.h"
#include "command/general_options.h"
#include "command/routing_options.h"
#include "command/split_options.h"
#include "machine/fields.h"
#include "study/spikes.h"

#include <math.h>

sdla_status sdla_given_survey(sdla_invocation *invocation, sdla_survey *out, sdla_error *error) {
  const char *name = sdla_given(invocation, "model")->text;
  if (sdla_general_is_named(name)) {
    sdla_general_graph built;
    SDLA_TRY(sdla_given_general(invocation, name, sdla_given(invocation, "batch")->integer, &built, error));
    *out = (sdla_survey){sdla_primitives_of(invocation->arena, &built.graph)};
    return SDLA_OK;
  }
  sdla_model *model;
  sdla_model_formats formats;
  sdla_step_shape shape;
  sdla_step step;
  SDLA_TRY(sdla_check_no_dimensions(invocation, error));
  SDLA_TRY(sdla_given_model(invocation, &model, error));
  SDLA_TRY(sdla_given_routing(invocation, model, &(sdla_routing){0}, error));
  SDLA_TRY(sdla_resolve_formats(invocation, &model->quantization, &formats, error));
  SDLA_TRY(sdla_given_shape(invocation, model, &shape, error));
  SDLA_TRY_IN(sdla_step_build(invocation->arena, model, formats, shape, &step, error), error, "%s", model->source.name);
  *out = (sdla_survey){sdla_primitives_of(invocation->arena, &step.graph), model->layer_count,
                       sdla_size_multiply(shape.batch, shape.tokens)};
  return SDLA_OK;
}

sdla_status sdla_put_spiking(sdla_invocation *invocation, const sdla_chip *chip, sdla_error *error) {
  SDLA_EACH (value, invocation->values)
    if (value->given && sdla_option_is_among(value->option, sdla_split_options))
      return SDLA_REFUSE(error, "the analytic estimate for %s takes as many chips as it needs; leave out --%s",
                         chip->name, value->option->name);
  static const char *const mechanisms[] = {"tile-mode", "kv-compression"};
  for (int i = 0; i < SDLA_COUNT(mechanisms); i++)
    if (sdla_given(invocation, mechanisms[i])->integer)
      return SDLA_REFUSE(error, "chip %s is neuromorphic, and has no unit for --%s; use another chip, or leave it out",
                         chip->name, mechanisms[i]);
  sdla_warn_unused(
      invocation,
      "dtype weights activations kv accumulate keep sparsity rounding overflow scale-rule kv-recent no-fuse "
      "placement kernel define dump exact network profile trace",
      sdla_arena_format(invocation->arena, "on the analytic estimate for %s", chip->name));
  sdla_survey survey;
  sdla_spiking spiking;
  SDLA_TRY(sdla_given_survey(invocation, &survey, error));
  int64_t samples = (int64_t)fmax(1, sdla_number_at(invocation->inputs.json, "batch"));
  SDLA_TRY(sdla_spiking_estimate(chip, &survey.primitives, samples, &spiking, error));
  sdla_tree result = invocation->result;
  const sdla_field *field = sdla_chip_field(chip, spiking.waits ? "spikes.step" : "spikes.event");
  sdla_tree_integer(invocation->inputs, "chips", (int64_t)spiking.chips);
  sdla_tree_text(result, "method", "analytic");
  sdla_tree_real(result, "time_s", spiking.time_s);
  sdla_tree_real(result, "energy_j", spiking.energy_j);
  if (survey.tokens) sdla_tree_real(result, "tokens_per_s", (double)survey.tokens / spiking.time_s);
  sdla_tree_real(result, "synapses", spiking.synapses);
  sdla_tree_real(result, "neurons", spiking.neurons);
  sdla_tree_real(result, "events", spiking.events);
  sdla_tree_text(result, "bound", spiking.waits ? "latency" : "events");
  sdla_tree_text(result, "bound_field", field->key);
  sdla_tree_text(result, "bound_setting", sdla_field_spell(invocation->arena, field));
  sdla_tree_text(result, "bound_basis", sdla_basis_names[field->basis]);
  sdla_warn(invocation,
            "the figures for %s are analytic, not simulated: they take the workload to be a spiking network of the "
            "same shape, with %lld steps and %.3g%% activity, which may not be as accurate",
            chip->name, (long long)chip->spikes.steps, 100 * chip->spikes.activity);
  return SDLA_OK;
}

void sdla_summary_spiking(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  sdla_text_print(text, "%s on %s x %s: an analytic estimate from activity\n", sdla_text_at(result, "inputs.model"),
                  sdla_count_at(arena, result, "inputs.chips"), sdla_text_at(result, "inputs.chip"));
  sdla_grid grid = {.arena = arena};
  SDLA_GRID_ROW(&grid, "time", sdla_quantity_at(arena, result, "time_s", SDLA_SECONDS));
  SDLA_GRID_ROW(&grid, "energy", sdla_quantity_at(arena, result, "energy_j", SDLA_JOULES));
  static const char *const counts[] = {"synapses", "neurons", "events"};
  for (int i = 0; i < SDLA_COUNT(counts); i++) SDLA_GRID_ROW(&grid, counts[i], sdla_count_at(arena, result, counts[i]));
  SDLA_GRID_ROW(&grid, "bound",
                sdla_arena_format(arena, "%s (%s is %s)", sdla_text_at(result, "bound"),
                                  sdla_text_at(result, "bound_field"), sdla_text_at(result, "bound_setting")));
  sdla_grid_print(&grid, text);
}

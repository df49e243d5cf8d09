/* Reads a general workload from options, and estimates it. */
#include "command/general_options.h"

#include "command/results.h"
#include "kernel/defines.h"
#include "report/escape.h"

#include <string.h>

const sdla_option sdla_general_options[] = {
    {"dim", SDLA_OPTION_TEXTS, "NAME=N",
     .help = "a dynamic dimension of an ONNX file, or a size of a built-in workload"},
    {0},
};

sdla_status sdla_general_open(sdla_invocation *invocation, const char *name, int64_t batch, sdla_general *out,
                              sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  *out = (sdla_general){arena, name, batch};
  SDLA_EACH (text, sdla_given(invocation, "dim")->texts) {
    sdla_dimension chosen = {0};
    const char *value;
    SDLA_TRY(sdla_assignment_split(arena, "--dim", *text, &chosen.name, &value, error));
    SDLA_TRY_IN(sdla_count_parse(value, &chosen.value, error), error, "--dim %s", chosen.name);
    if (chosen.value < 1 || chosen.value > (int64_t)1 << 40)
      return SDLA_REFUSE(error, "--dim %s must be from 1 to 2^40", chosen.name);
    sdla_general_choose(out, chosen.name, chosen.value);
  }
  return invocation->lent.graph ? sdla_general_read_description(out, invocation->lent.graph, error)
                                : sdla_general_load(out, error);
}

sdla_status sdla_general_finish(sdla_invocation *invocation, sdla_general *general, sdla_general_graph *out,
                                sdla_error *error) {
  sdla_model_formats formats;
  SDLA_TRY(sdla_general_settle(general, error));
  if (general->batch > 1 && !general->batch_used)
    return SDLA_REFUSE(error, "%s has no open batch axis for --batch to set; leave it out", general->name);
  SDLA_TRY(sdla_resolve_formats(invocation, &(sdla_quantization){0}, &formats, error));
  sdla_warn_of_idle_casts(invocation, &formats);
  SDLA_TRY(sdla_general_build(invocation->arena, general, &formats, out, error));
  sdla_tree dimensions = sdla_tree_object(invocation->inputs, "dimensions");
  SDLA_EACH (each, general->dimensions)
    sdla_tree_integer(dimensions, sdla_escaped(invocation->arena, each->name, SDLA_KEEP_LINES), each->value);
  SDLA_EACH (warning, general->warnings) sdla_warn(invocation, "%s", *warning);
  SDLA_EACH (warning, out->warnings) sdla_warn(invocation, "%s", *warning);
  return SDLA_OK;
}

sdla_status sdla_given_general(sdla_invocation *invocation, const char *name, int64_t batch, sdla_general_graph *out,
                               sdla_error *error) {
  sdla_general *general = SDLA_NEW(invocation->arena, sdla_general, 1);
  SDLA_TRY(sdla_general_open(invocation, name, batch, general, error));
  return sdla_general_finish(invocation, general, out, error);
}

static sdla_status check_options(sdla_invocation *invocation, const char *name, sdla_error *error) {
  static const char *const splits[] = {"chips", "tp", "pp", "dp", "ep", "micro-batches"};
  for (int i = 0; i < SDLA_COUNT(splits); i++)
    if (sdla_given(invocation, splits[i])->integer > 1)
      return SDLA_REFUSE(error, "%s runs on one chip, since only language models are split; leave out --%s", name,
                         splits[i]);
  sdla_warn_unused(invocation, "phase context sequence skew routing kv kv-recent network",
                   sdla_arena_format(invocation->arena, "on %s", name));
  sdla_tree_integer(invocation->inputs, "chips", 1);
  return SDLA_OK;
}

sdla_status sdla_estimate_general(sdla_invocation *invocation, sdla_error *error) {
  const char *name = sdla_given(invocation, "model")->text;
  int64_t batch = sdla_given(invocation, "batch")->integer;
  const sdla_chip *chip;
  sdla_general_graph built;
  sdla_measurement measured;
  SDLA_TRY(check_options(invocation, name, error));
  SDLA_TRY(sdla_given_chip(invocation, &chip, error));
  sdla_general general;
  SDLA_TRY(sdla_general_open(invocation, name, batch, &general, error));
  general.unrolls_convolutions = sdla_chip_is_systolic(chip);
  SDLA_TRY(sdla_general_finish(invocation, &general, &built, error));
  SDLA_TRY_IN(sdla_measure_as_given(invocation, &built.graph, chip, &measured, error), error, "%s", name);
  if (invocation->failed) return SDLA_OK;
  sdla_put_cost(invocation, invocation->result, chip, &measured.timing.total);
  sdla_tree_real(invocation->result, "samples_per_s", (double)batch * 1e12 / (double)measured.timing.total.time_ps);
  sdla_tree_integer(invocation->result, "parameters", built.parameters);
  sdla_put_operators(invocation->result, chip, &measured.timing);
  sdla_put_memory(invocation->result, &measured.compiled, false);
  return SDLA_OK;
}

void sdla_summarise_general(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  const char *weights = sdla_text_at(result, "inputs.weights"),
             *activations = sdla_text_at(result, "inputs.activations");
  sdla_text_print(text, "%s on %s in %s", sdla_text_at(result, "inputs.model"), sdla_text_at(result, "inputs.chip"),
                  weights);
  if (strcmp(weights, activations) != 0) sdla_text_print(text, " weights, %s activations", activations);
  const json_t *dimensions = sdla_tree_at(result, "inputs.dimensions"), *value;
  const char *name;
  sdla_text_print(text, ": batch %s", sdla_count_at(arena, result, "inputs.batch"));
  json_object_foreach ((json_t *)dimensions, name, value)
    if (strcmp(name, "batch") != 0) sdla_text_print(text, ", %s %lld", name, json_integer_value(value));
  sdla_text_print(text, "\n");
  sdla_grid grid = {.arena = arena};
  sdla_summary_cost(&grid, result);
  SDLA_GRID_ROW(&grid, "memory",
                sdla_arena_format(arena, "%s of weights (%s parameters), %s of activations",
                                  sdla_quantity_at(arena, result, "memory.weights_bytes", SDLA_BYTES),
                                  sdla_count_at(arena, result, "parameters"),
                                  sdla_quantity_at(arena, result, "memory.activations_bytes", SDLA_BYTES)));
  sdla_grid_print(&grid, text);
  sdla_text_print(text, "\n");
  sdla_summary_operators(text, result);
}

sdla_status sdla_check_no_dimensions(const sdla_invocation *invocation, sdla_error *error) {
  if (sdla_given(invocation, "dim")->given)
    return SDLA_REFUSE(error, "a language model has no --dim; use --batch and --context");
  return SDLA_OK;
}

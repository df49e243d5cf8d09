/* Reads a model, its deployment and its workload from options, and reports its steps. */
#include "command/model_options.h"

#include "base/embedded.h"
#include "command/results.h"

#include <string.h>

const sdla_option sdla_model_options[] = {
    {"model", SDLA_OPTION_TEXT, "MODEL", "a checkpoint's folder, a config file, a Hugging Face id, or a built-in shape",
     .required = true, .positional = true},
    {0},
};

sdla_status sdla_given_model(sdla_invocation *invocation, sdla_model **out, sdla_error *error) {
  const char *name = sdla_given(invocation, "model")->text, *last = strrchr(name, '/');
  sdla_status status = sdla_model_load(invocation->arena, name, &invocation->progress, out, error);
  if (status == SDLA_OK || status == SDLA_INTERRUPTED || !last || sdla_path_exists(name)) return status;
  /* Many a published model is gated, and its shape is all that timing needs. */
  for (const char *const *shape = sdla_embedded_names(invocation->arena, "models"); *shape; shape++) {
    const char *found = strcasestr(last, *shape), *after = found ? found + strlen(*shape) : NULL;
    if (after && (!*after || strcasecmp(after, "-instruct") == 0 || strcasecmp(after, "-it") == 0))
      return SDLA_FAIL(error, status, "%s\nFor timing alone, the built-in shape %s needs no download.",
                       sdla_arena_format(invocation->arena, "%s", error->message), *shape);
  }
  return status;
}

sdla_status sdla_given_deployment(sdla_invocation *invocation, const sdla_model *model, sdla_deployment *out,
                                  sdla_error *error) {
  *out = (sdla_deployment){.compiler = sdla_given_compiler(invocation),
                           .timing = sdla_given_timing(invocation),
                           .split = {1, 1, 1},
                           .no_advice = invocation->searching};
  SDLA_TRY(sdla_resolve_formats(invocation, &model->quantization, &out->formats, error));
  SDLA_TRY(sdla_given_chip(invocation, &out->chip, error));
  return sdla_resolve_compression(invocation, out->chip, &out->formats, error);
}

const sdla_option sdla_workload_options[] = {
    {"phase", SDLA_OPTION_CHOICE, "decode|prefill", "one new token for each sequence, or a whole prompt",
     .fallback = "decode"},
    {"batch", SDLA_OPTION_COUNT, "B", "sequences in the step", .fallback = "1", .minimum = 1},
    {"context", SDLA_OPTION_COUNT, "N", "tokens that each has cached, or the length of each prompt", .fallback = "512",
     .maximum = 1e18},
    {0},
};

sdla_workload sdla_given_workload(const sdla_invocation *invocation) {
  return (sdla_workload){.phase = (sdla_phase)sdla_given(invocation, "phase")->integer,
                         .batch = sdla_given(invocation, "batch")->integer,
                         .context = sdla_given(invocation, "context")->integer};
}

void sdla_put_model_notes(sdla_invocation *invocation, const sdla_model *model) {
  SDLA_EACH (warning, model->warnings) sdla_warn(invocation, "%s", *warning);
  sdla_tree defaults = sdla_tree_object(invocation->result, "defaults");
  SDLA_EACH (used, model->config.file->defaults)
    if (json_object_set(defaults.json, used->key, used->value)) sdla_arena_exhausted(defaults.arena);
}

void sdla_put_steps(sdla_invocation *invocation, sdla_tree object, const sdla_chip *chip, const sdla_timing *timing,
                    int64_t tokens) {
  sdla_put_cost(invocation, object, chip, &timing->total);
  sdla_tree_integer(object, "tokens", tokens);
  sdla_tree_real(object, "tokens_per_s", tokens ? (double)tokens * 1e12 / (double)timing->total.time_ps : 0);
  sdla_tree_real(object, "energy_per_token_j", tokens ? sdla_number_at(object.json, "energy_j") / (double)tokens : 0);
  sdla_put_operators(object, chip, timing);
}

const char *sdla_cache_text(sdla_arena *arena, const json_t *result) {
  const char *bits = sdla_text_at(result, "inputs.kv_compression"), *kv = sdla_text_at(result, "inputs.kv");
  return *bits && strcmp(bits, "off") != 0 ? sdla_arena_format(arena, "%s-bit compressed %s", bits, kv) : kv;
}

const char *sdla_formats_text(sdla_arena *arena, const json_t *result) {
  const char *weights = sdla_text_at(result, "inputs.weights"), *kv = sdla_cache_text(arena, result);
  const char *activations = sdla_text_at(result, "inputs.activations");
  const char *sparsity = sdla_text_at(result, "inputs.sparsity");

  if (strchr(sparsity, ':')) weights = sdla_arena_format(arena, "%s sparse %s", sparsity, weights);
  if (strcmp(weights, activations) == 0 && strcmp(weights, kv) == 0) return weights;
  return sdla_arena_format(arena, "%s weights, %s activations, %s cache", weights, activations, kv);
}

const char *sdla_format_options_text(sdla_arena *arena, const json_t *result) {
  sdla_text text = {.arena = arena};
  const json_t *inputs = sdla_tree_at(result, "inputs"), *rule;
  for (const sdla_option *option = sdla_format_options + SDLA_ARITHMETIC_OPTIONS; option->name; option++) {
    const char *value = sdla_text_at(inputs, sdla_option_key(arena, option));
    if (*value && strcmp(value, option->fallback) != 0) sdla_text_print(&text, "; %s %s", option->name, value);
  }
  size_t index;
  json_array_foreach (json_object_get(inputs, "keep"), index, rule)
    sdla_text_print(&text, "%s%s", index ? ", " : "; keeping ", json_string_value(rule));
  return sdla_text_string(&text);
}

void sdla_summary_defaults(sdla_grid *grid, const json_t *result) {
  const char *key, *heading = "not in config";
  const json_t *value;
  json_object_foreach (json_object_get(result, "defaults"), key, value) {
    char spelling[80] = "";
    json_dumpb(value, spelling, sizeof spelling - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    SDLA_GRID_ROW(grid, heading, sdla_arena_format(grid->arena, "%s, taken as %s", key, spelling));
    heading = "";
  }
}

sdla_grid sdla_summary_steps(sdla_arena *arena, const json_t *steps) {
  sdla_grid grid = {.arena = arena};
  double rate = sdla_number_at(steps, "tokens_per_s");
  SDLA_GRID_ROW(&grid, "tokens/s",
                rate < 100 ? sdla_arena_format(arena, "%.3g", rate) : sdla_count_at(arena, steps, "tokens_per_s"));
  sdla_summary_cost(&grid, steps);
  return grid;
}

/* `accuracy`: what formats lose against FP32, beside what they gain in speed. */
#include "study/accuracy.h"

#include "command/model_options.h"
#include "command/results.h"
#include "sim/energy.h"

#include <math.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 64 << 20 };

typedef SDLA_LIST(sdla_invocation) variants;

static int64_t count_items(const char *list) {
  int64_t count = 1;
  for (; *list; list++) count += *list == ',';
  return count;
}

/* Puts one item of a list of formats in the place of the list. */
static sdla_status choose_item(sdla_arena *arena, sdla_option_value *value, const sdla_option *single, int64_t index,
                               int64_t count, sdla_error *error) {
  const char *item = value->text;
  int64_t own = count_items(item);
  if (own != 1 && own != count)
    return SDLA_REFUSE(error,
                       "it lists %lld formats, and another option %lld; lists go in step, so give as many or one",
                       (long long)own, (long long)count);
  for (int64_t i = 0; own > 1 && i < index; i++) item = strchr(item, ',') + 1;
  item += strspn(item, " ");
  value->option = single;
  return sdla_option_parse(arena, sdla_arena_format(arena, "%.*s", (int)strcspn(item, ","), item), value, error);
}

/* Gives a copy of the invocation for each place in the lists. */
static sdla_status list_variants(sdla_invocation *invocation, variants *out, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_option *lists_end = sdla_format_options + SDLA_ARITHMETIC_OPTIONS;
  int64_t count = 1;
  for (const sdla_option *option = sdla_format_options; option < lists_end; option++) {
    const sdla_option_value *list = sdla_given(invocation, option->name);
    if (list->repeated)
      sdla_warn(invocation, "only the last --%s counts; to compare formats, list them between commas", option->name);
    if (list->given) count = sdla_max(count, count_items(list->text));
  }
  for (int64_t index = 0; index < count; index++) {
    sdla_invocation variant = *invocation;
    variant.values.items =
        sdla_arena_copy(arena, invocation->values.items, (size_t)invocation->values.count, sizeof(sdla_option_value));
    for (const sdla_option *option = sdla_format_options; option < lists_end; option++) {
      sdla_option_value *value =
          variant.values.items + (sdla_given(invocation, option->name) - invocation->values.items);
      if (value->given)
        SDLA_TRY_IN(choose_item(arena, value, option, index, count, error), error, "--%s", option->name);
    }
    *SDLA_PUSH(arena, *out) = variant;
  }
  return SDLA_OK;
}

static sdla_status read_tokens(sdla_invocation *invocation, const sdla_model *model, sdla_tokens *out,
                               sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const char *path = sdla_given(invocation, "text")->text;
  SDLA_EACH (id, sdla_given(invocation, "input-ids")->counts) *SDLA_PUSH(arena, *out) = (int32_t)*id;
  if (!path) return SDLA_OK;
  if (strchr(path, ' ') && !sdla_path_exists(path))
    return SDLA_REFUSE(error, "--text names a file, and there is none called '%s'; save the text in one", path);
  sdla_bytes text;
  const sdla_tokenizer *tokenizer;
  SDLA_TRY(sdla_file_read_text(arena, path, MAX_TEXT_BYTES, &text, error));
  SDLA_TRY(sdla_model_tokenizer(arena, model, &tokenizer, error));
  if (!tokenizer)
    return SDLA_REFUSE(error, "%s has no tokenizer.json, which --text needs; add that file, or give --input-ids",
                       model->source.name);
  SDLA_TRY_IN(sdla_tokenizer_encode(arena, tokenizer, text.bytes, text.length, true, out, error), error, "%s", path);
  return SDLA_OK;
}

static sdla_status put_speed(sdla_invocation *invocation, sdla_tree entry, sdla_model *model,
                             const sdla_deployment *deployment, sdla_workload workload, sdla_error *error) {
  sdla_estimate estimated;
  SDLA_TRY(sdla_estimate_step(invocation->arena, model, deployment, workload, &estimated, error));
  const sdla_measurement *measured = &estimated.measurement;
  sdla_put_compiler_warnings(invocation, &measured->compiled);
  if (sdla_put_findings(invocation, &measured->timing.findings)) return SDLA_OK;
  double tokens = (double)(estimated.step.shape.batch * estimated.step.shape.tokens);
  sdla_tree_real(entry, workload.phase == SDLA_DECODE ? "tokens_per_s" : "prefill_tokens_per_s",
                 tokens * 1e12 / (double)measured->timing.total.time_ps);
  sdla_tree_real(entry, workload.phase == SDLA_DECODE ? "energy_per_token_j" : "prefill_energy_per_token_j",
                 sdla_energy_of(deployment->chip, &measured->timing.total).total_j / tokens);
  sdla_tree_integer(entry, "weights_bytes", measured->compiled.bytes_by_role[SDLA_WEIGHT]);
  sdla_tree_integer(entry, "kv_bytes", model->state_space.size ? 0 : measured->compiled.bytes_by_role[SDLA_STATE]);
  return SDLA_OK;
}

static void put_accuracy(sdla_invocation *invocation, sdla_tree entry, const sdla_accuracy *accuracy, int64_t layers) {
  sdla_tree_integer(entry, "predictions", accuracy->predictions);
  sdla_tree_real(entry, "perplexity", accuracy->perplexity);
  sdla_tree_real(entry, "reference_perplexity", accuracy->reference_perplexity);
  sdla_tree_real(entry, "kl", accuracy->kl);
  sdla_tree_real(entry, "top1_agreement", accuracy->top1_agreement);
  sdla_tree list = sdla_tree_list(entry, "layers");
  int64_t first_broken = -1;
  for (int64_t i = 0; i < layers; i++) {
    sdla_tree layer = sdla_tree_object(list, NULL);
    sdla_tree_real(layer, "error", accuracy->layers[i].error);
    sdla_tree_real(layer, "update_error", accuracy->layers[i].update_error);
    if (first_broken < 0 && !isfinite(accuracy->layers[i].error)) first_broken = i;
  }
  if (isnan(accuracy->kl))
    sdla_warn(invocation, "a value overflowed its format in %s, so some results are not numbers",
              first_broken < 0 ? "the head" : sdla_arena_format(entry.arena, "layer %d", (int)first_broken));
}

/* The default gives way to a model's last position; a number that the user chose does not. */
static int64_t resolve_context(sdla_invocation *invocation, const sdla_model *model) {
  const sdla_option_value *given = sdla_given(invocation, "context");
  int64_t context = given->given ? given->integer : sdla_clamp(model->positions, 2, given->integer);
  sdla_tree_integer(invocation->inputs, "context", context);
  return context;
}

static double perplexity_change(const json_t *entry) {
  return json_is_number(sdla_tree_at(entry, "perplexity"))
             ? sdla_number_at(entry, "perplexity") / sdla_number_at(entry, "reference_perplexity") - 1
             : NAN;
}

static void put_report_rows(sdla_invocation *invocation, const sdla_tree *entries, int count) {
  sdla_arena *arena = invocation->arena;
  sdla_tree rows = sdla_report_rows(invocation, "rows"), layers = sdla_report_rows(invocation, "layer_rows");
  for (const sdla_tree *entry = entries; entry < entries + count; entry++) {
    const char *formats = sdla_formats_text(arena, entry->json);
    sdla_tree row = sdla_tree_object(rows, NULL);
    if (json_object_update(row.json, entry->json)) sdla_arena_exhausted(arena);
    sdla_tree_text(row, "formats", formats);
    sdla_tree_real(row, "change", perplexity_change(entry->json));
    size_t index;
    json_t *layer;
    json_array_foreach (sdla_tree_at(entry->json, "layers"), index, layer) {
      row = sdla_tree_object(layers, NULL);
      if (json_object_update(row.json, layer)) sdla_arena_exhausted(arena);
      sdla_tree_text(row, "formats", formats);
      sdla_tree_integer(row, "layer", (int64_t)index);
    }
  }
}

static sdla_status accuracy(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  if (sdla_given(invocation, "text")->given == sdla_given(invocation, "input-ids")->given)
    return SDLA_REFUSE(
        error, "give either --text FILE, with a page or more of the text that the model is for, or --input-ids 1,2,3");
  variants each = {0};
  sdla_model *model;
  SDLA_TRY(list_variants(invocation, &each, error));
  SDLA_TRY(sdla_given_model(invocation, &model, error));
  sdla_accuracy_request request = {.context = resolve_context(invocation, model),
                                   .values = sdla_given_values(invocation)};
  SDLA_TRY(read_tokens(invocation, model, &request.tokens, error));

  /* Speeds come first, since they show in a moment what does not fit. */
  int64_t batch = sdla_given(invocation, "batch")->integer;
  sdla_deployment *deployments = SDLA_NEW(arena, sdla_deployment, each.count);
  sdla_tree *entries = SDLA_NEW(arena, sdla_tree, each.count);
  sdla_tree results = each.count > 1 ? sdla_tree_list(invocation->result, "results") : invocation->result;
  for (int i = 0; i < each.count && !invocation->failed; i++) {
    entries[i] = each.count > 1 ? sdla_tree_object(results, NULL) : results;
    if (each.count > 1) each.items[i].inputs = sdla_tree_object(entries[i], "inputs");
    SDLA_TRY(sdla_given_deployment(&each.items[i], model, &deployments[i], error));
    SDLA_TRY(put_speed(invocation, entries[i], model, &deployments[i],
                       (sdla_workload){SDLA_DECODE, batch, request.context - 1}, error));
    SDLA_TRY(put_speed(invocation, entries[i], model, &deployments[i],
                       (sdla_workload){SDLA_PREFILL, batch, request.context}, error));
  }
  if (invocation->failed) return SDLA_OK;
  sdla_accuracy *measured = SDLA_NEW(arena, sdla_accuracy, each.count);
  SDLA_TRY(sdla_accuracy_measure(arena, model, deployments, each.count, &request, measured, error));
  for (int i = 0; i < each.count && !sdla_put_findings(invocation, &measured[i].findings); i++)
    put_accuracy(invocation, entries[i], &measured[i], model->layer_count);
  if (!invocation->failed) put_report_rows(invocation, entries, each.count);
  sdla_put_model_notes(invocation, model);
  sdla_warn_unused(invocation, "network", "on one chip");
  if (each.count == 1) sdla_warn_of_idle_casts(invocation, &deployments->formats);
  if (model->quantization.method)
    sdla_warn(invocation,
              "%s is quantised already, and the reference has its rounded weights; to see what those lost, measure the "
              "model that it was made from",
              model->source.name);
  return SDLA_OK;
}

static const char *figure(sdla_arena *arena, const json_t *entry, const char *path, double factor, const char *unit) {
  if (!json_is_number(sdla_tree_at(entry, path))) return "nan";
  return sdla_arena_format(arena, "%.4g%s", factor * sdla_number_at(entry, path), unit);
}

static void add_row(sdla_grid *grid, const json_t *entry) {
  sdla_arena *arena = grid->arena;
  double change = 100 * perplexity_change(entry);
  SDLA_GRID_ROW(grid, sdla_text_at(entry, "inputs.weights"), sdla_text_at(entry, "inputs.activations"),
                sdla_cache_text(arena, entry), figure(arena, entry, "perplexity", 1, ""),
                fabs(change) < 0.05 ? "0.0%" : sdla_arena_format(arena, change < 1e4 ? "%+.1f%%" : "%+.0e%%", change),
                figure(arena, entry, "kl", 1, ""), sdla_percent_at(arena, entry, "top1_agreement"),
                sdla_quantity_at(arena, entry, "weights_bytes", SDLA_BYTES),
                sdla_quantity_at(arena, entry, "kv_bytes", SDLA_BYTES),
                sdla_quantity_at(arena, entry, "energy_per_token_j", SDLA_JOULES),
                sdla_count_at(arena, entry, "tokens_per_s"), sdla_count_at(arena, entry, "prefill_tokens_per_s"));
}

static void summarise_layers(sdla_text *text, const json_t *layers) {
  sdla_arena *arena = text->arena;
  sdla_grid grid = {.arena = arena, .right_aligned = UINT64_MAX};
  SDLA_GRID_ROW(&grid, "layer", "error of what it adds", "error after it");
  size_t index;
  const json_t *layer;
  json_array_foreach (layers, index, layer)
    SDLA_GRID_ROW(&grid, sdla_arena_format(arena, "%zu", index), figure(arena, layer, "update_error", 100, "%"),
                  figure(arena, layer, "error", 100, "%"));
  sdla_text_print(text, "\n");
  sdla_grid_print(&grid, text);
}

static void summarise(sdla_text *text, const json_t *result) {
  sdla_arena *arena = text->arena;
  const json_t *results = sdla_tree_at(result, "results"), *first = results ? json_array_get(results, 0) : result,
               *entry;
  sdla_text_print(
      text, "%s: %s predictions, on which fp32 has a perplexity of %s\nspeed on %s at batch %s and context %s%s\n",
      sdla_text_at(result, "inputs.model"), sdla_count_at(arena, first, "predictions"),
      figure(arena, first, "reference_perplexity", 1, ""), sdla_text_at(result, "inputs.chip"),
      sdla_count_at(arena, result, "inputs.batch"), sdla_count_at(arena, result, "inputs.context"),
      sdla_format_options_text(arena, result));
  sdla_grid grid = {.arena = arena, .right_aligned = UINT64_MAX << 3};
  SDLA_GRID_ROW(&grid, "", "", "", "", "", "", "", "size of", "size of", "energy", "decode", "prefill");
  SDLA_GRID_ROW(&grid, "weights", "activations", "cache", "perplexity", "change", "KL", "top-1", "weights", "cache",
                "a token", "tokens/s", "tokens/s");
  size_t index;
  json_array_foreach (results, index, entry) add_row(&grid, entry);
  if (!results) add_row(&grid, result);
  sdla_grid_print(&grid, text);
  if (results) return;
  summarise_layers(text, sdla_tree_at(result, "layers"));
  sdla_text_print(text, "\nto compare formats, list them: --dtype bf16,fp8,int8,mxfp4\n");
}

/* clang-format off */
static const sdla_report_view views[] = {
  {SDLA_VIEW_TABLE, "Formats", "rows",
   {{"formats", "Formats"}, {"perplexity", "Perplexity"}, {"change", "Over FP32's", "+share"}, {"kl", "KL"},
    {"top1_agreement", "Same top token", "share"}, {"weights_bytes", "Weights", "B"}, {"kv_bytes", "Cache", "B"},
    {"energy_per_token_j", "A token", "J"}, {"tokens_per_s", "Decode", "tokens/s"}, {"prefill_tokens_per_s", "Prefill", "tokens/s"}},
   .note = "Quality is against the same checkpoint in FP32, on this text. The energy is that of decoding."},
  {SDLA_VIEW_POINTS, "Loss against size", "rows", {{"weights_bytes", "Weights", "B"}, {"kl", "KL from FP32, in nats", NULL, true}},
   .note = "Lower and further left is better.", .name = "formats"},
  {SDLA_VIEW_LINES, "Where the error enters", "layer_rows", {{"layer", "Layer"}, {"update_error", "Error of what it adds", "share", true}},
   .note = "--keep leaves a layer wide, by its name in the checkpoint: layers.3, or in GPT-2 h.3.", .series = "formats"},
  {0},
};
/* clang-format on */

static const sdla_option options[] = {
    {"text", SDLA_OPTION_TEXT, "FILE", .help = "a file with the text to predict"},
    {"input-ids", SDLA_OPTION_COUNTS, "1,2,3", "the text as token ids", .maximum = INT32_MAX},
    {"context", SDLA_OPTION_COUNT, "N", "tokens in each passage of the text, and in the steps that are timed",
     .fallback = "512", .minimum = 2, .maximum = INT32_MAX},
    {"batch", SDLA_OPTION_COUNT, "B", "sequences in the steps that are timed", .fallback = "1", .minimum = 1},
    {"dtype", SDLA_OPTION_TEXT, "FORMAT,...", "formats of weights, activations and KV cache", .fallback = "bf16"},
    {"weights", SDLA_OPTION_TEXT, "FORMAT,...", .help = "formats of the weights, over --dtype"},
    {"activations", SDLA_OPTION_TEXT, "FORMAT,...", .help = "formats of the activations, over --dtype"},
    {"kv", SDLA_OPTION_TEXT, "FORMAT,...", "formats of the KV cache, over --dtype", .alias = "--kv-cache-dtype"},
    {0},
};

const sdla_command sdla_accuracy_command = {
    .name = "accuracy",
    .summary = "measure what formats lose against fp32, and what they gain in speed",
    .details = "One set of formats gives the error layer by layer. Lists of formats go in step, and give a table.",
    .options = {sdla_model_options, options, sdla_format_options + SDLA_ARITHMETIC_OPTIONS, sdla_chip_options,
                sdla_compression_options, sdla_compiler_options, sdla_simulation_options, sdla_report_options},
    .examples =
        {"accuracy HuggingFaceTB/SmolLM2-135M-Instruct --text notes.txt --dtype bf16,fp8,int8,mxfp4",
         "accuracy openai-community/gpt2 --text notes.txt --weights mxfp4 --activations mxfp8 --report accuracy.html"},
    .run = accuracy,
    .summarise = summarise,
    .views = views,
};

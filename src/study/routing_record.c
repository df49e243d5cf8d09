/* The file in which a run keeps its tokens' choices of experts. */
#include "study/routing.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define FORMAT_NAME "sdla-routing"
enum { FORMAT_VERSION = 1, MAX_RECORD_BYTES = 256 << 20 };

void sdla_routing_record_add(sdla_arena *arena, sdla_routing_record *record, const sdla_experts *experts,
                             int64_t tokens, const int32_t *choices, int64_t token) {
  record->experts = experts->count;
  record->chosen = experts->chosen;
  record->layers = experts->layers;
  for (int64_t layer = 0; layer < experts->layers; layer++)
    for (int64_t pick = 0; pick < experts->chosen; pick++)
      *SDLA_PUSH(arena, record->choices) = choices[(layer * tokens + token) * experts->chosen + pick];
}

sdla_status sdla_routing_record_write(sdla_arena *arena, const sdla_routing_record *record, sdla_output *output,
                                      sdla_error *error) {
  sdla_text text = {.arena = arena};
  sdla_text_print(&text,
                  "{\"format\": \"" FORMAT_NAME "\", \"format_version\": %d, \"experts\": %" PRId64
                  ", \"experts_per_token\": %" PRId64 ", \"layers\": %" PRId64 ", \"tokens\": [\n",
                  FORMAT_VERSION, record->experts, record->chosen, record->layers);
  for (int32_t i = 0; i < record->choices.count; i++) {
    const char *before = i % record->chosen                      ? ","
                         : i % (record->chosen * record->layers) ? "],["
                         : i                                     ? "]],\n[["
                                                                 : "[[";
    sdla_text_print(&text, "%s%d", before, record->choices.items[i]);
  }
  sdla_text_print(&text, "]]\n]}\n");
  sdla_output_write(output, text.bytes, text.length);
  return sdla_output_commit(output, error);
}

static bool holds(const json_t *root, const char *key, int64_t expected) {
  int64_t value;
  return sdla_json_whole(json_object_get(root, key), &value) && value == expected;
}

static sdla_status check_header(const json_t *root, const sdla_routing_record *expected, sdla_error *error) {
  const char *format = json_string_value(json_object_get(root, "format"));
  if (!format || strcmp(format, FORMAT_NAME) != 0)
    return SDLA_REFUSE(error, "this is not a record of routing; make one with `sdla run --save-routing`");
  if (!holds(root, "format_version", FORMAT_VERSION))
    return SDLA_REFUSE(error, "format_version must be %d, the only one that this sdla reads", FORMAT_VERSION);
  static const char *const keys[] = {"experts", "experts_per_token", "layers"};
  const int64_t values[] = {expected->experts, expected->chosen, expected->layers};
  for (int i = 0; i < SDLA_COUNT(keys); i++)
    if (!holds(root, keys[i], values[i]))
      return SDLA_REFUSE(error, "%s must be %" PRId64 " for this model; use a record of the same model", keys[i],
                         values[i]);
  return SDLA_OK;
}

static sdla_status read_choices(sdla_arena *arena, const json_t *list, sdla_routing_record *record, sdla_error *error) {
  if (json_array_size(list) != (size_t)record->chosen)
    return SDLA_REFUSE(error, "expected a list of %" PRId64 " experts", record->chosen);
  uint64_t taken[SDLA_MAX_EXPERTS / 64] = {0};
  for (size_t pick = 0; pick < (size_t)record->chosen; pick++) {
    int64_t expert;
    if (!sdla_json_whole(json_array_get(list, pick), &expert) || !sdla_is_index(expert, record->experts))
      return SDLA_REFUSE(error, "an expert is a whole number from 0 to %" PRId64, record->experts - 1);
    if (taken[expert / 64] >> expert % 64 & 1) return SDLA_REFUSE(error, "expert %d is chosen twice", (int)expert);
    taken[expert / 64] |= (uint64_t)1 << expert % 64;
    *SDLA_PUSH(arena, record->choices) = (int32_t)expert;
  }
  return SDLA_OK;
}

sdla_status sdla_routing_record_read(sdla_arena *arena, const char *path, const sdla_experts *experts,
                                     sdla_routing_record *out, sdla_error *error) {
  *out = (sdla_routing_record){.experts = experts->count, .chosen = experts->chosen, .layers = experts->layers};
  sdla_arena *scratch = sdla_arena_child(arena);
  json_t *root;
  SDLA_TRY(sdla_json_load(scratch, path, MAX_RECORD_BYTES, &root, error));
  SDLA_TRY_IN(check_header(root, out, error), error, "%s", path);
  const json_t *tokens = json_object_get(root, "tokens"), *token;
  if (!json_array_size(tokens)) return SDLA_REFUSE(error, "%s: tokens must be a list of one or more", path);
  size_t number;
  json_array_foreach (tokens, number, token) {
    if (json_array_size(token) != (size_t)out->layers)
      return SDLA_REFUSE(error, "%s: tokens[%zu]: expected a list of %" PRId64 " layers", path, number, out->layers);
    for (size_t layer = 0; layer < (size_t)out->layers; layer++)
      SDLA_TRY_IN(read_choices(arena, json_array_get(token, layer), out, error), error, "%s: tokens[%zu][%zu]", path,
                  number, layer);
  }
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

#include "machine/known_error.h"

static sdla_status read_one(sdla_arena *arena, const sdla_yaml *node, sdla_known_error *out, sdla_error *error) {
  static const char *const keys[] = {"name", "mean_error", "note", NULL};
  const sdla_yaml *name = sdla_yaml_find(node, "name"), *mean = sdla_yaml_find(node, "mean_error"),
                  *note = sdla_yaml_find(node, "note");
  if (node->kind == SDLA_YAML_MAPPING) SDLA_TRY(sdla_yaml_check_keys(arena, node, keys, error));
  if (!name || !*name->text || !mean)
    return SDLA_REFUSE(error, "%s: expected an entry such as {name: gemm, mean_error: 0.05}", node->place);
  double share;
  SDLA_TRY(sdla_yaml_number(arena, mean, "mean_error", &share, error));
  if (share < 0) return SDLA_REFUSE(error, "%s: mean_error cannot be negative", mean->place);
  *out = (sdla_known_error){name->text, share, note ? note->text : ""};
  return SDLA_OK;
}

sdla_status sdla_known_errors_read(sdla_arena *arena, const sdla_yaml *node, sdla_known_errors *out,
                                   sdla_error *error) {
  if (node->kind != SDLA_YAML_SEQUENCE)
    return SDLA_REFUSE(error, "%s: known_error is a list of entries such as {name: gemm, mean_error: 0.05}",
                       node->place);
  SDLA_EACH (entry, node->entries) SDLA_TRY(read_one(arena, entry->value, SDLA_PUSH(arena, *out), error));
  return SDLA_OK;
}

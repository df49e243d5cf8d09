/* Finds a checkpoint's files, and checks its shards against their index. */
#include "import/checkpoint.h"

#include <stdlib.h>
#include <string.h>

#define SINGLE_FILE "model.safetensors"
#define INDEX_FILE "model.safetensors.index.json"

enum { MAX_INDEX_BYTES = 64 << 20, MAX_SHARDS = 1 << 14 };

const char *sdla_tensor_short_name(const char *name) {
  static const char *const prefixes[] = {"model.", "transformer.", "language_model."};
  for (int i = 0; i < SDLA_COUNT(prefixes); i++) {
    if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0) continue;
    name += strlen(prefixes[i]);
    i = -1;
  }
  return name;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(sdla_tensor_short_name(((const sdla_stored_tensor *)a)->name),
                sdla_tensor_short_name(((const sdla_stored_tensor *)b)->name));
}

const sdla_stored_tensor *sdla_checkpoint_find(const sdla_checkpoint *checkpoint, const char *name) {
  const sdla_stored_tensor key = {.name = name};
  return bsearch(&key, checkpoint->tensors.items, (size_t)checkpoint->tensors.count, sizeof key, compare_names);
}

sdla_status sdla_checkpoint_sort(sdla_checkpoint *checkpoint, sdla_error *error) {
  sdla_stored_tensor *tensors = checkpoint->tensors.items;
  if (!tensors) return SDLA_REFUSE(error, "%s: it holds no tensors", checkpoint->path);
  qsort(tensors, (size_t)checkpoint->tensors.count, sizeof *tensors, compare_names);
  for (int32_t i = 1; i < checkpoint->tensors.count; i++)
    if (compare_names(&tensors[i - 1], &tensors[i]) == 0)
      return SDLA_REFUSE(error, "%s: tensor %s is also in %s, as %s; keep one of them", tensors[i].file,
                         tensors[i].name, tensors[i - 1].file, tensors[i - 1].name);
  return SDLA_OK;
}

static bool is_plain_file_name(const json_t *value) {
  const char *name = json_string_value(value);
  return name && *name && *name != '.' && strcspn(name, "/\\") == json_string_length(value);
}

/* Gives the shards as the keys of an object, so that every name is checked before any file is fetched. */
static sdla_status list_shards(sdla_arena *arena, json_t *weight_map, json_t **shards, sdla_error *error) {
  if (!json_is_object(weight_map)) return SDLA_REFUSE(error, "expected a weight_map from tensors to files");
  *shards = sdla_json_keep(arena, json_object());
  const char *tensor;
  json_t *file;
  json_object_foreach (weight_map, tensor, file) {
    if (!is_plain_file_name(file))
      return SDLA_REFUSE(error, "weight_map: tensor %.200s must name a file in the index's own folder", tensor);
    if (json_object_set(*shards, json_string_value(file), json_null())) sdla_arena_exhausted(arena);
    if (json_object_size(*shards) > MAX_SHARDS)
      return SDLA_REFUSE(error, "weight_map names more than the limit of %d files", MAX_SHARDS);
  }
  return SDLA_OK;
}

static sdla_status read_shards(sdla_arena *arena, const sdla_source *source, sdla_checkpoint *out, sdla_error *error) {
  sdla_arena *scratch = sdla_arena_child(arena);
  json_t *index, *shards, *value;
  SDLA_TRY(sdla_json_load(scratch, out->path, MAX_INDEX_BYTES, &index, error));
  json_t *weight_map = json_object_get(index, "weight_map");
  SDLA_TRY_IN(list_shards(scratch, weight_map, &shards, error), error, "%s", out->path);
  const char *key, *path;
  json_object_foreach (shards, key, value) {
    SDLA_TRY(sdla_source_file(source, key, true, &path, error));
    SDLA_TRY(sdla_safetensors_read(arena, path, &out->tensors, error));
  }
  SDLA_TRY(sdla_checkpoint_sort(out, error));
  json_object_foreach (weight_map, key, value) {
    if (!sdla_checkpoint_find(out, key))
      return SDLA_REFUSE(error, "%s: it lists tensor %.200s in %.200s, which lacks it; download or copy both again",
                         out->path, key, json_string_value(value));
  }
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

sdla_status sdla_checkpoint_open(sdla_arena *arena, const sdla_source *source, sdla_checkpoint *out,
                                 sdla_error *error) {
  *out = (sdla_checkpoint){0};
  SDLA_TRY(sdla_source_file(source, SINGLE_FILE, false, &out->path, error));
  if (out->path) {
    SDLA_TRY(sdla_safetensors_read(arena, out->path, &out->tensors, error));
    return sdla_checkpoint_sort(out, error);
  }
  SDLA_TRY(sdla_source_file(source, INDEX_FILE, false, &out->path, error));
  if (out->path) return read_shards(arena, source, out, error);
  return SDLA_REFUSE(error,
                     "%s: no weights: there is neither " SINGLE_FILE " nor " INDEX_FILE ". Convert weights of another "
                     "kind with transformers' save_pretrained, or use `sdla estimate`, which needs none",
                     source->folder ? source->folder : source->name);
}

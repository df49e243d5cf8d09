#include "import/save.h"

#include "base/folder.h"
#include "import/weights.h"

#include <string.h>

enum { HEADER_ALIGNMENT = 64 };

typedef struct {
  const sdla_stored_tensor *stored;
  sdla_conversion conversion;
  bool as_is;
  int64_t rows, code_bytes, scale_bytes; /* the bytes are a row's */
} entry;

typedef struct {
  sdla_arena *arena;
  SDLA_LIST(entry) entries;
  json_t *header;
  sdla_saved *saved;
} saver;

static void describe(saver *self, const char *name, const char *dtype, int rank, const int64_t *shape, int64_t bytes) {
  json_t *sizes = sdla_json_keep(self->arena, json_array());
  for (int axis = 0; axis < rank; axis++)
    if (json_array_append_new(sizes, json_integer(shape[axis]))) sdla_arena_exhausted(self->arena);
  json_int_t start = self->saved->bytes, end = self->saved->bytes += bytes;
  if (json_object_set_new(self->header, name,
                          json_pack("{ss sO s[II]}", "dtype", dtype, "shape", sizes, "data_offsets", start, end)))
    sdla_arena_exhausted(self->arena);
}

static void add_entry(saver *self, const sdla_stored_tensor *stored, sdla_conversion conversion, bool is_matrix) {
  const sdla_format_info *info = &sdla_formats[conversion.format];
  int64_t shape[SDLA_MAX_STORED_RANK], blocks = sdla_divide_up(conversion.columns, info->block_values);
  int last = stored->rank - 1;
  memcpy(shape, stored->shape, sizeof shape);
  if (conversion.transposed && !stored->packed) shape[last - 1] = shape[last];
  entry next = {stored,
                conversion,
                !is_matrix ||
                    (stored->format == conversion.format && !stored->packed && !sdla_format_is_narrow(stored->format)),
                1,
                blocks * info->block_code_bytes,
                blocks * info->block_scale_bytes};
  for (int axis = 0; axis < last; axis++) next.rows *= shape[axis];
  *SDLA_PUSH(self->arena, self->entries) = next;
  self->saved->tensors++;
  self->saved->parameters += next.rows * conversion.columns;
  self->saved->source_bytes += stored->length_bytes + (stored->scales ? stored->scales->length_bytes : 0);
  if (next.as_is) {
    describe(self, stored->name, stored->dtype, stored->rank, stored->shape, stored->length_bytes);
    return;
  }
  shape[last] = next.code_bytes;
  describe(self, sdla_arena_format(self->arena, "%s" SDLA_CODES_INFIX "%s", stored->name, info->name), "U8",
           stored->rank, shape, next.rows * next.code_bytes);
  shape[last] = next.scale_bytes;
  if (next.scale_bytes)
    describe(self, sdla_arena_format(self->arena, "%s" SDLA_SCALES_SUFFIX, stored->name), "U8", stored->rank, shape,
             next.rows * next.scale_bytes);
  if (conversion.tensor_scaled)
    describe(self, sdla_arena_format(self->arena, "%s" SDLA_TENSOR_SCALE_SUFFIX, stored->name), "F32", 1,
             (int64_t[]){1}, sizeof(float));
}

/* Spaces follow the text, up to `padding` bytes more. */
static sdla_bytes dump(sdla_arena *arena, const json_t *json, size_t flags, size_t padding) {
  size_t length = json_dumpb(json, NULL, 0, flags);
  char *text = SDLA_NEW(arena, char, length + padding);
  memset(text + length, ' ', padding);
  if (!length || json_dumpb(json, text, length, flags) != length) sdla_arena_exhausted(arena);
  return (sdla_bytes){text, length};
}

static sdla_status write_entry(sdla_arena *arena, sdla_host *host, sdla_output *file, const entry *next,
                               sdla_error *error) {
  const sdla_stored_tensor *stored = next->stored;
  if (next->as_is) {
    SDLA_TRY(sdla_stored_check(stored, error));
    sdla_output_write(file, stored->bytes, (size_t)stored->length_bytes);
    sdla_stored_tensor_release(stored, 0, stored->length_bytes);
    return SDLA_OK;
  }
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_array array = sdla_rows_reserve(scratch, next->conversion.format, next->rows, next->conversion.columns).array;
  float scale;
  SDLA_TRY(sdla_stored_convert(scratch, host, stored, &next->conversion, array, 0, &scale, error));
  sdla_output_write(file, array.codes, (size_t)(next->rows * (next->code_bytes + next->scale_bytes)));
  if (next->conversion.tensor_scaled) sdla_output_write(file, &scale, sizeof scale);
  if (stored->scales) sdla_stored_tensor_release(stored->scales, 0, stored->scales->length_bytes);
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

static sdla_status write_tensors(saver *self, sdla_new_folder *folder, const sdla_progress *progress,
                                 sdla_error *error) {
  sdla_output *file;
  SDLA_TRY(sdla_new_folder_add(folder, "model.safetensors", &file, error));
  sdla_bytes header = dump(self->arena, self->header, JSON_COMPACT, HEADER_ALIGNMENT);
  int64_t length = sdla_round_up((int64_t)(header.length + sizeof length), HEADER_ALIGNMENT) - (int64_t)sizeof length;
  sdla_output_write(file, &length, sizeof length);
  sdla_output_write(file, header.bytes, (size_t)length);
  sdla_host *host = sdla_host_create(self->arena, sdla_host_best(), 1);
  for (int32_t i = 0; i < self->entries.count; i++) {
    SDLA_TRY(write_entry(self->arena, host, file, &self->entries.items[i], error));
    SDLA_TRY(sdla_progress_report(progress, "quantising", i + 1, self->entries.count, "tensors", error));
  }
  return SDLA_OK;
}

static sdla_status add_file(sdla_new_folder *folder, const char *name, sdla_bytes content, sdla_error *error) {
  sdla_output *file;
  SDLA_TRY(sdla_new_folder_add(folder, name, &file, error));
  sdla_output_write(file, content.bytes, content.length);
  return SDLA_OK;
}

static sdla_status write_config(sdla_arena *arena, const sdla_step *step, sdla_new_folder *folder, sdla_error *error) {
  json_t *config = sdla_json_keep(arena, json_deep_copy(step->model->source.config));
  json_object_del(json_object_get(config, "text_config"), "quantization_config");
  if (json_object_set(config, "quantization_config", sdla_quantization_describe(arena, &step->formats)))
    sdla_arena_exhausted(arena);
  return add_file(folder, "config.json", dump(arena, config, JSON_INDENT(2), 0), error);
}

static sdla_status copy_companions(sdla_arena *arena, const sdla_source *source, sdla_new_folder *folder,
                                   sdla_error *error) {
  static const char *const names[] = {"generation_config.json", "tokenizer.json", "tokenizer_config.json",
                                      "chat_template.jinja"};
  for (int i = 0; i < SDLA_COUNT(names); i++) {
    const char *path;
    sdla_bytes content;
    SDLA_TRY(sdla_source_file(source, names[i], false, &path, error));
    if (!path) continue;
    SDLA_TRY(sdla_file_map(arena, path, &content, error));
    SDLA_TRY(add_file(folder, names[i], content, error));
  }
  return SDLA_OK;
}

sdla_status sdla_checkpoint_save(sdla_arena *arena, const sdla_step *step, const char *path,
                                 const sdla_progress *progress, sdla_saved *out, sdla_error *error) {
  *out = (sdla_saved){0};
  sdla_new_folder *folder;
  const sdla_ingredients *found;
  SDLA_TRY(sdla_new_folder_open(arena, path, &folder, error));
  SDLA_TRY(sdla_weights_find(arena, step, &found, error));
  saver self = {.arena = arena, .header = sdla_json_keep(arena, json_object()), .saved = out};
  for (int32_t i = 0; i < step->recipes.count; i++) {
    const sdla_recipe *recipe = &step->recipes.items[i];
    for (int part = 0; part < found[i].count; part++)
      add_entry(&self, found[i].parts[part], sdla_weights_conversion(step, recipe, part),
                recipe->columns && !recipe->depthwise);
  }
  SDLA_TRY(write_config(arena, step, folder, error));
  SDLA_TRY(copy_companions(arena, &step->model->source, folder, error));
  SDLA_TRY(write_tensors(&self, folder, progress, error));
  return sdla_new_folder_commit(folder, error);
}

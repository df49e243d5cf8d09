/* Matches a checkpoint with a step's recipes. A tensor that is stored as the program wants it is used where it is
 * mapped; the others are converted a slab at a time, so that no large one is ever in memory twice. */
#include "import/weights.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 4 << 20 };

#define CHECK_THE_CONFIG "; check that the config belongs to these weights"

typedef struct {
  sdla_arena *arena;
  const sdla_step *step;
  sdla_checkpoint checkpoint;
  bool *used;
} loader;

static const sdla_stored_tensor *take(const loader *l, const char *name) {
  const sdla_stored_tensor *tensor = name ? sdla_checkpoint_find(&l->checkpoint, name) : NULL;
  if (tensor) l->used[tensor - l->checkpoint.tensors.items] = true;
  return tensor;
}

static bool hold_the_same(const sdla_stored_tensor *a, const sdla_stored_tensor *b) {
  if (a->format != b->format || a->length_bytes != b->length_bytes) return false;
  for (int64_t at = 0; at < a->length_bytes; at += SLAB_BYTES) {
    int64_t length = sdla_min(SLAB_BYTES, a->length_bytes - at);
    if (memcmp(a->bytes + at, b->bytes + at, (size_t)length) != 0) return false;
    sdla_stored_tensor_release(b, at, length);
  }
  return true;
}

/* A row of a weight takes whole blocks. */
static int64_t padded(sdla_format format, int64_t values) {
  return sdla_round_up(values, sdla_formats[format].block_values);
}

static sdla_status find_part(const loader *l, const sdla_recipe *recipe, int part, const sdla_stored_tensor **out,
                             sdla_error *error) {
  int rank = recipe->columns ? 2 + recipe->depthwise : 1;
  const sdla_stored_tensor *own = take(l, recipe->parts[part].name), *twin = take(l, recipe->tied_name);
  const sdla_stored_tensor *tensor = *out = own ? own : twin;
  bool packed = tensor && tensor->packed, transposed = recipe->transposed && !packed;
  int64_t stacked[4] = {recipe->experts}, *shape = stacked + 1;
  shape[transposed] = recipe->parts[part].rows;
  shape[!transposed] = packed ? padded(tensor->format, recipe->columns) : recipe->columns;
  if (recipe->depthwise) {
    shape[2] = shape[1];
    shape[1] = 1;
  }
  if (recipe->experts) {
    shape = stacked;
    rank++;
  }
  if (!tensor)
    return SDLA_REFUSE(error, "%s: tensor %s is missing, of shape %s" CHECK_THE_CONFIG, l->checkpoint.path,
                       recipe->parts[part].name, sdla_shape_text(l->arena, rank, shape));
  if (tensor->rank != rank || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) != 0)
    return SDLA_REFUSE(error, "%s: tensor %s has the shape %s, where the config gives %s" CHECK_THE_CONFIG,
                       tensor->file, tensor->name, sdla_shape_text(l->arena, tensor->rank, tensor->shape),
                       sdla_shape_text(l->arena, rank, shape));
  if (tensor->format == SDLA_FORMAT_COUNT && !packed)
    return SDLA_REFUSE(error, "%s: tensor %s is stored as %s, which is not supported; save it as BF16, F16 or F32",
                       tensor->file, tensor->name, tensor->dtype);
  if (own && twin && !hold_the_same(own, twin))
    return SDLA_REFUSE(error,
                       "%s: tensor %s differs from %s, to which the config ties it; set tie_word_embeddings to false",
                       twin->file, twin->name, own->name);
  return SDLA_OK;
}

static sdla_status find_ingredients(const loader *l, const sdla_recipe *recipe, sdla_ingredients *out,
                                    sdla_error *error) {
  if (recipe->constants || recipe->holds_scales) return SDLA_OK;
  const char *name = recipe->parts[0].name, *star = recipe->experts ? strchr(name, '*') : NULL;
  out->count = star ? (int)recipe->experts : recipe->part_count;
  out->parts = SDLA_NEW(l->arena, const sdla_stored_tensor *, out->count);
  sdla_recipe one = *recipe;
  if (star) one.experts = 0;
  for (int i = 0; i < out->count; i++) {
    if (star) one.parts[0].name = sdla_arena_format(l->arena, "%.*s%d%s", (int)(star - name), name, i, star + 1);
    SDLA_TRY(find_part(l, &one, star ? 0 : i, &out->parts[i], error));
  }
  return SDLA_OK;
}

static bool is_of_a_draft_layer(const sdla_model *model, const char *name) {
  name = sdla_tensor_short_name(name);
  const char *prefix = "layers.";
  return strncmp(name, prefix, strlen(prefix)) == 0 &&
         sdla_is_index(sdla_max(strtol(name + strlen(prefix), NULL, 10), 0) - model->layer_count, model->draft_layers);
}

/* Older checkpoints store masks and tables that follow from the config. */
static bool is_harmless(const sdla_model *model, const char *name) {
  static const char *const derived[] = {"*.attn.bias", "*.attn.masked_bias", "*rotary_emb.inv_freq"};
  for (int i = 0; i < SDLA_COUNT(derived); i++)
    if (fnmatch(derived[i], name, 0) == 0) return true;
  if (model->quantization.calibrated && fnmatch("*.@(input|k|v|kv)_scale", name, FNM_EXTMATCH) == 0) return true;
  if (is_of_a_draft_layer(model, name)) return true;
  return model->multimodal &&
         fnmatch("@(vision_|multi_modal_|image_)*", sdla_tensor_short_name(name), FNM_EXTMATCH) == 0;
}

static sdla_status refuse_extras(const loader *l, sdla_error *error) {
  const sdla_stored_tensor *first = NULL;
  int count = 0;
  SDLA_EACH (tensor, l->checkpoint.tensors) {
    if (l->used[tensor - l->checkpoint.tensors.items] || is_harmless(l->step->model, tensor->name)) continue;
    if (count++ == 0) first = tensor;
  }
  if (!first) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: the model has no place for tensor %.200s, of shape %s%s" CHECK_THE_CONFIG, first->file,
                     first->name, sdla_shape_text(l->arena, first->rank, first->shape),
                     count > 1 ? sdla_arena_format(l->arena, ", nor for %d more", count - 1) : "");
}

sdla_status sdla_weights_find(sdla_arena *arena, const sdla_step *step, const sdla_ingredients **out,
                              sdla_error *error) {
  loader l = {.arena = arena, .step = step};
  SDLA_TRY(sdla_checkpoint_open(arena, &step->model->source, &l.checkpoint, error));
  SDLA_TRY(sdla_packed_join(arena, &step->model->quantization, &l.checkpoint, error));
  l.used = SDLA_NEW(arena, bool, l.checkpoint.tensors.count);
  const sdla_recipe *recipes = step->recipes.items;
  sdla_ingredients *found = SDLA_NEW(arena, sdla_ingredients, step->recipes.count);
  for (int32_t i = 0; i < step->recipes.count; i++) SDLA_TRY(find_ingredients(&l, &recipes[i], &found[i], error));
  *out = found;
  return refuse_extras(&l, error);
}

sdla_conversion sdla_weights_conversion(const sdla_step *step, const sdla_recipe *recipe, int part) {
  return (sdla_conversion){
      step->graph.tensors.items[recipe->tensor].format, step->formats.arithmetic.cast, recipe->transposed,
      recipe->columns ? recipe->columns : recipe->parts[recipe->experts ? 0 : part].rows, recipe->scales.rank};
}

/* Widening to FP32 is exact, so it is left to the host's kernels, which then have half as much to read. */
static sdla_format host_format(sdla_format wanted, const sdla_ingredients *from) {
  sdla_format stored = from->parts[0]->format;
  if (from->parts[0]->trit_size > 0) return wanted;
  for (int part = 1; part < from->count; part++)
    if (from->parts[part]->format != stored) return wanted;
  return wanted == SDLA_FP32 && (stored == SDLA_BF16 || stored == SDLA_FP16) ? stored : wanted;
}

/* A matrix with tensor scales makes the next recipe's array too. */
static sdla_status make_weight(sdla_arena *arena, sdla_host *host, const sdla_step *step, const sdla_recipe *recipe,
                               const sdla_ingredients *from, sdla_array *out, sdla_error *error) {
  const sdla_graph_tensor *tensor = &step->graph.tensors.items[recipe->tensor];
  if (recipe->holds_scales) return SDLA_OK;
  *out = (sdla_array){.format = SDLA_FP32, .codes = (void *)recipe->constants};
  if (recipe->constants) return SDLA_OK;
  /* The host keeps a sparse weight pruned but dense, which its products can read. */
  sdla_format format = host_format(tensor->format, from), dense = sdla_format_dense(format);
  const sdla_stored_tensor *first = from->parts[0];
  bool lies_right =
      (first->packed || !recipe->transposed) && !first->scale_block[0] && first->trit_size == 0 && format == dense;
  if (from->count == 1 && lies_right && !recipe->scales.rank && first->tensor_scale == 0 && first->format == format) {
    *out = sdla_packed_rows(arena, host, first, 0, 1).array;
    return sdla_stored_check(first, error);
  }
  *out =
      sdla_array_at(sdla_arena_commit(arena, (size_t)sdla_format_bytes(dense, tensor->values)), dense, tensor->values);
  float scale, *scales = NULL;
  if (recipe->scales.rank) {
    scales = SDLA_NEW(arena, float, sdla_value_extent(recipe->scales, 0));
    out[1] = (sdla_array){.format = SDLA_FP32, .codes = scales};
  }
  int64_t offset = 0;
  for (int part = 0; part < from->count; part++) {
    sdla_conversion conversion = sdla_weights_conversion(step, recipe, part);
    conversion.format = format;
    SDLA_TRY(sdla_stored_convert(arena, host, from->parts[part], &conversion, *out, offset, &scale, error));
    int64_t rows = recipe->parts[recipe->experts ? 0 : part].rows;
    for (int64_t row = 0; scales && row < rows; row++) *scales++ = scale;
    offset += rows * (recipe->columns ? padded(format, recipe->columns) : 1);
  }
  return SDLA_OK;
}

sdla_status sdla_weights_load(sdla_arena *arena, const sdla_step *step, const sdla_progress *progress,
                              const sdla_array **out, sdla_error *error) {
  const sdla_ingredients *found;
  SDLA_TRY(sdla_weights_find(arena, step, &found, error));
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_host *host = sdla_host_create(scratch, sdla_host_best(), 1);
  int32_t count = step->recipes.count;
  sdla_array *arrays = SDLA_NEW(arena, sdla_array, count);
  for (int32_t i = 0; i < count; i++) {
    SDLA_TRY(make_weight(arena, host, step, &step->recipes.items[i], &found[i], &arrays[i], error));
    SDLA_TRY(sdla_progress_report(progress, "loading weights", i + 1, count, "tensors", error));
  }
  sdla_arena_destroy(scratch);
  *out = arrays;
  return SDLA_OK;
}

/* Items: constants, weights that are yet to be laid out, and arrays on the chip. */
#include "import/safetensors.h"
#include "import/workload/importer.h"

#include <string.h>

const char *sdla_extents_text(sdla_arena *arena, const sdla_nd *x) { return sdla_shape_text(arena, x->rank, x->shape); }

sdla_nd sdla_shape_checked(sdla_importer *b, int rank, const int64_t *shape) {
  SDLA_REQUIRE(b, rank <= SDLA_ND_RANK, "an array has %d axes, and the most is %d", rank, SDLA_ND_RANK);
  sdla_nd x = {.rank = rank};
  int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; axis--) {
    SDLA_REQUIRE(b, shape[axis] >= 0, "an axis has the extent %lld", (long long)shape[axis]);
    x.shape[axis] = shape[axis];
    x.strides[axis] = stride;
    stride = sdla_size_multiply(stride, sdla_max(shape[axis], 1));
  }
  SDLA_REQUIRE(b, stride < SDLA_MAX_VALUES, "an array of %s is too large; use smaller sizes",
               sdla_extents_text(b->arena, &x));
  return x;
}

sdla_item sdla_item_of_array(sdla_importer *b, const sdla_general_array *array) {
  return (sdla_item){sdla_shape_checked(b, array->rank, array->shape), array, array->type->kind};
}

void sdla_importer_count_folded(sdla_importer *b, int64_t values) {
  enum { MOST_VALUES = 1 << 30 };
  b->folded = sdla_size_add(b->folded, values);
  SDLA_REQUIRE(b, b->folded <= MOST_VALUES,
               "the model's arithmetic on constants passes the limit of %d values; use smaller sizes", MOST_VALUES);
}

double *sdla_item_constant(sdla_importer *b, sdla_number_kind kind, int rank, const int64_t *shape, sdla_item *out) {
  enum { MOST_VALUES = 16 * SDLA_MOST_FOLDED };
  sdla_nd x = sdla_shape_checked(b, rank, shape);
  SDLA_REQUIRE(b, sdla_nd_count(&x) <= MOST_VALUES,
               "it needs a constant of %s, which is too large: the limit is %d values", sdla_extents_text(b->arena, &x),
               MOST_VALUES);
  sdla_importer_count_folded(b, sdla_nd_count(&x));
  double *values = SDLA_NEW(b->arena, double, sdla_nd_count(&x) + 1);
  sdla_general_array *array = SDLA_NEW(b->arena, sdla_general_array, 1);
  *array = (sdla_general_array){"constant", SDLA_ARRAY_CONSTANT, sdla_host_type_named("float64"), rank, .data = values};
  memcpy(array->shape, x.shape, sizeof array->shape);
  *out = (sdla_item){x, array, kind};
  return values;
}

sdla_item sdla_item_scalar(sdla_importer *b, sdla_number_kind kind, double value) {
  sdla_item item;
  *sdla_item_constant(b, kind, 0, NULL, &item) = value;
  return item;
}

double sdla_item_at(const sdla_item *item, int64_t index) {
  int64_t offset = item->x.offset;
  for (int axis = item->x.rank - 1; axis >= 0 && index; index /= item->x.shape[axis--])
    offset += index % item->x.shape[axis] * item->x.strides[axis];
  return sdla_host_type_read(item->source->type, item->source->data, offset);
}

double sdla_item_number(sdla_importer *b, sdla_item item) {
  SDLA_REQUIRE(b, sdla_item_is_known(&item) && sdla_nd_count(&item.x) == 1, "an input must be one constant number");
  return sdla_item_at(&item, 0);
}

sdla_nd_operator sdla_importer_operator(const sdla_importer *b, sdla_number_kind kind) {
  return (sdla_nd_operator){&b->out->graph, b->label, kind == SDLA_REALS ? b->formats->wide : SDLA_INT32};
}

static sdla_nd load(sdla_importer *b, const sdla_general_array *array, sdla_nd view, sdla_format format) {
  sdla_graph *graph = &b->out->graph;
  int64_t key[3 + 2 * SDLA_ND_RANK] = {(intptr_t)array, format, view.offset};
  size_t length = 3;
  for (int axis = 0; axis < view.rank; axis++) {
    key[length++] = view.shape[axis];
    key[length++] = view.shape[axis] == 1 ? 0 : view.strides[axis];
  }
  const json_t *earlier = json_object_getn(b->loaded, (const char *)key, length * sizeof *key);
  if (earlier) return b->out->loads.items[json_integer_value(earlier)].on_chip;
  if (json_object_setn_new_nocheck(b->loaded, (const char *)key, length * sizeof *key,
                                   json_integer(b->out->loads.count)))
    sdla_arena_exhausted(b->arena);
  bool is_input = array->use == SDLA_ARRAY_INPUT;
  const char *name = sdla_arena_format(b->arena, "%s%d", is_input ? "input" : "weight", b->out->loads.count);
  sdla_nd stored = sdla_nd_add(graph, name, is_input ? SDLA_INPUT : SDLA_WEIGHT, format, view.rank, view.shape);
  *SDLA_PUSH(b->arena, b->out->loads) = (sdla_general_transfer){array, view, stored};
  return stored;
}

sdla_nd sdla_item_place_as(sdla_importer *b, sdla_item item, sdla_format format) {
  SDLA_REQUIRE(b, sdla_nd_count(&item.x) > 0, "an array of %s is empty", sdla_extents_text(b->arena, &item.x));
  if (!item.source) return item.x;
  /* An input arrives as it is, whatever view is taken of it. */
  if (item.source->use == SDLA_ARRAY_INPUT) {
    sdla_nd whole = sdla_item_of_array(b, item.source).x;
    item.x.tensor = load(b, item.source, whole, sdla_importer_operator(b, item.source->type->kind).format).tensor;
    return item.x;
  }
  sdla_nd once = item.x;
  for (int axis = 0; axis < once.rank && !sdla_format_is_scaled(format); axis++)
    if (once.strides[axis] == 0) once.shape[axis] = 1;
  return sdla_nd_broadcast(load(b, item.source, once, format), item.x.rank, item.x.shape);
}

sdla_nd sdla_item_place(sdla_importer *b, sdla_item item) {
  /* Constants are masks, positions and frequencies, which 16 bits would spoil. */
  bool is_precise = item.kind == SDLA_REALS && sdla_item_is_known(&item);
  return sdla_item_place_as(b, item, is_precise ? SDLA_FP32 : sdla_importer_operator(b, item.kind).format);
}

sdla_item sdla_item_reshape(sdla_importer *b, sdla_item item, int rank, const int64_t *shape) {
  sdla_nd dense = sdla_shape_checked(b, rank, shape), view;
  int64_t count = sdla_nd_count(&dense);
  SDLA_REQUIRE(b, count == sdla_nd_count(&item.x), "an array of %s cannot have the shape %s",
               sdla_extents_text(b->arena, &item.x), sdla_extents_text(b->arena, &dense));
  if (count && sdla_nd_view_as(item.x, rank, shape, &view)) return (sdla_item){view, item.source, item.kind};
  if (count && (!sdla_item_is_known(&item) || count > SDLA_MOST_FOLDED))
    return (sdla_item){sdla_nd_reshape(sdla_importer_operator(b, item.kind), sdla_item_place(b, item), rank, shape),
                       .kind = item.kind};
  sdla_item out;
  double *values = sdla_item_constant(b, item.kind, rank, shape, &out);
  for (int64_t i = 0; i < count; i++) values[i] = sdla_item_at(&item, i);
  return out;
}

sdla_item sdla_item_broadcast(sdla_importer *b, sdla_item item, const sdla_nd *shape) {
  sdla_nd common;
  SDLA_REQUIRE(b, sdla_nd_common_shape((sdla_nd[]){item.x, *shape}, 2, &common), "%s and %s do not broadcast",
               sdla_extents_text(b->arena, &item.x), sdla_extents_text(b->arena, shape));
  sdla_shape_checked(b, common.rank, common.shape);
  item.x = sdla_nd_broadcast(item.x, common.rank, common.shape);
  return item;
}

sdla_item sdla_item_move_axis(sdla_item item, int from, int to) {
  item.x = sdla_nd_move_axis(item.x, from, to);
  return item;
}

sdla_item sdla_item_by_channel(sdla_importer *b, sdla_item item, const sdla_nd *x) {
  SDLA_REQUIRE(b, x->rank >= 2, "its input has no axis of channels");
  return sdla_item_reshape(b, item, x->rank - 1, (int64_t[SDLA_ND_RANK]){x->shape[1], 1, 1, 1, 1, 1, 1, 1});
}

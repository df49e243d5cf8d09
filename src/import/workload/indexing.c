/* Operators that choose values by index. */
#include "import/workload/importer.h"

#include <math.h>
#include <string.h>

/* The chip computes indices in FP32. */
enum { MOST_ROWS = 1 << 24 };

static sdla_item from_start(sdla_importer *b, sdla_item ids, int64_t extent) {
  SDLA_REQUIRE(b, ids.kind == SDLA_INTEGERS, "its indices are not integers");
  SDLA_REQUIRE(b, extent <= MOST_ROWS, "it indexes %lld rows, and the most is %d", (long long)extent, MOST_ROWS);
  ids = SDLA_FORMULA(b, SDLA_INTEGERS, "select(less(x, 0), add(x, y), x)", ids,
                     sdla_item_scalar(b, SDLA_INTEGERS, (double)extent));
  int64_t count = sdla_item_is_known(&ids) ? sdla_min(sdla_nd_count(&ids.x), SDLA_MOST_FOLDED) : 0;
  sdla_importer_count_folded(b, count);
  for (int64_t i = 0; i < count; i++)
    SDLA_REQUIRE(b, sdla_item_at(&ids, i) >= 0 && sdla_item_at(&ids, i) < (double)extent,
                 "an index is outside an axis of %lld", (long long)extent);
  return ids;
}

sdla_item sdla_item_counting(sdla_importer *b, int rank, int axis, int64_t count) {
  int64_t shape[SDLA_ND_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
  shape[axis] = count;
  sdla_item out;
  double *values = sdla_item_constant(b, SDLA_INTEGERS, rank, shape, &out);
  for (int64_t i = 0; i < count; i++) values[i] = (double)i;
  return out;
}

/* The ids are within the axis. */
sdla_item sdla_item_take(sdla_importer *b, sdla_item x, int axis, sdla_item ids) {
  int64_t extents[2 * SDLA_ND_RANK], count = sdla_nd_count(&ids.x), extent = x.x.shape[axis], inner = 1;
  int rank = 0;
  for (int own = 0; own < x.x.rank; own++) {
    for (int i = 0; own == axis && i < ids.x.rank; i++) extents[rank++] = ids.x.shape[i];
    if (own != axis) extents[rank++] = x.x.shape[own];
    if (own > axis) inner *= x.x.shape[own];
  }
  sdla_nd shape = sdla_shape_checked(b, rank, extents);
  int64_t total = sdla_nd_count(&shape);
  if (sdla_item_is_known(&ids) && count == 1) {
    x.x = sdla_nd_slice(x.x, axis, (int64_t)sdla_item_at(&ids, 0), 1, 1);
    return sdla_item_reshape(b, x, rank, extents);
  }
  if (!sdla_item_is_known(&ids) || !sdla_item_is_known(&x) || total > SDLA_MOST_FOLDED)
    return (sdla_item){
        sdla_nd_take(sdla_importer_operator(b, x.kind), sdla_item_place(b, x), axis, sdla_item_place(b, ids)),
        .kind = x.kind};
  sdla_item out;
  double *values = sdla_item_constant(b, x.kind, rank, extents, &out);
  for (int64_t i = 0; i < total; i++)
    values[i] = sdla_item_at(&x, (i / inner / count * extent + (int64_t)sdla_item_at(&ids, i / inner % count)) * inner +
                                     i % inner);
  return out;
}

sdla_item sdla_build_gather(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  int axis = sdla_axis_of(b, sdla_attribute(b, "axis", 0), x.x.rank);
  return sdla_item_take(b, x, axis, from_start(b, sdla_operand_item(b, 1), x.x.shape[axis]));
}

/* Whether the ids vary only along the axis and span the others, so that they move whole slices. If so, makes them a
 * list. */
static bool moves_slices(sdla_importer *b, const sdla_nd *x, int axis, sdla_item *ids) {
  SDLA_REQUIRE(b, ids->x.rank == x->rank, "its indices and its data differ in rank");
  sdla_item list = *ids;
  for (int other = 0; other < x->rank; other++) {
    if (other == axis) continue;
    int64_t extent = list.x.shape[other];
    if (!extent || extent != x->shape[other] || (extent > 1 && list.x.strides[other])) return false;
    list.x.shape[other] = 1;
  }
  *ids = sdla_item_reshape(b, list, 1, &list.x.shape[axis]);
  return true;
}

static sdla_item step_in(sdla_importer *b, sdla_item place, int64_t extent, sdla_item index) {
  return SDLA_FORMULA(b, SDLA_INTEGERS, "fma(x, y, z)", place, sdla_item_scalar(b, SDLA_INTEGERS, (double)extent),
                      index);
}

/* Where each id points, among all the values of x. */
static sdla_item places_of_elements(sdla_importer *b, const sdla_nd *x, int axis, sdla_item ids) {
  SDLA_REQUIRE(b, sdla_nd_count(x) <= MOST_ROWS, "it indexes single values among more than %d", MOST_ROWS);
  sdla_item place = sdla_item_scalar(b, SDLA_INTEGERS, 0);
  for (int own = 0; own < x->rank; own++) {
    SDLA_REQUIRE(b, own == axis || ids.x.shape[own] <= x->shape[own], "its indices are larger than its data");
    place = step_in(b, place, x->shape[own],
                    own == axis ? from_start(b, ids, x->shape[own])
                                : sdla_item_counting(b, x->rank, own, ids.x.shape[own]));
  }
  return place;
}

/* Its first `count` axes as one. */
static sdla_item merge_leading(sdla_importer *b, sdla_item x, int count) {
  int64_t shape[SDLA_ND_RANK + 1] = {1};
  for (int axis = 0; axis < x.x.rank; axis++) {
    if (axis < count) shape[0] *= x.x.shape[axis];
    if (axis >= count) shape[axis - count + 1] = x.x.shape[axis];
  }
  return sdla_item_reshape(b, x, x.x.rank - count + 1, shape);
}

sdla_item sdla_build_gather_elements(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), ids = sdla_operand_item(b, 1);
  int axis = sdla_axis_of(b, sdla_attribute(b, "axis", 0), x.x.rank);
  if (moves_slices(b, &x.x, axis, &ids)) return sdla_item_take(b, x, axis, from_start(b, ids, x.x.shape[axis]));
  return sdla_item_take(b, merge_leading(b, x, x.x.rank), 0, places_of_elements(b, &x.x, axis, ids));
}

/* Merges the axes of x that the last axis of the ids counts, and gives the rows that the ids point to. */
static sdla_item places_of_rows(sdla_importer *b, sdla_item *x, sdla_item ids) {
  int last = sdla_axis_of(b, -1, ids.x.rank);
  int64_t depth = ids.x.shape[last];
  SDLA_REQUIRE(b, depth > 0 && depth <= x->x.rank && !sdla_attribute(b, "batch_dims", 0),
               "its indices must count leading axes of its data, without batch_dims");
  sdla_item place = {0};
  for (int axis = 0; axis < depth; axis++) {
    sdla_item index = sdla_item_take(b, ids, last, sdla_item_scalar(b, SDLA_INTEGERS, axis));
    index = from_start(b, index, x->x.shape[axis]);
    place = axis ? step_in(b, place, x->x.shape[axis], index) : index;
  }
  *x = merge_leading(b, *x, (int)depth);
  SDLA_REQUIRE(b, x->x.shape[0] <= MOST_ROWS, "it indexes more than %d rows", MOST_ROWS);
  return place;
}

sdla_item sdla_build_gather_nd(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), rows = places_of_rows(b, &x, sdla_operand_item(b, 1));
  return sdla_item_take(b, x, 0, rows);
}

static sdla_item sum_by_id(sdla_importer *b, sdla_item rows, sdla_item ids, int64_t count) {
  if (rows.kind != SDLA_REALS) rows = SDLA_FORMULA(b, SDLA_REALS, "x", rows);
  return sdla_reals(sdla_nd_sum_by_id(sdla_importer_operator(b, SDLA_REALS), sdla_item_place(b, rows),
                                      sdla_item_place(b, ids), count));
}

/* Adds the updates to the rows of x that a list names, or puts them in those rows' place. */
static sdla_item scatter(sdla_importer *b, sdla_item x, sdla_item ids, sdla_item updates) {
  const char *reduction = sdla_attribute_text(b, "reduction", "none");
  bool adds = strcmp(reduction, "add") == 0;
  SDLA_REQUIRE(b, adds || strcmp(reduction, "none") == 0, "the reduction '%s' is not supported", reduction);
  sdla_nd shape = x.x;
  shape.shape[0] = ids.x.shape[0];
  sdla_item sums = sum_by_id(b, sdla_item_reshape(b, updates, shape.rank, shape.shape), ids, x.x.shape[0]);
  if (adds) return SDLA_FORMULA(b, x.kind, "add(x, y)", x, sums);
  for (int axis = 1; axis < shape.rank; axis++) shape.shape[axis] = 1;
  sdla_item ones = sdla_item_broadcast(b, sdla_item_scalar(b, SDLA_REALS, 1), &shape);
  return SDLA_FORMULA(b, x.kind, "select(z, divide(y, z), x)", x, sums, sum_by_id(b, ones, ids, x.x.shape[0]));
}

sdla_item sdla_build_scatter_elements(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), ids = sdla_operand_item(b, 1), updates = sdla_operand_item(b, 2);
  int axis = sdla_axis_of(b, sdla_attribute(b, "axis", 0), x.x.rank);
  updates = sdla_item_reshape(b, updates, ids.x.rank, ids.x.shape);
  if (moves_slices(b, &x.x, axis, &ids))
    return sdla_item_move_axis(scatter(b, sdla_item_move_axis(x, axis, 0), from_start(b, ids, x.x.shape[axis]),
                                       sdla_item_move_axis(updates, axis, 0)),
                               0, axis);
  ids = merge_leading(b, places_of_elements(b, &x.x, axis, ids), x.x.rank);
  return sdla_item_reshape(b, scatter(b, merge_leading(b, x, x.x.rank), ids, updates), x.x.rank, x.x.shape);
}

sdla_item sdla_build_scatter_nd(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), table = x, rows = places_of_rows(b, &table, sdla_operand_item(b, 1));
  table = scatter(b, table, merge_leading(b, rows, rows.x.rank), sdla_operand_item(b, 2));
  return sdla_item_reshape(b, table, x.x.rank, x.x.shape);
}

static sdla_item pad_from_within(sdla_importer *b, sdla_item x, int axis, int64_t before, int64_t after,
                                 const char *mode) {
  int64_t extent = x.x.shape[axis], count = before + extent + after, period = sdla_max(1, 2 * extent - 2);
  bool reflects = strcmp(mode, "reflect") == 0, wraps = strcmp(mode, "wrap") == 0;
  SDLA_REQUIRE(b, reflects || wraps || strcmp(mode, "edge") == 0, "the mode '%s' is not supported", mode);
  sdla_item ids;
  double *values = sdla_item_constant(b, SDLA_INTEGERS, 1, &count, &ids);
  for (int64_t i = 0, place = -before; i < count; i++, place++) {
    int64_t turned = (place % period + period) % period;
    values[i] = (double)(reflects ? sdla_min(turned, period - turned)
                         : wraps  ? (place % extent + extent) % extent
                                  : sdla_clamp(place, 0, extent - 1));
  }
  return sdla_item_take(b, x, axis, ids);
}

sdla_item sdla_build_pad(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  sdla_whole_list pads = sdla_list_of(b, "pads", 1), axes = sdla_list_of(b, NULL, 3);
  const char *mode = sdla_attribute_text(b, "mode", "constant");
  int count = axes.count ? axes.count : x.x.rank;
  SDLA_REQUIRE(b, pads.count == 2 * count, "it needs two pads for each of %d axes", count);
  int64_t before[SDLA_ND_RANK] = {0}, after[SDLA_ND_RANK] = {0};
  for (int i = 0; i < count; i++) {
    int axis = sdla_axis_of(b, axes.count ? axes.values[i] : i, x.x.rank);
    int64_t start = sdla_max(0, -pads.values[i]), kept = x.x.shape[axis] - start + sdla_min(0, pads.values[count + i]);
    SDLA_REQUIRE(b, kept > 0, "it leaves nothing of an axis");
    x.x = sdla_nd_slice(x.x, axis, start, kept, 1);
    before[axis] = sdla_max(0, pads.values[i]);
    after[axis] = sdla_max(0, pads.values[count + i]);
    if (strcmp(mode, "constant") != 0 && before[axis] + after[axis])
      x = pad_from_within(b, x, axis, before[axis], after[axis], mode);
  }
  if (strcmp(mode, "constant") != 0) return x;
  double value =
      sdla_has_operand(b, 2) ? sdla_item_number(b, sdla_operand_item(b, 2)) : sdla_attribute_real(b, "value", 0);
  return (sdla_item){sdla_nd_pad(sdla_importer_operator(b, x.kind), sdla_item_place(b, x), before, after, (float)value),
                     .kind = x.kind};
}

sdla_item sdla_build_triangle(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  int rows = sdla_axis_of(b, -2, x.x.rank);
  return SDLA_FORMULA(b, x.kind,
                      sdla_attribute(b, "upper", 1) ? "select(less(subtract(z, y), u), 0, x)"
                                                    : "select(less(u, subtract(z, y)), 0, x)",
                      x, sdla_item_counting(b, 2, 0, x.x.shape[rows]), sdla_item_counting(b, 2, 1, x.x.shape[rows + 1]),
                      sdla_has_operand(b, 1) ? sdla_operand_item(b, 1) : sdla_item_scalar(b, SDLA_INTEGERS, 0));
}

/* Each result along the axis is a weighted sum of the values along it; the weights are [results, values]. */
static sdla_item mix_along(sdla_importer *b, sdla_item x, int axis, sdla_item weights) {
  int last = x.x.rank - 1;
  sdla_nd shape = sdla_nd_move_axis(x.x, axis, last);
  sdla_nd_operator op = sdla_importer_operator(b, SDLA_REALS);
  if (x.kind != SDLA_REALS) op.format = SDLA_FP32, x = SDLA_FORMULA(b, SDLA_REALS, "x", x);
  sdla_nd rows = sdla_item_place(b, merge_leading(b, sdla_item_move_axis(x, axis, last), last));
  rows = sdla_nd_matmul(op, rows, sdla_nd_move_axis(sdla_item_place_as(b, weights, op.format), 0, 1));
  shape.shape[last] = weights.x.shape[0];
  return sdla_item_move_axis(sdla_item_reshape(b, sdla_reals(rows), shape.rank, shape.shape), last, axis);
}

sdla_item sdla_build_running_sum(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), out;
  int axis = sdla_axis_of(b, sdla_list_of(b, NULL, 1).values[0], x.x.rank), last = x.x.rank - 1;
  int64_t extent = x.x.shape[axis], count = sdla_nd_count(&x.x);
  sdla_number_kind kind = x.kind == SDLA_REALS ? SDLA_REALS : SDLA_INTEGERS;
  SDLA_REQUIRE(b, !sdla_attribute(b, "exclusive", 0) && !sdla_attribute(b, "reverse", 0),
               "exclusive and reversed sums are not supported");
  if (!sdla_item_is_known(&x) || count > SDLA_MOST_FOLDED) {
    out = mix_along(b, x, axis,
                    SDLA_FORMULA(b, SDLA_REALS, "Not(less(x, y))", sdla_item_counting(b, 2, 0, extent),
                                 sdla_item_counting(b, 2, 1, extent)));
    return kind == SDLA_REALS ? out : SDLA_FORMULA(b, kind, "x", out);
  }
  x = sdla_item_move_axis(x, axis, last);
  double *values = sdla_item_constant(b, kind, x.x.rank, x.x.shape, &out);
  for (int64_t i = 0; i < count; i++) values[i] = sdla_item_at(&x, i) + (i % extent ? values[i - 1] : 0);
  return sdla_item_move_axis(out, last, axis);
}

typedef enum { ASYMMETRIC, ALIGN_CORNERS, HALF_PIXEL, PYTORCH_HALF_PIXEL } resize_rule;

static resize_rule resize_rule_of(sdla_importer *b) {
  static const char *const names[] = {"asymmetric", "align_corners", "half_pixel", "pytorch_half_pixel"};
  const char *name =
      sdla_attribute_text(b, "coordinate_transformation_mode", names[b->opset < 11 ? ASYMMETRIC : HALF_PIXEL]);
  for (int i = 0; i < SDLA_COUNT(names); i++)
    if (strcmp(name, names[i]) == 0) return (resize_rule)i;
  sdla_importer_refuse(b, "the coordinate transformation '%s' is not supported", name);
}

/* Where result i lies among the values. */
static double source_place(resize_rule rule, double i, int64_t from, int64_t to, double scale) {
  if (rule == ASYMMETRIC) return i / scale;
  if (rule == ALIGN_CORNERS) return to > 1 ? i * (double)(from - 1) / (double)(to - 1) : 0;
  return to == 1 && rule == PYTORCH_HALF_PIXEL ? 0 : (i + 0.5) / scale - 0.5;
}

static sdla_item resize_axis(sdla_importer *b, sdla_item x, int axis, int64_t to, double scale) {
  const char *mode = sdla_attribute_text(b, "mode", "nearest");
  const char *rounding = sdla_attribute_text(b, "nearest_mode", b->opset < 11 ? "floor" : "round_prefer_floor");
  bool linear = strcmp(mode, "linear") == 0, repeats = !linear && x.x.rank < SDLA_ND_RANK;
  SDLA_REQUIRE(b, (linear || strcmp(mode, "nearest") == 0) && !sdla_attribute(b, "antialias", 0),
               "only the modes nearest and linear are supported, without antialiasing");
  int64_t from = x.x.shape[axis], factors[SDLA_ND_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};
  SDLA_REQUIRE(b, from > 0 && to > 0, "an axis is empty");
  resize_rule rule = resize_rule_of(b);
  double margin = strncmp(rounding, "round", 5) == 0 ? 0.5 : 0;
  bool floors = strcmp(rounding, "floor") == 0 || strcmp(rounding, "round_prefer_ceil") == 0;
  sdla_item table;
  double *values =
      sdla_item_constant(b, linear ? SDLA_REALS : SDLA_INTEGERS, 1 + linear, (int64_t[]){to, from}, &table);
  for (int64_t i = 0; i < to; i++) {
    double place = fmax(0, fmin(source_place(rule, (double)i, from, to, scale), (double)(from - 1)));
    for (int64_t j = 0; linear && j < from; j++) values[i * from + j] = fmax(0, 1 - fabs(place - (double)j));
    if (linear) continue;
    values[i] = floors ? floor(place + margin) : ceil(place - margin);
    repeats &= to % from == 0 && (int64_t)values[i] == i / (to / from);
  }
  if (linear) return mix_along(b, x, axis, table);
  if (!repeats) return sdla_item_take(b, x, axis, table);
  factors[axis] = to / from;
  return (sdla_item){sdla_nd_repeat(sdla_importer_operator(b, x.kind), sdla_item_place(b, x), factors), .kind = x.kind};
}

sdla_item sdla_build_resize(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0), scales = {0};
  sdla_whole_list sizes = sdla_list_of(b, "sizes", 3), axes = sdla_list_of(b, "axes", -1);
  int count = axes.count ? axes.count : x.x.rank;
  if (!sizes.count) scales = sdla_operand_item(b, b->opset < 11 ? 1 : 2);
  SDLA_REQUIRE(b, sizes.count == count || (sdla_item_is_known(&scales) && sdla_nd_count(&scales.x) == count),
               "it needs a constant size or scale for each of %d axes", count);
  SDLA_REQUIRE(b, strcmp(sdla_attribute_text(b, "keep_aspect_ratio_policy", "stretch"), "stretch") == 0,
               "keep_aspect_ratio_policy is not supported");
  for (int i = 0; i < count; i++) {
    int axis = sdla_axis_of(b, axes.count ? axes.values[i] : i, x.x.rank);
    double from = (double)x.x.shape[axis],
           scale = sizes.count ? (double)sizes.values[i] / from : sdla_item_at(&scales, i);
    int64_t to = sizes.count ? sizes.values[i] : (int64_t)fmax(0, fmin((float)(from * scale), 0x1p60));
    if (scale != 1) x = resize_axis(b, x, axis, to, scale);
  }
  return x;
}

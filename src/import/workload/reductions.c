/* Reductions, softmax and norms. */
#include "import/workload/importer.h"

#include <math.h>

static unsigned axes_from(int first, int rank) { return ((1U << rank) - 1) >> first << first; }

static sdla_item reduce_constant(sdla_importer *b, sdla_reduction reduction, sdla_item x, int axis) {
  sdla_item out;
  int last = x.x.rank - 1;
  x = sdla_item_move_axis(x, axis, last);
  sdla_nd shape = x.x;
  int64_t extent = shape.shape[last], count = sdla_nd_count(&shape);
  shape.shape[last] = 1;
  sdla_importer_count_folded(b, count);
  double *values = sdla_item_constant(b, x.kind, shape.rank, shape.shape, &out);
  for (int64_t i = 0; i < count; i++) {
    double value = sdla_item_at(&x, i), *total = &values[i / extent];
    if (i % extent == 0)
      *total = value;
    else
      *total =
          reduction == SDLA_REDUCE_SUM ? *total + value : (reduction == SDLA_REDUCE_MAX ? fmax : fmin)(*total, value);
  }
  return sdla_item_move_axis(out, last, axis);
}

static sdla_item reduce(sdla_importer *b, sdla_reduction reduction, sdla_item x, unsigned axes) {
  if (x.kind == SDLA_TRUTHS && reduction == SDLA_REDUCE_SUM) x.kind = SDLA_INTEGERS;
  if (!sdla_item_is_known(&x) || reduction == SDLA_REDUCE_MEAN || sdla_nd_count(&x.x) > SDLA_MOST_FOLDED)
    return (sdla_item){sdla_nd_reduce(sdla_importer_operator(b, x.kind), reduction, sdla_item_place(b, x), axes),
                       .kind = x.kind};
  for (int axis = 0; axis < x.x.rank; axis++)
    if (axes >> axis & 1) x = reduce_constant(b, reduction, x, axis);
  return x;
}

static sdla_item drop_axes(sdla_importer *b, sdla_item x, unsigned axes) {
  sdla_nd kept = {0};
  for (int axis = 0; axis < x.x.rank; axis++)
    if (!(axes >> axis & 1) || sdla_attribute(b, "keepdims", 1)) kept.shape[kept.rank++] = x.x.shape[axis];
  return sdla_item_reshape(b, x, kept.rank, kept.shape);
}

/* With a formula, that is applied to the sum of squares. */
sdla_item sdla_build_reduce(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  sdla_whole_list listed = sdla_list_of(b, "axes", 1);
  unsigned axes = listed.count || sdla_attribute(b, "noop_with_empty_axes", 0) ? 0 : axes_from(0, x.x.rank);
  for (int i = 0; i < listed.count; i++) axes |= 1U << sdla_axis_of(b, listed.values[i], x.x.rank);
  if (b->row->formula) x = SDLA_FORMULA(b, x.kind, "multiply(x, x)", x);
  x = reduce(b, (sdla_reduction)b->row->variant, x, axes);
  return drop_axes(b, b->row->formula ? SDLA_FORMULA(b, x.kind, b->row->formula, x) : x, axes);
}

sdla_item sdla_build_global_pool(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  return reduce(b, (sdla_reduction)b->row->variant, x, axes_from(2, x.x.rank));
}

sdla_item sdla_build_extreme_place(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  int axis = sdla_axis_of(b, sdla_attribute(b, "axis", 0), x.x.rank);
  bool last = sdla_attribute(b, "select_last_index", 0);
  /* A NaN is the extreme, as in NumPy, though it equals nothing. */
  const char *formula = last ? "select(equal(x, x), select(equal(x, y), z, 0), z)"
                             : "select(equal(x, x), select(equal(x, y), z, 16777216), z)";
  sdla_item places =
      SDLA_FORMULA(b, SDLA_INTEGERS, formula, x, reduce(b, (sdla_reduction)b->row->variant, x, 1U << axis),
                   sdla_item_counting(b, x.x.rank, axis, x.x.shape[axis]));
  return drop_axes(b, reduce(b, last ? SDLA_REDUCE_MAX : SDLA_REDUCE_MIN, places, 1U << axis), 1U << axis);
}

sdla_item sdla_build_softmax(sdla_importer *b) {
  /* Before opset 13 it takes all the axes from this one on. */
  bool flattens = b->opset < 13;
  sdla_item x = sdla_operand_item(b, 0), rows = flattens ? sdla_build_flatten(b) : x;
  int axis = flattens ? 1 : sdla_axis_of(b, sdla_attribute(b, "axis", -1), x.x.rank);
  sdla_nd out = sdla_nd_softmax(sdla_importer_operator(b, SDLA_REALS), sdla_item_place(b, rows), axis, b->row->variant);
  return sdla_item_reshape(b, sdla_reals(out), x.x.rank, x.x.shape);
}

static sdla_item normalise(sdla_importer *b, sdla_item x, int first_axis, bool centre) {
  return sdla_reals(sdla_nd_normalise(sdla_importer_operator(b, SDLA_REALS), sdla_item_place(b, x),
                                      axes_from(first_axis, x.x.rank), centre,
                                      (float)sdla_attribute_real(b, "epsilon", 1e-5)));
}

static sdla_item scale_and_shift(sdla_importer *b, sdla_item x, bool by_channel) {
  for (int i = 1; i <= 2; i++) {
    if (!sdla_has_operand(b, i)) continue;
    sdla_item values = sdla_operand_item(b, i);
    x = SDLA_FORMULA(b, SDLA_REALS, i == 1 ? "multiply(x, y)" : "add(x, y)", x,
                     by_channel ? sdla_item_by_channel(b, values, &x.x) : values);
  }
  return x;
}

sdla_item sdla_build_layer_norm(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  int axis = sdla_axis_of(b, sdla_attribute(b, "axis", -1), x.x.rank);
  return scale_and_shift(b, normalise(b, x, axis, b->row->variant), false);
}

sdla_item sdla_build_group_norm(sdla_importer *b) {
  sdla_item x = sdla_operand_item(b, 0);
  int64_t channels = x.x.shape[sdla_axis_of(b, 1, x.x.rank)];
  int64_t groups = b->row->variant ? sdla_attribute(b, "num_groups", 0) : channels, shape[SDLA_ND_RANK + 1];
  SDLA_REQUIRE(b, groups > 0 && channels % groups == 0, "%lld channels do not make %lld groups", (long long)channels,
               (long long)groups);
  for (int axis = 0; axis < x.x.rank; axis++) shape[axis + (axis > 0)] = x.x.shape[axis];
  shape[1] = groups;
  shape[2] = channels / groups;
  sdla_item grouped = normalise(b, sdla_item_reshape(b, x, x.x.rank + 1, shape), 2, true);
  /* Before opset 21, a group shares its gain and its bias. */
  bool by_group = b->row->variant && b->opset < 21;
  x = sdla_item_reshape(b, by_group ? scale_and_shift(b, grouped, true) : grouped, x.x.rank, x.x.shape);
  return by_group ? x : scale_and_shift(b, x, true);
}

sdla_item sdla_build_batch_norm(sdla_importer *b) {
  SDLA_REQUIRE(b, !sdla_attribute(b, "training_mode", 0), "training is not supported; export the model for inference");
  sdla_item items[5] = {sdla_operand_item(b, 0)};
  for (int i = 1; i < SDLA_COUNT(items); i++) items[i] = sdla_item_by_channel(b, sdla_operand_item(b, i), &items[0].x);
  return sdla_formula(b, SDLA_REALS, "fma(subtract(x, u), divide(y, sqrt(add(v, epsilon=1e-5))), z)", SDLA_COUNT(items),
                      items);
}

/* Convolution and pooling, in one or two dimensions. A line is an image of one row. */
#include "import/workload/importer.h"

#include <string.h>

enum { LONGEST_STEP = 1 << 24 };

static sdla_item as_image(sdla_importer *b, sdla_item x) {
  SDLA_REQUIRE(b, (x.x.rank == 3 || x.x.rank == 4) && sdla_nd_count(&x.x),
               "only one or two spatial axes are supported, and an array has the shape %s",
               sdla_extents_text(b->arena, &x.x));
  return x.x.rank == 4 ? x : sdla_item_reshape(b, x, SDLA_SHAPE(x.x.shape[0], x.x.shape[1], 1, x.x.shape[2]));
}

static sdla_item as_given(sdla_importer *b, sdla_item image) {
  if (sdla_operand_item(b, 0).x.rank == 4) return image;
  return sdla_item_reshape(b, image, SDLA_SHAPE(image.x.shape[0], image.x.shape[1], image.x.shape[3]));
}

/* Entry `axis` of list number `half` within an attribute. Its least value is its default. */
static int64_t setting(sdla_importer *b, const char *name, int half, int axis, int64_t least) {
  sdla_whole_list list = sdla_list_of(b, name, -1);
  int axes = sdla_operand_item(b, 0).x.rank - 2, index = half * axes + axis - (2 - axes);
  if (!list.count || axis < 2 - axes) return least;
  SDLA_REQUIRE(b, index < list.count && list.values[index] >= least && list.values[index] <= LONGEST_STEP,
               "%s needs a number from %lld to %d for each axis", name, (long long)least, LONGEST_STEP);
  return list.values[index];
}

static sdla_nd_window window_of(sdla_importer *b, const sdla_nd *x, const sdla_nd *weights, int64_t after[2]) {
  sdla_nd_window window;
  const char *automatic = sdla_attribute_text(b, "auto_pad", "NOTSET");
  for (int axis = 0; axis < 2; axis++) {
    int64_t taps = window.taps[axis] = weights ? weights->shape[2 + axis] : setting(b, "kernel_shape", 0, axis, 1);
    int64_t stride = window.stride[axis] = setting(b, "strides", 0, axis, 1), extent = x->shape[2 + axis];
    window.dilation[axis] = setting(b, "dilations", 0, axis, 1);
    SDLA_REQUIRE(b, taps <= LONGEST_STEP, "its window is too large");
    int64_t reach = (taps - 1) * window.dilation[axis] + 1, before = setting(b, "pads", 0, axis, 0);
    after[axis] = setting(b, "pads", 1, axis, 0);
    if (strncmp(automatic, "SAME", 4) == 0) {
      int64_t total = sdla_max(0, (sdla_divide_up(extent, stride) - 1) * stride + reach - extent);
      before = (total + (strcmp(automatic, "SAME_LOWER") == 0)) / 2;
      after[axis] = total - before;
    }
    int64_t room = extent + before + after[axis] - reach;
    SDLA_REQUIRE(b, room >= 0, "a window of %lld does not fit an axis of %lld", (long long)reach, (long long)extent);
    window.padding[axis] = before;
    window.result[axis] = room / stride + 1;
    if (sdla_attribute(b, "ceil_mode", 0) && room % stride && window.result[axis] * stride < extent + before)
      window.result[axis]++;
  }
  sdla_shape_checked(
      b, SDLA_SHAPE(x->shape[0], x->shape[1], window.result[0], window.result[1], window.taps[0], window.taps[1]));
  return window;
}

static sdla_item add_bias(sdla_importer *b, sdla_item x) {
  if (!sdla_has_operand(b, 2)) return x;
  return SDLA_FORMULA(b, SDLA_REALS, "add(x, y)", x, sdla_item_by_channel(b, sdla_operand_item(b, 2), &x.x));
}

static sdla_item pointwise(sdla_importer *b, sdla_item x, sdla_item weights, const sdla_nd_window *window) {
  for (int axis = 0; axis < 2; axis++)
    x.x = sdla_nd_slice(x.x, 2 + axis, 0, window->result[axis], window->stride[axis]);
  weights.x.rank = 2;
  sdla_item out = sdla_item_multiply(b, sdla_item_move_axis(x, 1, 3), sdla_item_move_axis(weights, 0, 1));
  return add_bias(b, sdla_item_move_axis(out, 3, 1));
}

static sdla_item convolve(sdla_importer *b, sdla_item x, sdla_item weights, int64_t groups,
                          const sdla_nd_window *window) {
  bool depthwise = groups > 1 && groups == x.x.shape[1] && groups == weights.x.shape[0];
  sdla_format format = sdla_weight_format(b, &weights);
  bool has_blocks = sdla_format_is_scaled(format) || sdla_formats[format].block_values > 1 ||
                    sdla_format_is_scaled(b->formats->activations);
  if (has_blocks) {
    sdla_importer_warn(b, "only pointwise convolutions take a block-scaled or sparse format, so the others stay wide");
    format = b->formats->wide;
  }
  int innermost = depthwise ? 0 : 1;
  sdla_nd filters =
      sdla_nd_move_axis(sdla_item_place_as(b, sdla_item_move_axis(weights, innermost, 3), format), 3, innermost);
  sdla_nd image = has_blocks || depthwise
                      ? sdla_item_place(b, x)
                      : sdla_nd_move_axis(sdla_item_place_narrowed(b, sdla_item_move_axis(x, 1, 3)), 3, 1);
  sdla_nd_operator op = sdla_importer_operator(b, SDLA_REALS);
  sdla_nd bias = {0};
  if (sdla_has_operand(b, 2))
    bias = sdla_item_place_as(b, sdla_item_reshape(b, sdla_operand_item(b, 2), 1, weights.x.shape), op.format);
  return sdla_reals(sdla_nd_convolve(op, image, filters, bias.rank ? &bias : NULL, groups, window));
}

sdla_item sdla_build_convolution(sdla_importer *b) {
  sdla_item x = as_image(b, sdla_operand_item(b, 0)), weights = as_image(b, sdla_operand_item(b, 1));
  int64_t groups = sdla_attribute(b, "group", 1), after[2];
  SDLA_REQUIRE(b,
               groups > 0 && x.x.shape[1] == sdla_size_multiply(weights.x.shape[1], groups) &&
                   weights.x.shape[0] % groups == 0,
               "filters of %s in %lld groups do not suit an image of %s", sdla_extents_text(b->arena, &weights.x),
               (long long)groups, sdla_extents_text(b->arena, &x.x));
  sdla_nd_window window = window_of(b, &x.x, &weights.x, after);
  bool is_pointwise = groups == 1 && window.taps[0] * window.taps[1] == 1 &&
                      window.padding[0] + window.padding[1] + after[0] + after[1] == 0 &&
                      !sdla_attribute(b, "ceil_mode", 0);
  return as_given(b, is_pointwise ? pointwise(b, x, weights, &window) : convolve(b, x, weights, groups, &window));
}

/* One product gives every pixel's share for every tap, and the taps' planes are then added where they fall. */
sdla_item sdla_build_transposed_convolution(sdla_importer *b) {
  enum { MOST_TAPS = 1024 };
  sdla_item x = as_image(b, sdla_operand_item(b, 0)), weights = as_image(b, sdla_operand_item(b, 1)), sum = {0};
  const int64_t *in = x.x.shape, *w = weights.x.shape, taps = w[2] * w[3];
  SDLA_REQUIRE(b,
               sdla_attribute(b, "group", 1) == 1 && !sdla_list_of(b, "output_shape", -1).count && taps <= MOST_TAPS &&
                   strncmp(sdla_attribute_text(b, "auto_pad", ""), "SAME", 4) != 0,
               "groups, output_shape, auto_pad and over %d taps are not supported", MOST_TAPS);
  sdla_item shares =
      sdla_item_multiply(b, sdla_item_move_axis(x, 1, 3), sdla_item_reshape(b, weights, SDLA_SHAPE(w[0], w[1] * taps)));
  sdla_nd planes = sdla_item_reshape(b, shares, SDLA_SHAPE(in[0], in[2], in[3], w[1], taps)).x;
  int64_t shape[] = {in[0], 0, 0, w[1]}, stride[2], dilation[2];
  for (int axis = 0; axis < 2; axis++) {
    stride[axis] = setting(b, "strides", 0, axis, 1);
    dilation[axis] = setting(b, "dilations", 0, axis, 1);
    shape[1 + axis] = sdla_size_add(sdla_size_multiply(in[2 + axis] - 1, stride[axis]),
                                    (w[2 + axis] - 1) * dilation[axis] + 1 + setting(b, "output_padding", 0, axis, 0));
  }
  sdla_shape_checked(b, 4, shape);
  sdla_nd_operator op = sdla_importer_operator(b, SDLA_REALS);
  for (int64_t tap = 0; tap < taps; tap++) {
    sdla_nd spread = sdla_nd_add(op.graph, op.label, SDLA_SCRATCH, op.format, 4, shape),
            plane = sdla_nd_slice(planes, 4, tap, 1, 1);
    plane.rank = 4;
    sdla_nd_fill(op, 0, spread);
    sdla_nd rows = sdla_nd_slice(spread, 1, tap / w[3] * dilation[0], in[2], stride[0]);
    sdla_nd_copy(op, plane, sdla_nd_slice(rows, 2, tap % w[3] * dilation[1], in[3], stride[1]));
    sum = tap ? SDLA_FORMULA(b, SDLA_REALS, "add(x, y)", sum, sdla_reals(spread)) : sdla_reals(spread);
  }
  for (int axis = 0; axis < 2; axis++) {
    int64_t start = setting(b, "pads", 0, axis, 0), kept = shape[1 + axis] - start - setting(b, "pads", 1, axis, 0);
    SDLA_REQUIRE(b, kept > 0, "its pads leave nothing");
    sum.x = sdla_nd_slice(sum.x, 1 + axis, start, kept, 1);
  }
  return as_given(b, add_bias(b, sdla_item_move_axis(sum, 3, 1)));
}

static int64_t taps_before(const sdla_nd_window *window, int axis, int64_t place) {
  return sdla_min(window->taps[axis], sdla_divide_up(sdla_max(place, 0), window->dilation[axis]));
}

/* How many taps count in each mean along an axis. */
static sdla_item tap_counts(sdla_importer *b, const sdla_nd_window *window, int axis, int64_t extent, int64_t after) {
  bool counts_padding = sdla_attribute(b, "count_include_pad", 0);
  int64_t low = counts_padding ? -window->padding[axis] : 0, high = extent + (counts_padding ? after : 0);
  sdla_item counts;
  double *values = sdla_item_constant(b, SDLA_REALS, 2 - axis, (int64_t[]){window->result[axis], 1}, &counts);
  for (int64_t i = 0; i < window->result[axis]; i++) {
    int64_t start = i * window->stride[axis] - window->padding[axis];
    values[i] = (double)(taps_before(window, axis, high - start) - taps_before(window, axis, low - start));
  }
  return counts;
}

sdla_item sdla_build_pool(sdla_importer *b) {
  sdla_item x = as_image(b, sdla_operand_item(b, 0));
  int64_t after[2];
  sdla_nd_window window = window_of(b, &x.x, NULL, after);
  bool maximum = b->row->variant == SDLA_REDUCE_MAX;
  sdla_item out =
      sdla_reals(sdla_nd_pool(sdla_importer_operator(b, SDLA_REALS), sdla_item_place(b, x), maximum, &window));
  if (!maximum)
    out =
        SDLA_FORMULA(b, SDLA_REALS, "divide(x, multiply(y, z))", out, tap_counts(b, &window, 0, x.x.shape[2], after[0]),
                     tap_counts(b, &window, 1, x.x.shape[3], after[1]));
  return as_given(b, out);
}

/* Moves a block between SRAM and an array: by copies where its addresses are affine, and else by gathers or scatters.
 */
#include "import/triton/lowering.h"

#include <string.h>

enum { MOST_COPIED_AXES = SDLA_MAX_RANK - 1, MOST_GATHERED_AXES = SDLA_MAX_RANK - 2 };
#define MOST_STRIDE ((int64_t)1 << 32)

/* Until lowering runs again, a new window stands for its array. */
static int32_t window_tensor(ttir_lowering *self, const ttir_window *wanted) {
  SDLA_EACH (window, self->windows)
    if (window->array == wanted->array && window->rank == wanted->rank &&
        memcmp(window->shape, wanted->shape, sizeof window->shape) == 0 &&
        memcmp(window->strides, wanted->strides, sizeof window->strides) == 0)
      return window->tensor;
  if (self->arrays.count + self->windows.count >= SDLA_MAX_TENSORS / 2)
    ttir_refuse(self, "a kernel has at most %d pointers and patterns of access together", SDLA_MAX_TENSORS / 2);
  *SDLA_PUSH(self->arena, self->windows) = *wanted;
  self->learnt = true;
  return 0;
}

/* A box of a window, as it is put together from the left. */
typedef struct {
  ttir_window window;
  sdla_range ranges[SDLA_MAX_RANK];
} reach;

static void add_axis(reach *box, int64_t extent, int64_t stride, sdla_range range) {
  box->window.shape[box->window.rank] = extent;
  box->window.strides[box->window.rank] = stride;
  box->ranges[box->window.rank++] = range;
}

static sdla_operand operand_of(ttir_lowering *self, const reach *box) {
  sdla_operand operand = {.tensor = window_tensor(self, &box->window), .stage = SDLA_ZERO};
  int first = SDLA_MAX_RANK - box->window.rank;
  TTIR_EACH_AXIS(axis) {
    sdla_range range = axis < first ? sdla_range_at(SDLA_ZERO) : box->ranges[axis - first];
    operand.start[axis] = range.start;
    operand.extent[axis] = range.extent;
  }
  return operand;
}

static sdla_range between(ttir_lowering *self, sdla_integer low, sdla_integer high) {
  return (sdla_range){low, ttir_with(self, SDLA_MAX, ttir_apply(self, SDLA_SUBTRACT, high, low), 0)};
}

sdla_range ttir_within(ttir_lowering *self, const ttir_value *mask, int axis) {
  const ttir_axis *bounds = &mask->axes[axis];
  sdla_range range =
      bounds->bounded ? between(self, bounds->low, bounds->high) : sdla_range_whole(self->ir, mask->type.shape[axis]);
  int axes[SDLA_MAX_RANK];
  ttir_long_axes(mask->type.shape, axes);
  if (axis == axes[0]) range.extent = ttir_apply(self, SDLA_MULTIPLY, range.extent, mask->base);
  return range;
}

static bool is_affine_along(const ttir_lowering *self, const ttir_value *address, const ttir_value *mask, int axis) {
  sdla_integer_node stride = ttir_bounds(self, address->axes[axis].stride);
  return stride.low == stride.high && stride.low >= 0 && stride.low <= MOST_STRIDE &&
         (!address->node || address->node->shape[axis] == 1) && (!mask->node || mask->node->shape[axis] == 1);
}

bool ttir_is_affine(const ttir_lowering *self, const ttir_value *address, const ttir_value *mask) {
  int axes[SDLA_MAX_RANK];
  bool affine = !address->node && !mask->node && ttir_long_axes(address->type.shape, axes) <= MOST_COPIED_AXES;
  TTIR_EACH_AXIS(axis) affine &= is_affine_along(self, address, mask, axis);
  return affine;
}

/* Of the part of a range before its axis wraps round, or after. Returns the index that its start stands for. */
static sdla_integer cut_at_wrap(ttir_lowering *self, const ttir_axis *along, bool after, sdla_range *range) {
  if (!along->modulus) return range->start;
  sdla_integer wrap = ttir_apply(self, SDLA_SUBTRACT, sdla_ir_constant(self->ir, along->modulus), along->start);
  sdla_integer end = ttir_apply(self, SDLA_ADD, range->start, range->extent);
  *range = after ? between(self, ttir_apply(self, SDLA_MAX, range->start, wrap), end)
                 : between(self, range->start, ttir_apply(self, SDLA_MIN, end, wrap));
  return after ? ttir_apply(self, SDLA_SUBTRACT, range->start, wrap)
               : ttir_apply(self, SDLA_ADD, range->start, along->start);
}

/* `pieces` has a bit for each axis, which chooses the part after its wrap. */
static void copy_piece(ttir_lowering *self, bool loads, const ttir_node *buffer, const ttir_value *address,
                       const ttir_value *mask, int pieces) {
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(address->type.shape, axes);
  const ttir_array *array = &self->arrays.items[address->array];
  reach box = {.window.array = address->array};
  sdla_range ranges[SDLA_MAX_RANK];
  /* In a scaled format, offsets go by whole blocks. */
  int64_t block = sdla_formats[array->format].block_values;
  add_axis(&box, array->count / block, block, sdla_range_at(address->base));
  for (int i = 0; i < count; i++) {
    const ttir_axis *along = &address->axes[axes[i]];
    sdla_range *range = &ranges[axes[i]];
    *range = ttir_within(self, mask, axes[i]);
    sdla_integer first = cut_at_wrap(self, along, pieces >> axes[i] & 1, range);
    int64_t stride = ttir_bounds(self, along->stride).low;
    box.ranges[0].start = sdla_integer_affine(&self->ir->integers, first, stride, box.ranges[0].start);
    add_axis(&box, address->type.shape[axes[i]], stride, sdla_range_first(range->extent));
  }
  box.ranges[0].start = ttir_with(self, SDLA_DIVIDE, box.ranges[0].start, block);
  sdla_operand near = ttir_box(self, buffer, axes, count, ranges), far = operand_of(self, &box);
  sdla_ir_copy(self->ir, loads ? near : far, loads ? far : near);
}

/* The index list of the axes up to `last`, in which what the mask leaves out is skipped. */
static ttir_node *list_indices(ttir_lowering *self, ttir_value *address, ttir_value mask, int last) {
  ttir_value listed = *address;
  for (int axis = last + 1; axis < SDLA_MAX_RANK; axis++) {
    listed.axes[axis] = mask.axes[axis] = (ttir_axis){0};
    listed.type.shape[axis] = 1;
  }
  ttir_value rest = listed;
  rest.node = NULL;
  /* Offsets in a large array are too large for the vector unit, but the numbers of its rows are not. */
  int64_t count = self->arrays.items[address->array].count;
  bool by_rows = count > TTIR_EXACT && listed.node && ttir_is_scalar(&rest) && listed.scale > 0 &&
                 listed.scale <= MOST_STRIDE && count / listed.scale <= TTIR_EXACT;
  if (!by_rows) address->base = SDLA_ZERO, address->scale = 1;
  ttir_node *node = by_rows ? listed.node : ttir_node_of(self, &listed);
  /* An index that is large enough to round is outside the array, which is a fault unless the mask leaves it out. */
  if (node->exact) node = ttir_inexact(self, node);
  if (!ttir_is_scalar(&mask) || mask.base != SDLA_ONE)
    node = ttir_term(self, SDLA_TERM_SELECT, ttir_node_of(self, &mask), node,
                     ttir_constant(self, (float)SDLA_SKIPPED_INDEX));
  ttir_node *list = ttir_buffer(self, listed.type.shape, SDLA_INT32, TTIR_PLAIN, self->other_stages);
  ttir_write(self, list, node, NULL);
  return list;
}

/* The list runs along the last axis that is not affine. Those after it are copied whole, and those before are loops. */
static void copy_by_index(ttir_lowering *self, bool loads, const ttir_node *buffer, ttir_value address,
                          const ttir_value *mask) {
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(address.type.shape, axes), listed = count - 1;
  while (listed > 0 && count - listed <= MOST_GATHERED_AXES && is_affine_along(self, &address, mask, axes[listed]) &&
         !address.axes[axes[listed]].modulus)
    listed--;
  const ttir_node *list = list_indices(self, &address, *mask, axes[listed]);
  int64_t values = self->arrays.items[address.array].count, rows = sdla_divide_up(values, address.scale);
  reach box = {.window.array = address.array};
  add_axis(&box, values, 1, sdla_range_at(address.base));
  add_axis(&box, rows, address.scale, sdla_range_at(SDLA_ZERO));
  sdla_range ranges[SDLA_MAX_RANK];
  ranges[axes[listed]] = sdla_range_whole(self->ir, address.type.shape[axes[listed]]);
  sdla_integer last = address.base; /* the furthest offset, for index 0 */
  for (int i = listed + 1; i < count; i++) {
    sdla_range range = ranges[axes[i]] = ttir_within(self, mask, axes[i]);
    int64_t stride = ttir_bounds(self, address.axes[axes[i]].stride).low;
    add_axis(&box, address.type.shape[axes[i]], stride, range);
    last = sdla_integer_affine(&self->ir->integers,
                               ttir_with(self, SDLA_SUBTRACT, ttir_apply(self, SDLA_ADD, range.start, range.extent), 1),
                               stride, last);
  }
  sdla_integer room = ttir_apply(self, SDLA_SUBTRACT, sdla_ir_constant(self->ir, values), last);
  box.ranges[1].extent = ttir_with(self, SDLA_MAX, sdla_integer_divide_up(&self->ir->integers, room, address.scale), 1);
  for (int i = 0; i < listed; i++) {
    sdla_integer index = ttir_loop(self, sdla_ir_constant(self->ir, address.type.shape[axes[i]]));
    buffer = ttir_slice(self, buffer, axes[i], index, 1);
    list = ttir_slice(self, list, axes[i], index, 1);
  }
  sdla_operand near = ttir_box(self, buffer, axes + listed, count - listed, ranges), far = operand_of(self, &box);
  sdla_operand operands[] = {loads ? near : far, loads ? far : near, ttir_box(self, list, axes + listed, 1, NULL)};
  sdla_ir_instruction(self->ir, loads ? SDLA_GATHER : SDLA_SCATTER, operands, SDLA_COUNT(operands));
  for (int i = 0; i < listed; i++) sdla_ir_end(self->ir);
}

void ttir_transfer(ttir_lowering *self, bool loads, const ttir_node *buffer, const ttir_value *address,
                   const ttir_value *mask) {
  if (!ttir_is_affine(self, address, mask)) {
    copy_by_index(self, loads, buffer, *address, mask);
    return;
  }
  int wrapping = 0;
  TTIR_EACH_AXIS(axis) wrapping |= (address->axes[axis].modulus != 0) << axis;
  for (int pieces = 0; pieces <= wrapping; pieces++)
    if (!(pieces & ~wrapping)) copy_piece(self, loads, buffer, address, mask, pieces);
}

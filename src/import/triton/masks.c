/* Comparisons and logic, which keep their results boxes where they can. */
#include "import/triton/lowering.h"

#include <math.h>

static sdla_ttir_type mask_type(sdla_ttir_type type) {
  type.format = SDLA_BF16;
  type.bits = 1;
  type.pointer = type.descriptor = false;
  return type;
}

ttir_value ttir_everywhere(sdla_ttir_type type) { return ttir_integer(mask_type(type), SDLA_ONE); }

static sdla_integer clamped(ttir_lowering *self, sdla_integer integer, int64_t low, int64_t high) {
  return ttir_with(self, SDLA_MAX, ttir_with(self, SDLA_MIN, integer, high), low);
}

/* The one axis along which a value goes in equal, known steps; or -1. */
static int only_axis(const ttir_lowering *self, const ttir_value *value) {
  int found = -1;
  TTIR_EACH_AXIS(axis) {
    const ttir_axis *along = &value->axes[axis];
    if (along->stride == SDLA_ZERO) continue;
    if (found >= 0 || along->modulus || !ttir_is_constant(self, along->stride)) return -1;
    found = axis;
  }
  return value->node ? -1 : found;
}

static ttir_value where_negative(ttir_lowering *self, const ttir_value *value, int axis) {
  ttir_value mask = ttir_everywhere(value->type);
  int64_t extent = value->type.shape[axis];
  sdla_integer stride = value->axes[axis].stride, whole = sdla_ir_constant(self->ir, extent);
  ttir_axis bounds = {.low = SDLA_ZERO, .high = whole};
  if (ttir_bounds(self, stride).low > 0) {
    sdla_integer steps = ttir_apply(self, SDLA_DIVIDE, value->base, stride);
    bounds.high = clamped(self, ttir_apply(self, SDLA_SUBTRACT, SDLA_ZERO, steps), 0, extent);
  } else {
    sdla_integer steps = ttir_apply(self, SDLA_DIVIDE, value->base, ttir_apply(self, SDLA_SUBTRACT, SDLA_ZERO, stride));
    bounds.low = clamped(self, ttir_with(self, SDLA_ADD, steps, 1), 0, extent);
  }
  bounds.bounded = bounds.low != SDLA_ZERO || bounds.high != whole;
  if (bounds.bounded) mask.axes[axis] = bounds;
  return mask;
}

/* Then they cannot change the sign of a base that is large enough to round. */
static bool has_small_steps(const ttir_lowering *self, const ttir_value *value) {
  double reach = 0;
  TTIR_EACH_AXIS(axis) {
    sdla_integer_node stride = ttir_bounds(self, value->axes[axis].stride);
    reach += fmax(-(double)stride.low, (double)stride.high) *
             (double)sdla_max(value->type.shape[axis], value->axes[axis].modulus);
  }
  return reach < TTIR_EXACT;
}

/* Integers are compared by their difference, whose large and common parts cancel on the control processor. */
static ttir_value compare(ttir_lowering *self, sdla_term_kind kind, ttir_value a, ttir_value b) {
  sdla_ttir_type type = mask_type(a.type);
  if (a.node || b.node || ttir_is_mask(&a)) {
    if (ttir_is_scalar(&a) && ttir_is_scalar(&b))
      return ttir_integer(type, ttir_apply(self, kind == SDLA_TERM_LESS ? SDLA_LESS : SDLA_EQUAL, a.base, b.base));
    ttir_node *sides[] = {ttir_node_of(self, &a), NULL};
    sides[1] = ttir_node_of(self, &b);
    /* A scalar may round, so long as the answer stays the same. */
    bool rounds = false;
    for (int i = 0; i < SDLA_COUNT(sides); i++) {
      if (sides[i]->kind != SDLA_TERM_SCALAR || !sides[i]->exact) continue;
      sides[i] = ttir_inexact(self, sides[i]);
      rounds = true;
    }
    return ttir_of_node(type, (rounds ? ttir_exact : ttir_binary)(self, kind, sides[0], sides[1]));
  }
  ttir_value difference = ttir_subtract(self, a, b);
  if (ttir_is_scalar(&difference))
    return ttir_integer(type, ttir_with(self, kind == SDLA_TERM_LESS ? SDLA_LESS : SDLA_EQUAL, difference.base, 0));
  int axis = only_axis(self, &difference);
  if (axis >= 0 && kind == SDLA_TERM_LESS) return where_negative(self, &difference, axis);
  ttir_node *node = (has_small_steps(self, &difference) ? ttir_nearest_node_of : ttir_node_of)(self, &difference);
  return ttir_of_node(type, ttir_by(self, kind, node, 0));
}

ttir_value ttir_less(ttir_lowering *self, ttir_value a, ttir_value b) { return compare(self, SDLA_TERM_LESS, a, b); }
ttir_value ttir_equal(ttir_lowering *self, ttir_value a, ttir_value b) { return compare(self, SDLA_TERM_EQUAL, a, b); }

ttir_value ttir_not(ttir_lowering *self, ttir_value a) {
  if (ttir_is_scalar(&a)) return ttir_integer(a.type, ttir_with(self, SDLA_EQUAL, a.base, 0));
  return ttir_of_node(a.type, ttir_by(self, SDLA_TERM_EQUAL, ttir_node_of(self, &a), 0));
}

ttir_value ttir_and(ttir_lowering *self, ttir_value a, ttir_value b) {
  ttir_value both = ttir_integer(a.type, ttir_apply(self, SDLA_MIN, a.base, b.base));
  both.node = a.node && b.node ? ttir_binary(self, SDLA_TERM_MULTIPLY, a.node, b.node) : a.node ? a.node : b.node;
  TTIR_EACH_AXIS(axis) {
    const ttir_axis *left = &a.axes[axis], *right = &b.axes[axis];
    both.axes[axis] = left->bounded ? *left : *right;
    if (!left->bounded || !right->bounded) continue;
    both.axes[axis].low = ttir_apply(self, SDLA_MAX, left->low, right->low);
    both.axes[axis].high = ttir_apply(self, SDLA_MIN, left->high, right->high);
  }
  return both;
}

ttir_value ttir_or(ttir_lowering *self, ttir_value a, ttir_value b) {
  if (ttir_is_scalar(&a) && ttir_is_scalar(&b)) return ttir_integer(a.type, ttir_apply(self, SDLA_MAX, a.base, b.base));
  ttir_node *left = ttir_node_of(self, &a);
  return ttir_of_node(a.type, ttir_binary(self, SDLA_TERM_MAX, left, ttir_node_of(self, &b)));
}

static sdla_integer choose(ttir_lowering *self, sdla_integer condition, sdla_integer a, sdla_integer b) {
  if (a == b) return a;
  sdla_integer otherwise = ttir_with(self, SDLA_EQUAL, condition, 0);
  return ttir_apply(self, SDLA_ADD, ttir_apply(self, SDLA_MULTIPLY, condition, a),
                    ttir_apply(self, SDLA_MULTIPLY, otherwise, b));
}

static bool is_linear(const ttir_value *value) {
  bool linear = !value->node;
  TTIR_EACH_AXIS(axis) linear &= !value->axes[axis].modulus && !value->axes[axis].bounded;
  return linear;
}

ttir_value ttir_select(ttir_lowering *self, ttir_value condition, ttir_value a, ttir_value b) {
  bool known = ttir_is_scalar(&condition) && ttir_is_constant(self, condition.base);
  ttir_value chosen = known && condition.base == SDLA_ZERO ? b : a;
  chosen.owned = false;
  if (known) return chosen;
  if (a.type.pointer && a.array != b.array)
    ttir_refuse(self, "a pointer cannot choose between two arguments as it runs; branch around the load or the store");
  chosen.address = NULL;
  if (ttir_is_scalar(&condition) && is_linear(&a) && is_linear(&b) && !a.type.descriptor) {
    chosen.base = choose(self, condition.base, a.base, b.base);
    if (ttir_is_mask(&a)) chosen.base = ttir_with(self, SDLA_MIN, chosen.base, 1);
    TTIR_EACH_AXIS(axis)
    chosen.axes[axis].stride = choose(self, condition.base, a.axes[axis].stride, b.axes[axis].stride);
    return chosen;
  }
  bool punned = a.punned && b.punned;
  ttir_node *test = ttir_node_of(self, &condition), *left = punned ? a.node : ttir_node_of(self, &a);
  chosen =
      ttir_of_node(a.type, ttir_term(self, SDLA_TERM_SELECT, test, left, punned ? b.node : ttir_node_of(self, &b)));
  chosen.array = a.array;
  chosen.punned = punned;
  return chosen;
}

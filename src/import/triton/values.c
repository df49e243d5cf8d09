/* Integer arithmetic, which keeps its results affine where it can. */
#include "import/triton/lowering.h"

ttir_value ttir_integer(sdla_ttir_type type, sdla_integer base) { return (ttir_value){type, base, .scale = 1}; }

ttir_value ttir_of_node(sdla_ttir_type type, ttir_node *node) {
  ttir_value value = {type, .node = node, .scale = 1};
  if (ttir_is_mask(&value)) value.base = SDLA_ONE;
  return value;
}

/* Of the same type, and into the same array. */
static ttir_value like(const ttir_value *model, sdla_integer base, ttir_node *node) {
  return (ttir_value){model->type, base, .node = node, .scale = 1, .array = model->array};
}

bool ttir_is_scalar(const ttir_value *value) {
  bool varies = value->node;
  TTIR_EACH_AXIS(axis) varies |= value->axes[axis].stride != SDLA_ZERO || value->axes[axis].bounded;
  return !varies;
}

static ttir_node *node_of_mask(ttir_lowering *self, const ttir_value *mask) {
  ttir_node *node = ttir_scalar(self, mask->base);
  if (mask->node) node = ttir_binary(self, SDLA_TERM_MULTIPLY, node, mask->node);
  TTIR_EACH_AXIS(axis) {
    const ttir_axis *bounds = &mask->axes[axis];
    if (!bounds->bounded) continue;
    ttir_node *index = ttir_index(self, axis, mask->type.shape[axis]);
    node = ttir_binary(self, SDLA_TERM_MULTIPLY, node,
                       ttir_binary(self, SDLA_TERM_LESS, index, ttir_scalar(self, bounds->high)));
    if (bounds->low == SDLA_ZERO) continue;
    ttir_node *before = ttir_scalar(self, ttir_with(self, SDLA_SUBTRACT, bounds->low, 1));
    node = ttir_binary(self, SDLA_TERM_MULTIPLY, node, ttir_binary(self, SDLA_TERM_LESS, before, index));
  }
  return node;
}

static ttir_node *plus(ttir_lowering *self, ttir_node *sum, ttir_node *part) {
  return sum ? ttir_exact(self, SDLA_TERM_ADD, sum, part) : part;
}

static ttir_node *scaled_node(ttir_lowering *self, const ttir_value *value) {
  if (value->scale == 1) return value->node;
  return ttir_exact(self, SDLA_TERM_MULTIPLY, value->node, ttir_scalar(self, sdla_ir_constant(self->ir, value->scale)));
}

ttir_node *ttir_node_of(ttir_lowering *self, const ttir_value *value) {
  if (value->punned) ttir_refuse(self, "the vector unit cannot work on the bits of a real number");
  if (value->type.descriptor || (ttir_is_real(value) && !value->node))
    ttir_refuse(self, "%s cannot take this operand", self->operation->name);
  if (ttir_is_real(value)) return value->node;
  if (ttir_is_mask(value)) return node_of_mask(self, value);
  if (value->type.pointer && self->arrays.items[value->array].count > TTIR_EXACT)
    ttir_refuse(self,
                "%s has more than 2^24 values, which is too many for offsets that the vector unit computes; index its "
                "rows, as pointer + rows[:, None] * stride + columns",
                self->arrays.items[value->array].name);
  ttir_node *sum = value->node ? scaled_node(self, value) : NULL;
  TTIR_EACH_AXIS(axis) {
    const ttir_axis *along = &value->axes[axis];
    if (along->stride == SDLA_ZERO) continue;
    ttir_node *index = ttir_index(self, axis, value->type.shape[axis]);
    if (along->modulus) {
      sdla_integer modulus = sdla_ir_constant(self->ir, along->modulus);
      index = plus(self, index, ttir_scalar(self, along->start));
      index = ttir_term(self, SDLA_TERM_SELECT, ttir_binary(self, SDLA_TERM_LESS, index, ttir_scalar(self, modulus)),
                        index, ttir_binary(self, SDLA_TERM_SUBTRACT, index, ttir_scalar(self, modulus)));
    }
    sum = plus(self, sum, ttir_exact(self, SDLA_TERM_MULTIPLY, index, ttir_scalar(self, along->stride)));
  }
  return sum && value->base == SDLA_ZERO ? sum : plus(self, sum, ttir_scalar(self, value->base));
}

ttir_node *ttir_nearest_node_of(ttir_lowering *self, const ttir_value *value) {
  ttir_node *node = ttir_node_of(self, value);
  if (!node->exact) return node;
  node = ttir_inexact(self, node);
  if (!value->node && node->kind == SDLA_TERM_ADD && node->operands[1]->kind == SDLA_TERM_SCALAR)
    node->operands[1] = ttir_inexact(self, node->operands[1]);
  return node;
}

sdla_integer ttir_integer_of(ttir_lowering *self, const ttir_value *value) {
  if (ttir_is_real(value) || value->punned || (value->node && !ttir_is_uniform(value->node)))
    ttir_refuse(self, "%s needs one integer here", self->operation->name);
  if (!value->node) return value->base;
  ttir_node *cell = value->node;
  if (cell->kind != SDLA_TERM_INPUT || cell->format != SDLA_INT32) {
    cell = ttir_buffer(self, cell->shape, SDLA_INT32, TTIR_PLAIN, 1);
    ttir_write(self, cell, value->node, NULL);
  }
  bool mask = ttir_is_mask(value);
  sdla_integer loaded =
      sdla_ir_load(self->ir, "loaded", ttir_box(self, cell, NULL, 0, NULL), mask ? 0 : INT32_MIN, mask ? 1 : INT32_MAX);
  return mask ? ttir_apply(self, SDLA_MULTIPLY, loaded, value->base)
              : sdla_integer_affine(&self->ir->integers, loaded, value->scale, value->base);
}

static ttir_value on_vector_unit(ttir_lowering *self, sdla_term_kind kind, const ttir_value *a, const ttir_value *b) {
  ttir_node *left = ttir_node_of(self, a), *right = ttir_node_of(self, b);
  return like(a, SDLA_ZERO, ttir_exact(self, kind, left, right));
}

ttir_value ttir_add(ttir_lowering *self, ttir_value a, ttir_value b) {
  ttir_value sum = like(&a, ttir_apply(self, SDLA_ADD, a.base, b.base), a.node ? a.node : b.node);
  if (a.punned || b.punned) return on_vector_unit(self, SDLA_TERM_ADD, &a, &b);
  TTIR_EACH_AXIS(axis) {
    const ttir_axis *left = &a.axes[axis], *right = &b.axes[axis];
    bool both = left->stride != SDLA_ZERO && right->stride != SDLA_ZERO;
    if (both && (left->modulus || right->modulus)) return on_vector_unit(self, SDLA_TERM_ADD, &a, &b);
    sum.axes[axis] = left->stride == SDLA_ZERO ? *right : *left;
    sum.axes[axis].stride = ttir_apply(self, SDLA_ADD, left->stride, right->stride);
  }
  if (a.node && b.node) {
    ttir_node *left = scaled_node(self, &a);
    sum.node = plus(self, left, scaled_node(self, &b));
  } else if (sum.node) {
    sum.scale = a.node ? a.scale : b.scale;
  }
  return sum;
}

static ttir_value times(ttir_lowering *self, const ttir_value *a, sdla_integer factor) {
  ttir_value product = like(a, ttir_apply(self, SDLA_MULTIPLY, a->base, factor), a->node);
  TTIR_EACH_AXIS(axis) {
    sdla_integer stride = ttir_apply(self, SDLA_MULTIPLY, a->axes[axis].stride, factor);
    if (stride != SDLA_ZERO) product.axes[axis] = a->axes[axis];
    product.axes[axis].stride = stride;
  }
  if (a->node && !(ttir_is_constant(self, factor) &&
                   !__builtin_mul_overflow(a->scale, ttir_bounds(self, factor).low, &product.scale))) {
    product.node = ttir_exact(self, SDLA_TERM_MULTIPLY, scaled_node(self, a), ttir_scalar(self, factor));
    product.scale = 1;
  }
  return product;
}

ttir_value ttir_multiply(ttir_lowering *self, ttir_value a, ttir_value b) {
  if (ttir_is_scalar(&b) && !a.punned) return times(self, &a, b.base);
  if (ttir_is_scalar(&a) && !b.punned) return times(self, &b, a.base);
  return on_vector_unit(self, SDLA_TERM_MULTIPLY, &a, &b);
}

ttir_value ttir_subtract(ttir_lowering *self, ttir_value a, ttir_value b) {
  if (ttir_is_scalar(&b))
    return ttir_add(self, a, ttir_integer(b.type, ttir_apply(self, SDLA_SUBTRACT, SDLA_ZERO, b.base)));
  return ttir_add(self, a, ttir_multiply(self, b, ttir_integer(b.type, sdla_ir_constant(self->ir, -1))));
}

/* The control processor rounds down. */
static sdla_integer quotient(ttir_lowering *self, sdla_integer a, sdla_integer b) {
  sdla_integer signs_alike =
      ttir_apply(self, SDLA_EQUAL, ttir_with(self, SDLA_LESS, a, 0), ttir_with(self, SDLA_LESS, b, 0));
  sdla_integer exact = ttir_with(self, SDLA_EQUAL, ttir_apply(self, SDLA_MODULO, a, b), 0);
  sdla_integer too_low = ttir_with(self, SDLA_EQUAL, ttir_apply(self, SDLA_MAX, signs_alike, exact), 0);
  return ttir_apply(self, SDLA_ADD, ttir_apply(self, SDLA_DIVIDE, a, b), too_low);
}

/* FP32 would round the dividend, and so change the digits that are asked for. */
static void require_exact(ttir_lowering *self, const ttir_value *dividend) {
  sdla_integer_node base = ttir_bounds(self, dividend->base);
  if (base.high > TTIR_EXACT && base.high < INT32_MAX && base.low >= 0)
    ttir_refuse(self, "this divides a block of integers above 2^24, which the vector unit does not hold exactly; "
                      "divide the scalar part first");
}

ttir_value ttir_divide(ttir_lowering *self, ttir_value a, ttir_value b) {
  if (ttir_is_scalar(&a) && ttir_is_scalar(&b)) return like(&a, quotient(self, a.base, b.base), NULL);
  require_exact(self, &a);
  return like(&a, SDLA_ZERO, ttir_truncated(self, on_vector_unit(self, SDLA_TERM_DIVIDE, &a, &b).node));
}

static bool is_multiple(const ttir_lowering *self, sdla_integer integer, int64_t factor, int depth) {
  sdla_integer_node node = ttir_bounds(self, integer);
  if (node.kind == SDLA_INTEGER_CONSTANT) return node.low % factor == 0;
  if (node.kind != SDLA_INTEGER_OPERATION || node.operation > SDLA_MULTIPLY || !depth) return false;
  bool left = is_multiple(self, node.a, factor, depth - 1), right = is_multiple(self, node.b, factor, depth - 1);
  return node.operation == SDLA_MULTIPLY ? left || right : left && right;
}

/* Consecutive indices modulo a length wrap round at most once, so they are still two copies. */
static bool wraps(ttir_lowering *self, const ttir_value *a, int64_t modulus, ttir_value *out) {
  int along = -1;
  TTIR_EACH_AXIS(axis) {
    if (a->axes[axis].stride == SDLA_ZERO) continue;
    if (along >= 0 || a->axes[axis].stride != SDLA_ONE || a->axes[axis].modulus) return false;
    along = axis;
  }
  if (along < 0 || a->node || ttir_bounds(self, a->base).low < 0 || a->type.shape[along] > modulus) return false;
  int64_t extent = a->type.shape[along];
  sdla_integer start = ttir_with(self, SDLA_MODULO, a->base, modulus);
  bool never = ttir_bounds(self, start).high <= modulus - extent ||
               (modulus % extent == 0 && is_multiple(self, a->base, extent, 4));
  *out = like(a, never ? start : SDLA_ZERO, NULL);
  out->axes[along] = never ? a->axes[along] : (ttir_axis){SDLA_ONE, start, modulus};
  return true;
}

ttir_value ttir_remainder(ttir_lowering *self, ttir_value a, ttir_value b) {
  ttir_value wrapped;
  if (ttir_is_scalar(&a) && ttir_is_scalar(&b) && ttir_bounds(self, a.base).low >= 0 &&
      ttir_bounds(self, b.base).low >= 0)
    return like(&a, ttir_apply(self, SDLA_MODULO, a.base, b.base), NULL);
  if (ttir_is_scalar(&b) && ttir_is_constant(self, b.base) && wraps(self, &a, ttir_bounds(self, b.base).low, &wrapped))
    return wrapped;
  return ttir_subtract(self, a, ttir_multiply(self, ttir_divide(self, a, b), b));
}

ttir_value ttir_divide_down(ttir_lowering *self, ttir_value a, int64_t divisor) {
  if (ttir_is_scalar(&a)) return like(&a, ttir_with(self, SDLA_DIVIDE, a.base, divisor), NULL);
  require_exact(self, &a);
  return like(&a, SDLA_ZERO, ttir_floor(self, ttir_by(self, SDLA_TERM_DIVIDE, ttir_node_of(self, &a), (float)divisor)));
}

ttir_value ttir_modulo(ttir_lowering *self, ttir_value a, int64_t divisor) {
  if (ttir_is_scalar(&a)) return like(&a, ttir_with(self, SDLA_MODULO, a.base, divisor), NULL);
  ttir_value whole = ttir_divide_down(self, a, divisor);
  whole.scale = divisor;
  return on_vector_unit(self, SDLA_TERM_SUBTRACT, &a, &whole);
}

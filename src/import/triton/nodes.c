/* Expressions that wait to become vector instructions. Each stays small enough for one. */
#include "import/triton/lowering.h"

#include <string.h>

static ttir_node *create(ttir_lowering *self, ttir_node node) {
  TTIR_EACH_AXIS(axis) {
    node.shape[axis] = sdla_max(node.shape[axis], 1);
    for (int i = 0; i < 3 && node.operands[i]; i++)
      node.shape[axis] = sdla_max(node.shape[axis], node.operands[i]->shape[axis]);
  }
  return sdla_arena_copy(self->arena, &node, 1, sizeof node);
}

ttir_node *ttir_constant(ttir_lowering *self, float constant) {
  return create(self, (ttir_node){SDLA_TERM_CONSTANT, .constant = constant});
}

ttir_node *ttir_scalar(ttir_lowering *self, sdla_integer integer) {
  sdla_integer_node bounds = ttir_bounds(self, integer);
  float nearest = (float)bounds.low;
  /* The largest integer of 64 bits can only be meant as an infinity. */
  if (ttir_is_constant(self, integer) && (nearest < 0x1p63F ? (int64_t)nearest == bounds.low : bounds.low == INT64_MAX))
    return ttir_constant(self, nearest);
  return create(self, (ttir_node){SDLA_TERM_SCALAR, .scalar = integer,
                                  .exact = bounds.low < -TTIR_EXACT || bounds.high > TTIR_EXACT});
}

ttir_node *ttir_index(ttir_lowering *self, int axis, int64_t extent) {
  if (extent == 1) return ttir_constant(self, 0);
  ttir_node node = {SDLA_TERM_INDEX, .axis = axis};
  node.shape[axis] = extent;
  return create(self, node);
}

typedef struct {
  int terms, inputs, scalars;
  int32_t tensor;
  bool reads_tensor;
} census;

static void count(ttir_lowering *self, ttir_node *node, census *total) {
  if (!node || node->walk == self->walks) return;
  node->walk = self->walks;
  total->terms++;
  total->inputs += node->kind == SDLA_TERM_INPUT;
  total->scalars += node->kind == SDLA_TERM_SCALAR;
  total->reads_tensor |= node->kind == SDLA_TERM_INPUT && (total->tensor < 0 || node->tensor == total->tensor);
  for (int i = 0; i < 3; i++) count(self, node->operands[i], total);
}

static census census_of(ttir_lowering *self, ttir_node *node, int32_t tensor) {
  census total = {.tensor = tensor};
  self->walks++;
  count(self, node, &total);
  return total;
}

bool ttir_reads(ttir_lowering *self, ttir_node *node, int32_t tensor) {
  return census_of(self, node, tensor).reads_tensor;
}

/* It leaves a term for a reduction. */
static bool fits(ttir_lowering *self, ttir_node *node) {
  census total = census_of(self, node, -1);
  return total.terms < SDLA_MAX_TERMS && total.inputs <= SDLA_MAX_INPUTS && total.scalars <= SDLA_MAX_SCALARS;
}

static bool is_constant(const ttir_node *node, float constant) {
  return node && node->kind == SDLA_TERM_CONSTANT && node->constant == constant;
}

ttir_node *ttir_term(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, ttir_node *b, ttir_node *c) {
  ttir_node *node = create(self, (ttir_node){kind, {a, b, c}}), **operands = node->operands;
  /* Only a buffer rounds. */
  for (int i = 0; i < 3 && operands[i]; i++)
    if (operands[i]->kind == TTIR_ROUNDED) operands[i] = ttir_held(self, operands[i]);
  if (kind == SDLA_TERM_MULTIPLY && (is_constant(a, 1) || is_constant(b, 1))) return operands[is_constant(a, 1)];
  while (!fits(self, node)) {
    int largest = -1, most = 1;
    for (int i = 0; i < 3 && operands[i]; i++) {
      int terms = census_of(self, operands[i], -1).terms;
      if (terms > most) largest = i, most = terms;
    }
    if (largest < 0) break;
    operands[largest] = ttir_held(self, operands[largest]);
  }
  return node;
}

ttir_node *ttir_exact(ttir_lowering *self, sdla_term_kind kind, ttir_node *a, ttir_node *b) {
  ttir_node *node = ttir_binary(self, kind, a, b);
  node->exact |= node->kind == kind; /* a product with 1 is its other operand */
  return node;
}

ttir_node *ttir_inexact(ttir_lowering *self, const ttir_node *node) {
  ttir_node *copy = create(self, *node);
  copy->exact = false;
  return copy;
}

ttir_node *ttir_rounded(ttir_lowering *self, ttir_node *node, sdla_format format) {
  bool has_format = node->kind == SDLA_TERM_INPUT || node->kind == TTIR_ROUNDED;
  if (format == SDLA_FP32 || (has_format && node->format == format)) return node;
  if (node->kind == TTIR_ROUNDED) node = ttir_held(self, node);
  return create(self, (ttir_node){TTIR_ROUNDED, {node}, .format = format});
}

/* From 2^23 on every FP32 number is whole, so adding that much rounds off the fraction. */
ttir_node *ttir_truncated(ttir_lowering *self, ttir_node *node) {
  const float whole = 0x1p23F;
  if (node->kind == TTIR_ROUNDED) node = ttir_held(self, node);
  ttir_node *size = ttir_unary(self, SDLA_TERM_ABS, node);
  ttir_node *nearest = ttir_by(self, SDLA_TERM_SUBTRACT, ttir_by(self, SDLA_TERM_ADD, size, whole), whole);
  ttir_node *below = ttir_binary(self, SDLA_TERM_SUBTRACT, nearest, ttir_binary(self, SDLA_TERM_LESS, size, nearest));
  ttir_node *with_sign = ttir_term(self, SDLA_TERM_SELECT, ttir_by(self, SDLA_TERM_LESS, node, 0),
                                   ttir_unary(self, SDLA_TERM_NEGATE, below), below);
  return ttir_term(self, SDLA_TERM_SELECT, ttir_by(self, SDLA_TERM_LESS, size, whole), with_sign, node);
}

ttir_node *ttir_floor(ttir_lowering *self, ttir_node *node) {
  ttir_node *truncated = ttir_truncated(self, node);
  return ttir_binary(self, SDLA_TERM_SUBTRACT, truncated, ttir_binary(self, SDLA_TERM_LESS, node, truncated));
}

static ttir_node *move(ttir_lowering *self, ttir_node *node, const int *to) {
  if (!node) return NULL;
  if (node->walk == self->walks) return node->copy;
  ttir_node moved = *node;
  for (int i = 0; i < 3; i++) moved.operands[i] = move(self, node->operands[i], to);
  TTIR_EACH_AXIS(axis) moved.shape[axis] = 1, moved.places[axis] = -1;
  TTIR_EACH_AXIS(axis) {
    if (to[axis] < 0) continue;
    moved.shape[to[axis]] = node->shape[axis];
    moved.places[to[axis]] = node->places[axis];
  }
  moved.axis = (int)sdla_max(to[node->axis], 0);
  node->walk = self->walks;
  return node->copy = create(self, moved);
}

ttir_node *ttir_moved(ttir_lowering *self, ttir_node *node, const int *to) {
  self->walks++;
  return move(self, node, to);
}

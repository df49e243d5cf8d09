/* The rules for reductions and scans. Sums and extremes are the vector unit's own; any other takes a step for each
 * doubling of its length. */
#include "import/triton/lowering.h"

#include <string.h>

static ttir_values blocks_of(ttir_lowering *self) {
  ttir_values blocks = ttir_operands(self, 0);
  ttir_value first = ttir_operand(self, 0);
  SDLA_EACH (block, blocks) {
    ttir_require_alike(self, &first, block);
    if (block->type.pointer) ttir_refuse(self, "%s takes numbers", self->operation->name);
  }
  return blocks;
}

static ttir_value part_of(ttir_lowering *self, const ttir_value *block, int axis, int64_t start, int64_t extent) {
  sdla_ttir_type type = block->type;
  type.shape[axis] = extent;
  return ttir_of_node(type, ttir_slice(self, block->node, axis, sdla_ir_constant(self->ir, start), extent));
}

/* Applies the operation's region to two parts of each block, which are buffers. */
static ttir_values combine(ttir_lowering *self, ttir_values blocks, int axis, int64_t first, int64_t second,
                           int64_t extent) {
  ttir_values arguments = {0};
  SDLA_EACH (block, blocks) *SDLA_PUSH(self->arena, arguments) = part_of(self, block, axis, first, extent);
  SDLA_EACH (block, blocks) *SDLA_PUSH(self->arena, arguments) = part_of(self, block, axis, second, extent);
  /* Within the region they are scalars, as its constants are, and only their nodes know better. */
  SDLA_EACH (argument, arguments) *argument = ttir_with_node(argument, ttir_type(self, "f32"), argument->node);
  ttir_values combined = ttir_run(self, ttir_region(self, 0), arguments);
  if (combined.count != blocks.count) ttir_refuse(self, "the region must give a value for each block");
  return combined;
}

/* The term of a region that is one sum, maximum or minimum; else a constant. */
static sdla_term_kind own_kind(ttir_lowering *self) {
  static const struct {
    const char *name;
    sdla_term_kind kind;
  } kinds[] = {{"arith.addf", SDLA_TERM_ADD},  {"arith.addi", SDLA_TERM_ADD},    {"arith.maxnumf", SDLA_TERM_MAX},
               {"arith.maxsi", SDLA_TERM_MAX}, {"arith.minnumf", SDLA_TERM_MIN}, {"arith.minsi", SDLA_TERM_MIN}};
  const sdla_ttir_block *region = ttir_region(self, 0);
  int bits = ttir_operand(self, 0).type.bits;
  if (self->operation->operands.count != 1 || region->operations.count != 2 || (bits && bits <= 16))
    return SDLA_TERM_CONSTANT;
  const sdla_ttir_numbers *operands = &region->operations.items[0]->operands;
  if (operands->count != 2 || operands->items[0] == operands->items[1]) return SDLA_TERM_CONSTANT;
  SDLA_EACH (operand, *operands)
    if (self->module.definitions.items[*operand].uses != 1 || !region->arguments.count ||
        *operand < region->arguments.items[0])
      return SDLA_TERM_CONSTANT;
  for (int i = 0; i < SDLA_COUNT(kinds); i++)
    if (strcmp(region->operations.items[0]->name, kinds[i].name) == 0) return kinds[i].kind;
  return SDLA_TERM_CONSTANT;
}

static ttir_node *reduce_along(ttir_lowering *self, const ttir_value *block, int axis, sdla_term_kind kind) {
  int to[SDLA_MAX_RANK], back[SDLA_MAX_RANK];
  TTIR_EACH_AXIS(each) to[each] = each == axis ? SDLA_LAST_AXIS : each - (each > axis);
  TTIR_EACH_AXIS(each) back[to[each]] = each;
  ttir_node *node = ttir_node_of(self, block);
  if (axis != SDLA_LAST_AXIS) node = ttir_held(self, node);
  if (kind == SDLA_TERM_MIN) node = ttir_unary(self, SDLA_TERM_NEGATE, node);
  ttir_value turned = ttir_rearranged(self, ttir_of_node(block->type, node), to, SDLA_MAX_RANK);
  node = ttir_reduce_rows(self, turned.node, turned.type.shape,
                          kind == SDLA_TERM_ADD ? SDLA_TERM_ROW_SUM : SDLA_TERM_ROW_MAX,
                          block->type.bits && kind == SDLA_TERM_ADD);
  if (kind == SDLA_TERM_MIN) node = ttir_unary(self, SDLA_TERM_NEGATE, node);
  node = ttir_moved(self, node, back);
  return block->type.bits ? node : ttir_rounded(self, node, block->type.format);
}

static void hold_whole(ttir_lowering *self, ttir_value *block, const ttir_value *value) {
  sdla_format format = block->type.bits ? SDLA_FP32 : block->type.format;
  *block = ttir_of_node(block->type, ttir_spread(self, ttir_node_of(self, value), block->type.shape, format));
}

static void lower_reduction(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_values blocks = blocks_of(self);
  sdla_ttir_type type = ttir_operand(self, 0).type;
  int axis = ttir_axis_attribute(self, type.rank), later = 0;
  for (int each = axis + 1; each < SDLA_MAX_RANK; each++) later += type.shape[each] > 1;
  sdla_term_kind kind = own_kind(self);
  if (kind != SDLA_TERM_CONSTANT && later <= 1 && type.shape[axis] > 1) {
    ttir_value block = ttir_operand(self, 0);
    type.shape[axis] = 1;
    ttir_result(self, 0, ttir_without_axis(self, ttir_of_node(type, reduce_along(self, &block, axis, kind)), axis));
    return;
  }
  SDLA_EACH (block, blocks) hold_whole(self, block, block);
  for (int64_t half = type.shape[axis] / 2; half > 0; half /= 2) {
    ttir_values combined = combine(self, blocks, axis, 0, half, half);
    for (int32_t i = 0; i < blocks.count; i++) {
      blocks.items[i].type.shape[axis] = half;
      hold_whole(self, &blocks.items[i], &combined.items[i]);
    }
  }
  for (int32_t i = 0; i < blocks.count; i++) ttir_result(self, i, ttir_without_axis(self, blocks.items[i], axis));
}

/* Two buffers take turns: each step combines every value with the one that is twice as far back as the last step's. */
static void lower_scan(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_values blocks = blocks_of(self);
  sdla_ttir_type type = ttir_operand(self, 0).type;
  int axis = ttir_axis_attribute(self, type.rank);
  bool reverse = strstr(self->operation->text, "reverse = true");
  ttir_node **spares = SDLA_NEW(self->arena, ttir_node *, 2 * blocks.count); /* NOLINT(bugprone-sizeof-expression) */
  SDLA_EACH (block, blocks) hold_whole(self, block, block);
  for (int64_t gap = 1, step = 0; gap < type.shape[axis]; gap *= 2, step++) {
    int64_t rest = type.shape[axis] - gap, changed = reverse ? 0 : gap, kept = reverse ? rest : 0;
    ttir_values combined = combine(self, blocks, axis, gap - changed, changed, rest);
    for (int32_t i = 0; i < blocks.count; i++) {
      ttir_value *block = &blocks.items[i];
      ttir_node **spare = &spares[2 * (int64_t)i + step % 2];
      if (!*spare)
        *spare = ttir_buffer(self, type.shape, block->type.bits ? SDLA_FP32 : block->type.format, TTIR_PLAIN, 1);
      ttir_value next = ttir_of_node(block->type, *spare);
      ttir_write(self, part_of(self, &next, axis, changed, rest).node, ttir_node_of(self, &combined.items[i]), NULL);
      ttir_write(self, part_of(self, &next, axis, kept, gap).node, part_of(self, block, axis, kept, gap).node, NULL);
      *block = next;
    }
  }
  for (int32_t i = 0; i < blocks.count; i++) ttir_result(self, i, blocks.items[i]);
}

const ttir_rule ttir_reduction_rules[] = {{"tt.reduce", lower_reduction}, {"tt.scan", lower_scan}, {0}};

/* Blocks in the tile's SRAM, and the vector instructions that fill them. */
#include "import/triton/lowering.h"

#include <string.h>

int ttir_long_axes(const int64_t *shape, int *out) {
  int count = 0;
  TTIR_EACH_AXIS(axis)
  if (shape[axis] > 1 || (axis == SDLA_LAST_AXIS && !count)) out[count++] = axis;
  return count;
}

/* After the value that the present operation defines, which Triton names after the user's variable. */
static const char *buffer_name(ttir_lowering *self) {
  const sdla_ttir_operation *operation = self->operation;
  const char *name = operation->results.count ? self->module.definitions.items[operation->results.items[0]].name : "";
  if (*name < 'A') name = "block";
  return sdla_arena_format(self->arena, "%.*s", (int)strcspn(name, "#"), name);
}

/* With the given axes of the shape, in which -1 stands for one of extent 1. */
static ttir_node *declare(ttir_lowering *self, const int64_t *shape, const int *axes, int count, sdla_memory memory,
                          sdla_format format, int64_t stages) {
  if (self->ir->tensors.count == SDLA_MAX_TENSORS)
    ttir_refuse(self, "the kernel needs more than %d buffers; unroll less", SDLA_MAX_TENSORS);
  ttir_node buffer = {SDLA_TERM_INPUT, .shape = {1, 1, 1, 1}, .exact = format == SDLA_INT32, .format = format,
                      .places = {-1, -1, -1, -1}};
  int64_t extents[SDLA_MAX_RANK];
  for (int i = 0; i < count; i++) {
    extents[i] = axes[i] < 0 ? 1 : shape[axes[i]];
    if (axes[i] < 0) continue;
    buffer.shape[axes[i]] = extents[i];
    buffer.places[axes[i]] = SDLA_MAX_RANK - count + i;
  }
  buffer.tensor = sdla_ir_declare(self->ir, buffer_name(self), memory, format, stages, count, extents);
  return sdla_arena_copy(self->arena, &buffer, 1, sizeof buffer);
}

ttir_node *ttir_buffer(ttir_lowering *self, const int64_t *shape, sdla_format format, ttir_layout layout,
                       int64_t stages) {
  int axes[SDLA_MAX_RANK], count = 0;
  if (layout == TTIR_MATRIX) {
    TTIR_EACH_AXIS(axis)
    if (shape[axis] > 1 || axis >= 2) axes[count++] = axis;
  } else {
    count = ttir_long_axes(shape, axes);
  }
  if (layout == TTIR_TURNABLE && count == 1) axes[count++] = -1;
  return declare(self, shape, axes, count, SDLA_TILE_SRAM, format, stages);
}

ttir_node *ttir_slice(ttir_lowering *self, const ttir_node *buffer, int axis, sdla_integer start, int64_t extent) {
  ttir_node *slice = sdla_arena_copy(self->arena, buffer, 1, sizeof *buffer);
  int place = buffer->places[axis];
  if (buffer->shape[axis] == 1) return slice;
  slice->starts[place] = ttir_apply(self, SDLA_ADD, buffer->starts[place], start);
  slice->shape[axis] = extent;
  return slice;
}

sdla_operand ttir_box(ttir_lowering *self, const ttir_node *buffer, const int *axes, int count,
                      const sdla_range *ranges) {
  sdla_operand box = {.tensor = buffer->tensor, .stage = self->ir->stages.items[buffer->tensor]};
  TTIR_EACH_AXIS(place) box.start[place] = buffer->starts[place], box.extent[place] = SDLA_NO_INTEGER;
  for (int i = 0; i < count; i++) {
    int place = buffer->places[axes[i]];
    if (place < 0) continue;
    sdla_range range = ranges ? ranges[axes[i]] : sdla_range_whole(self->ir, buffer->shape[axes[i]]);
    box.start[place] = ttir_apply(self, SDLA_ADD, box.start[place], range.start);
    box.extent[place] = range.extent;
  }
  return box;
}

static bool is_in_order(const ttir_node *buffer) {
  int last = -1;
  TTIR_EACH_AXIS(axis) {
    if (buffer->shape[axis] == 1) continue;
    if (buffer->places[axis] < last) return false;
    last = buffer->places[axis];
  }
  return true;
}

/* The reshaper swaps the last two axes. Where no route joins a tile's SRAM to itself, they go out and come back. */
static ttir_node *transposed(ttir_lowering *self, const ttir_node *buffer) {
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(buffer->shape, axes);
  ttir_node swapped = *buffer;
  swapped.places[axes[count - 1]] = buffer->places[axes[count - 2]];
  swapped.places[axes[count - 2]] = buffer->places[axes[count - 1]];
  if (!is_in_order(&swapped)) ttir_refuse(self, "only the last two axes of a block can change places");
  sdla_operand from = ttir_box(self, buffer, axes, count, NULL);
  bool direct = sdla_chip_route(self->chip, SDLA_TILE, SDLA_TILE_SRAM, SDLA_TILE_SRAM);
  ttir_node *turned = declare(self, buffer->shape, axes, count, direct ? SDLA_TILE_SRAM : SDLA_CLUSTER_SRAM,
                              buffer->format, self->other_stages);
  sdla_ir_copy(self->ir, ttir_box(self, turned, axes, count, NULL), from)->transposed = true;
  turned->exact = buffer->exact;
  if (direct) return turned;
  ttir_node *back = declare(self, buffer->shape, axes, count, SDLA_TILE_SRAM, buffer->format, self->other_stages);
  sdla_ir_copy(self->ir, ttir_box(self, back, axes, count, NULL), ttir_box(self, turned, axes, count, NULL));
  back->exact = buffer->exact;
  return back;
}

/* A vector instruction, as it is put together. Its shape has only some of the four axes. */
typedef struct {
  int axes[SDLA_MAX_RANK], rank;
  sdla_expression expression;
  sdla_operand inputs[SDLA_MAX_INPUTS];
  sdla_integer scalars[SDLA_MAX_SCALARS];
  int64_t walk;
} vector;

/* An operand broadcasts along an axis after its first only if its tensor has one of extent 1 there. */
static bool line_up(ttir_lowering *self, const vector *instruction, const ttir_node *buffer, sdla_operand *out) {
  int long_axes[SDLA_MAX_RANK], count = ttir_long_axes(buffer->shape, long_axes), taken = SDLA_MAX_RANK;
  *out = ttir_box(self, buffer, long_axes, ttir_is_uniform(buffer) ? 0 : count, NULL);
  for (int i = instruction->rank - 1; i >= 0 && instruction->axes[i] >= long_axes[0] && !ttir_is_uniform(buffer); i--) {
    int axis = instruction->axes[i];
    if (buffer->shape[axis] > 1) {
      taken = buffer->places[axis];
      continue;
    }
    if (--taken < 0 || out->extent[taken] != SDLA_NO_INTEGER) return false;
    out->extent[taken] = SDLA_ONE;
  }
  return true;
}

/* `to` and `from` have the same shape. */
static void move(ttir_lowering *self, const ttir_node *to, const ttir_node *from) {
  int axes[SDLA_MAX_RANK], count = ttir_long_axes(from->shape, axes);
  sdla_expression identity = {0};
  sdla_expression_output(&identity, sdla_term_input(&identity, 0));
  identity.exact = from->exact;
  sdla_operand output = ttir_box(self, to, axes, count, NULL), input = ttir_box(self, from, axes, count, NULL);
  sdla_ir_vector(self->ir, &identity, &output, &input, NULL);
}

static int add_input(ttir_lowering *self, vector *instruction, const ttir_node *buffer) {
  int number = instruction->expression.input_count;
  if (sdla_format_is_scaled(buffer->format)) ttir_refuse(self, "only dot_scaled can use what is loaded for it");
  if (!is_in_order(buffer)) buffer = transposed(self, buffer);
  if (!line_up(self, instruction, buffer, &instruction->inputs[number])) {
    ttir_node *lined_up =
        declare(self, buffer->shape, instruction->axes, instruction->rank, SDLA_TILE_SRAM, buffer->format, 1);
    move(self, lined_up, buffer);
    line_up(self, instruction, lined_up, &instruction->inputs[number]);
  }
  bool per_row = buffer->shape[instruction->axes[instruction->rank - 1]] == 1;
  return sdla_term_unary(&instruction->expression, per_row ? SDLA_TERM_ROW_INPUT : SDLA_TERM_INPUT, number);
}

static int add_leaf(ttir_lowering *self, vector *instruction, const ttir_node *node) {
  sdla_expression *expression = &instruction->expression;
  if (node->kind == SDLA_TERM_INPUT) return add_input(self, instruction, node);
  if (node->kind == SDLA_TERM_SCALAR) {
    instruction->scalars[expression->scalar_count] = node->scalar;
    return sdla_term_unary(expression, SDLA_TERM_SCALAR, expression->scalar_count);
  }
  for (int i = 0; i < instruction->rank; i++)
    if (node->kind == SDLA_TERM_INDEX && instruction->axes[i] == node->axis)
      return sdla_term_unary(expression, SDLA_TERM_INDEX, SDLA_MAX_RANK - instruction->rank + i);
  return sdla_term_constant(expression, node->constant);
}

static int add_terms(ttir_lowering *self, vector *instruction, ttir_node *node) {
  if (!node) return 0;
  if (node->walk == instruction->walk) return node->term;
  int operands[3];
  for (int i = 0; i < 3; i++) operands[i] = add_terms(self, instruction, node->operands[i]);
  node->walk = instruction->walk;
  node->term = node->operands[0]
                   ? sdla_term_add(&instruction->expression, node->kind, operands[0], operands[1], operands[2])
                   : add_leaf(self, instruction, node);
  return node->exact ? sdla_term_make_exact(&instruction->expression, node->term) : node->term;
}

static void issue(ttir_lowering *self, vector *instruction, sdla_operand output, int term) {
  sdla_expression_output(&instruction->expression, term);
  sdla_ir_vector(self->ir, &instruction->expression, &output, instruction->inputs, instruction->scalars);
}

void ttir_write(ttir_lowering *self, const ttir_node *buffer, ttir_node *node, const sdla_range *ranges) {
  if (node->kind == TTIR_ROUNDED) node = node->format == buffer->format ? node->operands[0] : ttir_held(self, node);
  vector instruction = {.walk = ++self->walks};
  instruction.rank = ttir_long_axes(buffer->shape, instruction.axes);
  int term = add_terms(self, &instruction, node);
  issue(self, &instruction, ttir_box(self, buffer, instruction.axes, instruction.rank, ranges), term);
}

ttir_node *ttir_reduce_rows(ttir_lowering *self, ttir_node *node, const int64_t *shape, sdla_term_kind kind,
                            bool exact) {
  if (node->kind == TTIR_ROUNDED) node = ttir_held(self, node);
  vector instruction = {.walk = ++self->walks};
  instruction.rank = ttir_long_axes(shape, instruction.axes);
  int32_t statements = self->ir->block->count;
  int term = add_terms(self, &instruction, node);
  /* The instruction takes its length from an input. */
  bool has_length = false;
  for (int i = 0; i < instruction.expression.term_count; i++)
    has_length |= instruction.expression.terms[i].kind == SDLA_TERM_INPUT;
  if (!has_length) {
    self->ir->block->count = statements;
    return ttir_reduce_rows(self, ttir_spread(self, node, shape, SDLA_FP32), shape, kind, exact);
  }
  int64_t rows[SDLA_MAX_RANK] = {shape[0], shape[1], shape[2], 1};
  ttir_node *result = declare(self, rows, instruction.axes, instruction.rank, SDLA_TILE_SRAM, SDLA_FP32, 1);
  term = sdla_term_unary(&instruction.expression, kind, term);
  if (exact) sdla_term_make_exact(&instruction.expression, term);
  issue(self, &instruction, ttir_box(self, result, instruction.axes, instruction.rank, NULL), term);
  return result;
}

ttir_node *ttir_held(ttir_lowering *self, ttir_node *node) {
  if (node->kind == SDLA_TERM_INPUT) return node;
  ttir_node *buffer =
      ttir_buffer(self, node->shape, node->kind == TTIR_ROUNDED ? node->format : SDLA_FP32, TTIR_TURNABLE, 1);
  ttir_write(self, buffer, node, NULL);
  return buffer;
}

ttir_node *ttir_spread(ttir_lowering *self, ttir_node *node, const int64_t *shape, sdla_format format) {
  bool whole = node->kind == SDLA_TERM_INPUT && memcmp(node->shape, shape, sizeof node->shape) == 0;
  if (whole && !is_in_order(node)) node = transposed(self, node);
  /* The sums of a dot could otherwise leave by DMA, unchecked. */
  if (whole && node->exact && node->format != SDLA_INT32) move(self, node, node);
  if (whole && (!ttir_is_uniform(node) || node->places[SDLA_LAST_AXIS] >= 0)) return node;
  ttir_node *buffer = ttir_buffer(self, shape, format, TTIR_PLAIN, self->other_stages);
  ttir_write(self, buffer, node, NULL);
  return buffer;
}

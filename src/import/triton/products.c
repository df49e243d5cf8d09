/* The rules for dot and dot_scaled. */
#include "import/triton/lowering.h"

#include <string.h>

enum { ROWS = SDLA_LAST_AXIS - 1, COLUMNS = SDLA_LAST_AXIS, SCALED_BLOCK = 32 };

static const int matrix_axes[] = {ROWS, COLUMNS}, swap[] = {0, 1, COLUMNS, ROWS};

static bool is_matrix(const ttir_node *node, const int64_t *shape, sdla_format format) {
  return node->kind == SDLA_TERM_INPUT && node->format == format &&
         memcmp(node->shape, shape, sizeof node->shape) == 0 && node->places[ROWS] == ROWS &&
         node->places[COLUMNS] == COLUMNS;
}

static ttir_node *new_matrix(ttir_lowering *self, const int64_t *shape, sdla_format format) {
  return ttir_buffer(self, shape, format, TTIR_MATRIX, self->other_stages);
}

/* With `turned`, it may lie either way round, and that says which. */
static ttir_node *factor(ttir_lowering *self, const ttir_value *value, bool *turned) {
  ttir_node *node = ttir_node_of(self, value);
  const int64_t *shape = value->type.shape;
  bool scaled = node->kind == SDLA_TERM_INPUT && sdla_format_is_scaled(node->format);
  sdla_format format = scaled ? node->format : value->type.format;
  if (format == SDLA_INT32) ttir_refuse(self, "a dot takes real numbers, or integers of 8 bits");
  if (turned) {
    ttir_node *other_way = ttir_moved(self, node, swap);
    *turned = is_matrix(other_way, (int64_t[]){shape[0], shape[1], shape[COLUMNS], shape[ROWS]}, format);
    if (*turned) return other_way;
  }
  if (node->kind == SDLA_TERM_INPUT && !scaled) node = ttir_spread(self, node, shape, format);
  if (is_matrix(node, shape, format)) return node;
  ttir_node *matrix = new_matrix(self, shape, format);
  ttir_write(self, matrix, node, NULL);
  return matrix;
}

/* The sums go where the last ones are, if nothing else needs those. */
static void multiply(ttir_lowering *self, const ttir_value *a, const ttir_value *b, int addend) {
  ttir_value c = ttir_operand(self, addend);
  const int64_t *shape = c.type.shape;
  if (a->type.shape[ROWS] != shape[ROWS] || b->type.shape[COLUMNS] != shape[COLUMNS] ||
      a->type.shape[COLUMNS] != b->type.shape[ROWS] || a->type.shape[1] != shape[1] || b->type.shape[1] != shape[1] ||
      a->type.shape[0] * b->type.shape[0] * shape[0] != 1)
    ttir_refuse(self, "the shapes of this dot disagree");
  bool turned;
  ttir_node *left = factor(self, a, NULL), *right = factor(self, b, &turned), *start = ttir_node_of(self, &c),
            *sums = start;
  bool from_zero = start->kind == SDLA_TERM_CONSTANT && start->constant == 0;
  bool free = c.owned && self->module.definitions.items[self->operation->operands.items[addend]].uses == 1;
  if (!free || !is_matrix(start, shape, SDLA_FP32)) {
    sums = new_matrix(self, shape, SDLA_FP32);
    if (!from_zero) ttir_write(self, sums, start, NULL);
  }
  sdla_integer batch = ttir_loop(self, sdla_ir_constant(self->ir, shape[1]));
  const ttir_node *matrices[] = {sums, left, right};
  sdla_operand boxes[SDLA_COUNT(matrices)];
  for (int i = 0; i < SDLA_COUNT(matrices); i++)
    boxes[i] = ttir_box(self, ttir_slice(self, matrices[i], 1, batch, 1), matrix_axes, 2, NULL);
  sdla_ir_matmul(self->ir, boxes[0], boxes[1], boxes[2], from_zero ? SDLA_ZERO : SDLA_ONE)->transposed = !turned;
  sdla_ir_end(self->ir);
  /* Each product of two bytes is at most 2^14. */
  sums->exact = c.type.bits && !(from_zero && a->type.shape[COLUMNS] <= TTIR_EXACT >> 14);
  ttir_value result = ttir_of_node(c.type, c.type.bits ? sums : ttir_rounded(self, sums, c.type.format));
  result.owned = true;
  ttir_result(self, 0, result);
}

static void lower_dot(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value a = ttir_operand(self, 0), b = ttir_operand(self, 1);
  multiply(self, &a, &b, 2);
}

/* Block-scaled products. The chip keeps codes and their scales in one tensor, so the two arrays become one buffer, and
 * the load of the codes brings the scales along. */

static int64_t values_per_code(sdla_format format) { return 8 / sdla_formats[format].element.bits; }

/* Addresses and bounds counted in values, not bytes. The axis of stride 1 must be the last. */
static void count_in_values(ttir_lowering *self, ttir_value *value, int64_t packed) {
  if (value->type.pointer) value->base = ttir_with(self, SDLA_MULTIPLY, value->base, packed);
  value->type.shape[COLUMNS] *= packed;
  value->axes[ROWS].stride = ttir_with(self, SDLA_MULTIPLY, value->axes[ROWS].stride, packed);
  value->axes[COLUMNS].low = ttir_with(self, SDLA_MULTIPLY, value->axes[COLUMNS].low, packed);
  value->axes[COLUMNS].high = ttir_with(self, SDLA_MULTIPLY, value->axes[COLUMNS].high, packed);
}

ttir_value ttir_load_codes(ttir_lowering *self, ttir_value address, ttir_value mask) {
  const ttir_array *array = &self->arrays.items[address.array];
  ttir_value value = {address.type, .scale = 1, .address = sdla_arena_copy(self->arena, &address, 1, sizeof address)};
  value.type.pointer = false;
  value.type.bits = 0; /* so that arithmetic on scales, which have no node, is refused */
  if (array->is_scales) return value;
  bool turned = address.axes[COLUMNS].stride != SDLA_ONE;
  if (turned) address = ttir_rearranged(self, address, swap, 2), mask = ttir_rearranged(self, mask, swap, 2);
  if (value.type.rank != 2 || !ttir_is_affine(self, &address, &mask) || address.axes[COLUMNS].stride != SDLA_ONE ||
      address.axes[COLUMNS].modulus)
    ttir_refuse(self, "dot_scaled takes %s, so it must be loaded as a matrix with affine addresses, contiguous along K",
                array->name);
  count_in_values(self, &address, values_per_code(array->format));
  count_in_values(self, &mask, values_per_code(array->format));
  value.node = ttir_buffer(self, address.type.shape, array->format, TTIR_MATRIX, self->load_stages);
  ttir_transfer(self, true, value.node, &address, &mask);
  ttir_fill_outside(self, value.node, &mask, ttir_constant(self, 0));
  if (turned) value.node = ttir_moved(self, value.node, swap);
  return value;
}

static sdla_format scaled_format(ttir_lowering *self, const char *side) {
  const char *name = ttir_after(self, side);
  if (strncmp(name, "e2m1", 4) == 0) return SDLA_MXFP4;
  if (strncmp(name, "e4m3", 4) == 0) return SDLA_MXFP8;
  if (strncmp(name, "e5m2", 4) == 0) return SDLA_MXFP8_E5M2;
  ttir_refuse(self, "scales go with e2m1, e4m3 or e5m2");
}

/* Whether the offsets agree is known only as the kernel runs. Where they do not, this reaches outside its tensor. */
static void require_equal(ttir_lowering *self, sdla_integer a, sdla_integer b) {
  sdla_integer differ = ttir_with(self, SDLA_EQUAL, ttir_apply(self, SDLA_EQUAL, a, b), 0);
  if (differ == SDLA_ZERO) return;
  ttir_node *guard = ttir_buffer(self, (int64_t[]){1, 1, 1, 1}, SDLA_FP32, TTIR_PLAIN, 1);
  self->ir->tensors.items[guard->tensor].name =
      sdla_arena_format(self->arena, "scales_must_follow_their_codes.%d", guard->tensor);
  ttir_write(self, guard, ttir_constant(self, 0), (sdla_range[SDLA_MAX_RANK]){[COLUMNS] = {SDLA_ONE, differ}});
}

/* False if the arrays were not yet one buffer. `depth` is the codes' axis along K. */
static bool join_scales(ttir_lowering *self, ttir_value *codes, const ttir_value *scales, sdla_format format,
                        int depth) {
  if (!codes->address || !scales->address || codes->address->array == scales->address->array)
    ttir_refuse(self, "dot_scaled takes its codes and their scales as they are loaded, from two arguments");
  const ttir_value *at = codes->address, *scales_at = scales->address;
  ttir_array *array = &self->arrays.items[at->array], *other = &self->arrays.items[scales_at->array];
  int64_t packed = values_per_code(format), codes_per_scale = SCALED_BLOCK / packed;
  if (!array->scales) {
    if (array->count != sdla_size_multiply(other->count, codes_per_scale) || array->is_scales || other->scales ||
        scales->type.format != SDLA_BF16)
      ttir_refuse(self, "%s must hold one E8M0 byte for each %d values of %s, in their order", other->name,
                  SCALED_BLOCK, array->name);
    *array = (ttir_array){array->name, format, array->count * packed, .scales = other->name};
    other->is_scales = self->learnt = true;
    return false;
  }
  const ttir_axis *rows = &at->axes[ROWS + COLUMNS - depth], *scale_rows = &scales_at->axes[ROWS];
  if (array->scales != other->name || array->format != format || at->axes[depth].stride != SDLA_ONE ||
      scales_at->node || (scales_at->axes[COLUMNS].stride != SDLA_ONE && scales->type.shape[COLUMNS] > 1) ||
      scales_at->axes[COLUMNS].modulus ||
      rows->stride != ttir_with(self, SDLA_MULTIPLY, scale_rows->stride, codes_per_scale) ||
      rows->modulus != scale_rows->modulus || rows->start != scale_rows->start)
    ttir_refuse(self, "%s must be contiguous along K, and %s must have its scales in the same order", array->name,
                other->name);
  require_equal(self, at->base, ttir_with(self, SDLA_MULTIPLY, scales_at->base, codes_per_scale));
  codes->type.shape[depth] *= packed;
  return codes->node && sdla_format_is_scaled(codes->node->format);
}

static void lower_scaled_dot(ttir_lowering *self, int variant) {
  (void)variant;
  if (strstr(self->operation->text, "k_pack = false"))
    ttir_refuse(self, "dot_scaled takes codes that are packed along K");
  ttir_value factors[2];
  const char *at = self->operation->text;
  int next = 0;
  bool joined = true;
  for (int side = 0; side < 2; side++) {
    factors[side] = ttir_operand(self, next++);
    size_t length = strcspn(at, ",");
    if (memmem(at, length, " scale ", strlen(" scale "))) {
      ttir_value scales = ttir_operand(self, next++);
      joined &= join_scales(self, &factors[side], &scales, scaled_format(self, side ? "rhs = " : "lhs = "),
                            side ? ROWS : COLUMNS);
    } else if (!ttir_is_real(&factors[side])) {
      ttir_refuse(self, "dot_scaled takes bytes only with their scales");
    }
    at += length + (at[length] != 0);
  }
  if (joined)
    multiply(self, &factors[0], &factors[1], next);
  else
    ttir_result(self, 0, ttir_operand(self, next));
}

const ttir_rule ttir_product_rules[] = {{"tt.dot", lower_dot}, {"tt.dot_scaled", lower_scaled_dot}, {0}};

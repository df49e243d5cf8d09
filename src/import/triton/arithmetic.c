/* The rules for integers, comparisons and casts. */
#include "import/triton/lowering.h"

#include <string.h>

/* Integers. They are kept with their signs, and those of up to 16 bits wrap round. */

static ttir_value number(ttir_lowering *self, const ttir_value *model, int64_t constant) {
  return ttir_integer(model->type, sdla_ir_constant(self->ir, constant));
}

static ttir_value wrapped(ttir_lowering *self, ttir_value value) {
  if (value.type.bits > 16) return value;
  int64_t half = (int64_t)1 << (value.type.bits - 1);
  ttir_value shifted = ttir_modulo(self, ttir_add(self, value, number(self, &value, half)), 2 * half);
  return ttir_subtract(self, shifted, number(self, &value, half));
}

static ttir_value without_sign(ttir_lowering *self, ttir_value value) {
  if (ttir_is_mask(&value)) return value;
  ttir_value negative = ttir_less(self, value, number(self, &value, 0));
  bool never = negative.base == SDLA_ZERO;
  TTIR_EACH_AXIS(axis) never |= negative.axes[axis].bounded && negative.axes[axis].high == SDLA_ZERO;
  if (never) return value;
  ttir_value whole = number(self, &value, (int64_t)1 << sdla_min(value.type.bits, 62));
  return ttir_add(self, value, ttir_select(self, negative, whole, number(self, &value, 0)));
}

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO, MINIMUM, MAXIMUM, AND, OR, XOR, LEFT, RIGHT, UNSIGNED = 16 };

static ttir_value extreme(ttir_lowering *self, bool least, ttir_value a, ttir_value b) {
  if (ttir_is_scalar(&a) && ttir_is_scalar(&b))
    return ttir_integer(a.type, ttir_apply(self, least ? SDLA_MIN : SDLA_MAX, a.base, b.base));
  ttir_node *left = ttir_node_of(self, &a);
  return ttir_of_node(a.type, ttir_binary(self, least ? SDLA_TERM_MIN : SDLA_TERM_MAX, left, ttir_node_of(self, &b)));
}

/* Neither processor has bitwise operations, so these are those that arithmetic can do. */
static ttir_value bitwise(ttir_lowering *self, int variant, ttir_value a, ttir_value b) {
  bool known = ttir_is_scalar(&b) && ttir_is_constant(self, b.base);
  int64_t constant = ttir_bounds(self, b.base).low;
  if (known && variant >= LEFT && constant >= 0 && constant < 62) {
    int64_t power = (int64_t)1 << constant;
    return variant == LEFT ? ttir_multiply(self, a, number(self, &a, power)) : ttir_divide_down(self, a, power);
  }
  if (!known || variant >= LEFT)
    ttir_refuse(self, "%s needs a constant on its right, since the chip has no bitwise operations",
                self->operation->name);
  /* A negative constant is the complement of one that is not. Each run of ones picks some digits. */
  uint64_t ones = (uint64_t)(constant < 0 ? ~constant : constant);
  if (ones >> 61) ttir_refuse(self, "the constant of %s is too large", self->operation->name);
  ttir_value common = number(self, &a, 0);
  for (uint64_t lowest; (lowest = ones & -ones); ones &= ones + lowest) {
    uint64_t past = (ones + lowest) & ~ones;
    common = ttir_add(self, common, ttir_modulo(self, a, (int64_t)past));
    if (lowest > 1) common = ttir_subtract(self, common, ttir_modulo(self, a, (int64_t)lowest));
  }
  if (constant < 0) common = ttir_subtract(self, a, common);
  if (variant == AND) return common;
  return ttir_subtract(self, ttir_add(self, a, b),
                       ttir_multiply(self, common, number(self, &a, variant == OR ? 1 : 2)));
}

static ttir_value of_integers(ttir_lowering *self, int variant, ttir_value a, ttir_value b) {
  switch (variant) {
  case ADD: return ttir_add(self, a, b);
  case SUBTRACT: return ttir_subtract(self, a, b);
  case MULTIPLY: return ttir_multiply(self, a, b);
  case DIVIDE: return ttir_divide(self, a, b);
  case MODULO: return ttir_remainder(self, a, b);
  case MINIMUM:
  case MAXIMUM: return extreme(self, variant == MINIMUM, a, b);
  default: return bitwise(self, variant, a, b);
  }
}

static ttir_value of_masks(ttir_lowering *self, int variant, ttir_value a, ttir_value b) {
  if (variant == AND || variant == MULTIPLY || variant == (MINIMUM | UNSIGNED)) return ttir_and(self, a, b);
  if (variant == OR || variant == (MAXIMUM | UNSIGNED)) return ttir_or(self, a, b);
  if (variant != XOR && variant != ADD) ttir_refuse(self, "%s is not supported on masks", self->operation->name);
  return ttir_not(self, ttir_equal(self, a, b));
}

static ttir_value integer_operand(ttir_lowering *self, int number) {
  ttir_value first = ttir_operand(self, 0), value = ttir_operand(self, number);
  ttir_require_alike(self, &first, &value);
  if (!value.type.bits || value.type.bits != first.type.bits || value.type.pointer || value.type.descriptor)
    ttir_refuse(self, "%s takes integers of one width", self->operation->name);
  return value;
}

static void lower_integer(ttir_lowering *self, int variant) {
  ttir_value a = integer_operand(self, 0), b = integer_operand(self, 1), result;
  if (ttir_is_mask(&a)) {
    result = of_masks(self, variant, a, b);
  } else if (a.punned && variant == (RIGHT | UNSIGNED) && ttir_is_scalar(&b) &&
             b.base == sdla_ir_constant(self->ir, a.type.bits - 1)) {
    /* The sign bit, which Triton's atomic maximum and minimum ask for. */
    result = ttir_of_node(a.type, ttir_by(self, SDLA_TERM_LESS, a.node, 0));
  } else {
    if (variant & UNSIGNED) a = without_sign(self, a), b = without_sign(self, b);
    result = wrapped(self, of_integers(self, variant & ~UNSIGNED, a, b));
  }
  ttir_result(self, 0, result);
}

static void lower_absolute(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value a = integer_operand(self, 0);
  ttir_result(self, 0, extreme(self, false, a, ttir_subtract(self, number(self, &a, 0), a)));
}

/* Comparisons, choice and casts. */

static ttir_value at_most(ttir_lowering *self, ttir_value a, ttir_value b) {
  if (ttir_is_real(&a) || ttir_is_mask(&a)) return ttir_or(self, ttir_less(self, a, b), ttir_equal(self, a, b));
  return ttir_less(self, a, ttir_add(self, b, number(self, &b, 1)));
}

static void lower_comparison(ttir_lowering *self, int of_reals) {
  ttir_value a =
      of_reals ? ttir_of_node(ttir_operand(self, 0).type, ttir_real_operand(self, 0)) : integer_operand(self, 0);
  ttir_value b = of_reals ? ttir_of_node(a.type, ttir_real_operand(self, 1)) : integer_operand(self, 1), result;
  const char *text = ttir_after(self, " "), *test = text + (strcspn(text, ",") == 3);
  if (!of_reals && *text == 'u') a = without_sign(self, a), b = without_sign(self, b);
  if (of_reals && (*text == 'u') != ttir_starts(test, "ne")) test = "";
  if (ttir_starts(test, "lt") || ttir_starts(test, "gt"))
    result = *test == 'l' ? ttir_less(self, a, b) : ttir_less(self, b, a);
  else if (ttir_starts(test, "le") || ttir_starts(test, "ge"))
    result = *test == 'l' ? at_most(self, a, b) : at_most(self, b, a);
  else if (ttir_starts(test, "eq") || ttir_starts(test, "ne"))
    result = *test == 'e' ? ttir_equal(self, a, b) : ttir_not(self, ttir_equal(self, a, b));
  else
    ttir_refuse(self, "this comparison is not supported");
  ttir_result(self, 0, result);
}

static void lower_select(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value condition = ttir_operand(self, 0), a = ttir_operand(self, 1), b = ttir_operand(self, 2);
  ttir_require_alike(self, &a, &b);
  if (condition.type.rank) ttir_require_alike(self, &condition, &a);
  if (!ttir_is_mask(&condition) || a.type.pointer != b.type.pointer || a.type.bits != b.type.bits)
    ttir_refuse(self, "a select takes a mask, and two values of one type");
  ttir_result(self, 0, ttir_select(self, condition, a, b));
}

static ttir_value cast_to_integer(ttir_lowering *self, ttir_value from, sdla_ttir_type type, bool is_unsigned) {
  bool narrows = ttir_is_real(&from) || from.type.bits > type.bits, mask = ttir_is_mask(&from);
  if (ttir_is_real(&from))
    from = ttir_of_node(ttir_type(self, "i32"), ttir_truncated(self, ttir_node_of(self, &from)));
  else if (mask && !ttir_is_scalar(&from))
    from = ttir_of_node(ttir_type(self, "i32"), ttir_node_of(self, &from));
  memcpy(from.type.shape, type.shape, sizeof type.shape);
  from.type.rank = type.rank;
  if (type.bits == 1) return ttir_equal(self, ttir_modulo(self, from, 2), number(self, &from, 1));
  from.type = type;
  if (mask && !is_unsigned) return ttir_subtract(self, number(self, &from, 0), from);
  return narrows ? wrapped(self, from) : from;
}

static void lower_cast(ttir_lowering *self, int is_unsigned) {
  ttir_value from = ttir_operand(self, 0), to = {ttir_result_type(self)};
  ttir_require_alike(self, &from, &to);
  if (from.type.pointer || to.type.pointer || from.type.descriptor || to.type.descriptor)
    ttir_refuse(self, "%s takes numbers", self->operation->name);
  if (strstr(self->operation->text, "rtz")) ttir_refuse(self, "rounding towards zero is not supported; use rtne");
  if (is_unsigned && !ttir_is_real(&from)) from = without_sign(self, from);
  from.owned = false;
  from.address = NULL;
  if (to.type.bits)
    ttir_result(self, 0, cast_to_integer(self, from, to.type, is_unsigned));
  else if (ttir_is_real(&from) &&
           sdla_formats[from.type.format].element.bits < sdla_formats[to.type.format].element.bits)
    ttir_result(self, 0, ttir_of_node(to.type, ttir_node_of(self, &from)));
  else
    ttir_result(self, 0, ttir_of_node(to.type, ttir_rounded(self, ttir_nearest_node_of(self, &from), to.type.format)));
}

static int width_of(const sdla_ttir_type *type) {
  return type->bits ? (int)sdla_max(type->bits, 8) : sdla_formats[type->format].element.bits;
}

/* Triton casts pointers to bool, and around an atomic maximum. What reaches memory is held to the array's format. */
static void lower_bitcast(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value value = ttir_operand(self, 0), to = {ttir_result_type(self)};
  ttir_require_alike(self, &value, &to);
  bool to_bits = ttir_is_real(&value) && to.type.bits, from_bits = value.punned && ttir_is_real(&to);
  if (width_of(&value.type) != width_of(&to.type) || value.type.pointer != to.type.pointer ||
      !(value.type.pointer || to_bits || from_bits))
    ttir_refuse(self, "this bitcast is not supported, since the vector unit works on values and not on bits");
  if (to_bits) ttir_node_of(self, &value);
  value.type = to.type;
  value.punned = to_bits;
  value.owned = false;
  ttir_result(self, 0, value);
}

const ttir_rule ttir_arithmetic_rules[] = {
    {"arith.addi", lower_integer, ADD},
    {"arith.subi", lower_integer, SUBTRACT},
    {"arith.muli", lower_integer, MULTIPLY},
    {"arith.divsi", lower_integer, DIVIDE},
    {"arith.divui", lower_integer, DIVIDE | UNSIGNED},
    {"arith.remsi", lower_integer, MODULO},
    {"arith.remui", lower_integer, MODULO | UNSIGNED},
    {"arith.minsi", lower_integer, MINIMUM},
    {"arith.minui", lower_integer, MINIMUM | UNSIGNED},
    {"arith.maxsi", lower_integer, MAXIMUM},
    {"arith.maxui", lower_integer, MAXIMUM | UNSIGNED},
    {"arith.andi", lower_integer, AND},
    {"arith.ori", lower_integer, OR},
    {"arith.xori", lower_integer, XOR},
    {"arith.shli", lower_integer, LEFT},
    {"arith.shrsi", lower_integer, RIGHT},
    {"arith.shrui", lower_integer, RIGHT | UNSIGNED},
    {"math.absi", lower_absolute},
    {"arith.cmpi", lower_comparison, false},
    {"arith.cmpf", lower_comparison, true},
    {"arith.select", lower_select},
    {"arith.extf", lower_cast},
    {"arith.truncf", lower_cast},
    {"tt.fp_to_fp", lower_cast},
    {"arith.sitofp", lower_cast},
    {"arith.uitofp", lower_cast, true},
    {"arith.fptosi", lower_cast},
    {"arith.fptoui", lower_cast},
    {"arith.extsi", lower_cast},
    {"arith.extui", lower_cast, true},
    {"arith.trunci", lower_cast},
    {"tt.bitcast", lower_bitcast},
    {"arith.bitcast", lower_bitcast},
    {0},
};

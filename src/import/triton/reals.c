/* The rules for constants, and for element-wise operations on real numbers. */
#include "import/triton/lowering.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* MLIR prints infinities, NaNs and numbers that decimals would spoil as their bits. */
static float real_of_bits(sdla_format format, unsigned long long bits) {
  const sdla_element *element = &sdla_formats[format].element;
  int exponent_bits = element->bits - 1 - element->mantissa_bits, top = (1 << exponent_bits) - 1;
  int exponent = (int)(bits >> element->mantissa_bits) & top;
  double fraction = ldexp((double)(bits & ((1ULL << element->mantissa_bits) - 1)), -element->mantissa_bits);
  double size = ldexp((exponent > 0) + fraction, (int)sdla_max(exponent, 1) - top / 2);
  if (size > element->largest) size = fraction == 0 ? INFINITY : NAN;
  return (float)(bits >> (element->bits - 1) & 1 ? -size : size);
}

/* Decimals give a narrow constant to six digits or so, which is enough to find it again. */
static float nearest_in(sdla_format format, double real) {
  const sdla_element *element = &sdla_formats[format].element;
  if (format == SDLA_FP32 || !isfinite(real)) return (float)real;
  int step = ilogb(fmax(fabs(real), element->smallest_normal)) - element->mantissa_bits;
  return (float)ldexp(nearbyint(ldexp(real, -step)), step);
}

static void lower_constant(ttir_lowering *self, int variant) {
  (void)variant;
  const char *text = self->operation->text + strspn(self->operation->text, " ");
  sdla_ttir_type type = strchr(text, ':') ? ttir_result_type(self) : ttir_type(self, "i1");
  if (ttir_starts(text, "dense<")) text += strlen("dense<");
  if (!*text || !strchr("tf-0123456789", *text) || type.pointer || type.descriptor)
    ttir_refuse(self, "a constant must be one number");
  if (type.bits) {
    int64_t integer = ttir_starts(text, "true") ? 1 : strtoll(text, NULL, 10);
    ttir_result(self, 0, ttir_integer(type, sdla_ir_constant(self->ir, type.bits == 1 ? integer != 0 : integer)));
    return;
  }
  float real = ttir_starts(text, "0x") ? real_of_bits(type.format, strtoull(text, NULL, 16))
                                       : nearest_in(type.format, strtod(text, NULL));
  ttir_result(self, 0, ttir_of_node(type, ttir_constant(self, real)));
}

/* What stands for no value, as before a loop that always sets it. */
static void lower_poison(ttir_lowering *self, int variant) {
  (void)variant;
  ttir_value value = ttir_integer(ttir_result_type(self), SDLA_ZERO);
  if (value.type.pointer || value.type.descriptor) ttir_refuse(self, "a pointer must have a value here");
  if (ttir_is_real(&value)) value.node = ttir_constant(self, 0);
  ttir_result(self, 0, value);
}

enum { EXP2 = SDLA_TERM_KIND_COUNT, LOG2, RSQRT, FLOOR, CEILING, TRUNCATE, CLAMP, REMAINDER };

ttir_node *ttir_real_operand(ttir_lowering *self, int number) {
  ttir_value first = ttir_operand(self, 0), value = ttir_operand(self, number);
  ttir_require_alike(self, &first, &value);
  if (!ttir_is_real(&value)) ttir_refuse(self, "%s takes real numbers", self->operation->name);
  return ttir_node_of(self, &value);
}

static ttir_node *composite(ttir_lowering *self, int variant, ttir_node *a) {
  switch (variant) {
  case EXP2: return ttir_unary(self, SDLA_TERM_EXP, ttir_by(self, SDLA_TERM_MULTIPLY, a, (float)M_LN2));
  case LOG2: return ttir_by(self, SDLA_TERM_MULTIPLY, ttir_unary(self, SDLA_TERM_LOG, a), (float)M_LOG2E);
  case RSQRT: return ttir_binary(self, SDLA_TERM_DIVIDE, ttir_constant(self, 1), ttir_unary(self, SDLA_TERM_SQRT, a));
  case FLOOR: return ttir_floor(self, a);
  case CEILING: return ttir_unary(self, SDLA_TERM_NEGATE, ttir_floor(self, ttir_unary(self, SDLA_TERM_NEGATE, a)));
  case TRUNCATE: return ttir_truncated(self, a);
  case CLAMP:
    return ttir_binary(self, SDLA_TERM_MIN, ttir_binary(self, SDLA_TERM_MAX, a, ttir_real_operand(self, 1)),
                       ttir_real_operand(self, 2));
  default: break;
  }
  ttir_node *b = ttir_real_operand(self, 1), *whole = ttir_truncated(self, ttir_binary(self, SDLA_TERM_DIVIDE, a, b));
  return ttir_term(self, SDLA_TERM_FMA, ttir_unary(self, SDLA_TERM_NEGATE, whole), b, a);
}

static void lower_real(ttir_lowering *self, int variant) {
  ttir_node *operands[3] = {ttir_real_operand(self, 0)};
  for (int i = 1; variant < EXP2 && i < sdla_term_kinds[variant].operands && i < 3; i++)
    operands[i] = ttir_real_operand(self, i);
  ttir_node *node = variant < EXP2 ? ttir_term(self, (sdla_term_kind)variant, operands[0], operands[1], operands[2])
                                   : composite(self, variant, operands[0]);
  sdla_ttir_type type = ttir_operand(self, 0).type;
  ttir_result(self, 0, ttir_of_node(type, ttir_rounded(self, node, type.format)));
}

/* The package's libdevice names its functions as the math dialect does. */
static void lower_external(ttir_lowering *self, int variant) {
  (void)variant;
  const char *symbol = ttir_after(self, "symbol = \"");
  const char *name = sdla_arena_format(self->arena, "math.%.*s", (int)strcspn(symbol, "\""), symbol);
  const ttir_rule *rule = ttir_rule_for(name);
  if (!rule) ttir_refuse(self, "the external function %s is not supported", name + strlen("math."));
  rule->lower(self, rule->variant);
}

const ttir_rule ttir_real_rules[] = {
    {"arith.constant", lower_constant},
    {"ub.poison", lower_poison},
    {"arith.addf", lower_real, SDLA_TERM_ADD},
    {"arith.subf", lower_real, SDLA_TERM_SUBTRACT},
    {"arith.mulf", lower_real, SDLA_TERM_MULTIPLY},
    {"arith.divf", lower_real, SDLA_TERM_DIVIDE},
    {"tt.precise_divf", lower_real, SDLA_TERM_DIVIDE},
    {"arith.remf", lower_real, REMAINDER},
    {"arith.negf", lower_real, SDLA_TERM_NEGATE},
    {"arith.minnumf", lower_real, SDLA_TERM_MIN},
    {"arith.maxnumf", lower_real, SDLA_TERM_MAX},
    {"arith.minimumf", lower_real, SDLA_TERM_MIN},
    {"arith.maximumf", lower_real, SDLA_TERM_MAX},
    {"tt.clampf", lower_real, CLAMP},
    {"math.absf", lower_real, SDLA_TERM_ABS},
    {"math.fma", lower_real, SDLA_TERM_FMA},
    {"math.sqrt", lower_real, SDLA_TERM_SQRT},
    {"tt.precise_sqrt", lower_real, SDLA_TERM_SQRT},
    {"math.rsqrt", lower_real, RSQRT},
    {"math.exp", lower_real, SDLA_TERM_EXP},
    {"math.exp2", lower_real, EXP2},
    {"math.log", lower_real, SDLA_TERM_LOG},
    {"math.log2", lower_real, LOG2},
    {"math.sin", lower_real, SDLA_TERM_SIN},
    {"math.cos", lower_real, SDLA_TERM_COS},
    {"math.tanh", lower_real, SDLA_TERM_TANH},
    {"math.erf", lower_real, SDLA_TERM_ERF},
    {"math.floor", lower_real, FLOOR},
    {"math.ceil", lower_real, CEILING},
    {"math.trunc", lower_real, TRUNCATE},
    {"tt.extern_elementwise", lower_external},
    {0},
};

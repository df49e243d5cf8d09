/* The fused expression that a vector instruction carries: a short list of FP32 operations, applied row by row.
 * A node is either one value per element or, like the result of a reduction, one value per row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SDLA_MAX_TERMS = 64, SDLA_MAX_INPUTS = 8, SDLA_MAX_OUTPUTS = 4, SDLA_MAX_SCALARS = 6 };

typedef enum {
  /* Leaves; `a` is the number of the input, the scalar or the axis. */
  SDLA_TERM_INPUT,
  SDLA_TERM_ROW_INPUT, /* an input with one value per row */
  SDLA_TERM_SCALAR,    /* an integer from the control processor */
  SDLA_TERM_INDEX,     /* the element's place along one of the four axes; 3 is the column */
  SDLA_TERM_CONSTANT,
  /* Of a. */
  SDLA_TERM_NEGATE,
  SDLA_TERM_ABS,
  SDLA_TERM_SQRT,
  SDLA_TERM_EXP,
  SDLA_TERM_LOG,
  SDLA_TERM_TANH,
  SDLA_TERM_ERF,
  SDLA_TERM_SIN,
  SDLA_TERM_COS,
  SDLA_TERM_SWAP_HALVES, /* the row's second half, then its first */
  SDLA_TERM_ROW_SUM,     /* 16 interleaved partial sums, then a tree, whatever the host */
  SDLA_TERM_ROW_MAX,
  /* Of a and b. Comparisons give 0 or 1. */
  SDLA_TERM_ADD,
  SDLA_TERM_SUBTRACT,
  SDLA_TERM_MULTIPLY,
  SDLA_TERM_DIVIDE,
  SDLA_TERM_MIN,
  SDLA_TERM_MAX,
  SDLA_TERM_LESS,
  SDLA_TERM_EQUAL,
  /* Of a, b and c. */
  SDLA_TERM_FMA,    /* a * b + c, rounded once */
  SDLA_TERM_SELECT, /* a != 0 ? b : c */
  SDLA_TERM_KIND_COUNT
} sdla_term_kind;

typedef struct {
  const char *name;
  int operands;
  bool transcendental;
  bool crosses_columns; /* it needs the whole row */
} sdla_term_info;

extern const sdla_term_info sdla_term_kinds[SDLA_TERM_KIND_COUNT];

/* Operands are earlier terms. No padding, so that expressions compare with memcmp. */
typedef struct {
  uint8_t kind, a, b, c;
  float constant;
} sdla_term;

/* Start from zeros. An output may be the very memory of an input. */
typedef struct {
  sdla_term terms[SDLA_MAX_TERMS];
  uint8_t outputs[SDLA_MAX_OUTPUTS];
  uint8_t term_count, input_count, output_count, scalar_count;
  uint32_t too_large; /* set, and kept, once anything is added past a limit */
  uint32_t segments;  /* if not 0, exp, tanh and erf are piecewise linear: see the non-linear unit in docs/fmct.md */
  uint64_t per_row;   /* a bit for each term */
  uint64_t exact;     /* a bit for each term that is an integer, and a warning if FP32 rounds it */
} sdla_expression;

/* These return the term's number, and reuse an equal term. Unused operands are 0. */
int sdla_term_add(sdla_expression *expression, sdla_term_kind kind, int a, int b, int c);
int sdla_term_constant(sdla_expression *expression, float value);
static inline int sdla_term_unary(sdla_expression *expression, sdla_term_kind kind, int a) {
  return sdla_term_add(expression, kind, a, 0, 0);
}
static inline int sdla_term_binary(sdla_expression *expression, sdla_term_kind kind, int a, int b) {
  return sdla_term_add(expression, kind, a, b, 0);
}
static inline int sdla_term_multiply(sdla_expression *expression, int a, int b) {
  return sdla_term_binary(expression, SDLA_TERM_MULTIPLY, a, b);
}
static inline int sdla_term_input(sdla_expression *expression, int number) {
  return sdla_term_unary(expression, SDLA_TERM_INPUT, number);
}

void sdla_expression_output(sdla_expression *expression, int term);

static inline int sdla_term_make_exact(sdla_expression *expression, int term) {
  expression->exact |= (uint64_t)1 << term;
  return term;
}

static inline bool sdla_term_is_per_row(const sdla_expression *expression, int term) {
  return expression->per_row >> term & 1;
}
bool sdla_expression_crosses_columns(const sdla_expression *expression);

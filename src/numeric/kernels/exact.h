/* Holds the terms that an expression calls exact to what integer arithmetic would give: docs/isa.md.
 * A double holds every result that could pass. */
#pragma once

#include "numeric/kernels/evaluation.h"

#include <math.h>

#define PAST_INT32 0x1p31

static inline double held_by(const evaluation *run, int term, int64_t row, int64_t column) {
  return row_of(run->terms[term], row)[column * run->terms[term].step];
}

/* What it was before FP32 took it. */
static inline double source_of(const evaluation *run, int number, int64_t row, int64_t column) {
  sdla_term term = run->expression->terms[number];
  if (term.kind == SDLA_TERM_SCALAR) return (double)run->scalars[term.a];
  if (term.kind > SDLA_TERM_ROW_INPUT || run->inputs[term.a].array.format != SDLA_INT32)
    return held_by(run, number, row, column);
  sdla_matrix window = window_on(run, &run->inputs[term.a]);
  int64_t at = window.offset + (window.rows > 1) * row * window.row_stride +
               (window.columns > 1) * column * window.column_stride;
  int32_t integer;
  memcpy(&integer, (const char *)window.array.codes + at * (int64_t)sizeof integer, sizeof integer);
  return integer;
}

/* The largest int32 serves as an infinity. FP32 holds it as 2^31, which does for all but arithmetic. */
static inline double operand_of(const evaluation *run, int number, int64_t row, int64_t column) {
  double value = source_of(run, number, row, column);
  return value == PAST_INT32 && run->expression->terms[number].kind != SDLA_TERM_CONSTANT ? INT32_MAX : value;
}

/* 0, or else the integer that was lost. */
static inline double loss_at(const evaluation *run, int number, int64_t row, int64_t column) {
  sdla_term term = run->expression->terms[number];
  double held = held_by(run, number, row, column), right = 0;
  if (term.kind <= SDLA_TERM_SCALAR) {
    right = source_of(run, number, row, column);
    bool summed = term.kind != SDLA_TERM_SCALAR && run->inputs[term.a].array.format != SDLA_INT32;
    return (summed ? fabs(held) < 0x1p24 : held == right || right == INT32_MAX) ? 0 : right;
  }
  bool binary = sdla_term_kinds[term.kind].operands == 2;
  double a = binary ? operand_of(run, term.a, row, column) : 0, b = binary ? operand_of(run, term.b, row, column) : 0;
  switch (term.kind) {
  case SDLA_TERM_LESS: return held == (a < b) ? 0 : fabs(a) > fabs(b) ? a : b;
  case SDLA_TERM_EQUAL: return held == (a == b) ? 0 : fabs(a) > fabs(b) ? a : b;
  case SDLA_TERM_DIVIDE: return b == 0 || trunc(held) == trunc(a / b) ? 0 : fabs(a) > fabs(b) ? a : b;
  case SDLA_TERM_ADD: right = a + b; break;
  case SDLA_TERM_SUBTRACT: right = a - b; break;
  case SDLA_TERM_MULTIPLY: right = a * b; break;
  case SDLA_TERM_ROW_SUM:
    for (int64_t at = 0; at < run->columns; at++) right += operand_of(run, term.a, row, at);
    break;
  default: return 0;
  }
  /* A division by zero has no result to lose. Where a sum is 0, its terms were too large. */
  if (!isfinite(right) || (held == right && right >= -PAST_INT32 && right < PAST_INT32)) return 0;
  return right != 0 ? right : 0x1p24;
}

static inline double first_loss(const evaluation *run) {
  for (uint64_t left = run->expression->exact; left; left &= left - 1) {
    int number = __builtin_ctzll(left);
    for (int64_t row = 0; row < rows_of(run, run->terms[number]); row++)
      for (int64_t column = 0; column < columns_of(run, run->terms[number]); column++) {
        double loss = loss_at(run, number, row, column);
        if (loss != 0) return loss;
      }
  }
  return 0;
}

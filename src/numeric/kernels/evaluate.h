/* The interpreter of expressions. It takes a tile of rows at a time through all the terms, so that the cost of choosing
 * an operation is shared by hundreds of values and the terms stay in the first-level cache. */
#pragma once

#include "numeric/kernels/exact.h"
#include "numeric/kernels/functions.h"

#include <assert.h>

INLINE floats operate(sdla_term_kind kind, floats a, floats b, floats c) {
  switch (kind) {
  case SDLA_TERM_NEGATE: return -a;
  case SDLA_TERM_ABS: return magnitude_of(a);
  case SDLA_TERM_SQRT: return square_root(a);
  case SDLA_TERM_EXP: return exponential(a);
  case SDLA_TERM_LOG: return logarithm(a);
  case SDLA_TERM_TANH: return hyperbolic_tangent(a);
  case SDLA_TERM_ERF: return error_function(a);
  case SDLA_TERM_SIN: return sine(a);
  case SDLA_TERM_COS: return cosine(a);
  case SDLA_TERM_ADD: return a + b;
  case SDLA_TERM_SUBTRACT: return a - b;
  case SDLA_TERM_MULTIPLY: return a * b;
  case SDLA_TERM_DIVIDE: return a / b;
  case SDLA_TERM_MIN: return choose(is_nan(a), a, smaller(a, b));
  case SDLA_TERM_MAX: return choose(is_nan(a), a, larger(a, b));
  case SDLA_TERM_LESS: return choose(less(a, b), splat(1), splat(0));
  case SDLA_TERM_EQUAL: return choose(equal(a, b), splat(1), splat(0));
  case SDLA_TERM_FMA: return fused(a, b, c);
  default: return choose(equal(a, splat(0)), c, b);
  }
}

INLINE term_tile new_tile(evaluation *run, bool rows_differ, bool columns_differ) {
  int64_t width = columns_differ ? sdla_padded(run->columns) : SDLA_WIDEST_LANES;
  term_tile tile = {run->free_space, rows_differ ? (int32_t)width : 0, columns_differ};
  run->free_space += rows_differ ? run->rows * width : width;
  return tile;
}

INLINE floats load_term(term_tile tile, int64_t row, int64_t at) { return load(row_of(tile, row) + (at & -tile.step)); }

INLINE term_tile apply(evaluation *run, sdla_term term, sdla_term_kind kind, int operands) {
  term_tile a = run->terms[term.a], b = operands > 1 ? run->terms[term.b] : a;
  term_tile c = operands > 2 ? run->terms[term.c] : a;
  term_tile result = new_tile(run, a.pitch | b.pitch | c.pitch, a.step | b.step | c.step);
  int64_t rows = rows_of(run, result), columns = columns_of(run, result);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t at = 0; at < columns; at += LANES)
      store(row_of(result, row) + at,
            operate(kind, load_term(a, row, at), load_term(b, row, at), load_term(c, row, at)));
  return result;
}

/* The straight line between the function's values at the multiples of `width` on either side. Far out, where exp
 * leaves the range of FP32 and the others are flat, it is the function itself. */
static inline term_tile interpolate(evaluation *run, sdla_term term, float width) {
  term_tile a = run->terms[term.a], result = new_tile(run, a.pitch, a.step);
  for (int64_t row = 0; row < rows_of(run, result); row++)
    for (int64_t at = 0; at < columns_of(run, result); at += LANES) {
      floats x = load_term(a, row, at);
      mask inside = less(magnitude_of(x), splat(80));
      floats place = choose(inside, x, splat(0)) / splat(width), knot = from_integer(to_integer(place));
      knot = choose(less(place, knot), knot - splat(1), knot);
      floats ends[2];
      for (int end = 0; end < 2; end++) {
        floats point = choose(inside, (knot + splat((float)end)) * splat(width), x);
        ends[end] = term.kind == SDLA_TERM_EXP    ? exponential(point)
                    : term.kind == SDLA_TERM_TANH ? hyperbolic_tangent(point)
                                                  : error_function(point);
      }
      store(row_of(result, row) + at, choose(inside, fused(ends[1] - ends[0], place - knot, ends[0]), ends[0]));
    }
  return result;
}

/* Column i joins partial result i % 16. Then the upper half of those is folded on the lower until one is left. */
INLINE floats reduce_row(term_tile tile, int64_t row, int64_t columns, sdla_term_kind kind, floats identity) {
  enum { PARTIALS = 16, VECTORS = PARTIALS / LANES };
  floats partial[VECTORS], nans[VECTORS];
  UNROLLED for (int i = 0; i < VECTORS; i++) partial[i] = nans[i] = identity;
  int64_t at = 0;
  for (; at + PARTIALS <= columns; at += PARTIALS) {
    UNROLLED for (int64_t i = 0; i < VECTORS; i++) {
      floats value = load_term(tile, row, at + i * LANES);
      /* A maximum keeps its NaNs on the side, which shortens its chain. */
      partial[i] = kind == SDLA_TERM_MAX ? larger(partial[i], value) : operate(kind, partial[i], value, identity);
      if (kind == SDLA_TERM_MAX) nans[i] = choose(is_nan(value), value, nans[i]);
    }
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) partial[i] = choose(is_nan(nans[i]), nans[i], partial[i]);
  UNROLLED for (int i = 0; i < VECTORS; i++, at += LANES) {
    if (at >= columns) continue;
    mask inside = is_before(columns, at);
    partial[i] = operate(kind, partial[i], choose(inside, load_term(tile, row, at), identity), identity);
  }
  for (int half = VECTORS / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++) partial[i] = operate(kind, partial[i], partial[i + half], identity);
  UNROLLED for (uint32_t half = LANES / 2; half > 0; half /= 2) {
    partial[0] = operate(kind, partial[0], permute(partial[0], lane_numbers() ^ half), identity);
  }
  return splat(first_lane(partial[0]));
}

INLINE term_tile reduce(evaluation *run, term_tile a, sdla_term_kind kind, float identity) {
  term_tile result = new_tile(run, a.pitch, false);
  for (int64_t row = 0; row < rows_of(run, result); row++)
    store(row_of(result, row), reduce_row(a, row, run->columns, kind, splat(identity)));
  return result;
}

static inline term_tile swap_halves(evaluation *run, term_tile a) {
  if (!a.step) return a;
  term_tile result = new_tile(run, a.pitch, true);
  int64_t first = run->columns / 2, second = run->columns - first;
  for (int64_t row = 0; row < rows_of(run, result); row++) {
    memcpy(row_of(result, row), row_of(a, row) + first, (size_t)second * sizeof(float));
    memcpy(row_of(result, row) + second, row_of(a, row), (size_t)first * sizeof(float));
  }
  return result;
}

INLINE term_tile uniform(evaluation *run, float value) {
  term_tile result = new_tile(run, false, false);
  store(result.values, splat(value));
  return result;
}

static inline term_tile index_along(evaluation *run, int axis) {
  term_tile result = new_tile(run, axis == run->row_axis, axis == SDLA_LAST_AXIS);
  for (int64_t row = 0; row < rows_of(run, result); row++)
    for (int64_t at = 0; at < columns_of(run, result); at += LANES)
      store(row_of(result, row) + at,
            from_integer(lane_numbers() * (uint32_t)result.step + (uint32_t)(run->start[axis] + row + at)));
  return result;
}

/* An input that is also an output's term is copied, since another output may overwrite it first. */
INLINE bool can_stay_in_place(const evaluation *run, const sdla_matrix *window, int number) {
  if (window->array.format != SDLA_FP32 || window->column_stride != 1 || window->columns % SDLA_WIDEST_LANES ||
      window->row_stride != (int32_t)window->row_stride || (uintptr_t)window->array.codes % sizeof(float))
    return false;
  for (int i = 0; i < run->expression->output_count; i++)
    if (run->expression->outputs[i] == number) return false;
  return true;
}

static inline term_tile read_input(evaluation *run, const sdla_view *view, int number) {
  sdla_matrix window = window_on(run, view);
  if (can_stay_in_place(run, &window, number))
    return (term_tile){(float *)window.array.codes + window.offset, window.rows > 1 ? (int32_t)window.row_stride : 0,
                       1};
  term_tile result = new_tile(run, window.rows > 1, window.columns > 1);
  decode((sdla_rows){result.values, result.pitch}, &window);
  if (!result.step)
    for (int64_t row = 0; row < window.rows; row++) store(row_of(result, row), splat(*row_of(result, row)));
  return result;
}

/* For a window of whole, contiguous vectors. */
INLINE void write_vectors(const sdla_matrix *window, term_tile tile, code_kind coding) {
  const int size = code_bits(coding) / 8;
  for (int64_t row = 0; row < window->rows; row++) {
    char *codes = (char *)window->array.codes + (window->offset + row * window->row_stride) * size;
    for (int64_t at = 0; at < window->columns; at += LANES)
      store_codes(codes + at * size, code_of(with_one_nan(load_term(tile, row, at)), coding, NULL, 0, 0), size, LANES);
  }
}

static inline void write_output(evaluation *run, const sdla_view *view, term_tile tile) {
  /* One value for a row waits for the row's last tile, as it may replace an input that the others need. */
  if (view->extents[SDLA_LAST_AXIS] == 1 && !run->ends_rows) return;
  const sdla_matrix window = window_on(run, view);
  bool in_vectors = window.column_stride == 1 && window.columns % LANES == 0;
  if (in_vectors && window.array.format == SDLA_FP32) {
    write_vectors(&window, tile, FP32_CODES);
    return;
  }
  if (in_vectors && window.array.format == SDLA_BF16) {
    write_vectors(&window, tile, BF16_CODES);
    return;
  }
  float *free_space = run->free_space;
  term_tile result = new_tile(run, tile.pitch, window.columns > 1);
  for (int64_t row = 0, rows = rows_of(run, result); row < rows; row++)
    for (int64_t at = 0; at < window.columns; at += LANES)
      store(row_of(result, row) + at, with_one_nan(load_term(tile, row, at)));
  encode(&window, (sdla_rows){result.values, result.pitch}, &sdla_default_cast);
  run->free_space = free_space;
}

INLINE term_tile compute_term(evaluation *run, int number) {
  sdla_term term = run->expression->terms[number];
  uint32_t segments = run->expression->segments;
  if (segments && (term.kind == SDLA_TERM_EXP || term.kind == SDLA_TERM_TANH || term.kind == SDLA_TERM_ERF))
    return interpolate(run, term, (term.kind == SDLA_TERM_EXP ? (float)M_LN2 : 1) / (float)segments);
  switch (term.kind) {
  case SDLA_TERM_INPUT:
  case SDLA_TERM_ROW_INPUT: return read_input(run, &run->inputs[term.a], number);
  case SDLA_TERM_SCALAR: return uniform(run, (float)run->scalars[term.a]);
  case SDLA_TERM_INDEX: return index_along(run, term.a);
  case SDLA_TERM_CONSTANT: return uniform(run, term.constant);
  case SDLA_TERM_SWAP_HALVES: return swap_halves(run, run->terms[term.a]);
  case SDLA_TERM_ROW_SUM: return reduce(run, run->terms[term.a], SDLA_TERM_ADD, 0);
  case SDLA_TERM_ROW_MAX: return reduce(run, run->terms[term.a], SDLA_TERM_MAX, -INFINITY);
  case SDLA_TERM_NEGATE: return apply(run, term, SDLA_TERM_NEGATE, 1);
  case SDLA_TERM_ABS: return apply(run, term, SDLA_TERM_ABS, 1);
  case SDLA_TERM_SQRT: return apply(run, term, SDLA_TERM_SQRT, 1);
  case SDLA_TERM_EXP: return apply(run, term, SDLA_TERM_EXP, 1);
  case SDLA_TERM_LOG: return apply(run, term, SDLA_TERM_LOG, 1);
  case SDLA_TERM_TANH: return apply(run, term, SDLA_TERM_TANH, 1);
  case SDLA_TERM_ERF: return apply(run, term, SDLA_TERM_ERF, 1);
  case SDLA_TERM_SIN: return apply(run, term, SDLA_TERM_SIN, 1);
  case SDLA_TERM_COS: return apply(run, term, SDLA_TERM_COS, 1);
  case SDLA_TERM_ADD: return apply(run, term, SDLA_TERM_ADD, 2);
  case SDLA_TERM_SUBTRACT: return apply(run, term, SDLA_TERM_SUBTRACT, 2);
  case SDLA_TERM_MULTIPLY: return apply(run, term, SDLA_TERM_MULTIPLY, 2);
  case SDLA_TERM_DIVIDE: return apply(run, term, SDLA_TERM_DIVIDE, 2);
  case SDLA_TERM_MIN: return apply(run, term, SDLA_TERM_MIN, 2);
  case SDLA_TERM_MAX: return apply(run, term, SDLA_TERM_MAX, 2);
  case SDLA_TERM_LESS: return apply(run, term, SDLA_TERM_LESS, 2);
  case SDLA_TERM_EQUAL: return apply(run, term, SDLA_TERM_EQUAL, 2);
  case SDLA_TERM_FMA: return apply(run, term, SDLA_TERM_FMA, 3);
  default: assert(term.kind == SDLA_TERM_SELECT); return apply(run, term, SDLA_TERM_SELECT, 3);
  }
}

static inline double evaluate_tile(evaluation *run, float *scratch) {
  const sdla_expression *expression = run->expression;
  run->free_space = scratch;
  for (int i = 0; i < expression->term_count; i++) run->terms[i] = compute_term(run, i);
  double loss = expression->exact ? first_loss(run) : 0;
  for (int i = 0; i < expression->output_count; i++)
    write_output(run, &run->outputs[i], run->terms[expression->outputs[i]]);
  return loss;
}

/* Moves to the next tile, and says whether there is one. */
INLINE bool advance(evaluation *run, const int64_t extents[SDLA_MAX_RANK]) {
  for (int axis = SDLA_LAST_AXIS; axis >= 0; axis--) {
    run->start[axis] += axis == SDLA_LAST_AXIS ? run->columns : axis == run->row_axis ? run->rows : 1;
    if (run->start[axis] < extents[axis]) return true;
    run->start[axis] = 0;
  }
  return false;
}

static inline double evaluate(sdla_host *host, const sdla_expression *expression, const int64_t extents[SDLA_MAX_RANK],
                              const sdla_view *inputs, const int64_t *scalars, const sdla_view *outputs) {
  int64_t columns = extents[SDLA_LAST_AXIS];
  if (columns > SDLA_TILE_VALUES && !sdla_expression_crosses_columns(expression)) columns = SDLA_TILE_VALUES;
  assert(columns <= host->longest_row);
  int64_t rows = sdla_max(1, SDLA_TILE_VALUES / sdla_padded(columns));

  evaluation run; /* not zeroed, which would cost as much as a short row */
  run.expression = expression, run.inputs = inputs, run.outputs = outputs, run.scalars = scalars;
  run.row_axis = extents[2] > 1 ? 2 : extents[1] > 1;
  memset(run.start, 0, sizeof run.start);
  double loss = 0;
  do {
    run.rows = sdla_min(rows, extents[run.row_axis] - run.start[run.row_axis]);
    run.columns = sdla_min(columns, extents[SDLA_LAST_AXIS] - run.start[SDLA_LAST_AXIS]);
    run.ends_rows = run.start[SDLA_LAST_AXIS] + run.columns == extents[SDLA_LAST_AXIS];
    double lost = evaluate_tile(&run, host->terms);
    if (loss == 0) loss = lost;
  } while (advance(&run, extents));
  return loss;
}

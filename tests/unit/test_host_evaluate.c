/* The interpreter of expressions and its functions, on every set of kernels. */
#include "support/arrays.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static float *apply(sdla_arena *arena, sdla_host_kind kind, sdla_term_kind function, float *arguments, int64_t count) {
  sdla_expression expression = {0};
  sdla_expression_output(&expression, sdla_term_unary(&expression, function, sdla_term_input(&expression, 0)));
  sdla_view input = test_row(arguments, count), output = test_row(SDLA_NEW(arena, float, count), count);
  sdla_host_evaluate(sdla_host_create(arena, kind, count), &expression, input.extents, &input, NULL, &output);
  return output.array.codes;
}

enum { ARGUMENTS = 150000 };

/* The edges, then any bits at all, ordinary sizes, and floats near multiples of a right angle. */
static float *draw_arguments(sdla_arena *arena) {
  static const float edges[] = {0,          -0.0F,      1,       -1,       INFINITY, -INFINITY, NAN,   0x1p-149F, 1e7F,
                                88.722832F, 88.722839F, -87.33F, -103.97F, -103.98F, 0x1p20F,   0.75F, 3.4e38F};
  float *arguments = SDLA_NEW(arena, float, ARGUMENTS);
  sdla_random random = {.seed = 1};
  for (int i = 0; i < ARGUMENTS; i++) {
    uint64_t bits = sdla_random_bits(&random);
    double size = ldexp(sdla_random_fraction(&random) - 0.5, (int)(bits % 10));
    if (i % 3 == 0) memcpy(&arguments[i], &bits, sizeof(float));
    if (i % 3 == 1) arguments[i] = (float)size;
    if (i % 3 == 2) arguments[i] = (float)(M_PI_2 * floor(size * 40000));
  }
  memcpy(arguments, edges, sizeof edges);
  return arguments;
}

static void assert_within_two_ulps(float value, double exact, float argument) {
  if (isnan(exact) && isnan(value)) return;
  int exponent = exact == 0 || !isfinite(exact) ? -126 : (int)sdla_max(ilogb(exact), -126);
  if (!signbit(value) != !signbit(exact)) fail_msg("at %a, %a has the wrong sign", argument, value);
  if (value != (float)exact && !(fabs(value - exact) <= ldexp(2, exponent - 23)))
    fail_msg("at %a, %a should be %a", argument, value, exact);
}

static void functions_are_within_two_ulps_and_alike_on_every_host(void **state) {
  static const struct {
    sdla_term_kind kind;
    double (*exact)(double);
  } functions[] = {{SDLA_TERM_EXP, exp}, {SDLA_TERM_LOG, log}, {SDLA_TERM_TANH, tanh}, {SDLA_TERM_ERF, erf},
                   {SDLA_TERM_SIN, sin}, {SDLA_TERM_COS, cos}, {SDLA_TERM_SQRT, sqrt}};
  float *arguments = draw_arguments(*state);
  for (int f = 0; f < SDLA_COUNT(functions); f++) {
    float *plain = apply(*state, SDLA_HOST_PLAIN, functions[f].kind, arguments, ARGUMENTS);
    for (int i = 0; i < ARGUMENTS; i++)
      assert_within_two_ulps(plain[i], functions[f].exact(arguments[i]), arguments[i]);
    EACH_HOST_KIND (kind)
      assert_memory_equal(apply(*state, kind, functions[f].kind, arguments, ARGUMENTS), plain,
                          ARGUMENTS * sizeof(float));
  }
}

static void sine_is_exactly_odd(void **state) {
  float *arguments = draw_arguments(*state);
  float *opposites = apply(*state, sdla_host_best(), SDLA_TERM_NEGATE, arguments, ARGUMENTS);
  float *sines = apply(*state, sdla_host_best(), SDLA_TERM_SIN, arguments, ARGUMENTS);
  float *others = apply(*state, sdla_host_best(), SDLA_TERM_SIN, opposites, ARGUMENTS);
  for (int i = 0; i < ARGUMENTS; i++) assert_true(sines[i] == -others[i] || !isfinite(arguments[i]));
}

static void exp_and_log_are_exact_at_their_fixed_points(void **state) {
  float arguments[] = {0, -INFINITY, 1};
  const float *powers = apply(*state, sdla_host_best(), SDLA_TERM_EXP, arguments, SDLA_COUNT(arguments));
  const float *logarithms = apply(*state, sdla_host_best(), SDLA_TERM_LOG, arguments, SDLA_COUNT(arguments));
  assert_true(powers[0] == 1 && powers[1] == 0 && logarithms[2] == 0);
}

static void a_row_sum_is_sixteen_partial_sums_and_a_tree(void **state) {
  /* Columns 0 and 16 share a partial sum, where the 1 is lost; columns 4 and 12 meet before they join it. */
  float row[17] = {[0] = 0x1p24F, [16] = 1, [4] = 1, [12] = 1};
  EACH_HOST_KIND (kind) assert_true(apply(*state, kind, SDLA_TERM_ROW_SUM, row, 17)[16] == 0x1p24F + 2);
}

static void a_row_maximum_keeps_nan_and_ignores_padding(void **state) {
  float row[] = {-3, -2, -5, NAN, 4};
  EACH_HOST_KIND (kind) {
    assert_true(apply(*state, kind, SDLA_TERM_ROW_MAX, row, 3)[0] == -2);
    assert_true(isnan(apply(*state, kind, SDLA_TERM_ROW_MAX, row, 5)[0]));
  }
}

static void outputs_may_replace_inputs(void **state) {
  enum { COLUMNS = 1600 };
  sdla_expression expression = {0};
  int x = sdla_term_input(&expression, 0), y = sdla_term_input(&expression, 1);
  int factor = sdla_term_unary(&expression, SDLA_TERM_ROW_INPUT, 2);
  sdla_expression_output(&expression, sdla_term_binary(&expression, SDLA_TERM_MULTIPLY, y, factor));
  sdla_expression_output(&expression, x);
  sdla_expression_output(&expression, sdla_term_unary(&expression, SDLA_TERM_NEGATE, factor));
  EACH_HOST_KIND (kind) {
    float first[COLUMNS], second[COLUMNS], third = 3;
    for (int i = 0; i < COLUMNS; i++) first[i] = (float)i, second[i] = (float)-i;
    sdla_view views[] = {test_row(first, COLUMNS), test_row(second, COLUMNS), test_row(&third, 1)};
    sdla_host_evaluate(sdla_host_create(*state, kind, 0), &expression, views[0].extents, views, NULL, views);
    for (int i = 0; i < COLUMNS; i++) assert_true(first[i] == (float)(-3 * i) && second[i] == (float)i);
    assert_true(third == -3);
  }
}

/* A tensor with its axes stored in any order. An input is in any wide format and may have axes to broadcast. */
static sdla_view draw_tensor(sdla_host *host, sdla_arena *arena, sdla_random *random, const int64_t *extents,
                             bool input) {
  static const sdla_format formats[] = {SDLA_FP32, SDLA_FP32, SDLA_BF16, SDLA_FP16};
  sdla_view tensor = {0};
  int64_t values = 1, turn = sdla_max(0, sdla_random_between(random, -6, 3));
  for (int64_t i = SDLA_LAST_AXIS; i >= 0; i--) {
    int64_t axis = (i + turn) % SDLA_MAX_RANK;
    tensor.extents[axis] = input && sdla_random_between(random, 0, 3) == 0 ? 1 : extents[axis];
    tensor.strides[axis] = values;
    values *= tensor.extents[axis];
  }
  sdla_view flat = test_matrix(arena, formats[input ? sdla_random_between(random, 0, 3) : 0], 1, values, values);
  test_fill(host, arena, &flat, random);
  tensor.array = flat.array;
  return tensor;
}

static float value_at(sdla_host *host, const sdla_view *tensor, const int64_t *index) {
  float value;
  sdla_view one = test_row(&value, 1), place = one;
  place.array = tensor->array;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++)
    place.offset += index[axis] % tensor->extents[axis] * tensor->strides[axis];
  sdla_host_copy(host, &one, &place);
  return value;
}

/* column < scalar ? fma(x, swap_halves(y), index 1 - index 2) : min(x, y) / 3 - row_max(x) */
static sdla_expression mixed_expression(void) {
  sdla_expression e = {0};
  int x = sdla_term_input(&e, 0), y = sdla_term_input(&e, 1);
  int place = sdla_term_binary(&e, SDLA_TERM_SUBTRACT, sdla_term_unary(&e, SDLA_TERM_INDEX, 1),
                               sdla_term_unary(&e, SDLA_TERM_INDEX, 2));
  int left = sdla_term_add(&e, SDLA_TERM_FMA, x, sdla_term_unary(&e, SDLA_TERM_SWAP_HALVES, y), place);
  int third =
      sdla_term_binary(&e, SDLA_TERM_DIVIDE, sdla_term_binary(&e, SDLA_TERM_MIN, x, y), sdla_term_constant(&e, 3));
  int right = sdla_term_binary(&e, SDLA_TERM_SUBTRACT, third, sdla_term_unary(&e, SDLA_TERM_ROW_MAX, x));
  int early = sdla_term_binary(&e, SDLA_TERM_LESS, sdla_term_unary(&e, SDLA_TERM_INDEX, 3),
                               sdla_term_unary(&e, SDLA_TERM_SCALAR, 0));
  sdla_expression_output(&e, sdla_term_add(&e, SDLA_TERM_SELECT, early, left, right));
  return e;
}

static void check_mixed_row(sdla_host *host, const sdla_view *inputs, const sdla_view *output, int64_t split,
                            int64_t *at) {
  int64_t columns = output->extents[3];
  float top = -INFINITY;
  for (at[3] = 0; at[3] < columns; at[3]++) top = fmaxf(top, value_at(host, &inputs[0], at));
  for (at[3] = 0; at[3] < columns; at[3]++) {
    const int64_t across[] = {at[0], at[1], at[2], (at[3] + columns / 2) % columns};
    float x = value_at(host, &inputs[0], at), y = value_at(host, &inputs[1], at);
    float left = fmaf(x, value_at(host, &inputs[1], across), (float)(at[1] - at[2]));
    assert_true(value_at(host, output, at) == (at[3] < split ? left : fminf(x, y) / 3 - top));
  }
}

static void any_strides_and_broadcasts_give_the_formula(void **state) {
  static const int64_t widths[] = {1, 2, 7, 16, 30, 64, 100, 576};
  sdla_expression expression = mixed_expression();
  EACH_HOST_KIND (kind) {
    sdla_host *host = sdla_host_create(*state, kind, 576);
    sdla_random random = {.seed = 2};
    for (int trial = 0; trial < 80; trial++) {
      const int64_t extents[] = {1 + trial % 5 / 3, 1 + trial % 3, sdla_max(1, sdla_random_between(&random, -3, 11)),
                                 widths[trial % SDLA_COUNT(widths)]};
      sdla_view inputs[2], output = draw_tensor(host, *state, &random, extents, false);
      for (int i = 0; i < 2; i++) inputs[i] = draw_tensor(host, *state, &random, extents, true);
      int64_t split = sdla_random_between(&random, 0, extents[3]);
      sdla_host_evaluate(host, &expression, extents, inputs, &split, &output);
      for (int64_t row = 0; row < extents[0] * extents[1] * extents[2]; row++)
        check_mixed_row(host, inputs, &output, split,
                        (int64_t[]){row / extents[2] / extents[1], row / extents[2] % extents[1], row % extents[2], 0});
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(functions_are_within_two_ulps_and_alike_on_every_host),
      ARENA_TEST(sine_is_exactly_odd),
      ARENA_TEST(exp_and_log_are_exact_at_their_fixed_points),
      ARENA_TEST(a_row_sum_is_sixteen_partial_sums_and_a_tree),
      ARENA_TEST(a_row_maximum_keeps_nan_and_ignores_padding),
      ARENA_TEST(outputs_may_replace_inputs),
      ARENA_TEST(any_strides_and_broadcasts_give_the_formula),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

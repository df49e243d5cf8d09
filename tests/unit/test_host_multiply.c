/* Products against their definition, bit for bit, on every set of kernels. */
#include "support/arrays.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

typedef struct {
  int64_t m, n, k;
  sdla_format a_stored, a_seen, b_stored, b_seen, c;
  bool b_along_n, accumulate;
  int64_t rounding_depth;
} product_case;

static sdla_view draw_matrix(sdla_host *host, sdla_arena *arena, sdla_random *random, sdla_format format, int64_t rows,
                             int64_t columns) {
  sdla_view matrix =
      test_matrix(arena, format, rows, columns, columns + sdla_max(0, sdla_random_between(random, -9, 9)));
  test_fill(host, arena, &matrix, random);
  return matrix;
}

/* A copy in another format, with the same axis contiguous. */
static sdla_view cast(sdla_host *host, sdla_arena *arena, sdla_view matrix, sdla_format format) {
  bool turned = matrix.strides[3] != 1;
  if (turned) matrix = test_transposed(matrix);
  sdla_view copy = test_matrix(arena, format, matrix.extents[2], matrix.extents[3], matrix.extents[3]);
  sdla_host_copy(host, &copy, &matrix);
  return turned ? test_transposed(copy) : copy;
}

/* An operand as the tensor unit sees it, with a scale beside each element. */
typedef struct {
  float *elements, *scales;
  int64_t block; /* along k, or INT32_MAX */
} factor;

/* Reads the scale of a block, and replaces it by 1. */
static float take_scale(const sdla_array *array, int64_t block) {
  static const uint32_t ones[] = {0, 127, 15 << 3, 0x3f80, 0x3f800000};
  const sdla_format_info *info = &sdla_formats[array->format];
  uint32_t code = 0;
  char *place = (char *)array->scales + block * info->block_scale_bytes;
  memcpy(&code, place, (size_t)info->block_scale_bytes);
  memcpy(place, &ones[info->scale], (size_t)info->block_scale_bytes);
  if (info->scale == SDLA_SCALE_E8M0) return ldexpf(1, (int)code - 127);
  if (info->scale == SDLA_SCALE_E5M3)
    return code < 8 ? (float)code * 0x1p-17F : ldexpf((float)(8 + code % 8), (int)code / 8 - 18);
  float scale;
  code <<= info->scale == SDLA_SCALE_BF16 ? 16 : 0;
  memcpy(&scale, &code, sizeof scale);
  return scale;
}

static factor define_factor(sdla_host *host, sdla_arena *arena, sdla_view stored, sdla_format format) {
  sdla_view seen = cast(host, arena, stored, format);
  bool has_scales = sdla_format_is_scaled(format) && stored.strides[3] == 1;
  int64_t k = seen.extents[3], count = seen.extents[2] * k;
  factor result = {NULL, SDLA_NEW(arena, float, count), has_scales ? sdla_formats[format].block_values : INT32_MAX};
  for (int64_t i = 0; i < count; i++)
    result.scales[i] = !has_scales ? 1
                       : i % k % result.block
                           ? result.scales[i - 1]
                           : take_scale(&seen.array, (i / k * seen.strides[2] + i % k) / result.block);
  result.elements = test_values(host, arena, &seen);
  return result;
}

static float rounded_to(sdla_host *host, sdla_format format, float value) {
  uint32_t code;
  sdla_view wide = test_row(&value, 1), narrow = wide;
  narrow.array = (sdla_array){format, &code, NULL};
  sdla_host_copy(host, &narrow, &wide);
  sdla_host_copy(host, &wide, &narrow);
  return value;
}

static float *define_product(sdla_host *host, sdla_arena *arena, const product_case *shape,
                             const sdla_host_product *product) {
  factor a = define_factor(host, arena, product->a, shape->a_seen);
  factor b = define_factor(host, arena, product->b, shape->b_seen);
  int64_t group = sdla_min(a.block, b.block), step = shape->rounding_depth ? shape->rounding_depth : shape->k;
  step = sdla_round_up(step, sdla_max(1, sdla_max(a.block % INT32_MAX, b.block % INT32_MAX)));
  float *c = test_values(host, arena, &product->c);
  for (int64_t i = 0; i < shape->m * shape->n; i++) {
    float sum = shape->accumulate ? c[i] : 0, partial = 0, *chain = group == INT32_MAX ? &sum : &partial;
    for (int64_t done = 1, at_a = i / shape->n * shape->k, at_b = i % shape->n * shape->k; done <= shape->k;
         done++, at_a++, at_b++) {
      *chain = fmaf(a.elements[at_a], b.elements[at_b], *chain);
      if (chain == &partial && (done % group == 0 || done == shape->k))
        sum = fmaf(partial, a.scales[at_a] * b.scales[at_b], sum), partial = 0;
      if (done % step == 0 || done == shape->k) sum = rounded_to(host, shape->c, sum);
    }
    c[i] = sum;
  }
  return c;
}

static void check_product(sdla_arena *parent, sdla_random *random, product_case shape) {
  sdla_arena *arena = sdla_arena_child(parent);
  sdla_host *host = sdla_host_create(arena, SDLA_HOST_PLAIN, 0);
  sdla_host_product product = {.a_format = shape.a_seen,
                               .b_format = shape.b_seen,
                               .accumulate = shape.accumulate,
                               .rounding_depth = shape.rounding_depth};
  product.a = draw_matrix(host, arena, random, shape.a_stored, shape.m, shape.k);
  product.b = shape.b_along_n ? test_transposed(draw_matrix(host, arena, random, shape.b_stored, shape.k, shape.n))
                              : draw_matrix(host, arena, random, shape.b_stored, shape.n, shape.k);
  product.c = draw_matrix(host, arena, random, shape.c, shape.m, shape.n);
  sdla_view before = cast(host, arena, product.c, shape.c);
  float *expected = define_product(host, arena, &shape, &product);
  EACH_HOST_KIND (kind) {
    sdla_host_copy(host, &product.c, &before);
    sdla_host_multiply(sdla_host_create(arena, kind, 0), &product);
    float *got = test_values(host, arena, &product.c);
    for (int64_t i = 0; i < shape.m * shape.n; i++)
      if (got[i] != expected[i])
        fail_msg("kernels %d, %s as %s by %s as %s, %d x %d x %d: %a at %d should be %a", kind,
                 sdla_formats[shape.a_stored].name, sdla_formats[shape.a_seen].name, sdla_formats[shape.b_stored].name,
                 sdla_formats[shape.b_seen].name, (int)shape.m, (int)shape.n, (int)shape.k, got[i], (int)i,
                 expected[i]);
  }
  sdla_arena_destroy(arena);
}

static bool one_in(sdla_random *random, int count) { return sdla_random_between(random, 1, count) == 1; }

static int64_t draw_size(sdla_random *random, int64_t largest) {
  int64_t size = sdla_random_between(random, 1, one_in(random, 3) ? largest / 4 : largest);
  return one_in(random, 2) ? sdla_round_up(size, 32) : size;
}

static product_case draw_case(sdla_random *random, sdla_format a, sdla_format b) {
  product_case shape = {.a_stored = a, .a_seen = a, .b_stored = b, .b_seen = b};
  shape.m = one_in(random, 3) ? 1 : sdla_random_between(random, 2, one_in(random, 2) ? 4 : 19);
  shape.n = draw_size(random, 100);
  shape.k = draw_size(random, 300);
  shape.c = one_in(random, 5) ? SDLA_BF16 : SDLA_FP32;
  shape.b_along_n = one_in(random, 4);
  shape.accumulate = one_in(random, 2);
  return shape;
}

static sdla_format draw_wide_format(sdla_random *random) {
  return (sdla_format)sdla_random_between(random, SDLA_FP32, SDLA_BF16);
}

static void any_shape_is_one_chain_in_ascending_k(void **state) {
  sdla_random random = {.seed = 1};
  for (int trial = 0; trial < 300; trial++) {
    sdla_format a = draw_wide_format(&random);
    product_case shape = draw_case(&random, a, draw_wide_format(&random));
    if (one_in(&random, 4)) shape.a_seen = draw_wide_format(&random);
    if (one_in(&random, 4)) shape.b_seen = draw_wide_format(&random);
    check_product(*state, &random, shape);
  }
}

static void every_pair_of_formats_sums_blocks_and_then_scales_them(void **state) {
  sdla_random random = {.seed = 3};
  for (sdla_format a = 0; a < SDLA_FORMAT_COUNT; a++)
    for (sdla_format b = 0; b < SDLA_FORMAT_COUNT; b++) check_product(*state, &random, draw_case(&random, a, b));
}

static void four_bit_products_in_integers_keep_the_bits(void **state) {
  static const sdla_format formats[] = {SDLA_MXFP4, SDLA_MXFP4_E1M2, SDLA_NVFP4, SDLA_INT4, SDLA_MXINT8, SDLA_INT8};
  sdla_random random = {.seed = 6};
  for (int trial = 0; trial < 120; trial++) {
    product_case shape = draw_case(&random, formats[trial % 6], formats[trial / 6 % 4]);
    shape.m = 1 + trial % 5, shape.k = sdla_round_up(shape.k, 8), shape.b_along_n = false;
    check_product(*state, &random, shape);
  }
}

static sdla_format draw_format(sdla_random *random) {
  return one_in(random, 3) ? draw_wide_format(random)
                           : (sdla_format)sdla_random_between(random, SDLA_FP8, SDLA_TERNARY);
}

static void a_pending_cast_equals_a_real_one(void **state) {
  sdla_random random = {.seed = 4};
  for (int trial = 0; trial < 400; trial++) {
    sdla_format a = draw_format(&random);
    product_case shape = draw_case(&random, a, draw_format(&random));
    if (one_in(&random, 2)) shape.a_seen = draw_format(&random);
    shape.b_seen = one_in(&random, 2) ? SDLA_BF16 : draw_format(&random);
    check_product(*state, &random, shape);
  }
}

static void a_16_bit_accumulator_rounds_after_every_step(void **state) {
  /* BF16 has nothing between 256 and 258, so a sum of ones stalls there. */
  float ones[300];
  for (int i = 0; i < 300; i++) ones[i] = 1;
  uint16_t sum = 0;
  sdla_host_product product = {
      .c = test_row(NULL, 1), .a = test_row(ones, 300), .b = test_row(ones, 300), .rounding_depth = 1};
  product.c.array = (sdla_array){SDLA_BF16, &sum, NULL};
  sdla_host *host = sdla_host_create(*state, sdla_host_best(), 0);
  sdla_host_multiply(host, &product);
  assert_true(*test_values(host, *state, &product.c) == 256);

  sdla_random random = {.seed = 5};
  for (int trial = 0; trial < 60; trial++) {
    sdla_format a = draw_format(&random);
    product_case shape = draw_case(&random, a, draw_format(&random));
    if (one_in(&random, 3)) shape.b_seen = SDLA_BF16;
    shape.c = trial % 2 ? SDLA_BF16 : SDLA_FP16;
    shape.rounding_depth = 8 << trial % 3;
    check_product(*state, &random, shape);
  }
}

static void products_larger_than_the_scratch_are_cut_invisibly(void **state) {
  static const int64_t shapes[][3] = {{530, 35, 70}, {2, 1100, 70}, {9, 150, 1300}, {1, 35, 33000}, {3, 33, 9000}};
  sdla_random random = {.seed = 2};
  for (int trial = 0; trial < 4 * SDLA_COUNT(shapes); trial++) {
    product_case shape = draw_case(&random, SDLA_BF16, trial % 4 == 3 ? SDLA_NVFP4 : SDLA_BF16);
    if (trial % 4 == 3) shape.a_seen = SDLA_MXFP8;
    shape.m = shapes[trial / 4][0], shape.n = shapes[trial / 4][1], shape.k = shapes[trial / 4][2];
    shape.b_along_n = trial % 4 == 1;
    shape.c = trial % 4 == 2 ? SDLA_FP16 : SDLA_FP32;
    check_product(*state, &random, shape);
  }
}

static void many_rows_of_narrow_elements_keep_the_bits(void **state) {
  sdla_random random = {.seed = 7};
  for (int trial = 0; trial < 120; trial++) {
    sdla_format a = trial % 3 ? draw_format(&random) : SDLA_BF16;
    product_case shape = draw_case(&random, a, trial % 4 ? draw_format(&random) : SDLA_BF16);
    if (one_in(&random, 3)) shape.a_seen = one_in(&random, 2) ? SDLA_BF16 : draw_format(&random);
    if (one_in(&random, 3)) shape.b_seen = one_in(&random, 2) ? SDLA_BF16 : draw_format(&random);
    shape.m = sdla_random_between(&random, 32, 45), shape.n = draw_size(&random, 50);
    if (trial % 10 == 0) shape.k += 640;
    check_product(*state, &random, shape);
  }
}

static void a_few_rows_by_whole_panels_along_n_keep_the_bits(void **state) {
  sdla_random random = {.seed = 9};
  for (int trial = 0; trial < 60; trial++) {
    sdla_format a = draw_format(&random);
    product_case shape = draw_case(&random, a,
                                   trial % 2   ? draw_wide_format(&random)
                                   : trial % 4 ? SDLA_FP8
                                               : SDLA_FP8_E5M2);
    if (one_in(&random, 2)) shape.b_seen = draw_wide_format(&random);
    shape.m = 1 + trial % 5, shape.n = trial % 3 ? 64 : 128, shape.b_along_n = true;
    check_product(*state, &random, shape);
  }
}

static uint16_t draw_bfloat(sdla_random *random, int64_t exponent) {
  int64_t sign = sdla_random_between(random, 0, 1) << 15;
  int64_t magnitude = sdla_random_between(random, exponent << 7, (exponent << 7) + 255);
  return (uint16_t)(one_in(random, 8) ? sign : sign | magnitude);
}

/* A processor's dot product of BF16 pairs flushes subnormals, so the kernels must keep away from it near them. */
static void tiny_values_and_signed_zeros_keep_their_bits(void **state) {
  enum { M = 6, N = 5, K = 3 };
  sdla_random random = {.seed = 8};
  EACH_HOST_KIND (kind) {
    sdla_host *host = sdla_host_create(*state, kind, 0);
    for (int trial = 0; trial < 3000; trial++) {
      uint16_t a[M * K], b[N * K];
      uint32_t c[M * N];
      int64_t a_exponent = trial % 4 ? sdla_random_between(&random, 0, 120) : 0;
      int64_t b_exponent = sdla_random_between(&random, 120, 150) - a_exponent;
      int64_t c_exponent = sdla_random_between(&random, 0, 30);
      for (int i = 0; i < M * K; i++) a[i] = draw_bfloat(&random, a_exponent);
      for (int i = 0; i < N * K; i++) b[i] = trial % 7 ? draw_bfloat(&random, b_exponent) : 0;
      for (int i = 0; i < M * N; i++) c[i] = (uint32_t)draw_bfloat(&random, c_exponent) << 16;
      sdla_host_product product = {.c = {{SDLA_FP32, c}, 0, {1, 1, M, N}, {0, 0, N, 1}},
                                   .a = {{SDLA_BF16, a}, 0, {1, 1, M, K}, {0, 0, K, 1}},
                                   .b = {{SDLA_BF16, b}, 0, {1, 1, N, K}, {0, 0, K, 1}},
                                   .a_format = SDLA_BF16,
                                   .b_format = SDLA_BF16,
                                   .accumulate = trial % 2};
      const float *left = test_values(host, *state, &product.a), *right = test_values(host, *state, &product.b);
      float expected[M * N] = {0};
      if (product.accumulate) memcpy(expected, c, sizeof c);
      for (int i = 0; i < M * N; i++)
        for (int k = 0; k < K; k++) expected[i] = fmaf(left[i / N * K + k], right[i % N * K + k], expected[i]);
      sdla_host_multiply(host, &product);
      assert_memory_equal(c, expected, sizeof c);
    }
  }
}

static void an_empty_sum_is_zero(void **state) {
  float c[] = {5, 7};
  sdla_host_product product = {.c = test_row(c, 2), .a = test_row(c, 0), .b = test_row(c, 0), .accumulate = true};
  product.b.extents[2] = 2;
  sdla_host *host = sdla_host_create(*state, sdla_host_best(), 0);
  sdla_host_multiply(host, &product);
  assert_true(c[0] == 5 && c[1] == 7);
  product.accumulate = false;
  sdla_host_multiply(host, &product);
  assert_true(c[0] == 0 && c[1] == 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(any_shape_is_one_chain_in_ascending_k),
      ARENA_TEST(every_pair_of_formats_sums_blocks_and_then_scales_them),
      ARENA_TEST(four_bit_products_in_integers_keep_the_bits),
      ARENA_TEST(a_pending_cast_equals_a_real_one),
      ARENA_TEST(a_16_bit_accumulator_rounds_after_every_step),
      ARENA_TEST(products_larger_than_the_scratch_are_cut_invisibly),
      ARENA_TEST(many_rows_of_narrow_elements_keep_the_bits),
      ARENA_TEST(a_few_rows_by_whole_panels_along_n_keep_the_bits),
      ARENA_TEST(tiny_values_and_signed_zeros_keep_their_bits),
      ARENA_TEST(an_empty_sum_is_zero),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Chooses a set of kernels, and hands it products and expressions. */
#include "numeric/kernels/kernels.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[SDLA_HOST_KIND_COUNT] = {"plain", "avx2", "avx512"};

#ifdef __x86_64__
static const sdla_kernels *const sets[] = {&sdla_kernels_plain, &sdla_kernels_avx2, &sdla_kernels_avx512};

static sdla_host_kind widest_kind(void) {
  /* Every processor with AVX2 and FMA has F16C too. */
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return SDLA_HOST_PLAIN;
  bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return avx512 ? SDLA_HOST_AVX512 : SDLA_HOST_AVX2;
}
#else
static const sdla_kernels *const sets[] = {&sdla_kernels_plain};

static sdla_host_kind widest_kind(void) { return SDLA_HOST_PLAIN; }
#endif

sdla_host_kind sdla_host_best(void) {
  const char *wanted = getenv("SDLA_HOST_KERNELS");
  sdla_host_kind widest = widest_kind();
  for (sdla_host_kind kind = 0; wanted && kind < widest; kind++)
    if (strcmp(wanted, kind_names[kind]) == 0) return kind;
  return widest;
}

static float *reserve_floats(sdla_arena *arena, int64_t count) {
  return sdla_arena_reserve(arena, (size_t)sdla_size_multiply(count, sizeof(float)));
}

sdla_host *sdla_host_create(sdla_arena *arena, sdla_host_kind kind, int64_t longest_row) {
  assert(kind <= widest_kind());
  sdla_host *host = SDLA_NEW(arena, sdla_host, 1);
  host->kernels = sets[kind];
  host->work = reserve_floats(arena, SDLA_HOST_WORK_FLOATS);
  host->sums = reserve_floats(arena, SDLA_HOST_WORK_FLOATS);
  host->pairs = reserve_floats(arena, SDLA_HOST_WORK_FLOATS);
  host->longest_row = sdla_clamp(longest_row, SDLA_TILE_VALUES, INT32_MAX - SDLA_WIDEST_LANES);
  /* The extra tile is for an output on its way. */
  host->terms = reserve_floats(arena, (SDLA_MAX_TERMS + 1) * sdla_padded(host->longest_row));
  return host;
}

static sdla_matrix matrix_of(const sdla_view *view) {
  int64_t columns = view->extents[3];
  return (sdla_matrix){view->array, view->offset,     view->extents[2],
                       columns,     view->strides[2], columns == 1 ? 1 : view->strides[3]};
}

/* Sums in FP32 on the side, and rounds to the result's format after each step of k. */
static void multiply_through_fp32(sdla_host *host, const sdla_matrix_product *whole, int64_t step) {
  enum { ROWS = 256, COLUMNS = SDLA_HOST_WORK_FLOATS / ROWS / 4 };
  for (int64_t row = 0; row < whole->c.rows; row += ROWS)
    for (int64_t column = 0; column < whole->c.columns; column += COLUMNS) {
      sdla_matrix c = sdla_matrix_part(&whole->c, row, ROWS, column, COLUMNS);
      sdla_rows sums = {host->sums, sdla_padded(c.columns) + SDLA_WIDEST_LANES};
      sdla_matrix_product part = *whole;
      part.c = (sdla_matrix){{SDLA_FP32, sums.values, NULL}, 0, c.rows, c.columns, sums.pitch, 1};
      for (int64_t k = 0; k < whole->a.columns; k += step, part.accumulate = true) {
        part.a = sdla_matrix_part(&whole->a, row, ROWS, k, step);
        part.b = sdla_matrix_part(&whole->b, column, COLUMNS, k, step);
        if (part.accumulate) host->kernels->decode(sums, &c);
        host->kernels->multiply(host, &part);
        host->kernels->encode(&c, sums, &sdla_default_cast);
      }
    }
}

static int64_t rounding_step(const sdla_matrix_product *product, int64_t rounding_depth) {
  if (!rounding_depth) return product->a.columns;
  int b_block = product->b_along_n ? 1 : sdla_formats[product->b_format].block_values;
  return sdla_round_up(rounding_depth, sdla_max(sdla_formats[product->a_format].block_values, b_block));
}

void sdla_host_multiply(sdla_host *host, const sdla_host_product *product) {
  sdla_matrix_product whole = {.c = matrix_of(&product->c),
                               .a = matrix_of(&product->a),
                               .b = matrix_of(&product->b),
                               .a_format = product->a_format,
                               .b_format = product->b_format,
                               .accumulate = product->accumulate,
                               .b_along_n = product->b.strides[3] != 1 && product->b.strides[2] == 1};
  if (whole.c.rows == 0 || whole.c.columns == 0) return;
  assert(whole.a.rows == whole.c.rows && whole.b.rows == whole.c.columns && whole.a.columns == whole.b.columns);
  if (whole.a.columns == 0) {
    float zero = 0;
    sdla_view zeros = {.array = {SDLA_FP32, &zero, NULL}, .extents = {1, 1, whole.c.rows, whole.c.columns}};
    if (!whole.accumulate) sdla_host_copy(host, &product->c, &zeros);
  } else if (whole.c.array.format == SDLA_FP32 && whole.c.column_stride == 1) {
    host->kernels->multiply(host, &whole);
  } else {
    multiply_through_fp32(host, &whole, rounding_step(&whole, product->rounding_depth));
  }
}

double sdla_host_evaluate(sdla_host *host, const sdla_expression *expression, const int64_t extents[SDLA_MAX_RANK],
                          const sdla_view *inputs, const int64_t *scalars, const sdla_view *outputs) {
  if (!extents[0] || !extents[1] || !extents[2] || !extents[3]) return 0;
  return host->kernels->evaluate(host, expression, extents, inputs, scalars, outputs);
}

/* Inside the host: its scratch memory, and the kernels that each instruction set provides. */
#pragma once

#include "numeric/host.h"

/* Floats in scratch memory lie in rows padded to this many, so that kernels use whole vectors there. */
enum { SDLA_WIDEST_LANES = 16, SDLA_HOST_WORK_FLOATS = 1 << 19 };

/* A matrix of stored values. */
typedef struct {
  sdla_array array;
  int64_t offset, rows, columns, row_stride, column_stride;
} sdla_matrix;

/* Padded rows of floats. */
typedef struct {
  float *values;
  int64_t pitch;
} sdla_rows;

/* c (+)= a times the transpose of b, with c in FP32. */
typedef struct {
  sdla_matrix c, a, b;
  sdla_format a_format, b_format;
  bool accumulate, b_along_n;
} sdla_matrix_product;

typedef struct {
  void (*decode)(sdla_rows to, const sdla_matrix *from);
  /* The cast's last two position strides are those of the rows and the columns. */
  void (*encode)(const sdla_matrix *to, sdla_rows from, const sdla_cast *cast);
  /* Both sides are padded in rows as well as in columns. */
  void (*transpose)(sdla_rows to, sdla_rows from, int64_t from_rows, int64_t from_columns);
  void (*multiply)(sdla_host *host, const sdla_matrix_product *product);
  double (*evaluate)(sdla_host *host, const sdla_expression *expression, const int64_t extents[SDLA_MAX_RANK],
                     const sdla_view *inputs, const int64_t *scalars, const sdla_view *outputs);
} sdla_kernels;

extern const sdla_kernels sdla_kernels_plain, sdla_kernels_avx2, sdla_kernels_avx512;

struct sdla_host {
  const sdla_kernels *kernels;
  float *work;  /* SDLA_HOST_WORK_FLOATS, for a product or a copy */
  float *sums;  /* as many, for a product whose result is narrower than FP32 */
  float *pairs; /* as many, for a product in pairs of BF16 */
  float *terms; /* a tile for each term of an expression */
  int64_t longest_row;
};

/* An expression is evaluated on tiles of up to this many values, or on whole rows if it must be. */
enum { SDLA_TILE_VALUES = 1024 };

static inline int64_t sdla_padded(int64_t values) { return (values + SDLA_WIDEST_LANES - 1) & -SDLA_WIDEST_LANES; }

static inline sdla_matrix sdla_matrix_part(const sdla_matrix *whole, int64_t row, int64_t rows, int64_t column,
                                           int64_t columns) {
  sdla_matrix part = *whole;
  part.offset += row * whole->row_stride + column * whole->column_stride;
  part.rows = sdla_min(rows, whole->rows - row);
  part.columns = sdla_min(columns, whole->columns - column);
  return part;
}

static inline sdla_matrix sdla_matrix_transposed(const sdla_matrix *matrix) {
  return (sdla_matrix){matrix->array, matrix->offset,        matrix->columns,
                       matrix->rows,  matrix->column_stride, matrix->row_stride};
}

/* Blocks are powers of two, and a shift is much cheaper than a division. */
static inline int sdla_block_shift(sdla_format format) { return __builtin_ctz(sdla_formats[format].block_values); }

static inline int64_t sdla_blocks_in(sdla_format format, int64_t values) {
  return (values + sdla_formats[format].block_values - 1) >> sdla_block_shift(format);
}

/* Whether each row is contiguous and starts on a block. */
static inline bool sdla_matrix_has_block_rows(const sdla_matrix *matrix) {
  int64_t starts = matrix->offset | (matrix->rows > 1 ? matrix->row_stride : 0);
  return matrix->column_stride == 1 && !(starts & (sdla_formats[matrix->array.format].block_values - 1));
}

/* The planes of a matrix from the block that holds the start of a row. */
static inline sdla_array sdla_matrix_row(const sdla_matrix *matrix, int64_t row) {
  sdla_array array = matrix->array;
  const sdla_format_info *info = &sdla_formats[array.format];
  int64_t block = (matrix->offset + row * matrix->row_stride) >> sdla_block_shift(array.format);
  array.codes = (char *)array.codes + block * info->block_code_bytes;
  if (info->block_scale_bytes) array.scales = (char *)array.scales + block * info->block_scale_bytes;
  return array;
}

/* The cast of the part of a matrix that starts at a row and a column. */
static inline sdla_cast sdla_cast_from(const sdla_cast *whole, int64_t row, int64_t column) {
  sdla_cast part = *whole;
  part.position += row * whole->position_strides[2] + column * whole->position_strides[3];
  return part;
}

/* An expression part of the way through its values. */
#pragma once

#include "numeric/kernels/convert.h"

/* A term's values over a tile. With a pitch of 0 all rows are alike. With a step of 0 a row is one value, repeated to
 * fill a vector. */
typedef struct {
  float *values;
  int32_t pitch, step;
} term_tile;

typedef struct {
  const sdla_expression *expression;
  const sdla_view *inputs, *outputs;
  const int64_t *scalars;
  int64_t start[SDLA_MAX_RANK], rows, columns;
  int row_axis; /* along which the tile's rows lie */
  bool ends_rows;
  float *free_space;
  term_tile terms[SDLA_MAX_TERMS];
} evaluation;

INLINE int64_t rows_of(const evaluation *run, term_tile tile) { return tile.pitch ? run->rows : 1; }
INLINE int64_t columns_of(const evaluation *run, term_tile tile) { return tile.step ? run->columns : 1; }
INLINE float *row_of(term_tile tile, int64_t row) { return tile.values + row * tile.pitch; }

/* The part of a view under the tile; an axis that is broadcast has one row or column. */
INLINE sdla_matrix window_on(const evaluation *run, const sdla_view *view) {
  int64_t offset = view->offset;
  UNROLLED for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
    if (view->extents[axis] > 1) offset += run->start[axis] * view->strides[axis];
  }
  bool has_columns = view->extents[SDLA_LAST_AXIS] > 1;
  return (sdla_matrix){.array = view->array,
                       .offset = offset,
                       .rows = view->extents[run->row_axis] > 1 ? run->rows : 1,
                       .columns = has_columns ? run->columns : 1,
                       .row_stride = view->strides[run->row_axis],
                       .column_stride = has_columns ? view->strides[SDLA_LAST_AXIS] : 1};
}

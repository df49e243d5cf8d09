/* The host's arithmetic: all that the values engine asks of it. Every set of kernels gives the same bits. */
#pragma once

#include "base/arena.h"
#include "numeric/cast.h"
#include "numeric/expression.h"
#include "numeric/view.h"

typedef enum { SDLA_HOST_PLAIN, SDLA_HOST_AVX2, SDLA_HOST_AVX512, SDLA_HOST_KIND_COUNT } sdla_host_kind;

/* The widest set that this processor runs, or a narrower one named by the variable SDLA_HOST_KERNELS. */
sdla_host_kind sdla_host_best(void);

/* One thread's kernels and scratch memory. After its creation nothing here allocates or fails. */
typedef struct sdla_host sdla_host;

/* Rows of expressions may be up to longest_row values long. */
sdla_host *sdla_host_create(sdla_arena *arena, sdla_host_kind kind, int64_t longest_row);

/* Copies between views of equal extents and any strides. Within one format nothing is rounded, unless the blocks of the
 * two views run along different axes. A block is written whole, even if the view ends inside it. A sparse view has its
 * blocks along the last axis, and the other view is then dense or of the same format. */
void sdla_host_cast(sdla_host *host, const sdla_view *to, const sdla_view *from, const sdla_cast *cast);
/* The same with sdla_default_cast, which is also how products and expressions round. */
void sdla_host_copy(sdla_host *host, const sdla_view *to, const sdla_view *from);

/* c[m, n] = (accumulate ? c[m, n] : 0) + sum over k of a[m, k] * b[n, k], as one FP32 multiply-add chain in ascending
 * k. The views are matrices, in their last two axes. The rows of a and c are contiguous; b is contiguous along either
 * axis.
 *
 * If a format has blocks along k, the elements under each block (the shorter, if both have) make a chain from zero, and
 * then c = fma(that chain, a's scale * b's scale, c). A b with blocks along n takes part by its decoded values. */
typedef struct {
  sdla_view c, a, b;
  /* As the tensor unit sees them. If the view's differs, a cast is pending, whose blocks start where the view does and
   * run along its contiguous axis. */
  sdla_format a_format, b_format;
  bool accumulate;
  /* For 16-bit accumulation: the sum is rounded to c's format after every so many k, or the next whole number of blocks
   * along k. With 0 it is rounded once, at the end. */
  int64_t rounding_depth;
} sdla_host_product;

void sdla_host_multiply(sdla_host *host, const sdla_host_product *product);

/* Evaluates an expression over `extents`. An input's axis of extent 1 is broadcast. An output has all the extents, or
 * one column if its term is per row; its blocks, if it has any, run along the columns. Returns 0, or the first
 * integer that FP32 lost in an exact term. */
double sdla_host_evaluate(sdla_host *host, const sdla_expression *expression, const int64_t extents[SDLA_MAX_RANK],
                          const sdla_view *inputs, const int64_t *scalars, const sdla_view *outputs);

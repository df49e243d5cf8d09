/* The innermost step of a product: a few rows of a by a panel of columns, with the sums in registers. Each lane holds
 * the chain of one result, so the order of its sum is the same for any number of lanes. */
#pragma once

#include "numeric/kernels/convert.h"

enum {
  PANEL_VECTORS = LANES == 8 ? 2 : 4,
  PANEL = PANEL_VECTORS * LANES,
  TILE_ROWS = LANES == 1 ? 4 : 6,
  /* An operand without scales has one block, whose scale is 1. */
  ONE_BLOCK_SHIFT = 30,
};

/* Elements and scales as floats. Those of a lie in rows along k, and those of b in a row of PANEL for each k or block.
 */
typedef struct {
  sdla_rows elements, scales;
  int block_shift;
} tile_operand;

typedef struct {
  tile_operand a, b;
  int64_t depth;
  int64_t group; /* the k that are summed before scaling; 0 if neither operand has scales */
  float *sums;   /* TILE_ROWS rows of PANEL */
} product_tile;

/* The rows and the vectors of columns whose chains are in registers. Both are constants wherever this is used. */
typedef struct {
  int rows, vectors;
} chain_shape;

#define EACH_CHAIN(row, vector, shape)                                                                                 \
  UNROLLED for (int64_t row = 0; (row) < (shape).rows; (row)++)                                                        \
      UNROLLED for (int64_t vector = 0; (vector) < (shape).vectors; (vector)++)

typedef floats tile_chains[TILE_ROWS][PANEL_VECTORS];

INLINE float *sums_of(const product_tile *tile, int64_t row, int64_t vector) {
  return tile->sums + row * PANEL + vector * LANES;
}

INLINE void start_chains(tile_chains chains, const product_tile *tile, chain_shape shape) {
  EACH_CHAIN (row, vector, shape) chains[row][vector] = tile->group ? splat(0) : load(sums_of(tile, row, vector));
}

INLINE void extend_chains(tile_chains chains, chain_shape shape, const float *a, int64_t a_pitch,
                          const floats b[PANEL_VECTORS]) {
  EACH_CHAIN (row, vector, shape) chains[row][vector] = fused(splat(a[row * a_pitch]), b[vector], chains[row][vector]);
}

INLINE floats scales_of_b(const product_tile *tile, int64_t k, int64_t vector) {
  return load(tile->b.scales.values + (k >> tile->b.block_shift) * PANEL + vector * LANES);
}

/* Scales the chains of the group that holds k, adds them to the sums, and starts them again. */
INLINE void add_group(tile_chains chains, const product_tile *tile, chain_shape shape, int64_t k) {
  const float *a_scales = tile->a.scales.values + (k >> tile->a.block_shift);
  EACH_CHAIN (row, vector, shape) {
    floats scale = splat(a_scales[row * tile->a.scales.pitch]) * scales_of_b(tile, k, vector);
    store(sums_of(tile, row, vector), fused(chains[row][vector], scale, load(sums_of(tile, row, vector))));
    chains[row][vector] = splat(0);
  }
}

INLINE void end_chains(tile_chains chains, const product_tile *tile, chain_shape shape) {
  if (tile->group) return;
  EACH_CHAIN (row, vector, shape) store(sums_of(tile, row, vector), chains[row][vector]);
}

/* The slice of k that is widened at a time. Rows of a have a constant pitch, so that one pointer reaches them all. */
enum { SLICE = 5 * SDLA_LONGEST_BLOCK, SLICE_PITCH = SLICE + SDLA_WIDEST_LANES };

INLINE void multiply_rows(product_tile tile, int rows) {
  const chain_shape shape = {rows, PANEL_VECTORS};
  tile_chains chains;
  start_chains(chains, &tile, shape);
  const float *b = tile.b.elements.values;
  for (int64_t k = 0; k < tile.depth;) {
    int64_t end = tile.group ? sdla_min(k + tile.group, tile.depth) : tile.depth;
    for (; k < end; k++, b += tile.b.elements.pitch) {
      floats column[PANEL_VECTORS];
      UNROLLED for (int64_t vector = 0; vector < PANEL_VECTORS; vector++) column[vector] = load(b + vector * LANES);
      extend_chains(chains, shape, tile.a.elements.values + k, SLICE_PITCH, column);
    }
    if (tile.group) add_group(chains, &tile, shape, k - 1);
  }
  end_chains(chains, &tile, shape);
}

/* Rows that fill up a tile are computed from whatever the scratch memory holds, and dropped. */
APART void multiply_tile(const product_tile *tile, int64_t rows) {
  if (rows > 4)
    multiply_rows(*tile, TILE_ROWS);
  else if (rows > 1)
    multiply_rows(*tile, 4);
  else
    multiply_rows(*tile, 1);
}

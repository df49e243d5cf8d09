/* A few rows of a by a b that lies along n, as attention's values do in a decode step. Its rows already hold a lane for
 * each result, so they go from memory straight into the chains. */
#pragma once

#include "numeric/kernels/stream.h"

enum { ROWS_AHEAD = 32 }; /* of such a b, that are prefetched */

static inline bool streams_along_n(const sdla_matrix_product *product) {
  sdla_format stored = product->b.array.format, seen = product->b_format;
  bool seen_as_stored =
      seen == stored || seen == SDLA_FP32 || (seen == SDLA_BF16 && sdla_formats[stored].element.bits == 8);
  return product->b_along_n && product->c.rows <= STREAM_ROWS && product->c.columns % PANEL == 0 && seen_as_stored &&
         stored != SDLA_INT32 && !sdla_format_is_scaled(stored) && !sdla_format_is_scaled(product->a_format);
}

INLINE void stream_along_n_as(const product_tile *shared, const sdla_matrix *panel, code_kind coding) {
  const product_tile tile = *shared;
  const element_rule rule = rule_of(&sdla_formats[panel->array.format].element);
  const int64_t size = code_bits(coding) / 8, pitch = panel->column_stride * size;
  const char *codes = (const char *)panel->array.codes + panel->offset * size;
  const chain_shape shape = {STREAM_ROWS, PANEL_VECTORS};
  tile_chains chains;
  start_chains(chains, &tile, shape);
  for (int64_t k = 0; k < tile.depth; k++) {
    floats column[PANEL_VECTORS];
    UNROLLED for (int64_t at = 0; at < PANEL * size; at += LINE_BYTES) prefetch(codes, (k + ROWS_AHEAD) * pitch + at);
    UNROLLED for (int64_t vector = 0; vector < PANEL_VECTORS; vector++) column[vector] =
        value_of(load_codes(codes + k * pitch + vector * LANES * size, (int)size, LANES), coding, &rule);
    extend_chains(chains, shape, tile.a.elements.values + k, tile.a.elements.pitch, column);
  }
  end_chains(chains, &tile, shape);
}

APART void stream_along_n(const product_tile *tile, const sdla_matrix *panel) {
  switch (panel->array.format) {
  case SDLA_FP32: stream_along_n_as(tile, panel, FP32_CODES); break;
  case SDLA_FP16: stream_along_n_as(tile, panel, FP16_CODES); break;
  case SDLA_BF16: stream_along_n_as(tile, panel, BF16_CODES); break;
  default: stream_along_n_as(tile, panel, BYTE_CODES); break;
  }
}

/* Products of many rows, two k at a time, with AVX-512's dot product of BF16 pairs. That instruction is two
 * multiply-adds in a row, the pair's upper half first, so it gives the chain's own bits at twice the rate. It differs
 * only in flushing subnormals: a part of a product in which one could arise is done in floats.
 *
 * Every element of 8 bits or fewer is a BF16 too. */
#pragma once

#include "numeric/kernels/multiply.h"

enum {
  PAIR_VECTORS = 2,
  PAIR_PANEL = PAIR_VECTORS * LANES,
  PAIR_ROWS = 12,              /* of a tile */
  BLOCK_ROWS = 32 * PAIR_ROWS, /* of a, which stay in the second-level cache while all of b passes */
  VECTOR_CODES = 2 * LANES,
  PAIRS_PITCH = SLICE / 2 + LANES,
  BLOCK_SCALES = 3 * LANES,
  LEAST_CONVERTED_ROWS = 32, /* with fewer, it does not pay to make BF16 of a b that is not */
};

typedef struct {
  float a[BLOCK_ROWS * PAIRS_PITCH], b[SLICE / 2 * PAIR_PANEL]; /* words, each with an even k in its upper half */
  float a_scales[BLOCK_ROWS * BLOCK_SCALES], b_scales[PAIR_PANEL * BLOCK_SCALES];
  /* On their way. */
  float values[SLICE * PAIR_PANEL], row_scales[PAIR_PANEL * BLOCK_SCALES];
  uint16_t codes[SLICE * PAIR_PANEL];
} pair_scratch;

_Static_assert(sizeof(pair_scratch) <= SDLA_HOST_WORK_FLOATS * sizeof(float), "the host has room for pairs");

/* In assembly, so that the rest of this set still runs without the extension. */
INLINE floats dot_pairs(words a, words b, floats sum) {
  __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

/* Only AMD's processors gain by it. The two trials tell a chain from any other order or rounding. */
static inline bool has_dot_pairs(void) {
  if (!__builtin_cpu_supports("avx512bf16") || !__builtin_cpu_is("amd")) return false;
  const words ones = splat_word(0x3f803f80), terms = {0x33803380 /* 2^-24 twice */, 0xbf803080 /* -1, then 2^-30 */};
  floats sums = dot_pairs(terms, ones, splat(1));
  return sums[0] == 1 && sums[1] == 0x1p-30F;
}

/* Keeps, in each half of each lane, one less than the least magnitude that is not zero. */
INLINE words note_least(words least, words pairs) {
  __m512i less_one = _mm512_sub_epi16((__m512i)(pairs & 0x7fff7fff), _mm512_set1_epi16(1));
  return (words)_mm512_min_epu16((__m512i)least, less_one);
}

/* Its biased exponent, which is 0 for a subnormal, and large if all were zeros. */
INLINE int least_exponent(words least) {
  __m512i halves = _mm512_min_epu32((__m512i)(least >> 16), (__m512i)(least & 0xffff));
  return (int)((_mm512_reduce_min_epu32(halves) + 1) >> 7);
}

/* With these exponents, every product is a multiple of the least normal float. */
INLINE bool are_coarse(int a_exponent, int b_exponent) {
  return a_exponent > 0 && b_exponent > 0 && a_exponent + b_exponent >= 2 * (127 + 7) - 126;
}

/* Whether the sums are such multiples too. A negative zero would not outlast the zeros that pad an odd k. */
static inline bool sums_are_coarse(const sdla_matrix *c) {
  mask fine = 0;
  for (int64_t row = 0; row < c->rows; row++)
    for (int64_t at = 0; at < c->columns; at += LANES) {
      words bits = load_codes((const char *)c->array.codes + (c->offset + row * c->row_stride + at) * 4, 4,
                              lanes_before(c->columns, at));
      fine |= _mm512_mask_cmplt_epu32_mask(_mm512_test_epi32_mask((__m512i)bits, (__m512i)bits),
                                           (__m512i)(bits & ~SIGN_BIT), _mm512_set1_epi32(24 << FLOAT_MANTISSA_BITS));
    }
  return !fine;
}

typedef struct {
  const char *codes;
  int64_t pitch_bytes;
} bfloat_rows;

INLINE bool lies_as_bfloat(const sdla_matrix *from, sdla_format seen) {
  return seen == SDLA_BF16 && from->array.format == SDLA_BF16 && from->column_stride == 1;
}

/* The elements of at most a panel's worth of values, with any scales apart. */
static inline bfloat_rows read_bfloats(pair_scratch *scratch, const sdla_matrix *from, sdla_format seen,
                                       float *scales) {
  if (lies_as_bfloat(from, seen))
    return (bfloat_rows){(const char *)from->array.codes + from->offset * 2, from->row_stride * 2};
  int64_t pitch = sdla_padded(from->columns);
  read_operand((sdla_rows){scratch->values, pitch},
               (sdla_rows){sdla_format_is_scaled(seen) ? scales : NULL, BLOCK_SCALES}, from, seen);
  for (int64_t at = 0; at < from->rows * pitch; at += LANES)
    store_codes(scratch->codes + at, bits_of(load(scratch->values + at)) >> 16, 2, LANES);
  return (bfloat_rows){(const char *)scratch->codes, pitch * 2};
}

/* Up to a vector of a row's codes, from `at` on. */
INLINE words load_pairs(bfloat_rows from, int64_t row, int64_t at, int64_t end) {
  __mmask32 some = end - at >= VECTOR_CODES ? UINT32_MAX : (1U << (end - at)) - 1;
  return (words)_mm512_rol_epi32(_mm512_maskz_loadu_epi16(some, from.codes + row * from.pitch_bytes + at * 2), 16);
}

/* These three return the least exponent. */

static inline int pack_a(pair_scratch *scratch, const sdla_matrix *a, sdla_format seen) {
  words least = splat_word(UINT32_MAX);
  for (int64_t first = 0; first < a->rows; first += PAIR_PANEL) {
    sdla_matrix part = sdla_matrix_part(a, first, PAIR_PANEL, 0, a->columns);
    bfloat_rows rows = read_bfloats(scratch, &part, seen, scratch->a_scales + first * BLOCK_SCALES);
    for (int64_t row = 0; row < part.rows; row++)
      for (int64_t at = 0; at < part.columns; at += VECTOR_CODES) {
        words pairs = load_pairs(rows, row, at, part.columns);
        least = note_least(least, pairs);
        store(scratch->a + (first + row) * PAIRS_PITCH + at / 2, from_bits(pairs));
      }
  }
  return least_exponent(least);
}

/* Rows past the panel's last repeat it. */
static inline int pack_b(pair_scratch *scratch, const sdla_matrix *b, sdla_format seen) {
  words least = splat_word(UINT32_MAX);
  bfloat_rows rows = read_bfloats(scratch, b, seen, scratch->row_scales);
  int64_t last = b->rows - 1, depth = b->columns;
  for (int64_t first = 0; first < PAIR_PANEL; first += LANES)
    for (int64_t at = 0; at < depth; at += VECTOR_CODES) {
      words square[LANES];
      UNROLLED for (int i = 0; i < LANES; i++) {
        square[i] = load_pairs(rows, sdla_min(first + i, last), at, depth);
        least = note_least(least, square[i]);
      }
      transpose(square);
      UNROLLED for (int i = 0; i < LANES; i++)
          store(scratch->b + (at / 2 + i) * PAIR_PANEL + first, from_bits(square[i]));
    }
  if (sdla_format_is_scaled(seen))
    transpose_rows((sdla_rows){scratch->b_scales, PAIR_PANEL}, (sdla_rows){scratch->row_scales, BLOCK_SCALES}, b->rows,
                   sdla_blocks_in(seen, depth));
  return least_exponent(least);
}

static inline int pack_b_along_n(pair_scratch *scratch, const sdla_matrix *b, sdla_format seen) {
  words least = splat_word(UINT32_MAX);
  sdla_matrix stored = sdla_matrix_transposed(b);
  bfloat_rows rows = read_bfloats(scratch, &stored, seen, NULL);
  for (int64_t k = 0; k < stored.rows; k += 2) {
    for (int64_t at = 0; at < stored.columns; at += LANES) {
      int count = lanes_before(stored.columns, at);
      const char *even = rows.codes + k * rows.pitch_bytes + at * 2;
      prefetch(even, (ROWS_AHEAD + (at > 0)) * rows.pitch_bytes);
      words pairs = load_codes(even, 2, count) << 16;
      if (k + 1 < stored.rows) pairs |= load_codes(even + rows.pitch_bytes, 2, count);
      least = note_least(least, pairs);
      store(scratch->b + k / 2 * PAIR_PANEL + at, from_bits(pairs));
    }
  }
  return least_exponent(least);
}

/* The next panel of weights comes in from memory while this one is multiplied. */
typedef struct {
  const void *codes;
  int64_t at, row_end, row_bytes, pitch_bytes, rows;
} pair_fetch;

INLINE void fetch_lines(pair_fetch *fetch) {
  if (!fetch->rows) return;
  prefetch_far(fetch->codes, fetch->at);
  prefetch_far(fetch->codes, fetch->at + LINE_BYTES);
  fetch->at += LINE_BYTES + LINE_BYTES;
  if (fetch->at < fetch->row_end) return;
  fetch->row_end += fetch->pitch_bytes;
  fetch->at = fetch->row_end - fetch->row_bytes;
  fetch->rows--;
}

/* A block of rows by a panel, over one slice of k. */
typedef struct {
  const pair_scratch *scratch;
  sdla_matrix c;
  bool accumulates;
  int64_t depth, group; /* as in a product_tile */
  int a_shift, b_shift;
  pair_fetch fetch;
} pair_panel;

INLINE void extend_pair_chains(floats chains[PAIR_ROWS][PAIR_VECTORS], chain_shape shape, pair_panel *panel,
                               int64_t first_row, int64_t k, int64_t end) {
  const float *a = panel->scratch->a + first_row * PAIRS_PITCH + k / 2, *b = panel->scratch->b + k / 2 * PAIR_PANEL;
  pair_fetch fetch = panel->fetch;
  for (; k < end; k += 2, a++, b += PAIR_PANEL) {
    fetch_lines(&fetch);
    const words column[PAIR_VECTORS] = {bits_of(load(b)), bits_of(load(b + LANES))};
    EACH_CHAIN (row, vector, shape)
      chains[row][vector] = dot_pairs(splat_word_at(a + row * PAIRS_PITCH), column[vector], chains[row][vector]);
  }
  panel->fetch = fetch;
}

/* The tile's sums are in `sums`, a row of PAIR_PANEL for each of its rows. */
INLINE void add_pair_groups(pair_panel *panel, chain_shape shape, int64_t first_row, float *sums) {
  const pair_scratch *scratch = panel->scratch;
  for (int64_t k = 0; k < panel->depth; k += panel->group) {
    floats chains[PAIR_ROWS][PAIR_VECTORS];
    EACH_CHAIN (row, vector, shape) chains[row][vector] = splat(0);
    extend_pair_chains(chains, shape, panel, first_row, k, sdla_min(k + panel->group, panel->depth));
    const float *a_scales = scratch->a_scales + first_row * BLOCK_SCALES + (k >> panel->a_shift);
    const float *b_scales = scratch->b_scales + (k >> panel->b_shift) * PAIR_PANEL;
    const floats column[PAIR_VECTORS] = {load(b_scales), load(b_scales + LANES)};
    EACH_CHAIN (row, vector, shape) {
      float *sum = sums + row * PAIR_PANEL + vector * LANES;
      store(sum, fused(chains[row][vector], splat(a_scales[row * BLOCK_SCALES]) * column[vector], load(sum)));
    }
  }
}

/* Rows that fill up a tile are computed from whatever the scratch memory holds, and dropped. */
INLINE void multiply_pair_rows(pair_panel *panel, int rows, int64_t first_row) {
  const chain_shape shape = {rows, PAIR_VECTORS};
  const sdla_matrix c = sdla_matrix_part(&panel->c, first_row, rows, 0, PAIR_PANEL);
  const mask columns[PAIR_VECTORS] = {is_before(c.columns, 0), is_before(c.columns, LANES)};
  char *corner = (char *)c.array.codes + c.offset * 4;
  floats chains[PAIR_ROWS][PAIR_VECTORS];
  EACH_CHAIN (row, vector, shape)
    chains[row][vector] =
        panel->accumulates && row < c.rows
            ? _mm512_maskz_loadu_ps(columns[vector], corner + (row * c.row_stride + vector * LANES) * 4)
            : splat(0);
  if (panel->group) {
    _Alignas(floats) float sums[PAIR_ROWS * PAIR_PANEL];
    EACH_CHAIN (row, vector, shape) store(sums + row * PAIR_PANEL + vector * LANES, chains[row][vector]);
    add_pair_groups(panel, shape, first_row, sums);
    EACH_CHAIN (row, vector, shape) chains[row][vector] = load(sums + row * PAIR_PANEL + vector * LANES);
  } else {
    extend_pair_chains(chains, shape, panel, first_row, 0, panel->depth);
  }
  EACH_CHAIN (row, vector, shape)
    if (row < c.rows)
      _mm512_mask_storeu_ps(corner + (row * c.row_stride + vector * LANES) * 4, columns[vector],
                            with_one_nan(chains[row][vector]));
}

APART void multiply_pair_tile(pair_panel *panel, int64_t first_row) {
  if (panel->c.rows - first_row > 8)
    multiply_pair_rows(panel, PAIR_ROWS, first_row);
  else
    multiply_pair_rows(panel, 8, first_row);
}

static inline void multiply_pair_panel(pair_panel *panel, const sdla_matrix *b, bool b_along_n) {
  int bits = sdla_formats[b->array.format].element.bits;
  int64_t pitch = b->row_stride * bits / 8, row_bytes = b->columns * bits / 8;
  panel->fetch = (pair_fetch){.codes = sdla_matrix_row(b, 0).codes,
                              .at = PAIR_PANEL * pitch,
                              .row_end = PAIR_PANEL * pitch + row_bytes,
                              .row_bytes = row_bytes,
                              .pitch_bytes = pitch,
                              .rows = b_along_n ? 0 : PAIR_PANEL};
  for (int64_t row = 0; row < panel->c.rows; row += PAIR_ROWS) multiply_pair_tile(panel, row);
}

/* For a product of at most BLOCK_ROWS rows and a SLICE of k. */
static inline void multiply_pair_block(sdla_host *host, const sdla_matrix_product *block) {
  pair_scratch *scratch = (pair_scratch *)host->pairs;
  pair_panel panel = {.scratch = scratch,
                      .accumulates = block->accumulate,
                      .depth = block->a.columns,
                      .a_shift = shift_of_scales(block->a_format),
                      .b_shift = shift_of_scales(block->b_format)};
  int64_t shift = sdla_min(panel.a_shift, panel.b_shift);
  if (shift != ONE_BLOCK_SHIFT) {
    panel.group = (int64_t)1 << shift;
    for (int64_t row = 0; row < block->a.rows; row++) scratch->a_scales[row * BLOCK_SCALES] = 1;
    for (int column = 0; column < PAIR_PANEL; column++) scratch->b_scales[column] = 1;
  }
  int a_exponent = pack_a(scratch, &block->a, block->a_format);
  sdla_matrix_product part = *block;
  for (int64_t column = 0; column < block->c.columns; column += PAIR_PANEL) {
    part.b = sdla_matrix_part(&block->b, column, PAIR_PANEL, 0, panel.depth);
    part.c = panel.c = sdla_matrix_part(&block->c, 0, BLOCK_ROWS, column, PAIR_PANEL);
    int b_exponent = (part.b_along_n ? pack_b_along_n : pack_b)(scratch, &part.b, part.b_format);
    if (are_coarse(a_exponent, b_exponent) && (!part.accumulate || panel.group || sums_are_coarse(&part.c)))
      multiply_pair_panel(&panel, &part.b, part.b_along_n);
    else
      multiply(host, &part);
  }
}

INLINE bool fits_bfloat(sdla_format format) { return format == SDLA_BF16 || sdla_formats[format].element.bits <= 8; }

static inline bool suits_pairs(const sdla_matrix_product *product) {
  if (product->c.rows <= STREAM_ROWS || !fits_bfloat(product->a_format) || !fits_bfloat(product->b_format))
    return false;
  /* A panel would cut blocks that run along n. */
  if (product->b_along_n &&
      (sdla_format_is_scaled(product->b_format) || sdla_formats[product->b.array.format].block_values > PAIR_PANEL))
    return false;
  bool b_is_bfloat = product->b_format == SDLA_BF16 && product->b.array.format == SDLA_BF16;
  return (b_is_bfloat || product->c.rows >= LEAST_CONVERTED_ROWS) && has_dot_pairs();
}

static inline void multiply_in_pairs(sdla_host *host, const sdla_matrix_product *product) {
  if (!suits_pairs(product)) {
    multiply(host, product);
    return;
  }
  int64_t rows = sdla_round_up(sdla_divide_up(product->c.rows, sdla_divide_up(product->c.rows, BLOCK_ROWS)), PAIR_ROWS);
  for (int64_t row = 0; row < product->c.rows; row += rows) {
    sdla_matrix_product block = *product;
    block.c = sdla_matrix_part(&product->c, row, rows, 0, product->c.columns);
    for (int64_t k = 0; k < product->a.columns; k += SLICE, block.accumulate = true) {
      block.a = sdla_matrix_part(&product->a, row, rows, k, SLICE);
      block.b = sdla_matrix_part(&product->b, 0, product->b.rows, k, SLICE);
      multiply_pair_block(host, &block);
    }
  }
}

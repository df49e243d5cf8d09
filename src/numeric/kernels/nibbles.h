/* A few rows of four-bit elements or eight-bit integers by four-bit weights. All are small multiples of a unit, so a
 * block's chain is exact and may be summed in integers, in any order, with the same bits. So rows of b are multiplied
 * as they lie, and only the blocks' sums are transposed to a lane for each row. */
#pragma once

#include "numeric/kernels/prefetch.h"
#include "numeric/kernels/tile.h"

#include <assert.h>

typedef struct {
  uint8_t lifted_b[16]; /* in units, by code */
  float a_unit, product_unit;
} nibble_product;

/* The processor wants one factor unsigned, so b is raised by this much, and the surplus is taken off again. */
enum { NIBBLE_LIFT = 16 };

/* A row of a has a word for every eight k in each of three planes: the bytes of the even k, those of the odd k, and
 * the surplus of their block. A piece holds the planes of a number of k, in the floats that they came from. */
enum { PIECE = 8 * SDLA_WIDEST_LANES, PLANE = PIECE / 8 };

INLINE float unit_of(const sdla_element *element) {
  return (element->kind == SDLA_ELEMENT_INTEGER ? 1 : element->smallest_normal) / (float)(1 << element->mantissa_bits);
}

/* Says whether a product that streams b can be summed in integers, and if so prepares for it. */
static inline bool open_units(nibble_product *units, const sdla_matrix_product *product, const float b_values[16]) {
  if (LANES == 1) return false; /* it would gain nothing */
  const sdla_element *a = &sdla_formats[product->a_format].element, *b = &sdla_formats[product->b.array.format].element;
  if (b->bits != 4 || !(a->bits == 4 || (a->bits == 8 && a->kind == SDLA_ELEMENT_INTEGER))) return false;
  *units = (nibble_product){.a_unit = unit_of(a), .product_unit = unit_of(a) * unit_of(b)};
  for (int at = 0; at < 16; at += LANES)
    store_codes(units->lifted_b + at, to_integer(load(b_values + at) / unit_of(b)) + NIBBLE_LIFT, 1, LANES);
  return true;
}

#if LANES > 1

INLINE words add_neighbour(words value, uint32_t distance) {
  return value + bits_of(permute(from_bits(value), lane_numbers() ^ distance));
}

INLINE void convert_piece(float *piece, const nibble_product *units, int64_t group) {
  const words lift[] = {splat_word(NIBBLE_LIFT * 0x01010101U), splat_word(NIBBLE_LIFT * 0x01010101U)};
  uint8_t bytes[PIECE];
  for (int at = 0; at < PIECE; at += LANES)
    store_codes(bytes + at, to_integer(load(piece + at) * (1 / units->a_unit)) & 0xff, 1, LANES);
  for (int at = 0; at < PIECE / 2; at += LANES) {
    words pairs = load_codes(bytes + 2 * at, 2, LANES);
    store_codes((char *)piece + at, pairs & 0xff, 1, LANES);
    store_codes((char *)(piece + PLANE) + at, pairs >> 8, 1, LANES);
  }
  for (int at = 0; at < PLANE; at += LANES) {
    const words planes[] = {bits_of(load(piece + at)), bits_of(load(piece + PLANE + at))};
    words surplus = add_neighbour(dot_bytes(lift, planes), 1);
    store(piece + 2 * PLANE + at, from_bits(group == 32 ? add_neighbour(surplus, 2) : surplus));
  }
}

/* Rewrites the tile's rows of a in place. */
static inline void convert_to_units(const product_tile *tile, const nibble_product *units, int64_t rows) {
  assert(tile->group == 16 || tile->group == 32);
  for (int64_t row = 0; row < rows; row++)
    for (int64_t k = 0; k < tile->depth; k += PIECE)
      convert_piece(tile->a.elements.values + row * tile->a.elements.pitch + k, units, tile->group);
}

INLINE words splat_word_at(const float *place) {
  uint32_t word;
  memcpy(&word, place, sizeof word);
  return splat_word(word);
}

/* As many rows of b as there are lanes. */
typedef struct {
  const char *codes;
  int64_t pitch_bytes, last_row;
  int64_t next, next_pitch, next_pace; /* the offsets of the bytes to prefetch: the first, by row, and by byte */
} nibble_strip;

/* Gives word i of the result the sums of the group that starts at word i of each row, from `at` on. Codes past the end
 * read as zeros. */
INLINE void sum_groups(words sums[LANES], const nibble_strip *strip, const nibble_product *units, const float *planes,
                       int64_t at, int count, bool whole, int group) {
  const words a[] = {bits_of(load(planes)), bits_of(load(planes + PLANE))};
  UNROLLED for (int first = 0; first < LANES; first += 4) {
    words *four = sums + first;
    UNROLLED for (int64_t row = first; row < first + 4; row++) {
      prefetch_far(strip->codes, strip->next + row * strip->next_pitch + at * strip->next_pace);
      words word =
          load_codes(strip->codes + (whole ? row : sdla_min(row, strip->last_row)) * strip->pitch_bytes + at, 4, count);
      const words b[] = {look_up_bytes(units->lifted_b, word & 0x0f0f0f0f),
                         look_up_bytes(units->lifted_b, word >> 4 & 0x0f0f0f0f)};
      sums[row] = dot_bytes(b, a);
    }
    transpose_fours(four);
    four[0] += four[1];
    four[2] += four[3];
    if (group == 32) four[0] += four[2];
  }
  transpose_parts(sums);
  if (group == 16) transpose_parts(sums + 2);
}

/* Adds `count` words of the strip, from k on, to a vector of the sums of one row. */
INLINE floats add_groups(floats total, const product_tile *tile, const nibble_strip *strip, const nibble_product *units,
                         int64_t k, int count, bool whole, int group) {
  const float *planes = tile->a.elements.values + (k & -PIECE) + (k & (PIECE - 1)) / 8;
  words sums[LANES];
  sum_groups(sums, strip, units, planes, k / 2, count, whole, group);
  UNROLLED for (int64_t word = 0; word < LANES; word += group / 8) {
    if (word >= count) break;
    int64_t start = k + 8 * word;
    floats chain = from_integer(sums[word] - splat_word_at(planes + 2 * PLANE + word)) * units->product_unit;
    total =
        fused(chain, splat(tile->a.scales.values[start >> tile->a.block_shift]) * scales_of_b(tile, start, 0), total);
  }
  return total;
}

INLINE void multiply_strip(const product_tile *tile, const nibble_strip *strip, const nibble_product *units, bool whole,
                           int group) {
  floats total = load(tile->sums);
  int64_t k = 0;
  for (; whole && k + 8 * LANES <= tile->depth; k += 8 * LANES)
    total = add_groups(total, tile, strip, units, k, LANES, whole, group);
  for (; k < tile->depth; k += 8 * LANES)
    total = add_groups(total, tile, strip, units, k, lanes_before(tile->depth / 8, k / 8), whole, group);
  store(tile->sums, total);
}

/* Makes constants of the strip's shape and the group. */
INLINE void multiply_strip_by(const product_tile *tile, const nibble_strip *strip, const nibble_product *units,
                              int group) {
  if (strip->last_row >= LANES - 1)
    multiply_strip(tile, strip, units, true, group);
  else
    multiply_strip(tile, strip, units, false, group);
}

APART void multiply_in_units(const product_tile *tile, const nibble_product *shared, const sdla_matrix *panel,
                             int64_t rows) {
  enum { BYTES_AHEAD = 8192 }; /* past the next strip, since short rows go by faster than memory answers */
  const nibble_product units = *shared;
  int64_t pitch = panel->row_stride / 2;
  /* Memory is fastest in order, so adjacent rows are fetched as one run. */
  bool adjacent = pitch - panel->columns / 2 < LINE_BYTES;
  nibble_strip strip = {.pitch_bytes = pitch,
                        .next = LANES * pitch + (adjacent ? BYTES_AHEAD : 0),
                        .next_pitch = adjacent ? VECTOR_BYTES : pitch,
                        .next_pace = adjacent ? LANES : 1};
  for (int64_t first = 0; first < panel->rows; first += LANES) {
    strip.codes = sdla_matrix_row(panel, first).codes;
    strip.last_row = panel->rows - first - 1;
    for (int64_t row = 0; row < rows; row++) {
      product_tile part = *tile;
      part.a.elements.values += row * tile->a.elements.pitch;
      part.a.scales.values += row * tile->a.scales.pitch;
      part.b.scales.values += first;
      part.sums = sums_of(tile, row, first / LANES);
      if (tile->group == 32)
        multiply_strip_by(&part, &strip, &units, 32);
      else
        multiply_strip_by(&part, &strip, &units, 16);
    }
  }
}

#endif

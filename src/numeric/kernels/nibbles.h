/* Products of four-bit weights with four-bit elements or eight-bit integers. All are small multiples of a unit, so a
 * block's chain is exact and may be summed in integers, eight k at a time and in any order, with the same bits. */
#pragma once

#include "numeric/kernels/tile.h"

/* The processor wants one factor unsigned, so b is raised by this much, and the surplus is taken off again. */
enum { NIBBLE_LIFT = 16 };

typedef struct {
  uint8_t lifted_b[16]; /* in units, by code */
  float a_unit, product_unit;
} nibble_product;

INLINE float unit_of(const sdla_element *element) {
  return (element->kind == SDLA_ELEMENT_INTEGER ? 1 : element->smallest_normal) / (float)(1 << element->mantissa_bits);
}

INLINE nibble_product nibble_product_of(const sdla_element *a, const sdla_element *b, const float b_values[16]) {
  nibble_product product = {.a_unit = unit_of(a), .product_unit = unit_of(a) * unit_of(b)};
  for (int at = 0; at < 16; at += LANES)
    store_codes(product.lifted_b + at, to_integer(load(b_values + at) / unit_of(b)) + NIBBLE_LIFT, 1, LANES);
  return product;
}

/* Rewrites a row of a in place. For every eight k it then has a word in each of three planes: the bytes of the even k,
 * those of the odd k, and the surplus. A piece holds the planes of a number of k, in the floats that they came from. */
enum { PIECE = 8 * SDLA_WIDEST_LANES, PLANE = PIECE / 8 };

static inline void convert_to_units(float *row, int64_t count, const nibble_product *product) {
  const words lift[] = {splat_word(NIBBLE_LIFT * 0x01010101U), splat_word(NIBBLE_LIFT * 0x01010101U)};
  for (float *piece = row; piece < row + count; piece += PIECE) {
    uint8_t units[PIECE];
    for (int at = 0; at < PIECE; at += LANES)
      store_codes(units + at, to_integer(load(piece + at) * (1 / product->a_unit)) & 0xff, 1, LANES);
    for (int at = 0; at < PIECE / 2; at += LANES) {
      words pairs = load_codes(units + 2 * at, 2, LANES);
      store_codes((char *)piece + at, pairs & 0xff, 1, LANES);
      store_codes((char *)(piece + PLANE) + at, pairs >> 8, 1, LANES);
    }
    for (int at = 0; at < PLANE; at += LANES) {
      const words bytes[] = {bits_of(load(piece + at)), bits_of(load(piece + PLANE + at))};
      store(piece + 2 * PLANE + at, from_bits(dot_bytes(lift, bytes)));
    }
  }
}

INLINE words splat_word_at(const float *place) {
  uint32_t word;
  memcpy(&word, place, sizeof word);
  return splat_word(word);
}

/* Extends the chains by `count` words of each row of b, from k on. They lie within one piece and one group. */
INLINE void take_nibbles(tile_chains chains, const product_tile *tile, const nibble_product *product, chain_shape shape,
                         const words *first, int count, int64_t k) {
  const float *planes = tile->a.elements.values + (k & -PIECE) + (k & (PIECE - 1)) / 8;
  EACH_CHAIN (row, vector, shape) {
    const float *a = planes + row * tile->a.elements.pitch;
    words sum = splat_word(0), surplus = splat_word(0);
    UNROLLED for (int i = 0; i < count; i++) {
      words word = first[vector * LANES + i];
      const words a_bytes[] = {splat_word_at(a + i), splat_word_at(a + PLANE + i)};
      const words b_bytes[] = {look_up_bytes(product->lifted_b, word & 0x0f0f0f0f),
                               look_up_bytes(product->lifted_b, word >> 4 & 0x0f0f0f0f)};
      sum += dot_bytes(b_bytes, a_bytes);
      surplus += splat_word_at(a + 2 * PLANE + i);
    }
    chains[row][vector] = fused(from_integer(sum - surplus), splat(product->product_unit), chains[row][vector]);
  }
}

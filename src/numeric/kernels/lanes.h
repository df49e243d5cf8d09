/* The vector operations in which the host kernels are written, once for every instruction set.
 *
 * A file defines LANES as 8 (AVX2) or 16 (AVX-512) before its includes; otherwise there is one lane, in plain C, and
 * lanes_plain.h says what each operation means. C's arithmetic and bit operators work on `floats` and `words` too. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A function that is specialised at each call on the arguments that are constant there. */
#define INLINE static inline __attribute__((always_inline))
/* One that gets the registers to itself. */
#define APART static __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 16")

/* The values of four-bit codes. Each fits BF16, whose two bytes are here too. */
typedef struct {
  float values[16];
  uint8_t low_bytes[16], high_bytes[16];
} nibble_table;

#ifndef LANES
#define LANES 1
#endif

#if LANES == 16
#include "numeric/kernels/lanes_avx512.h"
#elif LANES == 8
#include "numeric/kernels/lanes_avx2.h"
#else
#include "numeric/kernels/lanes_plain.h"
#endif

#if LANES > 1
INLINE void transpose(words rows[LANES]) {
  UNROLLED for (int i = 0; i < LANES; i += 4) transpose_fours(rows + i);
  UNROLLED for (int i = 0; i < 4; i++) transpose_parts(rows + i);
}
#endif

#define SIGN_BIT 0x80000000U

INLINE words bits_of(floats value) {
  words bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

INLINE floats from_bits(words bits) {
  floats value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

INLINE floats load(const float *from) { return from_bits(load_codes(from, 4, LANES)); }
INLINE void store(float *to, floats value) { store_codes(to, bits_of(value), 4, LANES); }
INLINE words splat_word(uint32_t word) { return (words){0} + word; }
INLINE floats magnitude_of(floats value) { return from_bits(bits_of(value) & ~SIGN_BIT); }

INLINE words choose_words(mask condition, words a, words b) {
  return bits_of(choose(condition, from_bits(a), from_bits(b)));
}

/* Flips the sign of the value wherever the top bit of `signs` is set. */
INLINE floats flip_sign(floats value, words signs) { return from_bits(bits_of(value) ^ (signs & SIGN_BIT)); }

/* Which NaN an operation returns depends on the order in which the compiler put its operands, so results get one. */
INLINE floats with_one_nan(floats value) { return choose(is_nan(value), splat(NAN), value); }

/* The lanes of the vector at `at` that lie before `end`. */
INLINE int lanes_before(int64_t end, int64_t at) { return end - at < LANES ? (int)(end - at) : LANES; }
INLINE mask is_before(int64_t end, int64_t at) { return less(from_integer(lane_numbers()), splat((float)(end - at))); }

/* As load_codes and store_codes, for a size that is known only at run time. */
INLINE words load_sized_codes(const void *from, int size, int count) {
  return size == 1 ? load_codes(from, 1, count) : size == 2 ? load_codes(from, 2, count) : load_codes(from, 4, count);
}

INLINE void store_sized_codes(void *to, words codes, int size, int count) {
  if (size == 1) store_codes(to, codes, 1, count);
  if (size == 2) store_codes(to, codes, 2, count);
  if (size == 4) store_codes(to, codes, 4, count);
}

/* Sixteen lanes with AVX-512 F, BW, DQ and VL. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

typedef __m512 floats;
typedef uint32_t words __attribute__((vector_size(64)));
typedef __mmask16 mask;

INLINE floats splat(float value) { return _mm512_set1_ps(value); }
INLINE words lane_numbers(void) { return (words){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}; }
INLINE float first_lane(floats value) { return _mm512_cvtss_f32(value); }
INLINE floats permute(floats value, words numbers) { return _mm512_permutexvar_ps((__m512i)numbers, value); }

INLINE words load_codes(const void *from, int size, int count) {
  bool whole = count == LANES;
  mask some = (mask)((1U << count) - 1);
  if (size == 1) return (words)_mm512_cvtepu8_epi32(whole ? _mm_loadu_si128(from) : _mm_maskz_loadu_epi8(some, from));
  if (size == 2)
    return (words)_mm512_cvtepu16_epi32(whole ? _mm256_loadu_si256(from) : _mm256_maskz_loadu_epi16(some, from));
  return (words)(whole ? _mm512_loadu_si512(from) : _mm512_maskz_loadu_epi32(some, from));
}

INLINE void store_codes(void *to, words codes, int size, int count) {
  mask some = (mask)((1U << count) - 1);
  if (count == LANES) {
    if (size == 1) _mm_storeu_si128(to, _mm512_cvtepi32_epi8((__m512i)codes));
    if (size == 2) _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)codes));
    if (size == 4) _mm512_storeu_si512(to, (__m512i)codes);
  } else {
    if (size == 1) _mm_mask_storeu_epi8(to, some, _mm512_cvtepi32_epi8((__m512i)codes));
    if (size == 2) _mm256_mask_storeu_epi16(to, some, _mm512_cvtepi32_epi16((__m512i)codes));
    if (size == 4) _mm512_mask_storeu_epi32(to, some, (__m512i)codes);
  }
}

INLINE floats look_up(const float table[16], words numbers) { return permute(_mm512_loadu_ps(table), numbers); }

INLINE floats look_up_nibble(const nibble_table *table, words word, int field) {
  return look_up(table->values, word >> 4 * field);
}

INLINE words look_up_bytes(const uint8_t table[16], words numbers) {
  return (words)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)), (__m512i)numbers);
}

INLINE words dot_bytes(const words a[2], const words b[2]) {
  __m512i pairs = _mm512_add_epi16(_mm512_maddubs_epi16((__m512i)a[0], (__m512i)b[0]),
                                   _mm512_maddubs_epi16((__m512i)a[1], (__m512i)b[1]));
  return (words)_mm512_madd_epi16(pairs, _mm512_set1_epi16(1));
}

INLINE floats fused(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE floats square_root(floats value) { return _mm512_sqrt_ps(value); }
INLINE floats smaller(floats a, floats b) { return _mm512_min_ps(a, b); }
INLINE floats larger(floats a, floats b) { return _mm512_max_ps(a, b); }

INLINE mask less(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
INLINE mask equal(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
INLINE mask is_nan(floats value) { return _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q); }
INLINE bool any(mask condition) { return condition; }
INLINE floats choose(mask condition, floats a, floats b) { return _mm512_mask_blend_ps(condition, b, a); }

INLINE floats from_integer(words value) { return _mm512_cvtepi32_ps((__m512i)value); }
INLINE words to_integer(floats value) { return (words)_mm512_cvtps_epi32(value); }
INLINE floats from_half(words code) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)code)); }
INLINE words to_half(floats value) {
  return (words)_mm512_cvtepu16_epi32(_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
}

/* Transposes the square in each 128-bit part of four vectors. */
INLINE void transpose_fours(words rows[4]) {
  __m512i low01 = _mm512_unpacklo_epi32((__m512i)rows[0], (__m512i)rows[1]);
  __m512i high01 = _mm512_unpackhi_epi32((__m512i)rows[0], (__m512i)rows[1]);
  __m512i low23 = _mm512_unpacklo_epi32((__m512i)rows[2], (__m512i)rows[3]);
  __m512i high23 = _mm512_unpackhi_epi32((__m512i)rows[2], (__m512i)rows[3]);
  rows[0] = (words)_mm512_unpacklo_epi64(low01, low23);
  rows[1] = (words)_mm512_unpackhi_epi64(low01, low23);
  rows[2] = (words)_mm512_unpacklo_epi64(high01, high23);
  rows[3] = (words)_mm512_unpackhi_epi64(high01, high23);
}

/* Gives a the even 128-bit parts of both, and b the odd ones. */
INLINE void deal_parts(words *a, words *b) {
  __m512i first = (__m512i)*a, second = (__m512i)*b;
  *a = (words)_mm512_shuffle_i32x4(first, second, 0x88);
  *b = (words)_mm512_shuffle_i32x4(first, second, 0xdd);
}

/* Transposes the square of 128-bit parts in every fourth vector. */
INLINE void transpose_parts(words *rows) {
  deal_parts(&rows[0], &rows[4]);
  deal_parts(&rows[8], &rows[12]);
  deal_parts(&rows[0], &rows[8]);
  deal_parts(&rows[4], &rows[12]);
}

/* Eight lanes with AVX2, FMA and F16C. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

typedef __m256 floats;
typedef uint32_t words __attribute__((vector_size(32)));
typedef __m256 mask;

INLINE floats splat(float value) { return _mm256_set1_ps(value); }
INLINE words lane_numbers(void) { return (words){0, 1, 2, 3, 4, 5, 6, 7}; }
INLINE float first_lane(floats value) { return _mm256_cvtss_f32(value); }
INLINE floats permute(floats value, words numbers) { return _mm256_permutevar8x32_ps(value, (__m256i)numbers); }

INLINE __m128i narrow_to_halves(words codes) {
  return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)codes), _mm256_extracti128_si256((__m256i)codes, 1));
}

INLINE words load_codes(const void *from, int size, int count) {
  if (count < LANES && size == 4)
    return (words)_mm256_maskload_epi32(from, (__m256i)(lane_numbers() - (uint32_t)count));
  words padded = {0};
  if (count < LANES) from = memcpy(&padded, from, (size_t)size * (size_t)count);
  if (size == 1) return (words)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
  if (size == 2) return (words)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
  return (words)_mm256_loadu_si256(from);
}

INLINE void store_codes(void *to, words codes, int size, int count) {
  words padded;
  void *whole = count < LANES ? &padded : to;
  if (size == 1) _mm_storeu_si64(whole, _mm_packus_epi16(narrow_to_halves(codes), _mm_setzero_si128()));
  if (size == 2) _mm_storeu_si128(whole, narrow_to_halves(codes));
  if (size == 4) _mm256_storeu_si256(whole, (__m256i)codes);
  if (count < LANES) memcpy(to, whole, (size_t)size * (size_t)count);
}

INLINE floats look_up(const float table[16], words numbers) {
  return _mm256_blendv_ps(permute(_mm256_loadu_ps(table), numbers), permute(_mm256_loadu_ps(table + 8), numbers),
                          (floats)(numbers << 28));
}

/* The same for each byte of a lane, which is less than 16. One lane has no use for this or the next. */
INLINE words look_up_bytes(const uint8_t table[16], words numbers) {
  return (words)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                                    (__m256i)numbers);
}

/* Look-ups across the vector are slow, so this goes by bytes. Each 128-bit part gathers the even fields of one half of
 * its words, and then the odd ones, so those four fields share all but the last steps. */
INLINE floats look_up_nibble(const nibble_table *table, words word, int field) {
  __m256i half = _mm256_set1_epi64x(field < 4 ? 0x0d0c090805040100 : 0x0f0e0b0a07060302);
  __m256i twice = _mm256_shuffle_epi8((__m256i)word, half);
  words codes = (words)_mm256_srlv_epi64(twice, _mm256_setr_epi64x(0, 4, 0, 4)) & 0x0f0f0f0f;
  __m256i low = (__m256i)look_up_bytes(table->low_bytes, codes),
          high = (__m256i)look_up_bytes(table->high_bytes, codes);
  words pairs = (words)(field & 1 ? _mm256_unpackhi_epi8(low, high) : _mm256_unpacklo_epi8(low, high));
  return (floats)(field & 2 ? pairs & 0xffff0000 : pairs << 16);
}

/* The sum of eight products of an unsigned byte of a, which is less than 64, and a signed byte of b. */
INLINE words dot_bytes(const words a[2], const words b[2]) {
  __m256i pairs = _mm256_add_epi16(_mm256_maddubs_epi16((__m256i)a[0], (__m256i)b[0]),
                                   _mm256_maddubs_epi16((__m256i)a[1], (__m256i)b[1]));
  return (words)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

INLINE floats fused(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE floats square_root(floats value) { return _mm256_sqrt_ps(value); }
INLINE floats smaller(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }

INLINE mask less(floats a, floats b) { return _mm256_cmp_ps(a, b, _CMP_LT_OQ); }
INLINE mask equal(floats a, floats b) { return _mm256_cmp_ps(a, b, _CMP_EQ_OQ); }
INLINE mask is_nan(floats value) { return _mm256_cmp_ps(value, value, _CMP_UNORD_Q); }
INLINE bool any(mask condition) { return _mm256_movemask_ps(condition); }
INLINE floats choose(mask condition, floats a, floats b) { return _mm256_blendv_ps(b, a, condition); }

INLINE floats from_integer(words value) { return _mm256_cvtepi32_ps((__m256i)value); }
INLINE words to_integer(floats value) { return (words)_mm256_cvtps_epi32(value); }
INLINE floats from_half(words code) { return _mm256_cvtph_ps(narrow_to_halves(code)); }
INLINE words to_half(floats value) {
  return (words)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

/* Transposes the square in each 128-bit part of four vectors. */
INLINE void transpose_fours(words rows[4]) {
  __m256i low01 = _mm256_unpacklo_epi32((__m256i)rows[0], (__m256i)rows[1]);
  __m256i high01 = _mm256_unpackhi_epi32((__m256i)rows[0], (__m256i)rows[1]);
  __m256i low23 = _mm256_unpacklo_epi32((__m256i)rows[2], (__m256i)rows[3]);
  __m256i high23 = _mm256_unpackhi_epi32((__m256i)rows[2], (__m256i)rows[3]);
  rows[0] = (words)_mm256_unpacklo_epi64(low01, low23);
  rows[1] = (words)_mm256_unpackhi_epi64(low01, low23);
  rows[2] = (words)_mm256_unpacklo_epi64(high01, high23);
  rows[3] = (words)_mm256_unpackhi_epi64(high01, high23);
}

/* Transposes the square of 128-bit parts in every fourth vector. */
INLINE void transpose_parts(words *rows) {
  __m256i top = (__m256i)rows[0], bottom = (__m256i)rows[4];
  rows[0] = (words)_mm256_permute2x128_si256(top, bottom, 0x20);
  rows[4] = (words)_mm256_permute2x128_si256(top, bottom, 0x31);
}

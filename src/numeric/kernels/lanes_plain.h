/* One lane in plain C: the definition of each vector operation. Include lanes.h instead. */
#pragma once

typedef float floats;
typedef uint32_t words;
typedef bool mask;

INLINE floats splat(float value) { return value; }
INLINE words lane_numbers(void) { return 0; }
INLINE float first_lane(floats value) { return value; }

/* Lane i takes lane numbers[i] % LANES. */
INLINE floats permute(floats value, words numbers) { return (void)numbers, value; }

/* The first `count` lanes, from or to unsigned integers of `size` bytes: 1, 2 or 4. Other lanes load as zeros. */
INLINE words load_codes(const void *from, int size, int count) {
  uint32_t code = 0;
  if (count > 0) memcpy(&code, from, (size_t)size);
  return code;
}

INLINE void store_codes(void *to, words codes, int size, int count) {
  if (count > 0) memcpy(to, &codes, (size_t)size);
}

/* Each lane takes the entry named by the low four bits of its number. */
INLINE floats look_up(const float table[16], words numbers) { return table[numbers & 15]; }

/* The same for the four bits of one of its eight fields. */
INLINE floats look_up_nibble(const nibble_table *table, words word, int field) {
  return look_up(table->values, word >> 4 * field);
}

INLINE floats fused(floats a, floats b, floats c) { return fmaf(a, b, c); }
INLINE floats square_root(floats value) { return sqrtf(value); }

/* These two give b if either is NaN. */
INLINE floats smaller(floats a, floats b) { return a < b ? a : b; }
INLINE floats larger(floats a, floats b) { return a > b ? a : b; }

INLINE mask less(floats a, floats b) { return a < b; }
INLINE mask equal(floats a, floats b) { return a == b; }
INLINE mask is_nan(floats value) { return isnan(value); }
INLINE bool any(mask condition) { return condition; }
INLINE floats choose(mask condition, floats a, floats b) { return condition ? a : b; }

/* Words as signed integers. A float rounds to nearest even; NaN and what is out of range give INT32_MIN. */
INLINE floats from_integer(words value) { return (float)(int32_t)value; }
INLINE words to_integer(floats value) { return fabsf(value) < 0x1p31F ? (uint32_t)(int32_t)rintf(value) : 0x80000000U; }

/* FP16 codes, which are less than 2^16. A NaN becomes quiet and keeps the top of its payload. */
INLINE floats from_half(words code) {
  uint32_t rest = code & 0x7fff, bits = (rest << 13) + ((127 - 15) << 23);
  if (rest >= 0x7c00) bits |= rest > 0x7c00 ? 0x7fc00000 : 0x7f800000;
  float value;
  memcpy(&value, &bits, sizeof value);
  if (rest < 0x400) value = (float)rest * 0x1p-24F;
  return copysignf(value, code >> 15 ? -1.0F : 1.0F);
}

INLINE words to_half(floats value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint32_t sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
  if (isnan(value)) return sign | 0x7e00 | (rest >> 13 & 0x3ff);
  if (fabsf(value) >= 65520) return sign | 0x7c00;
  if (fabsf(value) < 0x1p-14F) return sign | to_integer(fabsf(value) * 0x1p24F);
  return sign | (rest - ((127 - 15) << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
}

/* Lane j of row i changes places with lane i of row j. */
INLINE void transpose(const words rows[LANES]) { (void)rows; }

#include "numeric/finite.h"

#include <string.h>

/* Whether any code's magnitude exceeds `largest`. Eight bytes go at a time: a magnitude that does carries into its
 * sign's place. */
static bool any_exceeds(const char *codes, int64_t count, int bits, uint64_t largest) {
  enum { LINE_BYTES = 64, AHEAD_BYTES = 2048 };
  typedef uint64_t two_words __attribute__((vector_size(16)));
  uint64_t ones = UINT64_MAX / ((UINT64_C(1) << bits) - 1), signs = ones << (bits - 1), lift = ~signs - largest * ones;
  two_words carries = {0};
  int64_t bytes = count * bits / 8, at = 0;
  for (; at + AHEAD_BYTES < bytes; at += LINE_BYTES) {
    __builtin_prefetch(codes + at + AHEAD_BYTES);
#pragma GCC unroll 4
    for (size_t i = 0; i < LINE_BYTES; i += sizeof carries) {
      two_words words;
      memcpy(&words, codes + at + i, sizeof words);
      carries |= (words & ~signs) + lift;
    }
  }
  for (; at < bytes; at += 8) {
    uint64_t word = 0;
    if (at + 8 <= bytes)
      memcpy(&word, codes + at, 8);
    else
      memcpy(&word, codes + at, (size_t)(bytes - at));
    carries |= (word & ~signs) + lift;
  }
  return (carries[0] | carries[1]) & signs;
}

static uint64_t largest_code(const sdla_element *element) {
  uint64_t all = (UINT64_C(1) << (element->bits - 1)) - 1;
  return all - (element->kind == SDLA_ELEMENT_IEEE_FLOAT ? UINT64_C(1) << element->mantissa_bits : 1);
}

static bool scales_are_finite(const sdla_format_info *info, const char *scales, int64_t count) {
  if (info->block_scale_bytes > 1) {
    const sdla_element *element = &sdla_formats[info->scale == SDLA_SCALE_BF16 ? SDLA_BF16 : SDLA_FP32].element;
    return !any_exceeds(scales, count, element->bits, largest_code(element));
  }
  uint8_t top = 0;
  for (int64_t i = 0; i < count; i++) top = (uint8_t)scales[i] > top ? (uint8_t)scales[i] : top;
  return top < (info->scale == SDLA_SCALE_E8M0 ? 0xff : 0xf8);
}

bool sdla_array_is_finite(sdla_array array, int64_t first, int64_t count) {
  const sdla_format_info *info = &sdla_formats[array.format];
  const sdla_element *element = &info->element;
  int64_t block = first / info->block_values, blocks = sdla_divide_up(count, info->block_values);
  bool has_nan = element->bits >= 8 && element->kind != SDLA_ELEMENT_INTEGER;
  if (has_nan && any_exceeds((const char *)array.codes + block * info->block_code_bytes, count, element->bits,
                             largest_code(element)))
    return false;
  return !info->block_scale_bytes ||
         scales_are_finite(info, (const char *)array.scales + block * info->block_scale_bytes, blocks);
}

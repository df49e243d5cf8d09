/* Formats whose blocks share a scale. A row is converted in runs of many blocks, one step at a time over the run. */
#pragma once

#include "numeric/kernels/elements.h"
#include "numeric/packing.h"

#include <assert.h>

enum { RUN = 1024, RUN_BLOCKS = RUN / 16 };

INLINE floats scale_value(words codes, sdla_scale_kind kind) {
  if (kind == SDLA_SCALE_E5M3) return from_half(codes << 7);
  if (kind != SDLA_SCALE_E8M0) return from_bits(kind == SDLA_SCALE_BF16 ? codes << 16 : codes);
  /* The ends of the range would read as zero and infinity; a bit of mantissa makes them 2^-127 and NaN. */
  words bits = codes << FLOAT_MANTISSA_BITS, is_end = (((codes + 1) & 0xfe) - 1) >> 31;
  return from_bits(bits | is_end << (FLOAT_MANTISSA_BITS - 1));
}

INLINE void decode_scales(float *to, const char *from, int64_t count, const sdla_format_info *info) {
  int size = info->block_scale_bytes;
  for (int64_t at = 0; at < count; at += LANES)
    store(to + at, scale_value(load_sized_codes(from + at * size, size, lanes_before(count, at)), info->scale));
}

/* Each lane gets its own code in its lowest four bits. */
INLINE words spread_nibbles(const uint8_t *from) {
  uint32_t low, high;
  memcpy(&low, from, sizeof low);
  memcpy(&high, from + (LANES > 8 ? sizeof low : 0), sizeof high);
  return choose_words(is_before(8, 0), splat_word(low), splat_word(high)) >> lane_numbers() % 8 * 4;
}

/* Decodes values from the start of an array. Given a place for the scales, it leaves them apart from the elements. */
static inline void decode_blocks(float *values, float *scales_apart, sdla_array from, int64_t count) {
  const sdla_format_info *info = &sdla_formats[from.format];
  element_rule rule = rule_of(&info->element);
  int shift = sdla_block_shift(from.format);
  bool by_table = rule.bits == 4 && LANES > 1;
  float nibbles[16];
  for (uint32_t at = 0; by_table && at < 16; at += LANES)
    store(nibbles + at, element_value(lane_numbers() + at, &rule));
  for (int64_t start = 0; start < count; start += RUN) {
    int64_t length = sdla_min(RUN, count - start), first = start >> shift, blocks = sdla_blocks_in(from.format, length);
    float own_scales[RUN_BLOCKS], *scales = scales_apart ? scales_apart + first : own_scales;
    decode_scales(scales, (const char *)from.scales + first * info->block_scale_bytes, blocks, info);
    uint8_t unpacked[RUN];
    const uint8_t *codes = (const uint8_t *)from.codes + first * info->block_code_bytes;
    if (rule.bits < 8 && !by_table) {
      sdla_codes_unpack(&info->element, unpacked, codes, blocks, info->block_values);
      codes = unpacked;
    }
    for (int64_t at = 0; at < length; at += LANES) {
      floats element = by_table ? look_up(nibbles, spread_nibbles(codes + at / 2))
                                : element_value(load_codes(codes + at, 1, LANES), &rule);
      store(values + start + at, scales_apart ? element : with_one_nan(element * splat(scales[at >> shift])));
    }
  }
}

/* For a matrix whose rows cross its blocks, or start inside one. */
static inline void decode_singly(sdla_rows to, const sdla_matrix *from) {
  int64_t block = sdla_formats[from->array.format].block_values, decoded = -1;
  float values[SDLA_LONGEST_BLOCK] = {0};
  for (int64_t row = 0; row < from->rows; row++)
    for (int64_t column = 0; column < from->columns; column++) {
      sdla_matrix one = sdla_matrix_part(from, row, 1, column, 1);
      if ((one.offset & -block) != decoded) decode_blocks(values, NULL, sdla_matrix_row(&one, 0), block);
      decoded = one.offset & -block;
      to.values[row * to.pitch + column] = values[one.offset - decoded];
    }
}

static inline void decode_scaled(sdla_rows to, const sdla_matrix *from) {
  if (!sdla_matrix_has_block_rows(from))
    decode_singly(to, from);
  else
    for (int64_t row = 0; row < from->rows; row++)
      decode_blocks(to.values + row * to.pitch, NULL, sdla_matrix_row(from, row), from->columns);
}

/* A NaN counts as infinity. */
INLINE float largest_magnitude(const float *values, int64_t count) {
  floats top = splat(0);
  for (int64_t at = 0; at < count; at += LANES)
    top = larger(top, smaller(magnitude_of(load(values + at)), splat(INFINITY)));
  UNROLLED for (uint32_t half = LANES / 2; half > 0; half /= 2) top = larger(top, permute(top, lane_numbers() ^ half));
  return first_lane(top);
}

/* Sums a block in an order that does not depend on the lanes, by folding its upper half on its lower. */
INLINE float fold_block(float *values, int count) {
  for (int half = count / 2; half >= LANES; half /= 2)
    for (int at = 0; at < half; at += LANES) store(values + at, load(values + at) + load(values + half + at));
  floats sum = load(values);
  UNROLLED for (uint32_t half = LANES / 2; half > 0; half /= 2) sum += permute(sum, lane_numbers() ^ half);
  return first_lane(sum);
}

/* With only two magnitudes to choose from, a scale set by the largest value would leave most on the lower. So the
 * values take their levels by a threshold that suits a Gaussian, and the scale is fitted to those by least squares. */
INLINE float fitted_scale(const float *values, int64_t count, const sdla_format_info *info) {
  int block = info->block_values;
  assert(block >= SDLA_WIDEST_LANES);
  float sizes[SDLA_LONGEST_BLOCK], products[SDLA_LONGEST_BLOCK], squares[SDLA_LONGEST_BLOCK];
  const float shrink = 0x1p-8F; /* so that no sum overflows */
  for (int at = 0; at < block; at += LANES) {
    store(sizes + at, magnitude_of(load(values + at)) * shrink);
    store(products + at, load(sizes + at));
  }
  float high = info->element.largest, low = high - 1;
  float threshold = fold_block(products, block) / (float)count * (low > 0 ? 1.25F : 0.75F);
  for (int at = 0; at < block; at += LANES) {
    floats size = load(sizes + at), level = choose(less(size, splat(threshold)), splat(low), splat(high));
    store(products + at, size * level);
    store(squares + at, choose(is_before(count, at), level * level, splat(0)));
  }
  return fold_block(products, block) / fold_block(squares, block) / shrink;
}

/* Each scale rule carries into the exponent of the largest magnitude from its own point of the mantissa. */
INLINE words power_of_two_scale(floats top, const element_rule *rule, sdla_scale_rule scale_rule) {
  uint32_t largest = bits_of_scalar(rule->largest);
  const uint32_t carries[SDLA_SCALE_RULE_COUNT] = {[SDLA_SCALE_EVEN] = 1U << rule->mantissa_shift >> 1,
                                                   [SDLA_SCALE_CEIL] = FLOAT_MANTISSA,
                                                   [SDLA_SCALE_RCEIL] = ~largest & FLOAT_MANTISSA};
  words exponent = (bits_of(top) + carries[scale_rule]) >> FLOAT_MANTISSA_BITS;
  floats code = from_integer(exponent + (127 - (largest >> FLOAT_MANTISSA_BITS)));
  return to_integer(smaller(larger(code, splat(0)), splat(254)));
}

/* A block's measure is its largest magnitude, or for elements of two bits its fitted scale. */
INLINE words scale_code(floats measure, sdla_scale_kind kind, const element_rule *rule, sdla_scale_rule scale_rule,
                        float tensor_scale) {
  mask finite = less(measure, splat(INFINITY));
  if (kind == SDLA_SCALE_E8M0)
    return choose_words(finite, power_of_two_scale(measure, rule, scale_rule), splat_word(0xff));
  floats scale = choose(finite, measure / (rule->bits == 2 ? 1 : rule->largest * tensor_scale), splat(NAN));
  if (kind != SDLA_SCALE_E5M3) return kind == SDLA_SCALE_BF16 ? to_bfloat(scale) : bits_of(scale);
  element_rule e5m3 = rule_of(&(sdla_element){SDLA_ELEMENT_IEEE_FLOAT, 9, 3, 0x1p-14F, 61440});
  return element_code(scale, &e5m3, 0, 0);
}

/* Writes the scales of a run, padded to whole blocks, and gives what to divide each block by. */
INLINE void encode_scales(sdla_array to, float divisors[RUN_BLOCKS], const float *values, int64_t count,
                          const element_rule *rule, const sdla_cast *cast) {
  const sdla_format_info *info = &sdla_formats[to.format];
  float tensor_scale = cast->tensor_scale > 0 ? cast->tensor_scale : 1;
  int64_t block = info->block_values, blocks = sdla_blocks_in(to.format, count);
  float measures[RUN_BLOCKS] = {0};
  for (int64_t i = 0; i < blocks; i++)
    measures[i] = rule->bits == 2 ? fitted_scale(values + i * block, sdla_min(block, count - i * block), info)
                                  : largest_magnitude(values + i * block, block);
  for (int64_t at = 0; at < blocks; at += LANES) {
    words codes = scale_code(load(measures + at), info->scale, rule, cast->scale_rule, tensor_scale);
    store_sized_codes((char *)to.scales + at * info->block_scale_bytes, codes, info->block_scale_bytes,
                      lanes_before(blocks, at));
    floats scale = scale_value(codes, info->scale) * tensor_scale;
    store(divisors + at, choose(less(splat(0), scale), scale, splat(INFINITY)));
  }
}

/* The run starts at a row and a column of the cast's matrix. */
static inline void encode_run(sdla_array to, const float *values, int64_t count, const sdla_cast *cast, int64_t row,
                              int64_t column) {
  const sdla_format_info *info = &sdla_formats[to.format];
  element_rule rule = rule_of_cast(info, cast);
  int shift = sdla_block_shift(to.format);
  int64_t blocks = sdla_blocks_in(to.format, count), length = blocks << shift;
  float padded[RUN], divisors[RUN_BLOCKS];
  if (length > count) {
    memset(padded + count, 0, (size_t)(length - count) * sizeof(float));
    values = memcpy(padded, values, (size_t)count * sizeof(float));
  }
  encode_scales(to, divisors, values, count, &rule, cast);
  uint8_t codes[RUN];
  for (int64_t at = 0; at < length; at += LANES) {
    floats element = load(values + at) / splat(divisors[at >> shift]);
    element = choose(is_nan(element), splat(0), element); /* the scale holds the NaN */
    store_codes(codes + at, element_code(element, &rule, row, column + at), 1, LANES);
  }
  sdla_codes_pack(&info->element, to.codes, codes, blocks, info->block_values);
}

static inline void encode_scaled(const sdla_matrix *to, sdla_rows from, const sdla_cast *cast) {
  assert(sdla_matrix_has_block_rows(to));
  for (int64_t row = 0; row < to->rows; row++)
    for (int64_t column = 0; column < to->columns; column += RUN) {
      sdla_matrix run = sdla_matrix_part(to, row, 1, column, RUN);
      encode_run(sdla_matrix_row(&run, 0), from.values + row * from.pitch + column, run.columns, cast, row, column);
    }
}

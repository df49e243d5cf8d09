/* Reads a panel of row-major weights once, at the speed of memory. A square of words is transposed in registers, so
 * that each lane gets the codes of one row, while the next panel is prefetched. The weights go straight into the chains
 * of a few rows of a, or are left as floats for many. */
#pragma once

#include "numeric/kernels/prefetch.h"
#include "numeric/kernels/tile.h"

enum { STREAM_ROWS = 4 };

typedef struct {
  code_kind coding;
  element_rule rule;
  nibble_table nibbles;
  /* For a pending cast to a wide format: each weight is scaled at once, and then perhaps rounded to BF16. */
  bool scales_weights, rounds_weights;
  const char *codes;
  int64_t rows, row_bytes, pitch_bytes;
} weight_stream;

/* Whether every scaled value is a BF16: its bits fit, and it is not below BF16's subnormals. */
INLINE bool is_exact_in_bfloat(const sdla_format_info *info) {
  return info->scale == SDLA_UNSCALED ? info->element.bits == 8
                                      : info->element.bits == 4 && info->block_scale_bytes == 1;
}

/* Says whether the product's b can be streamed, and if so prepares for it. */
static inline bool open_stream(weight_stream *stream, const sdla_matrix_product *product) {
  sdla_format stored = product->b.array.format, seen = product->b_format;
  const sdla_format_info *info = &sdla_formats[stored];
  int bits = info->element.bits;
  if (product->b_along_n || !sdla_matrix_has_block_rows(&product->b) || stored == SDLA_INT32 || bits < 4 || bits == 6 ||
      product->b.columns * bits % 32)
    return false;
  stream->scales_weights = seen != stored && sdla_format_is_scaled(stored);
  stream->rounds_weights = seen != stored && seen == SDLA_BF16 && !is_exact_in_bfloat(info);
  if (seen != stored && seen != SDLA_FP32 && seen != SDLA_BF16) return false;
  if (stream->scales_weights && sdla_format_is_scaled(product->a_format)) return false;
  stream->coding = bits == 4             ? NIBBLE_CODES
                   : bits == 8           ? BYTE_CODES
                   : bits == 32          ? FP32_CODES
                   : stored == SDLA_FP16 ? FP16_CODES
                                         : BF16_CODES;
  if (bits <= 8) stream->rule = rule_of(&info->element);
  for (uint32_t at = 0; bits == 4 && at < 16; at += LANES) {
    floats values = element_value(lane_numbers() + at, &stream->rule);
    store(stream->nibbles.values + at, values);
    store_codes(stream->nibbles.low_bytes + at, bits_of(values) >> 16 & 0xff, 1, LANES);
    store_codes(stream->nibbles.high_bytes + at, bits_of(values) >> 24, 1, LANES);
  }
  return true;
}

/* Fetches as much of the next panel as the word at `at` of each row takes of this one: a line for every 16 rows. A
 * burst of prefetches would stall, and leave memory idle afterwards. Memory is fastest in order, so adjacent rows are
 * fetched as one run. The panel after that goes to the second-level cache: Zen 5 is a sixth slower without the near
 * fetch, and Zen 4 reaches under half of its bandwidth if that has to go to memory. */
INLINE void prefetch_next_panel(const weight_stream *stream, int64_t width, int64_t at) {
  enum { LINE_WORDS = LINE_BYTES / 4 };
  int64_t pitch = stream->pitch_bytes;
  bool adjacent = pitch - stream->row_bytes < LINE_BYTES;
  int64_t first = adjacent ? at * width : (at / 4 & (LINE_WORDS - 1)) * pitch + (at & -LINE_BYTES);
  int64_t step = adjacent ? LINE_BYTES : LINE_WORDS * pitch;
  UNROLLED for (int64_t line = 0; line < width / LINE_WORDS; line++) {
    prefetch(stream->codes, width * pitch + first + line * step);
    prefetch_far(stream->codes, 2 * width * pitch + first + line * step);
  }
}

/* Takes a vector of bytes from each row, and gives a square for each vector of rows. Rows past the last repeat it. */
APART void read_squares(words squares[PANEL], const weight_stream *stream, int vectors, int64_t at) {
  int64_t pitch = stream->pitch_bytes, last = stream->rows - 1;
  int bytes = (int)sdla_min(VECTOR_BYTES, stream->row_bytes - at);
  const char *codes = stream->codes + at;
  for (int64_t vector = 0; vector < vectors; vector++) {
    words square[LANES];
    int64_t first = vector * LANES;
    if (bytes == VECTOR_BYTES && first + LANES - 1 <= last) {
      UNROLLED for (int i = 0; i < LANES; i++) square[i] = load_codes(codes + (first + i) * pitch, 4, LANES);
    } else {
      UNROLLED for (int i = 0; i < LANES; i++) square[i] =
          load_codes(codes + sdla_min(first + i, last) * pitch, 4, bytes / 4);
    }
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++) squares[first + i] = square[i];
  }
}

/* Gives the tile's b the E8M0 scales of a whole panel, which are transposed four at a time. It reads up to a vector
 * past the end of each row. */
APART void read_byte_scales(float *to, const char *codes, int64_t pitch_bytes, int64_t blocks) {
  const weight_stream plane = {.codes = codes, .rows = PANEL, .row_bytes = INT64_MAX, .pitch_bytes = pitch_bytes};
  for (int64_t at = 0; at < blocks; at += VECTOR_BYTES) {
    words squares[PANEL];
    read_squares(squares, &plane, PANEL_VECTORS, at);
    for (int64_t block = at; block < blocks && block < at + VECTOR_BYTES; block++)
      UNROLLED for (int64_t vector = 0; vector < PANEL_VECTORS; vector++)
          store(to + block * PANEL + vector * LANES,
                scale_value(squares[vector * LANES + (block - at) / 4] >> block % 4 * 8 & 0xff, SDLA_SCALE_E8M0));
  }
}

INLINE floats weight_in(words word, int field, code_kind coding, const weight_stream *stream) {
  if (coding == NIBBLE_CODES) return look_up_nibble(&stream->nibbles, word, field);
  words code = word >> field * code_bits(coding);
  return value_of(coding == FP16_CODES ? code & 0xffff : code, coding, &stream->rule);
}

typedef enum { AS_STORED, WIDENED, ONLY_SCALED } weight_path;

/* Uses the weights in one word of each row, from k on. Each vector of rows has its own square. With no rows of a, it
 * stores them. */
INLINE void take_word(tile_chains chains, const product_tile *tile, const weight_stream *stream, code_kind coding,
                      chain_shape shape, const words *word, int64_t k, weight_path path) {
  const bool widens = path == WIDENED;
  const int fields = 32 / code_bits(coding); /* UBSan cannot check a division in an unrolled loop's condition */
  UNROLLED for (int field = 0; field < fields; field++) {
    floats column[PANEL_VECTORS];
    UNROLLED for (int64_t vector = 0; vector < shape.vectors; vector++) {
      floats weight = weight_in(word[vector * LANES], field, coding, stream);
      if (path == ONLY_SCALED || (widens && coding >= BYTE_CODES && stream->scales_weights))
        weight *= scales_of_b(tile, k, vector);
      if (widens && stream->rounds_weights) weight = from_bits(to_bfloat(weight) << 16);
      column[vector] = weight;
      if (!shape.rows) store(tile->b.elements.values + (k + field) * PANEL + vector * LANES, weight);
    }
    extend_chains(chains, shape, tile->a.elements.values + k + field, tile->a.elements.pitch, column);
  }
}

/* Four bits give so little work that only a whole panel's chains hide a multiply-add's latency. Wider codes take two
 * vectors at a time, so that long rows and their prefetched successors still fit the second-level cache. */
INLINE int stream_vectors(code_kind coding) { return coding == NIBBLE_CODES ? PANEL_VECTORS : 2; }

/* Takes `run` words at a time, which divides the depth, any group, and the lanes. */
INLINE void stream_rows(const product_tile *shared_tile, const weight_stream *shared, code_kind coding, int rows,
                        weight_path path, int run) {
  /* No store can alias these copies, so their fields stay in registers. */
  const product_tile tile = *shared_tile;
  const weight_stream stream = *shared;
  const chain_shape shape = {rows, stream_vectors(coding)};
  const int word_codes = 32 / code_bits(coding);
  tile_chains chains;
  start_chains(chains, &tile, shape);
  for (int64_t at = 0, k = 0; k < tile.depth; at += VECTOR_BYTES) {
    words squares[PANEL];
    read_squares(squares, shared, shape.vectors, at);
    for (int64_t first = 0; first < LANES && k < tile.depth; first += run) {
      UNROLLED for (int64_t i = 0; i < run; i++) {
        prefetch_next_panel(&stream, (int64_t)shape.vectors * LANES, at + 4 * (first + i));
        take_word(chains, &tile, &stream, coding, shape, squares + first + i, k + i * word_codes, path);
      }
      k += (int64_t)run * word_codes;
      if (tile.group && (!(k & (tile.group - 1)) || k == tile.depth)) add_group(chains, &tile, shape, k - 1);
    }
  }
  end_chains(chains, &tile, shape);
}

/* One row is the common case, and has so little work for each word that the loop itself would show. */
INLINE void stream_by(const product_tile *tile, const weight_stream *stream, code_kind coding, int64_t rows,
                      weight_path path) {
  enum { LONG_RUN = LANES < 4 ? 1 : 4 };
  if (rows > 1)
    stream_rows(tile, stream, coding, STREAM_ROWS, path, 1);
  else if (rows == 0)
    stream_rows(tile, stream, coding, 0, path, 1);
  else if (LONG_RUN > 1 && (coding == BF16_CODES || coding == NIBBLE_CODES) && path != WIDENED &&
           (tile->depth | tile->group) % (LONG_RUN * 32 / code_bits(coding)) == 0)
    stream_rows(tile, stream, coding, 1, path, LONG_RUN);
  else
    stream_rows(tile, stream, coding, 1, path, 1);
}

INLINE void stream_as(const product_tile *tile, const weight_stream *stream, code_kind coding, int64_t rows) {
  if (coding == NIBBLE_CODES && stream->scales_weights && !stream->rounds_weights)
    stream_by(tile, stream, coding, rows, ONLY_SCALED);
  else if (coding != BF16_CODES && (stream->scales_weights || stream->rounds_weights))
    stream_by(tile, stream, coding, rows, WIDENED);
  else
    stream_by(tile, stream, coding, rows, AS_STORED);
}

/* Multiplies up to STREAM_ROWS rows by the panel. With no rows, it fills the elements of the tile's b instead. */
APART void stream_panel(const product_tile *tile, weight_stream *stream, const sdla_matrix *panel, int64_t rows) {
  stream->row_bytes = panel->columns * code_bits(stream->coding) / 8;
  stream->pitch_bytes = panel->row_stride * code_bits(stream->coding) / 8;
  for (int64_t first = 0; first < panel->rows; first += (int64_t)stream_vectors(stream->coding) * LANES) {
    product_tile part = *tile;
    part.sums += first;
    part.b.elements.values += first;
    part.b.scales.values += first;
    stream->codes = sdla_matrix_row(panel, first).codes;
    stream->rows = panel->rows - first;
    switch (stream->coding) {
    case FP32_CODES: stream_as(&part, stream, FP32_CODES, rows); break;
    case FP16_CODES: stream_as(&part, stream, FP16_CODES, rows); break;
    case BF16_CODES: stream_as(&part, stream, BF16_CODES, rows); break;
    case BYTE_CODES: stream_as(&part, stream, BYTE_CODES, rows); break;
    default: stream_as(&part, stream, NIBBLE_CODES, rows); break;
    }
  }
}

/* The matrix product: it cuts the operands into tiles, and widens each part to floats as few times as it can. */
#pragma once

#include "numeric/kernels/along_n.h"
#include "numeric/kernels/nibbles.h"

enum {
  CHUNK = SDLA_LONGEST_BLOCK, /* columns whose slice of b stays in the second-level cache while all of a passes */
  LONG_SLICE = 1 << 14,       /* of k, where b is streamed past a few rows */
  SCALES_PITCH = LONG_SLICE / 16 + SDLA_WIDEST_LANES,
  PANEL_SCALES = 3 * SDLA_WIDEST_LANES * PANEL,
};

typedef struct {
  float sums[TILE_ROWS * PANEL];
  float a[STREAM_ROWS * (LONG_SLICE + SDLA_WIDEST_LANES)], a_scales[TILE_ROWS * SCALES_PITCH];
  float b[SLICE * (CHUNK + SDLA_WIDEST_LANES)], b_scales[SCALES_PITCH * PANEL + CHUNK / PANEL * PANEL_SCALES];
  float b_rows[PANEL * SLICE_PITCH], b_row_scales[PANEL * SCALES_PITCH]; /* before they are transposed */
} product_scratch;

_Static_assert(sizeof(product_scratch) <= SDLA_HOST_WORK_FLOATS * sizeof(float), "the host has room for a product");
_Static_assert(SLICE / 16 * PANEL <= PANEL_SCALES, "a panel has room for the scales of the shortest blocks");

typedef struct {
  const sdla_matrix_product *product;
  product_scratch *scratch;
  product_tile tile;
  bool streams, in_units;
  weight_stream stream;
  nibble_product units;
} multiplication;

/* Reads values as they are after a cast. Where scales has a place, they are left apart from the elements. */
static inline void read_operand(sdla_rows elements, sdla_rows scales, const sdla_matrix *from, sdla_format seen) {
  if (seen == from->array.format && scales.values) {
    assert(sdla_matrix_has_block_rows(from));
    for (int64_t row = 0; row < from->rows; row++)
      decode_blocks(elements.values + row * elements.pitch, scales.values + row * scales.pitch,
                    sdla_matrix_row(from, row), from->columns);
    return;
  }
  decode(elements, from);
  if (seen == from->array.format || seen == SDLA_FP32) return;
  uint32_t codes[RUN], scale_codes[RUN_BLOCKS];
  for (int64_t row = 0; row < from->rows; row++)
    for (int64_t at = 0; at < from->columns; at += RUN) {
      sdla_matrix cast = {{seen, codes, scale_codes}, 0, 1, sdla_min(RUN, from->columns - at), 0, 1};
      sdla_rows run = {elements.values + row * elements.pitch + at, 0};
      encode(&cast, run, &sdla_default_cast);
      if (scales.values)
        decode_blocks(run.values, scales.values + row * scales.pitch + sdla_blocks_in(seen, at), cast.array,
                      cast.columns);
      else
        decode(run, &cast);
    }
}

static inline void read_a(const multiplication *job, int64_t row, int64_t k) {
  const tile_operand *a = &job->tile.a;
  sdla_matrix rows = sdla_matrix_part(&job->product->a, row, TILE_ROWS, k, job->tile.depth);
  read_operand(a->elements, a->block_shift == ONE_BLOCK_SHIFT ? (sdla_rows){0} : a->scales, &rows,
               job->product->a_format);
}

/* Points the tile at a panel of the chunk. */
static inline void choose_panel(multiplication *job, int64_t panel) {
  tile_operand *b = &job->tile.b;
  b->elements.values = job->scratch->b + panel * (job->product->b_along_n ? PANEL : PANEL * SLICE);
  b->scales.values = job->scratch->b_scales + (b->block_shift == ONE_BLOCK_SHIFT ? 0 : panel * PANEL_SCALES);
}

/* Of a streamed panel, which `later_rows` of the matrix follow. */
static inline void read_scales(const multiplication *job, const sdla_matrix *panel, int64_t blocks,
                               int64_t later_rows) {
  const sdla_format_info *info = &sdla_formats[panel->array.format];
  const tile_operand *b = &job->tile.b;
  int64_t bytes = blocks * info->block_scale_bytes;
  int64_t pitch = (panel->row_stride >> b->block_shift) * info->block_scale_bytes;
  const char *codes = sdla_matrix_row(panel, 0).scales;
  for (int64_t row = 0, step = sdla_max(LINE_BYTES / sdla_max(pitch, 1), 1); row < panel->rows; row += step)
    for (int64_t at = 0; at < bytes; at += LINE_BYTES) prefetch(codes, (PANEL + row) * pitch + at);
  if (info->scale == SDLA_SCALE_E8M0 && later_rows * pitch >= VECTOR_BYTES) {
    read_byte_scales(b->scales.values, codes, pitch, blocks);
    return;
  }
  sdla_rows scales = {job->scratch->b_row_scales, sdla_padded(blocks)};
  for (int64_t row = 0; row < panel->rows; row++)
    decode_scales(scales.values + row * scales.pitch, codes + row * pitch, blocks, info);
  transpose_rows(b->scales, scales, panel->rows, blocks);
}

/* Reads the panel of a row-major b that starts at a column. If it is streamed and there are rows of a, multiplies them
 * rather than keep it. */
static inline void read_panel(multiplication *job, int64_t column, int64_t k, int64_t rows) {
  const sdla_matrix panel = sdla_matrix_part(&job->product->b, column, PANEL, k, job->tile.depth);
  const tile_operand *b = &job->tile.b;
  bool has_scales = b->block_shift != ONE_BLOCK_SHIFT;
  int64_t blocks = ((panel.columns - 1) >> b->block_shift) + 1;
  if (job->streams) {
    if (has_scales) read_scales(job, &panel, blocks, job->product->b.rows - column - panel.rows);
#if LANES > 1
    if (job->in_units) multiply_in_units(&job->tile, &job->units, &panel, rows);
#endif
    if (!job->in_units) stream_panel(&job->tile, &job->stream, &panel, rows);
    return;
  }
  sdla_rows elements = {job->scratch->b_rows, SLICE_PITCH};
  sdla_rows scales = {has_scales ? job->scratch->b_row_scales : NULL, sdla_padded(blocks)};
  read_operand(elements, scales, &panel, job->product->b_format);
  transpose_rows(b->elements, elements, panel.rows, panel.columns);
  if (has_scales) transpose_rows(b->scales, scales, panel.rows, blocks);
}

static inline void read_chunk(multiplication *job, const sdla_matrix *chunk, int64_t first, int64_t k) {
  if (job->product->b_along_n) {
    sdla_matrix stored = sdla_matrix_transposed(chunk);
    job->tile.b.elements.pitch = sdla_round_up(chunk->rows, PANEL) | SDLA_WIDEST_LANES; /* odd in cache lines */
    read_operand((sdla_rows){job->scratch->b, job->tile.b.elements.pitch}, (sdla_rows){0}, &stored,
                 job->product->b_format);
    return;
  }
  for (int64_t column = 0; column < chunk->rows; column += PANEL) {
    choose_panel(job, column / PANEL);
    read_panel(job, first + column, k, 0);
  }
}

/* Moves a tile of c to the sums, or back. */
INLINE void move_sums(const multiplication *job, int64_t first_row, int64_t column, bool back) {
  const product_tile tile = job->tile;
  sdla_matrix c = sdla_matrix_part(&job->product->c, first_row, TILE_ROWS, column, PANEL);
  for (int64_t vector = 0; vector * LANES < c.columns; vector++) {
    int count = lanes_before(c.columns, vector * LANES);
    for (int64_t row = 0; row < c.rows; row++) {
      char *stored = (char *)c.array.codes + (c.offset + row * c.row_stride + vector * LANES) * 4;
      float *sums = sums_of(&tile, row, vector);
      if (back)
        store_codes(stored, bits_of(with_one_nan(load(sums))), 4, count);
      else
        store(sums, from_bits(load_codes(stored, 4, count)));
    }
  }
}

static inline void start_sums(const multiplication *job, int64_t row, int64_t column, int64_t k) {
  if (k || job->product->accumulate) {
    move_sums(job, row, column, false);
  } else {
    float *sums = job->tile.sums;
    UNROLLED for (int at = 0; at < TILE_ROWS * PANEL; at += LANES) store(sums + at, splat(0));
  }
}

static inline void multiply_few_rows(multiplication *job, int64_t k) {
  const sdla_matrix_product *product = job->product;
  job->tile.a.elements.pitch = sdla_round_up(job->tile.depth, PIECE) + SDLA_WIDEST_LANES;
  read_a(job, 0, k);
#if LANES > 1
  if (job->in_units) convert_to_units(&job->tile, &job->units, product->c.rows);
#endif
  for (int64_t column = 0; column < product->c.columns; column += PANEL) {
    start_sums(job, 0, column, k);
    if (product->b_along_n) {
      sdla_matrix panel = sdla_matrix_part(&product->b, column, PANEL, k, job->tile.depth);
      stream_along_n(&job->tile, &panel);
    } else {
      read_panel(job, column, k, product->c.rows);
    }
    move_sums(job, 0, column, true);
  }
}

static inline void multiply_many_rows(multiplication *job, int64_t k) {
  const sdla_matrix_product *product = job->product;
  for (int64_t first = 0; first < product->c.columns; first += CHUNK) {
    sdla_matrix chunk = sdla_matrix_part(&product->b, first, CHUNK, k, job->tile.depth);
    read_chunk(job, &chunk, first, k);
    for (int64_t row = 0; row < product->c.rows; row += TILE_ROWS) {
      read_a(job, row, k);
      for (int64_t column = 0; column < chunk.rows; column += PANEL) {
        choose_panel(job, column / PANEL);
        start_sums(job, row, first + column, k);
        multiply_tile(&job->tile, product->c.rows - row);
        move_sums(job, row, first + column, true);
      }
    }
  }
}

INLINE int shift_of_scales(sdla_format format) {
  return sdla_format_is_scaled(format) ? sdla_block_shift(format) : ONE_BLOCK_SHIFT;
}

static inline product_tile new_tile_of(const sdla_matrix_product *product, product_scratch *scratch) {
  int b_shift = product->b_along_n ? ONE_BLOCK_SHIFT : shift_of_scales(product->b_format);
  product_tile tile = {
      .a = {{scratch->a, SLICE_PITCH}, {scratch->a_scales, SCALES_PITCH}, shift_of_scales(product->a_format)},
      .b = {{scratch->b, PANEL}, {scratch->b_scales, PANEL}, b_shift},
      .sums = scratch->sums};
  int64_t shift = sdla_min(tile.a.block_shift, b_shift);
  if (shift == ONE_BLOCK_SHIFT) return tile;
  tile.group = (int64_t)1 << shift;
  for (int64_t row = 0; row < TILE_ROWS; row++) scratch->a_scales[row * SCALES_PITCH] = 1;
  for (int column = 0; column < PANEL; column++) scratch->b_scales[column] = 1;
  return tile;
}

static inline void multiply(sdla_host *host, const sdla_matrix_product *product) {
  multiplication job = {.product = product, .scratch = (product_scratch *)host->work};
  job.tile = new_tile_of(product, job.scratch);
  job.streams = open_stream(&job.stream, product);
  if (job.streams && job.stream.scales_weights) job.tile.b.block_shift = sdla_block_shift(product->b.array.format);
  bool few = job.streams ? product->c.rows <= STREAM_ROWS : streams_along_n(product);
  job.in_units = job.streams && few && open_units(&job.units, product, job.stream.nibbles.values);
  for (int64_t k = 0; k < product->a.columns; k += job.tile.depth) {
    job.tile.depth = sdla_min(product->a.columns - k, few ? LONG_SLICE : SLICE);
    if (few)
      multiply_few_rows(&job, k);
    else
      multiply_many_rows(&job, k);
  }
}

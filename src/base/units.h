/* Quantities with units, as "64MiB", "400Gb/s" or "30 ms": k, M, G, T are decimal, and Ki, Mi, Gi, Ti binary. */
#pragma once

#include "base/arena.h"

typedef enum {
  SDLA_UNITLESS,
  SDLA_BYTES,
  SDLA_BYTES_PER_S,
  SDLA_BYTES_PER_CYCLE,
  SDLA_SECONDS,
  SDLA_CYCLES,
  SDLA_HERTZ,
  SDLA_WATTS,
  SDLA_DOLLARS,
  SDLA_FLOP,
  SDLA_FLOP_PER_S,
  SDLA_JOULES,
  SDLA_JOULES_PER_BYTE,
  SDLA_UNIT_COUNT
} sdla_unit;

extern const char *const sdla_unit_symbols[SDLA_UNIT_COUNT];

typedef struct {
  double value;
  sdla_unit unit;
} sdla_quantity;

/* Reads a finite quantity of `unit`, which a bare number has. Cycles are allowed for seconds, and bytes a cycle for
 * bytes a second, where `clocked` is set. The message quotes the text; the caller adds where it stood. */
sdla_status sdla_quantity_parse(const char *text, sdla_unit unit, bool clocked, sdla_quantity *out, sdla_error *error);
/* NAN unless the text is a number and nothing else. */
double sdla_plain_number(const char *text);
/* Reads a whole number, as "4096", "4Ki" or "1e6", exactly. */
sdla_status sdla_count_parse(const char *text, int64_t *out, sdla_error *error);

/* For reading: four digits at most, as "1.268 Pflop/s". */
const char *sdla_quantity_format(sdla_arena *arena, sdla_quantity quantity);
static inline const char *sdla_bytes_format(sdla_arena *arena, int64_t bytes) {
  return sdla_quantity_format(arena, (sdla_quantity){(double)bytes, SDLA_BYTES});
}
/* The same without binary prefixes, for amounts that are read beside one another. */
const char *sdla_quantity_format_decimal(sdla_arena *arena, sdla_quantity quantity);
/* For storing: a short spelling that reads back as the very same quantity. */
const char *sdla_quantity_spell(sdla_arena *arena, sdla_quantity quantity);

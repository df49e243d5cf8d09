/* A chip's numbers by key, each with its basis: to show, change and store them. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "machine/chip.h"

enum { SDLA_CHIP_FORMAT_VERSION = 1, SDLA_MAX_TILES = 1 << 20 };

typedef enum { SDLA_PUBLISHED, SDLA_DERIVED, SDLA_FITTED, SDLA_ASSUMED, SDLA_USER, SDLA_BASIS_COUNT } sdla_basis;

extern const char *const sdla_basis_names[SDLA_BASIS_COUNT];

enum {
  SDLA_FIELD_WHOLE = 1,      /* the chip holds it as an int64_t, not a double */
  SDLA_FIELD_UNLIMITED = 2,  /* it may be "unlimited", which the chip holds as 0 */
  SDLA_FIELD_PER_FORMAT = 4, /* the row stands for KEY.FORMAT, for each format that a product can have */
};

/* A row of the field table. */
typedef struct {
  const char *key;
  size_t offset; /* in sdla_chip */
  sdla_unit unit;
  int flags;
  double minimum, maximum;
  const char *fallback; /* the default; NULL for a field that is required */
  const char *meaning;
} sdla_field_info;

extern const sdla_field_info sdla_field_table[];
extern const int sdla_field_table_rows;

typedef struct {
  const sdla_field_info *info;
  const char *key;
  size_t offset;
  sdla_quantity given; /* perhaps in cycles; infinite for "unlimited" */
  double value;        /* in the unit of its row */
  sdla_basis basis;
  const char *note;   /* may be empty */
  const char *origin; /* where it was set, for messages; NULL for a default */
} sdla_field;

typedef struct sdla_chip_fields {
  SDLA_LIST(sdla_field) list; /* in the order of the table */
} sdla_chip_fields;

/* NULL when there is none. */
const sdla_field *sdla_chip_field(const sdla_chip *chip, const char *key);
/* Whether the field is for one format, and which. */
bool sdla_field_format(const sdla_field *field, sdla_format *out);
/* The field's value as a file spells it. */
const char *sdla_field_spell(sdla_arena *arena, const sdla_field *field);

/* Makes a copy of the chip in which one field has the value that `text` spells. The copy borrows from the original. */
sdla_status sdla_chip_change(sdla_arena *arena, const sdla_chip *chip, const char *key, const char *text,
                             sdla_basis basis, const char *note, const sdla_chip **out, sdla_error *error);

/* A copy that borrows nothing. */
const sdla_chip *sdla_chip_copy(sdla_arena *arena, const sdla_chip *chip);
/* In name and in every field's value. */
bool sdla_chips_are_equal(const sdla_chip *a, const sdla_chip *b);

/* Appends a file that needs no base, and that loads as the same chip. */
void sdla_chip_write(sdla_text *text, const sdla_chip *chip);

/* For the loader. A draft is a chip whose fields are being set; resolving checks them and fills in the struct. */
typedef struct {
  sdla_arena *arena;
  sdla_chip *chip;
  sdla_chip_fields *fields;
} sdla_chip_draft;

sdla_chip_draft sdla_chip_draft_create(sdla_arena *arena);
/* An unknown key is refused with a suggestion. */
sdla_status sdla_chip_draft_find(sdla_chip_draft draft, const char *key, sdla_field **out, sdla_error *error);
sdla_status sdla_field_set(sdla_field *field, const char *text, sdla_basis basis, const char *note, const char *origin,
                           sdla_error *error);
sdla_status sdla_chip_draft_resolve(sdla_chip_draft draft, sdla_error *error);

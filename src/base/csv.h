/* The one reader of tables. It takes them as people save them: it finds the encoding, the separator, the header row
 * and the decimal mark, and passes over titles, comments, totals, empty rows and columns that nobody asked for. */
#pragma once

#include "base/arena.h"

/* A label is text that names its row, and so may say that the row is a total. */
typedef enum { SDLA_CSV_TEXT, SDLA_CSV_LABEL, SDLA_CSV_WHOLE, SDLA_CSV_REAL } sdla_csv_kind;

typedef struct {
  const char *name; /* as base/name.h compares them; bars separate other names for it */
  sdla_csv_kind kind;
  bool required;          /* in the header, and in every row */
  const char *aliases;    /* looser names, which count only where the table has no column under `name`; or NULL */
  const char *unit;       /* what a row of units may say of it, between bars; counts need none */
  const char *lookalikes; /* names that may mean it, but too unsurely to be read as it; or NULL */
} sdla_csv_column;

typedef struct sdla_csv sdla_csv;

/* Borrows the path and the columns. The functions below take an index into those. */
sdla_status sdla_csv_open(sdla_arena *arena, const char *path, const sdla_csv_column *columns, int count,
                          sdla_csv **out, sdla_error *error);
/* The two halves of that, for a reader that tries several sets of columns: a pipe can be read only once. */
typedef struct {
  const char *path, *text;
} sdla_csv_file;
sdla_status sdla_csv_load(sdla_arena *arena, const char *path, sdla_csv_file *out, sdla_error *error);
sdla_status sdla_csv_start(sdla_arena *arena, sdla_csv_file file, const sdla_csv_column *columns, int count,
                           sdla_csv **out, sdla_error *error);
/* Moves to the next row, in memory that does not grow with their number. A table without any is refused. */
sdla_status sdla_csv_next(sdla_csv *csv, bool *out_found, sdla_error *error);

/* After the last row: names any that was left out though it may be data, or is NULL. */
const char *sdla_csv_warning(sdla_arena *arena, const sdla_csv *csv);

/* Valid until the next row; NULL where the cell is empty or the table lacks the column. A number comes with a decimal
 * point and without groups, ready for base/units.h, which says whether it is one. */
const char *sdla_csv_cell(const sdla_csv *csv, int column);
/* The header's cells, which may be NULL, and which of the columns each is, or -1. Headings are valid before any row. */
int sdla_csv_width(const sdla_csv *csv);
const char *sdla_csv_heading(const sdla_csv *csv, int place);
int sdla_csv_column_at(const sdla_csv *csv, int place);
/* Where the table lacks the column: an unread heading that may be meant for it, or NULL. Valid before any row. */
const char *sdla_csv_lookalike(const sdla_csv *csv, int column);
/* The line that the row starts on, from 1. */
int64_t sdla_csv_line(const sdla_csv *csv);
/* Puts the cell's file, line and column before the message of a status other than SDLA_OK. Returns the status. */
sdla_status sdla_csv_blame(const sdla_csv *csv, int column, sdla_status status, sdla_error *error);

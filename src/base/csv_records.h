/* For base/csv.c: splits text into records of cells with libcsv, and keeps count of lines. */
#pragma once

#include "base/text.h"

#include <csv.h>

typedef struct {
  const char *path, *next;  /* the text that is not yet read */
  int64_t lines_read, line; /* `line` is where the record starts, from 1 */
  struct csv_parser parser;
  sdla_text text; /* the record's cells, each terminated; the next record takes its place */
  SDLA_LIST(size_t) starts;
  int width; /* cells up to the last that is not empty; 0 at the end of the text */
  bool complete;
  bool past_limit; /* the record was refused for its size, and not for its form */
} sdla_csv_records;

/* Borrows the path and the terminated text. */
sdla_csv_records *sdla_csv_records_create(sdla_arena *arena, const char *path, const char *text, char separator);
/* Moves to the next record that is not empty. */
sdla_status sdla_csv_records_next(sdla_csv_records *records, sdla_error *error);
/* Without spaces around it. NULL where the index is negative, or the cell is missing or empty. */
char *sdla_csv_records_cell(const sdla_csv_records *records, int index);

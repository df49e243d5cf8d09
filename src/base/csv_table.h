/* For base/csv*.c: a table being read, and the parts of reading it. */
#pragma once

#include "base/csv.h"
#include "base/csv_records.h"

struct sdla_csv {
  sdla_arena *arena;
  const char *path;
  const sdla_csv_column *columns;
  int column_count;
  const char **names; /* of each column, for messages: the header's, where it could have had several */
  char separator;
  int header_width;
  int named_width;        /* up to the header's last cell that is not empty */
  int *places;            /* of each column among a row's cells, or -1 */
  int *owners;            /* the column at each place, or -1 */
  SDLA_LIST(int) present; /* the columns that have a place, in their order */
  const char *body;       /* the text after the header */
  sdla_csv_records *records;
  int64_t rows;
  double *sums;                 /* of each column of numbers, over the rows so far */
  int64_t doubts, doubted_line; /* rows that were left out in doubt, and the first of them */
  const char *doubt;
  bool surveyed;
  char decimal_mark; /* that the survey found, or 0 */
};

/* Finds the separator and the header, reads up to it, and gives the columns their places. */
sdla_status sdla_csv_read_header(sdla_csv *csv, const char *text, sdla_error *error);
bool sdla_csv_repeats_header(const sdla_csv *csv);

/* Rewrites the row's number in that column, if it is one, with a decimal point and no groups. */
sdla_status sdla_csv_make_plain(sdla_csv *csv, int column, sdla_error *error);
/* Refuses a row in which a comma between thousands has been taken for a separator. */
sdla_status sdla_csv_check_split_numbers(const sdla_csv *csv, sdla_error *error);

/* Notes that the row is left out, though it may be data. */
void sdla_csv_doubt(sdla_csv *csv, const char *cause);
/* Whether the row holds no data: a comment, a rule, units, a remark, a total or the header again. */
bool sdla_csv_is_aside(sdla_csv *csv);
/* Once its numbers are plain: whether it sums up the rows above. If not, it is added to their sums. */
bool sdla_csv_sums_up(sdla_csv *csv);

static inline bool sdla_csv_holds_numbers(const sdla_csv *csv, int column) {
  return column >= 0 && (csv->columns[column].kind == SDLA_CSV_WHOLE || csv->columns[column].kind == SDLA_CSV_REAL);
}

/* Settles what the points and commas in a table's numbers mean. */
#include "base/csv_table.h"
#include "base/numeral.h"

#include <string.h>

/* The decimal mark that a number shows without the help of its neighbours, or 0. */
static char evident_mark(sdla_numeral numeral, sdla_csv_kind kind) {
  if (numeral.unsure_mark && kind == SDLA_CSV_WHOLE && !numeral.round) return sdla_other_mark(numeral.unsure_mark);
  return numeral.decimal_mark;
}

/* Looks through the whole table, once, for numbers that show its decimal mark. They have to agree. */
static void survey_marks(sdla_csv *csv) {
  sdla_arena *scratch = sdla_arena_child(csv->arena);
  sdla_csv_records *records = sdla_csv_records_create(scratch, csv->path, csv->body, csv->separator);
  bool points = false, commas = false;
  sdla_error ignored; /* reading will come to it */
  while (sdla_csv_records_next(records, &ignored) == SDLA_OK && records->width) {
    SDLA_EACH (column, csv->present) {
      const char *cell = sdla_csv_records_cell(records, csv->places[*column]);
      if (!cell || !sdla_csv_holds_numbers(csv, *column)) continue;
      char mark = evident_mark(sdla_numeral_inspect(cell), csv->columns[*column].kind);
      points |= mark == '.';
      commas |= mark == ',';
    }
  }
  sdla_arena_destroy(scratch);
  csv->surveyed = true;
  if (points != commas) csv->decimal_mark = points ? '.' : ',';
}

/* The decimal mark of "1,024" or "1.024", or 0 if nothing settles it. */
static char settle_mark(sdla_csv *csv, sdla_numeral numeral, sdla_csv_kind kind) {
  if (csv->separator == ',' && numeral.unsure_mark == '.') return '.';
  if (evident_mark(numeral, kind)) return evident_mark(numeral, kind);
  if (!csv->surveyed) survey_marks(csv);
  if (csv->decimal_mark) return csv->decimal_mark;
  if (kind == SDLA_CSV_WHOLE) return csv->separator == ',' ? '.' : '\0';
  /* Spreadsheets write semicolons just where the comma is decimal. */
  char usual = csv->separator == ';' ? ',' : '.';
  if (numeral.unsure_mark == usual) return usual;
  return '\0';
}

sdla_status sdla_csv_make_plain(sdla_csv *csv, int column, sdla_error *error) {
  char *cell = sdla_csv_records_cell(csv->records, csv->places[column]);
  if (!cell || !sdla_csv_holds_numbers(csv, column)) return SDLA_OK;
  sdla_numeral numeral = sdla_numeral_inspect(cell);
  if (numeral.unsure_mark) numeral.decimal_mark = settle_mark(csv, numeral, csv->columns[column].kind);
  if (numeral.unsure_mark && !numeral.decimal_mark) return sdla_numeral_refuse_unsure(cell, numeral, error);
  if (numeral.valid) sdla_numeral_make_plain(cell, numeral.decimal_mark);
  return SDLA_OK;
}

static size_t count_digits(const char *cell) { return cell ? strspn(cell, "0123456789") : 0; }

/* Too many cells give such a row away, unless the header has one to spare, as SCALE-Sim's has. What is left to go by is
 * a group such as "024", and a last number that was pushed out of the columns. */
sdla_status sdla_csv_check_split_numbers(const sdla_csv *csv, sdla_error *error) {
  int last = csv->records->width - 1;
  if (csv->separator != ',' || last < csv->named_width || !count_digits(sdla_csv_records_cell(csv->records, last)))
    return SDLA_OK;
  for (int place = 0; place < last; place++) {
    const char *cell = sdla_csv_records_cell(csv->records, place),
               *next = sdla_csv_records_cell(csv->records, place + 1);
    size_t digits = count_digits(cell);
    if (!sdla_csv_holds_numbers(csv, csv->owners[place]) || !digits || digits > 3 || cell[digits] || *cell == '0')
      continue;
    if (count_digits(next) == 3 && *next == '0')
      return sdla_csv_blame(
          csv, csv->owners[place],
          SDLA_REFUSE(error, "'%s,%.40s' may be one number or two; write numbers without commas or leading zeros", cell,
                      next),
          error);
  }
  return SDLA_OK;
}

/* Tells the rows of a table that hold no data from those that do. In doubt a row is data, or its loss is a warning. */
#include "base/csv_table.h"
#include "base/name.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static bool cell_is_among(const char *cell, const char *names) {
  if (!cell || isdigit((unsigned char)*cell)) return false;
  sdla_name name = sdla_name_of(cell, '\0');
  return sdla_name_is_among(&name, names);
}

/* A full row may start with "#1". */
static bool is_comment(const sdla_csv *csv) {
  const char *first = sdla_csv_records_cell(csv->records, 0);
  return first && strchr("#`", *first) && csv->records->starts.count < csv->header_width;
}

static bool is_dashes(const char *cell) { return !cell || !cell[strspn(cell, "-=:+ ")]; }

/* As Markdown and databases draw under the header. */
static bool is_rule(const sdla_csv *csv) {
  for (int place = 0; place < csv->records->width; place++)
    if (!is_dashes(sdla_csv_records_cell(csv->records, place))) return false;
  return true;
}

/* Each has to be the unit that its column is read in: "ms" under latency_us cannot be passed over. */
static bool gives_units(const sdla_csv *csv) {
  bool any = false;
  SDLA_EACH (column, csv->present) {
    const char *cell = sdla_csv_cell(csv, *column), *unit = csv->columns[*column].unit;
    if (is_dashes(cell) || csv->columns[*column].kind == SDLA_CSV_TEXT) continue;
    if (!unit && csv->columns[*column].kind == SDLA_CSV_WHOLE) unit = "count|elements|tokens|pixels|px";
    if (!unit || !cell_is_among(cell, unit)) return false;
    any = true;
  }
  return any;
}

/* The numbers in a text that come right after one of `marks`. */
static int count_numbers(const char *text, const char *marks) {
  int count = 0;
  for (const char *at = text; *at; at++) count += strchr(marks, *at) && isdigit((unsigned char)at[1]);
  return count;
}

/* Words alone in the first cell, as "Source: our own runs" or "(3 rows)", where they could not be a row. */
static bool is_remark(const sdla_csv *csv) {
  const char *first = sdla_csv_records_cell(csv->records, 0);
  if (csv->records->width != 1 || !first) return false;
  if (csv->owners[0] >= 0 && csv->columns[csv->owners[0]].kind == SDLA_CSV_LABEL) return true;
  /* A row with another separator, or all in one pair of quotes, is no remark. */
  if (isdigit((unsigned char)*first) || !strpbrk(first, " :") || count_numbers(first, ",;\t|") >= 2) return false;
  SDLA_EACH (column, csv->present)
    if (csv->places[*column] > 0 && csv->columns[*column].required) return true;
  return sdla_csv_holds_numbers(csv, csv->owners[0]) && csv->records->starts.count < csv->header_width;
}

/* As a row, it would pass for one more. Where the caller reads the cell as text, a first row may be so named. */
static bool is_total(const sdla_csv *csv) {
  static const char words[] = "total|totals|grand total|subtotal";
  SDLA_EACH (column, csv->present)
    if (csv->columns[*column].kind == SDLA_CSV_LABEL && cell_is_among(sdla_csv_cell(csv, *column), words)) return true;
  if (!csv->rows && csv->owners[0] >= 0 && csv->columns[csv->owners[0]].kind == SDLA_CSV_TEXT) return false;
  return cell_is_among(sdla_csv_records_cell(csv->records, 0), words);
}

void sdla_csv_doubt(sdla_csv *csv, const char *cause) {
  if (csv->doubts++) return;
  csv->doubted_line = sdla_csv_line(csv);
  csv->doubt = cause;
}

const char *sdla_csv_warning(sdla_arena *arena, const sdla_csv *csv) {
  if (!csv->doubts) return NULL;
  return sdla_arena_format(
      arena, "%s:%lld: this row is left out%s: %s", csv->path, (long long)csv->doubted_line,
      csv->doubts > 1 ? sdla_arena_format(arena, ", with %lld more", (long long)csv->doubts - 1) : "", csv->doubt);
}

static bool data_follows(const sdla_csv *csv);

bool sdla_csv_is_aside(sdla_csv *csv) {
  if (is_comment(csv) || is_rule(csv) || (!csv->rows && gives_units(csv)) || sdla_csv_repeats_header(csv)) return true;
  if (is_total(csv)) {
    if (data_follows(csv)) sdla_csv_doubt(csv, "it is labelled as a total; if it is data, give it another name");
    return true;
  }
  if (!is_remark(csv)) return false;
  if (count_numbers(sdla_csv_records_cell(csv->records, 0), ",;\t| ") > !sdla_csv_holds_numbers(csv, csv->owners[0]))
    sdla_csv_doubt(csv, "it has one cell, as a remark does; if it is data, give each number a cell");
  return true;
}

/* NAN unless the cell is a number without a unit. */
static double number_in(const sdla_csv *csv, int column) {
  const char *cell = sdla_csv_holds_numbers(csv, column) ? sdla_csv_cell(csv, column) : NULL;
  return cell && !cell[strspn(cell, "0123456789.+-eE")] ? sdla_plain_number(cell) : NAN;
}

/* Whether the row's numbers are the sums above over `divisor`, as far as rounding shows. */
static bool matches_sums(const sdla_csv *csv, double divisor) {
  bool any = false;
  SDLA_EACH (column, csv->present) {
    double number = number_in(csv, *column), expected = csv->sums[*column] / divisor;
    if (isnan(number)) continue;
    if (fabs(number - expected) > (number == floor(number) ? 0.5 : 0.05) + 1e-6 * fabs(expected)) return false;
    any = true;
  }
  return any;
}

#define SUM_WORDS "sum|total|summe|gesamt|ergebnis|somme|totale|totaal|suma|\u5408\u8a08|\u5408\u8ba1"
#define MEAN_WORDS "average|avg|mean|mittelwert|moyenne"

/* In the first cell, or in one that names the row: a note may say "average" of any case. */
static bool has_label(const sdla_csv *csv, const sdla_csv_records *row, const char *words) {
  for (int place = 0; place < row->width && place < csv->header_width; place++) {
    bool names_row = !place || (csv->owners[place] >= 0 && csv->columns[csv->owners[place]].kind == SDLA_CSV_LABEL);
    if (cell_is_among(sdla_csv_records_cell(row, place), names_row ? words : "total")) return true;
  }
  return false;
}

static bool data_follows(const sdla_csv *csv) {
  sdla_arena *scratch = sdla_arena_child(csv->arena);
  sdla_csv_records *next = sdla_csv_records_create(scratch, csv->path, csv->records->next, csv->separator);
  bool follows = sdla_csv_records_next(next, &(sdla_error){0}) == SDLA_OK && next->width > 1 &&
                 !has_label(csv, next, SUM_WORDS "|grand total|" MEAN_WORDS);
  sdla_arena_destroy(scratch);
  return follows;
}

/* An operator may well be named "sum" or "mean", so these words count only at the end, where the numbers bear them out.
 */
bool sdla_csv_sums_up(sdla_csv *csv) {
  bool sums = csv->rows >= 2 && matches_sums(csv, 1) && has_label(csv, csv->records, SUM_WORDS);
  bool averages = csv->rows >= 2 && matches_sums(csv, (double)csv->rows) && has_label(csv, csv->records, MEAN_WORDS);
  if ((sums || averages) && !data_follows(csv)) {
    sdla_csv_doubt(csv, "it sums up the rows above; if it is data, give it another name");
    return true;
  }
  SDLA_EACH (column, csv->present) {
    double number = number_in(csv, *column);
    if (!isnan(number)) csv->sums[*column] += number;
  }
  return false;
}

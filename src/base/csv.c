/* Opens a table and goes through its rows. */
#include "base/csv_table.h"
#include "base/file.h"

enum { MAX_TABLE_BYTES = 1 << 30 };

sdla_status sdla_csv_open(sdla_arena *arena, const char *path, const sdla_csv_column *columns, int count,
                          sdla_csv **out, sdla_error *error) {
  sdla_csv_file file;
  SDLA_TRY(sdla_csv_load(arena, path, &file, error));
  return sdla_csv_start(arena, file, columns, count, out, error);
}

sdla_status sdla_csv_load(sdla_arena *arena, const char *path, sdla_csv_file *out, sdla_error *error) {
  sdla_bytes text;
  SDLA_TRY(sdla_file_read_document(arena, path, MAX_TABLE_BYTES, &text, error));
  *out = (sdla_csv_file){path, text.bytes};
  return SDLA_OK;
}

sdla_status sdla_csv_start(sdla_arena *arena, sdla_csv_file file, const sdla_csv_column *columns, int count,
                           sdla_csv **out, sdla_error *error) {
  sdla_csv *csv = *out = SDLA_NEW(arena, sdla_csv, 1);
  *csv = (sdla_csv){arena,
                    file.path,
                    columns,
                    count,
                    .names = SDLA_NEW(arena, const char *, count),
                    .places = SDLA_NEW(arena, int, count),
                    .sums = SDLA_NEW(arena, double, count)};
  return sdla_csv_read_header(csv, file.text, error);
}

static sdla_status prepare_row(sdla_csv *csv, sdla_error *error) {
  if (csv->records->width > csv->header_width)
    return SDLA_REFUSE(error, "%s:%lld: %d cells, but the header has %d; put quotes round a cell that holds '%c'",
                       csv->path, (long long)sdla_csv_line(csv), csv->records->width, csv->header_width,
                       csv->separator);
  SDLA_TRY(sdla_csv_check_split_numbers(csv, error));
  SDLA_EACH (column, csv->present)
    SDLA_TRY(sdla_csv_blame(csv, *column, sdla_csv_make_plain(csv, *column, error), error));
  return SDLA_OK;
}

sdla_status sdla_csv_next(sdla_csv *csv, bool *out_found, sdla_error *error) {
  for (;;) {
    SDLA_TRY(sdla_csv_records_next(csv->records, error));
    *out_found = csv->records->width > 0;
    if (!*out_found) return csv->rows ? SDLA_OK : SDLA_REFUSE(error, "%s: no rows below the header", csv->path);
    if (sdla_csv_is_aside(csv)) continue;
    SDLA_TRY(prepare_row(csv, error));
    if (!sdla_csv_sums_up(csv)) break;
  }
  csv->rows++;
  SDLA_EACH (column, csv->present)
    if (csv->columns[*column].required && !sdla_csv_cell(csv, *column))
      return sdla_csv_blame(csv, *column, SDLA_REFUSE(error, "the cell is empty"), error);
  return SDLA_OK;
}

const char *sdla_csv_cell(const sdla_csv *csv, int column) {
  return sdla_csv_records_cell(csv->records, csv->places[column]);
}

int sdla_csv_width(const sdla_csv *csv) { return csv->header_width; }

const char *sdla_csv_heading(const sdla_csv *csv, int place) { return sdla_csv_records_cell(csv->records, place); }

int sdla_csv_column_at(const sdla_csv *csv, int place) { return csv->owners[place]; }

int64_t sdla_csv_line(const sdla_csv *csv) { return csv->records->line; }

sdla_status sdla_csv_blame(const sdla_csv *csv, int column, sdla_status status, sdla_error *error) {
  if (status != SDLA_OK)
    sdla_error_prefix(error, "%s:%lld: column %d (%s)", csv->path, (long long)sdla_csv_line(csv),
                      csv->places[column] + 1, csv->names[column]);
  return status;
}

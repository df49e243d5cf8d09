#include "command/cases.h"

#include <string.h>

enum { MAX_CASES = 100000 };

static sdla_status case_of_flags(const sdla_invocation *invocation, const sdla_case_column *columns, sdla_cases *out,
                                 sdla_error *error) {
  for (; columns->name; columns++)
    if (columns->required && !sdla_given(invocation, columns->name)->text)
      return SDLA_REFUSE(error, "`%s` needs --%s, or a table; see `sdla %s --help`", invocation->command->name,
                         columns->name, invocation->command->name);
  SDLA_PUSH(invocation->arena, *out)->invocation = *invocation;
  return SDLA_OK;
}

static sdla_csv_column column_of(sdla_arena *arena, const sdla_option_value *value, bool required) {
  sdla_csv_column column = {sdla_option_key(arena, value->option), SDLA_CSV_TEXT, required && !value->text};
  if (value->option->kind == SDLA_OPTION_COUNT) column.kind = SDLA_CSV_WHOLE;
  if (value->option->kind == SDLA_OPTION_QUANTITY) column.kind = SDLA_CSV_REAL;
  static const char *const units[SDLA_UNIT_COUNT] = {[SDLA_BYTES] = "B|bytes", [SDLA_SECONDS] = "s"};
  if (strcmp(column.name, "dtype") == 0) column.lookalikes = "data type|precision|format|weights|activations";
  /* An option without a unit may have it in its name, as latency_us. */
  if (column.kind == SDLA_CSV_REAL)
    column.unit = value->option->unit ? units[value->option->unit] : strrchr(column.name, '_');
  return column;
}

static sdla_status read_row(sdla_invocation *invocation, const sdla_csv *csv, const sdla_case_column *columns,
                            sdla_invocation *row, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  *row = *invocation;
  row->values.items = sdla_arena_copy(arena, row->values.items, (size_t)row->values.count, sizeof(sdla_option_value));
  row->values.capacity = row->values.count;
  for (int column = 0; columns[column].name; column++) {
    const char *cell = sdla_csv_cell(csv, column);
    if (!cell) continue;
    sdla_option_value *value = row->values.items + (sdla_given(row, columns[column].name) - row->values.items);
    if (value->given) sdla_warn(invocation, "the table's column takes the place of --%s", columns[column].name);
    value->given = true;
    sdla_status parsed = sdla_option_parse(arena, sdla_arena_format(arena, "%s", cell), value, error);
    SDLA_TRY(sdla_csv_blame(csv, column, parsed, error));
  }
  return SDLA_OK;
}

/* Before any is kept, since a case takes some kilobytes. Other faults wait for their turn. */
static sdla_status check_row_count(sdla_arena *arena, sdla_csv_file file, const sdla_csv_column *columns, int count,
                                   sdla_error *error) {
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_start(arena, file, columns, count, &csv, error));
  bool found;
  for (int rows = 0; sdla_csv_next(csv, &found, error) == SDLA_OK && found; rows++)
    if (rows == MAX_CASES) return SDLA_REFUSE(error, "%s: more than %d rows; split the table", file.path, MAX_CASES);
  return SDLA_OK;
}

sdla_status sdla_cases_read(sdla_invocation *invocation, const char *path, const sdla_case_column *columns,
                            sdla_cases *out, sdla_error *error) {
  *out = (sdla_cases){0};
  if (!path) return case_of_flags(invocation, columns, out, error);
  sdla_csv_file file;
  SDLA_TRY(sdla_csv_load(invocation->arena, path, &file, error));
  return sdla_cases_parse(invocation, file, columns, out, error);
}

sdla_status sdla_cases_parse(sdla_invocation *invocation, sdla_csv_file file, const sdla_case_column *columns,
                             sdla_cases *out, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const char *path = file.path;
  *out = (sdla_cases){0};
  SDLA_LIST(sdla_csv_column) wanted = {0};
  for (const sdla_case_column *column = columns; column->name; column++)
    *SDLA_PUSH(arena, wanted) = column_of(arena, sdla_given(invocation, column->name), column->required);
  SDLA_TRY(check_row_count(arena, file, wanted.items, wanted.count, error));
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_start(arena, file, wanted.items, wanted.count, &csv, error));
  for (int column = 0; column < wanted.count; column++) {
    const char *heading = sdla_csv_lookalike(csv, column);
    if (heading)
      sdla_warn(invocation, "%s: the column '%s' is ignored; if it gives --%s, name it %s", path, heading,
                columns[column].name, wanted.items[column].name);
  }
  for (bool found;;) {
    SDLA_TRY(sdla_csv_next(csv, &found, error));
    if (!found) break;
    sdla_case *each = SDLA_PUSH(arena, *out);
    each->place = sdla_arena_format(arena, "%s:%lld", path, (long long)sdla_csv_line(csv));
    SDLA_TRY(read_row(invocation, csv, columns, &each->invocation, error));
  }
  const char *warning = sdla_csv_warning(arena, csv);
  if (warning) sdla_warn(invocation, "%s", warning);
  return SDLA_OK;
}

sdla_status sdla_case_blame(const sdla_case *each, sdla_status status, sdla_error *error) {
  if (status != SDLA_OK && each->place) sdla_error_prefix(error, "%s", each->place);
  return status;
}

#include "command/sweep/sheet.h"

#include <string.h>

static const char *const footprint_keys[] = {"area_mm2", "power_limit_w", "price_dollars"};

/* A table's readers need each heading once. */
static const char *heading_of(const sdla_sheet *sheet, const char *column) {
  bool taken = false;
  SDLA_EACH (axis, sheet->space->axes) taken |= strcmp(axis->key, column) == 0;
  for (int i = 0; i < SDLA_COUNT(footprint_keys); i++) taken |= strcmp(footprint_keys[i], column) == 0;
  return taken ? sdla_arena_format(sheet->arena, "result.%s", column) : column;
}

void sdla_sheet_write_header(sdla_sheet *sheet) {
  sdla_csv_writer *writer = &sheet->writer;
  SDLA_EACH (axis, sheet->space->axes) sdla_csv_write_text(writer, axis->key);
  for (int i = 0; i < SDLA_COUNT(footprint_keys); i++) sdla_csv_write_text(writer, footprint_keys[i]);
  SDLA_EACH (column, sheet->columns) sdla_csv_write_text(writer, heading_of(sheet, *column));
  sdla_csv_write_text(writer, "on_front");
  sdla_csv_write_text(writer, "error");
  sdla_csv_end_row(writer);
}

static void write_cell(sdla_csv_writer *writer, const json_t *value) {
  if (json_is_number(value))
    sdla_csv_write_number(writer, json_number_value(value));
  else
    sdla_csv_write_text(writer, json_is_string(value)  ? json_string_value(value)
                                : json_is_true(value)  ? "true"
                                : json_is_false(value) ? "false"
                                                       : "");
}

void sdla_sheet_write_row(sdla_sheet *sheet, const json_t *entry, const char *problem) {
  sdla_csv_writer *writer = &sheet->writer;
  SDLA_EACH (axis, sheet->space->axes) write_cell(writer, json_object_get(json_object_get(entry, "point"), axis->key));
  for (int i = 0; i < SDLA_COUNT(footprint_keys); i++) write_cell(writer, json_object_get(entry, footprint_keys[i]));
  SDLA_EACH (column, sheet->columns) write_cell(writer, sdla_tree_at(json_object_get(entry, "result"), *column));
  write_cell(writer, json_object_get(entry, "on_front"));
  sdla_csv_write_text(writer, problem);
  sdla_csv_end_row(writer);
}

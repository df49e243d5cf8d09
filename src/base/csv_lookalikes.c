/* Finds the heading that was probably meant for a column which a table lacks. */
#include "base/csv_table.h"
#include "base/name.h"
#include "base/suggest.h"

#include <string.h>

/* Shorter names, as m and n, are near to everything. */
enum { SHORTEST_NAME = 4, SHORTEST_START = 3 };

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static bool resembles(const char *heading, const sdla_csv_column *column) {
  sdla_name typed = sdla_name_of(heading, '\0');
  if (sdla_name_is_among(&typed, column->lookalikes)) return true;
  for (const char *at = column->name; at; at = strchr(at, '|')) {
    at += *at == '|';
    sdla_name name = sdla_name_of(at, '|');
    if (strlen(name.letters) < SHORTEST_NAME || strlen(typed.letters) < SHORTEST_START) continue;
    if (starts_with(typed.letters, name.letters) || starts_with(name.letters, typed.letters)) return true;
    sdla_suggestion suggestion = {.typed = typed.letters};
    sdla_suggestion_consider(&suggestion, name.letters);
    if (suggestion.nearest && suggestion.distance <= 1) return true;
  }
  return false;
}

const char *sdla_csv_lookalike(const sdla_csv *csv, int column) {
  for (int place = 0; place < csv->header_width && csv->places[column] < 0; place++) {
    const char *heading = sdla_csv_heading(csv, place);
    if (heading && csv->owners[place] < 0 && resembles(heading, &csv->columns[column]))
      return sdla_arena_format(csv->arena, "%.80s", heading);
  }
  return NULL;
}

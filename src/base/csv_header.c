/* Finds a table's separator and its header, and which cell of a row is which column. */
#include "base/csv_table.h"
#include "base/name.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS_BEFORE_HEADER = 100, MOST_NAMES_LISTED = 16 };

typedef struct {
  sdla_name name;
  int column;
  bool is_alias;
} known_name;

/* Sorted, so that a wide table costs little more with a sweep's hundreds of names than with three. */
typedef SDLA_LIST(known_name) known_names;

static int compare_names(const void *left, const void *right) {
  const known_name *a = left, *b = right;
  int order = strcmp(a->name.letters, b->name.letters);
  return order || a->column < 0 ? order : a->column - b->column;
}

static void add_names(sdla_arena *arena, const char *names, int column, bool is_alias, known_names *known) {
  for (const char *at = names; at; at = strchr(at, '|')) {
    at += *at == '|';
    *SDLA_PUSH(arena, *known) = (known_name){sdla_name_of(at, '|'), column, is_alias};
  }
}

static known_names list_names(const sdla_csv *csv) {
  known_names known = {0};
  for (int column = 0; column < csv->column_count; column++) {
    add_names(csv->arena, csv->columns[column].name, column, false, &known);
    add_names(csv->arena, csv->columns[column].aliases, column, true, &known);
  }
  if (known.items) qsort(known.items, (size_t)known.count, sizeof *known.items, compare_names);
  return known;
}

/* Of the first column that the cell names, or NULL. */
static const known_name *find_name(const known_names *known, const char *cell) {
  if (!cell || !known->items) return NULL;
  known_name sought = {sdla_name_of(cell, '\0'), -1};
  const known_name *found = bsearch(&sought, known->items, (size_t)known->count, sizeof sought, compare_names);
  while (found && found > known->items && compare_names(&sought, found - 1) == 0) found--;
  return found;
}

/* `seen` has the line on which each column was last named. */
static int count_columns(const known_names *known, const sdla_csv_records *records, int64_t *seen) {
  int count = 0;
  for (int place = 0; place < records->width; place++) {
    const known_name *found = find_name(known, sdla_csv_records_cell(records, place));
    if (!found || seen[found->column] == records->line) continue;
    seen[found->column] = records->line;
    count++;
  }
  return count;
}

/* The header is the early row that names the most columns, under any separator. Gives its line, or 0. */
static sdla_status find_header(sdla_csv *csv, const known_names *known, const char *text, int64_t *out_line,
                               sdla_error *error) {
  char separators[] = "?,;\t|";
  /* Excel's way to say which it is. It wins a tie. */
  bool stated = strncasecmp(text, "sep=", 4) == 0 && text[4] && !strchr("\"\r\n", text[4]);
  if (stated) separators[0] = text[4];
  int most = 0;
  sdla_status past_limit = SDLA_OK;
  *out_line = 0;
  for (const char *separator = separators + !stated; *separator; separator++) {
    sdla_arena *trial = sdla_arena_child(csv->arena);
    sdla_csv_records *records = sdla_csv_records_create(trial, csv->path, text, *separator);
    int64_t *seen = SDLA_NEW(trial, int64_t, csv->column_count);
    sdla_error fault; /* under the wrong separator, a sound table may be malformed */
    for (int row = 0; row <= MAX_ROWS_BEFORE_HEADER; row++) {
      if (sdla_csv_records_next(records, &fault) != SDLA_OK || !records->width) break;
      int count = count_columns(known, records, seen);
      if (count <= most) continue;
      most = count;
      *out_line = records->line;
      csv->separator = *separator;
    }
    if (records->past_limit) past_limit = SDLA_REFUSE(error, "%s", fault.message);
    sdla_arena_destroy(trial);
  }
  return most ? SDLA_OK : past_limit;
}

/* As "input_tokens (or ContextTokens, num_prefill_tokens)". */
static void print_name(sdla_text *text, const char *names, const char *quote, bool with_others) {
  int length = (int)strcspn(names, "|");
  sdla_text_print(text, "%s%.*s%s", quote, length, names, quote);
  for (const char *bar = strchr(names, '|'); with_others && bar; bar = strchr(bar + 1, '|'))
    sdla_text_print(text, "%s%.*s%s", bar == names + length ? " (or " : ", ", (int)strcspn(bar + 1, "|"), bar + 1,
                    strchr(bar + 1, '|') ? "" : ")");
}

static const char *list_columns(const sdla_csv *csv, bool required_only) {
  sdla_text names = {.arena = csv->arena};
  for (int column = 0, listed = 0; column < csv->column_count; column++) {
    if (required_only && !csv->columns[column].required) continue;
    if (listed) sdla_text_print(&names, ", ");
    if (listed++ == MOST_NAMES_LISTED) return sdla_arena_format(csv->arena, "%s...", sdla_text_string(&names));
    print_name(&names, csv->columns[column].name, "", false);
  }
  return sdla_text_string(&names);
}

static sdla_status place_names(sdla_csv *csv, const known_names *known, bool aliases, sdla_error *error) {
  const int *before = sdla_arena_copy(csv->arena, csv->places, (size_t)csv->column_count, sizeof(int));
  for (int place = 0; place < csv->header_width; place++) {
    const char *heading = sdla_csv_heading(csv, place);
    const known_name *found = find_name(known, heading);
    if (!found || found->is_alias != aliases || before[found->column] >= 0) continue;
    int column = csv->owners[place] = found->column;
    const char *name = csv->columns[column].name;
    if (csv->places[column] >= 0)
      return SDLA_REFUSE(error, "%s:%lld: columns %d and %d are both '%.*s'; rename one", csv->path,
                         (long long)sdla_csv_line(csv), csv->places[column] + 1, place + 1, (int)strcspn(name, "|"),
                         name);
    csv->places[column] = place;
    csv->names[column] = aliases || strchr(name, '|') ? sdla_arena_format(csv->arena, "%.80s", heading) : name;
  }
  return SDLA_OK;
}

static sdla_status place_columns(sdla_csv *csv, const known_names *known, sdla_error *error) {
  long long line = sdla_csv_line(csv);
  csv->owners = SDLA_NEW(csv->arena, int, csv->header_width);
  for (int place = 0; place < csv->header_width; place++) csv->owners[place] = -1;
  for (int column = 0; column < csv->column_count; column++) csv->places[column] = -1;
  SDLA_TRY(place_names(csv, known, false, error));
  SDLA_TRY(place_names(csv, known, true, error));
  for (int column = 0; column < csv->column_count; column++) {
    if (csv->places[column] >= 0) {
      *SDLA_PUSH(csv->arena, csv->present) = column;
      continue;
    }
    csv->names[column] = csv->columns[column].name;
    if (!csv->columns[column].required) continue;
    sdla_text missing = {.arena = csv->arena};
    print_name(&missing, csv->columns[column].name, "'", true);
    const char *lookalike = sdla_csv_lookalike(csv, column);
    if (lookalike) sdla_text_print(&missing, ", but one named '%s'", lookalike);
    return SDLA_REFUSE(error, "%s:%lld: the header has no column %s; it needs %s", csv->path, line,
                       sdla_text_string(&missing), list_columns(csv, true));
  }
  return SDLA_OK;
}

static int count_numbers(const sdla_csv_records *row) {
  int count = 0;
  for (int place = 0; place < row->width; place++) {
    const char *cell = sdla_csv_records_cell(row, place);
    count += cell && !cell[strspn(cell, "0123456789.,")];
  }
  return count;
}

sdla_status sdla_csv_read_header(sdla_csv *csv, const char *text, sdla_error *error) {
  known_names known = list_names(csv);
  int64_t line;
  SDLA_TRY(find_header(csv, &known, text, &line, error));
  if (!text[strspn(text, " \t\r\n")]) return SDLA_REFUSE(error, "%s: no header row: the file is empty", csv->path);
  if (!line)
    return SDLA_REFUSE(error,
                       "%s: no header row within %d rows of the top: expected the names of columns (%s) between "
                       "commas, semicolons, tabs or bars",
                       csv->path, MAX_ROWS_BEFORE_HEADER, list_columns(csv, false));
  csv->records = sdla_csv_records_create(csv->arena, csv->path, text, csv->separator);
  while (csv->records->line < line) {
    if (count_numbers(csv->records) >= 2) sdla_csv_doubt(csv, "it is above the header; keep one table in each file");
    SDLA_TRY(sdla_csv_records_next(csv->records, error));
  }
  csv->named_width = csv->records->width;
  csv->header_width = csv->records->starts.count;
  csv->body = csv->records->next;
  return place_columns(csv, &known, error);
}

bool sdla_csv_repeats_header(const sdla_csv *csv) {
  SDLA_EACH (column, csv->present) {
    const char *cell = sdla_csv_cell(csv, *column);
    if (!cell || (*cell >= '0' && *cell <= '9')) return false;
    sdla_name name = sdla_name_of(cell, '\0');
    if (!sdla_name_is_among(&name, csv->columns[*column].name) &&
        !sdla_name_is_among(&name, csv->columns[*column].aliases))
      return false;
  }
  return true;
}

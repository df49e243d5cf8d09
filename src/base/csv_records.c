#include "base/csv_records.h"

#include <string.h>

enum { MAX_RECORD_BYTES = 1 << 24, MAX_CELLS = 1 << 16, PARSER_BLOCK_BYTES = 1 << 16 };

static void free_parser(void *parser) { csv_free(parser); }

/* libcsv would also trim tabs, and so lose an empty first cell where they are the separator. */
static int is_plain_space(unsigned char byte) { return byte == ' '; }

sdla_csv_records *sdla_csv_records_create(sdla_arena *arena, const char *path, const char *text, char separator) {
  sdla_csv_records *records = SDLA_NEW(arena, sdla_csv_records, 1);
  *records = (sdla_csv_records){.path = path, .next = text, .text = {.arena = arena}};
  csv_init(&records->parser, 0);
  sdla_arena_defer(arena, free_parser, &records->parser);
  csv_set_delim(&records->parser, (unsigned char)separator);
  csv_set_space_func(&records->parser, is_plain_space);
  csv_set_blk_size(&records->parser, PARSER_BLOCK_BYTES);
  return records;
}

/* The length of the space, tab or no-break space that `length` bytes start or end with. */
static size_t space_at(const char *bytes, size_t length, bool at_end) {
  if (length >= 1 && (bytes[at_end ? length - 1 : 0] == ' ' || bytes[at_end ? length - 1 : 0] == '\t')) return 1;
  return length >= 2 && memcmp(bytes + (at_end ? length - 2 : 0), "\u00a0", 2) == 0 ? 2 : 0;
}

static void add_cell(void *cell, size_t length, void *context) {
  sdla_csv_records *records = context;
  const char *bytes = cell;
  records->past_limit |= records->starts.count == MAX_CELLS;
  if (records->past_limit) return;
  for (size_t space; (space = space_at(bytes, length, false)); length -= space) bytes += space;
  for (size_t space; (space = space_at(bytes, length, true));) length -= space;
  *SDLA_PUSH(records->text.arena, records->starts) = records->text.length;
  sdla_text_append(&records->text, bytes, length);
  sdla_text_append(&records->text, "", 1);
  if (length) records->width = records->starts.count;
}

static void end_record(int terminator, void *context) {
  (void)terminator;
  ((sdla_csv_records *)context)->complete = true;
}

static sdla_status read_record(sdla_csv_records *records, sdla_error *error) {
  struct csv_parser *parser = &records->parser;
  const char *start = records->next;
  records->line = records->lines_read + 1;
  records->text.length = 0;
  records->starts.count = 0;
  records->complete = false;
  bool sound = true;
  for (int lines = 0; sound && !records->complete && !records->past_limit && *records->next; lines++) {
    const char *line = records->next;
    size_t length = strcspn(line, "\r\n");
    length += strncmp(line + length, "\r\n", 2) == 0 ? 2 : line[length] != '\0';
    records->next += length;
    records->lines_read++;
    records->past_limit = records->next - start > MAX_RECORD_BYTES;
    if (records->past_limit)
      return SDLA_REFUSE(error, "%s:%lld: a row is longer than the limit of 16 MiB", records->path,
                         (long long)records->line);
    /* A stray quote within one line does no harm. One that runs on would swallow rows, so there the rules are strict.
     */
    csv_set_opts(parser, CSV_REPALL_NL | (lines ? CSV_STRICT : 0));
    sound = csv_parse(parser, line, length, add_cell, end_record, records) == length;
  }
  csv_set_opts(parser, CSV_STRICT | CSV_STRICT_FINI);
  sound = sound && (records->complete || csv_fini(parser, add_cell, end_record, records) == 0);
  if (records->past_limit)
    return SDLA_REFUSE(error, "%s:%lld: a row has more cells than the limit of %d", records->path,
                       (long long)records->line, MAX_CELLS);
  if (sound) return SDLA_OK;
  if (csv_error(parser) == CSV_ENOMEM) sdla_arena_exhausted(records->text.arena);
  return SDLA_REFUSE(error, "%s:%lld: column %d: a quote is not closed; write a quote within quotes twice",
                     records->path, (long long)records->line, records->starts.count + 1);
}

sdla_status sdla_csv_records_next(sdla_csv_records *records, sdla_error *error) {
  for (records->width = 0; !records->width && *records->next;) {
    /* Empty lines need no parser. */
    for (; *records->next == '\n'; records->next++) records->lines_read++;
    if (*records->next) SDLA_TRY(read_record(records, error));
  }
  return SDLA_OK;
}

char *sdla_csv_records_cell(const sdla_csv_records *records, int index) {
  if (index < 0 || index >= records->width) return NULL;
  char *cell = records->text.bytes + records->starts.items[index];
  return *cell ? cell : NULL;
}

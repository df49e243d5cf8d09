/* Reads the rows of a table, or the objects of JSON Lines, as requests. */
#include "import/requests.h"

#include "base/csv.h"
#include "base/integer.h"
#include "base/json.h"
#include "base/name.h"
#include "base/random.h"
#include "base/units.h"
#include "import/arrivals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { INPUT, OUTPUT, ARRIVAL, BLOCKS, KEYS };
/* A table has no blocks, but may give the date apart from the time. */
enum { DATE = ARRIVAL + 1 };

/* A line of a few bytes can claim millions of them. Real traces name every block. */
enum { MAX_UNNAMED_BLOCKS = 1 << 24 };

static const sdla_csv_column columns[] = {
    [INPUT] = {"input_tokens|ContextTokens|num_prefill_tokens|Request tokens", SDLA_CSV_WHOLE, true},
    [OUTPUT] = {"output_tokens|GeneratedTokens|num_decode_tokens|Response tokens", SDLA_CSV_WHOLE, true},
    [ARRIVAL] = {"arrived_at|timestamp", SDLA_CSV_REAL, .aliases = "arrived_at (s)|timestamp (s)|timestamp (UTC)",
                 .unit = "s|sec|seconds|UTC",
                 .lookalikes = "datetime|arrival|arrival time|start|start time|created at"},
    [DATE] = {"date"},
};

typedef struct {
  const char *keys[KEYS];
  int64_t ticks_per_s;
} json_dialect;

static const json_dialect json_dialects[] = {
    {{"input_length", "output_length", "timestamp", "hash_ids"}, 1000},
    {{"input_toks", "output_toks", "arrival_time_ns", "hash_ids"}, 1000000000},
    {{"input_tokens", "output_tokens", "arrived_at", "hash_ids"}, 1},
};

static sdla_status parse_length(const char *text, int64_t *out, sdla_error *error) {
  SDLA_TRY(sdla_count_parse(text, out, error));
  return *out < 0 ? SDLA_REFUSE(error, "%" PRId64 " is not a number of tokens", *out) : SDLA_OK;
}

/* A time of day takes its date from a column beside it, if that holds one. */
static void join_date(const char *date, char *joined, size_t room, sdla_timestamp *moment, sdla_arrival *arrival) {
  sdla_timestamp dated;
  if (!date || moment->form != SDLA_TIME_OF_DAY) return;
  if ((size_t)snprintf(joined, room, "%s %s", date, arrival->time_text) >= room) return;
  if (sdla_timestamp_parse(joined, 1, &dated, &(sdla_error){0}) != SDLA_OK) return;
  *moment = dated;
  arrival->time_text = joined;
}

static sdla_status read_table(sdla_arrivals *arrivals, sdla_arena *scratch, sdla_csv_file file, sdla_error *error) {
  sdla_csv *csv;
  SDLA_TRY(sdla_csv_start(scratch, file, columns, SDLA_COUNT(columns), &csv, error));
  const char *lookalike = sdla_csv_lookalike(csv, ARRIVAL);
  if (lookalike) arrivals->trace->unread_times = sdla_arena_format(arrivals->arena, "%s", lookalike);
  for (;;) {
    bool found;
    SDLA_TRY(sdla_csv_next(csv, &found, error));
    if (!found) break;
    sdla_timestamp moment;
    const char *time = sdla_csv_cell(csv, ARRIVAL);
    sdla_arrival arrival = {sdla_csv_line(csv), .moment = time ? &moment : NULL, .time_text = time};
    for (int i = INPUT; i <= OUTPUT; i++)
      SDLA_TRY(sdla_csv_blame(csv, i, parse_length(sdla_csv_cell(csv, i), &arrival.lengths[i], error), error));
    if (time) SDLA_TRY(sdla_csv_blame(csv, ARRIVAL, sdla_timestamp_parse(time, 1, &moment, error), error));
    char joined[128];
    if (time) join_date(sdla_csv_cell(csv, DATE), joined, sizeof joined, &moment, &arrival);
    SDLA_TRY(sdla_csv_blame(csv, ARRIVAL, sdla_arrivals_add(arrivals, &arrival, error), error));
  }
  arrivals->trace->warning = sdla_csv_warning(arrivals->arena, csv);
  return SDLA_OK;
}

static sdla_status add_blocks(sdla_arrivals *arrivals, const json_t *ids, int64_t *unnamed, sdla_error *error) {
  sdla_request_trace *trace = arrivals->trace;
  sdla_traced_request *request = &trace->requests[trace->count - 1];
  int64_t count = sdla_divide_up(request->input, SDLA_TRACE_BLOCK_TOKENS), named = (int64_t)json_array_size(ids);
  if (!json_is_array(ids)) return SDLA_REFUSE(error, "hash_ids must be a list of whole numbers");
  if (named > count)
    return SDLA_REFUSE(error, "hash_ids names %" PRId64 " blocks, and %d tokens make %" PRId64 " of %d", named,
                       request->input, count, SDLA_TRACE_BLOCK_TOKENS);
  if (!named || request->input == INT32_MAX) return SDLA_OK;
  *unnamed += count - named;
  if (*unnamed > MAX_UNNAMED_BLOCKS)
    return SDLA_REFUSE(error, "hash_ids leave more blocks unnamed than the limit of %d; name them, or remove hash_ids",
                       MAX_UNNAMED_BLOCKS);
  request->first_block = trace->blocks.count;
  uint64_t key = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t id = 0;
    if (i < named && !sdla_json_whole(json_array_get(ids, (size_t)i), &id))
      return SDLA_REFUSE(error, "hash_ids must be a list of whole numbers");
    int64_t tokens = sdla_min(SDLA_TRACE_BLOCK_TOKENS, request->input - i * SDLA_TRACE_BLOCK_TOKENS);
    /* A block without a name is this request's alone. */
    key = i < named ? sdla_hash(key, (uint64_t)id) : sdla_hash(~key, (uint64_t)request->row);
    *SDLA_PUSH(arrivals->arena, trace->blocks) = key = sdla_hash(key, (uint64_t)tokens);
  }
  return SDLA_OK;
}

/* NULL where it is absent or null. The very spelling comes first. */
static const json_t *find_member(json_t *object, const char *key) {
  json_t *found = json_object_get(object, key);
  for (void *member = json_object_iter(object); member && !found; member = json_object_iter_next(object, member)) {
    sdla_name name = sdla_name_of(json_object_iter_key(member), '\0');
    if (sdla_name_is_among(&name, key)) found = json_object_iter_value(member);
  }
  return json_is_null(found) ? NULL : found;
}

static sdla_status read_time(const json_t *time, int64_t ticks_per_s, sdla_timestamp *out, sdla_error *error) {
  if (json_is_string(time)) return sdla_timestamp_parse(json_string_value(time), ticks_per_s, out, error);
  double real = json_number_value(time);
  if (!json_is_number(time) || fabs(real) > 9e18)
    return SDLA_REFUSE(error, "expected a date, or a number of at most 19 digits");
  *out = sdla_timestamp_of_ticks(json_is_integer(time) ? json_integer_value(time) : (int64_t)real, real - trunc(real),
                                 ticks_per_s);
  return SDLA_OK;
}

static sdla_status read_object(sdla_arrivals *arrivals, json_t *object, int64_t line, int64_t *unnamed_blocks,
                               sdla_error *error) {
  const json_dialect *dialect = json_dialects;
  while (!find_member(object, dialect->keys[INPUT]))
    if (++dialect == json_dialects + SDLA_COUNT(json_dialects))
      return SDLA_REFUSE(error,
                         "expected an object with input_length and output_length, input_toks and output_toks, or "
                         "input_tokens and output_tokens");
  const json_t *time = find_member(object, dialect->keys[ARRIVAL]), *ids = find_member(object, dialect->keys[BLOCKS]);
  sdla_timestamp moment;
  sdla_arrival arrival = {line, .moment = time ? &moment : NULL, .time_text = json_string_value(time)};
  for (int i = INPUT; i <= OUTPUT; i++) {
    double length = sdla_json_number(find_member(object, dialect->keys[i]));
    if (!(length >= 0) || length != floor(length))
      return SDLA_REFUSE(error, "%s must be a whole number of tokens", dialect->keys[i]);
    arrival.lengths[i] = (int64_t)fmin(length, INT32_MAX);
  }
  if (time) SDLA_TRY_IN(read_time(time, dialect->ticks_per_s, &moment, error), error, "%s", dialect->keys[ARRIVAL]);
  /* Unix time from 2001 to 2033. */
  if (!arrivals->trace->count && dialect->ticks_per_s == 1000 && sdla_json_number(time) >= 1e9 &&
      sdla_json_number(time) < 2e9)
    arrivals->trace->warning = sdla_arena_format(
        arrivals->arena,
        "%s: timestamp is read as milliseconds, but looks like Unix time in seconds; if it is, add --speed-up 0.001",
        arrivals->path);
  SDLA_TRY(sdla_arrivals_add(arrivals, &arrival, error));
  return ids ? add_blocks(arrivals, ids, unnamed_blocks, error) : SDLA_OK;
}

static sdla_status read_objects(sdla_arrivals *arrivals, sdla_arena *scratch, sdla_json_lines *lines,
                                sdla_error *error) {
  for (int64_t unnamed_blocks = 0;;) {
    sdla_arena *holder = sdla_arena_child(scratch);
    json_t *object;
    SDLA_TRY(sdla_json_lines_next(holder, lines, &object, error));
    if (!object) return SDLA_OK;
    SDLA_TRY_IN(read_object(arrivals, object, lines->line, &unnamed_blocks, error), error, "%s:%" PRId64, lines->path,
                lines->line);
    sdla_arena_destroy(holder);
  }
}

sdla_status sdla_request_trace_read(sdla_arena *arena, const char *path, sdla_request_trace *out, sdla_error *error) {
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_csv_file file;
  SDLA_TRY(sdla_csv_load(scratch, path, &file, error));
  /* Each request takes a line or a brace, and three bytes at least. */
  int64_t marks = 1;
  const char *at = file.text;
  for (; *at; at++) marks += *at == '\n' || *at == '{' || (*at == '\r' && at[1] != '\n');
  sdla_arrivals arrivals = sdla_arrivals_start(arena, scratch, path, sdla_min(marks, (at - file.text) / 3 + 1), out);
  sdla_json_lines lines;
  if (sdla_json_lines_start(path, (char *)file.text, &lines))
    SDLA_TRY(read_objects(&arrivals, scratch, &lines, error));
  else
    SDLA_TRY(read_table(&arrivals, scratch, file, error));
  SDLA_TRY(sdla_arrivals_finish(&arrivals, error));
  sdla_arena_destroy(scratch);
  return SDLA_OK;
}

#include "command/sweep/point.h"

#include "base/random.h"
#include "command/groups.h"
#include "command/words.h"
#include "machine/fields.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A larger input is known by its size and date, since reading it for every point would be slow. */
enum { LONGEST_DIGESTED_FILE = 1 << 20 };

typedef SDLA_LIST(const char *) word_list;

static sdla_status parse(sdla_arena *arena, const word_list *words, sdla_invocation *out, sdla_error *error) {
  *out = (sdla_invocation){.arena = arena};
  sdla_invocation_start_result(out);
  int used;
  SDLA_TRY(sdla_words_find_command(arena, words->items, words->count, &out->command, &used, error));
  return sdla_words_parse(out, words->items + used, words->count - used, error);
}

static word_list words_of(sdla_arena *arena, const sdla_sweep *sweep) {
  word_list words = {0};
  for (int i = 0; i < sweep->count; i++) *SDLA_PUSH(arena, words) = sweep->words[i];
  return words;
}

static bool has_option(const sdla_invocation *invocation, const char *name) {
  SDLA_EACH (value, invocation->values)
    if (strcmp(value->option->name, name) == 0) return true;
  return false;
}

static bool writes_a_file(const sdla_option *option) { return option->writes || strcmp(option->name, "output") == 0; }

static sdla_status refuse_flags_of_sweep(const sdla_invocation *outer, const sdla_invocation *swept,
                                         const word_list *words, sdla_error *error) {
  SDLA_EACH (word, *words) {
    if (!swept->command || strncmp(*word, "--", 2) != 0) continue;
    const char *name = sdla_arena_format(outer->arena, "%.*s", (int)strcspn(*word + 2, "="), *word + 2);
    if (has_option(outer, name) && (!has_option(swept, name) || strcmp(name, "report") == 0))
      return SDLA_REFUSE(error, "--%s is the sweep's own, so it goes before the `--`", name);
  }
  return SDLA_OK;
}

sdla_status sdla_sweep_parse(const sdla_invocation *outer, const sdla_sweep *sweep, sdla_invocation *out,
                             sdla_error *error) {
  sdla_arena *arena = outer->arena;
  word_list words = words_of(arena, sweep);
  SDLA_EACH (word, words)
    if (strcmp(*word, "--") == 0 || strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)
      return SDLA_REFUSE(error, "the swept command cannot have the word '%s'", *word);
  /* Parsing stops at this, before it would miss the flags that the points give. */
  *SDLA_PUSH(arena, words) = "--help";
  sdla_status status = parse(arena, &words, out, error);
  SDLA_TRY(refuse_flags_of_sweep(outer, out, &words, error));
  SDLA_TRY(status);
  if (strcmp(out->command->name, "sweep") == 0 || strcmp(out->command->name, "debug") == 0)
    return SDLA_REFUSE(error, "`%s` cannot be swept", out->command->name);
  SDLA_EACH (value, out->values)
    if (writes_a_file(value->option) && (value->given || value->option->required))
      return SDLA_REFUSE(error, "every point would write the same file with --%s; run the point that you want alone",
                         value->option->name);
  return SDLA_OK;
}

typedef struct {
  uint64_t halves[2];
} digest;

static void digest_bytes(digest *self, const void *bytes, size_t length) {
  for (size_t at = 0; at <= length; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + at, length - at < sizeof word ? length - at : sizeof word);
    self->halves[0] = sdla_hash(self->halves[0], word);
    self->halves[1] = sdla_hash(self->halves[1] ^ word, length);
  }
}

static void digest_text(digest *self, const char *text) { digest_bytes(self, text, strlen(text)); }

static void digest_file(sdla_arena *arena, digest *self, const char *path) {
  struct stat facts;
  sdla_bytes content;
  if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return;
  if (facts.st_size <= LONGEST_DIGESTED_FILE &&
      sdla_file_read(arena, path, LONGEST_DIGESTED_FILE, &content, &(sdla_error){0}) == SDLA_OK)
    digest_bytes(self, content.bytes, content.length);
  else
    digest_bytes(self, (int64_t[]){facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}, 3 * sizeof(int64_t));
}

static void close_folder(void *folder) { closedir(folder); }

/* Of a folder, the files that a checkpoint consists of, in whatever order. */
static void digest_path(sdla_arena *arena, digest *self, const char *path) {
  digest_file(arena, self, path);
  DIR *folder = opendir(path);
  if (!folder) return;
  sdla_arena_defer(arena, close_folder, folder);
  digest all = {{0}};
  for (const struct dirent *entry; (entry = readdir(folder));) {
    const char *extension = strrchr(entry->d_name, '.');
    if (!extension || (strcmp(extension, ".json") != 0 && strcmp(extension, ".safetensors") != 0)) continue;
    digest one = {{0}};
    digest_text(&one, entry->d_name);
    digest_file(arena, &one, sdla_arena_format(arena, "%s/%s", path, entry->d_name));
    for (int half = 0; half < 2; half++) all.halves[half] += one.halves[half];
  }
  digest_bytes(self, &all, sizeof all);
}

static void digest_options(sdla_arena *arena, digest *self, const sdla_invocation *parsed) {
  digest_text(self, parsed->command->name);
  sdla_tree inputs = sdla_tree_create(arena);
  SDLA_EACH (value, parsed->values) {
    if (strcmp(value->option->name, "threads") == 0 || strcmp(value->option->name, "json") == 0) continue;
    sdla_option_record(value, inputs);
    if (value->option->kind == SDLA_OPTION_TEXT && value->text) digest_path(arena, self, value->text);
    SDLA_EACH (text, value->texts) digest_path(arena, self, strchr(*text, '=') ? strchr(*text, '=') + 1 : *text);
  }
  digest_text(self, sdla_tree_dump(arena, inputs.json));
}

static void add_setting(sdla_arena *arena, word_list *words, const char *key, double value) {
  if (value > 0) *SDLA_PUSH(arena, *words) = sdla_arena_format(arena, "--set=%s=%.6g", key, value);
}

static void take_chip(const sdla_sweep *sweep, const sdla_invocation *parsed, word_list *words, digest *inputs,
                      sdla_point *point) {
  sdla_arena *arena = parsed->arena;
  const sdla_chip *chip, *original;
  sdla_error ignored;
  if (sdla_given_chip(parsed, &chip, &ignored) != SDLA_OK ||
      sdla_chip_load(arena, sdla_given(parsed, "chip")->text, NULL, 0, &original, &ignored) != SDLA_OK)
    return;
  sdla_text file = {.arena = arena};
  sdla_chip_write(&file, chip);
  digest_text(inputs, sdla_text_string(&file));
  point->footprint = sdla_footprint_of(chip, original);
  if (!sweep->scales_costs) return;
  digest_text(inputs, "scaled costs");
  add_setting(arena, words, "power.limit", point->footprint.power_limit_w);
  add_setting(arena, words, "power.idle", point->footprint.idle_w);
  add_setting(arena, words, "price", point->footprint.price_dollars);
}

static const char *compact(sdla_arena *arena, const json_t *json) {
  char *text = json_dumps(json, JSON_COMPACT);
  if (!text) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, free, text);
  return text;
}

sdla_point sdla_point_create(sdla_arena *arena, const sdla_sweep *sweep, int64_t number) {
  sdla_point point = {number, .words.arena = arena};
  word_list words = words_of(arena, sweep);
  sdla_tree values = sdla_tree_create(arena), command = sdla_tree_list(sdla_tree_create(arena), "words");
  for (int32_t i = 0; i < sweep->space.axes.count; i++) {
    const sdla_axis *axis = &sweep->space.axes.items[i];
    const char *value = sdla_space_value(&sweep->space, number, i);
    sdla_tree_text(values, axis->key, value);
    if (value && axis->parameter)
      *SDLA_PUSH(arena, words) = sdla_arena_format(arena, "--define=%s=%s", axis->parameter, value);
    else if (value)
      *SDLA_PUSH(arena, words) = sdla_arena_format(arena, "--%s%s=%s", axis->option ? "" : "set=", axis->key, value);
  }
  digest inputs = {{0}};
  digest_text(&inputs, sdla_version());
  sdla_invocation parsed;
  bool is_sound = parse(arena, &words, &parsed, &(sdla_error){0}) == SDLA_OK;
  if (is_sound) digest_options(arena, &inputs, &parsed);
  if (is_sound && has_option(&parsed, "set") && has_option(&parsed, "chip"))
    take_chip(sweep, &parsed, &words, &inputs, &point);
  SDLA_EACH (word, words) {
    if (!is_sound) digest_text(&inputs, *word);
    sdla_tree_text(command, NULL, *word);
  }
  /* The cores are busy with other points. */
  if (has_option(&parsed, "threads")) *SDLA_PUSH(arena, words) = "--threads=1";
  *SDLA_PUSH(arena, words) = "--json";
  SDLA_EACH (word, words) sdla_text_append(&point.words, *word, strlen(*word) + 1);
  point.key = sdla_arena_format(arena, "%016llx%016llx", (unsigned long long)inputs.halves[0],
                                (unsigned long long)inputs.halves[1]);
  point.point = compact(arena, values.json);
  point.command = compact(arena, command.json);
  return point;
}

static void destroy_request(void *request) { sdla_request_destroy(request); }
static void destroy_result(void *result) { sdla_result_destroy(result); }

sdla_status sdla_point_execute(sdla_arena *arena, sdla_bytes words, sdla_progress progress, const char **out_outcome,
                               sdla_error *error) {
  word_list list = {0};
  for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1) *SDLA_PUSH(arena, list) = words.bytes + at;
  sdla_request *request = sdla_request_from_words(list.count, list.items);
  sdla_arena_defer(arena, destroy_request, request);
  sdla_request_on_progress(request, progress.report, progress.context);
  sdla_result *result = sdla_request_execute(request);
  sdla_arena_defer(arena, destroy_result, result);
  sdla_status status = sdla_result_status(result);
  if (status == SDLA_INTERRUPTED) return SDLA_FAIL(error, SDLA_INTERRUPTED, "interrupted while sweeping");
  *out_outcome = status == SDLA_OK ? sdla_arena_format(arena, "%c%s", SDLA_POINT_RESULT, sdla_result_json(result))
                                   : sdla_arena_format(arena, "%c%s", SDLA_POINT_ERROR, sdla_result_error(result));
  return SDLA_OK;
}

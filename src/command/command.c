/* Executing a command: its result's common keys, its warnings, its streamed text and its summary. */
#include "command/explain.h"
#include "command/help.h"
#include "command/paths.h"
#include "command/words.h"
#include "report/escape.h"
#include "report/summary.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *sdla_version(void) { return SDLA_VERSION; }

void sdla_invocation_start_result(sdla_invocation *invocation) {
  sdla_tree result = invocation->result = sdla_tree_create(invocation->arena);
  sdla_tree_integer(result, "schema_version", SDLA_SCHEMA_VERSION);
  sdla_tree_text(result, "sdla_version", sdla_version());
  invocation->inputs = sdla_tree_object(result, "inputs");
  sdla_tree_list(result, "warnings");
  sdla_tree_text(result, "known_error", NULL);
  invocation->unfinished = (sdla_text){.arena = invocation->arena};
}

static sdla_status answer(sdla_invocation *invocation, const char *help) {
  sdla_tree_text(invocation->result, "help", help);
  return SDLA_OK;
}

static bool asks_for_help(const char *word) {
  return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static sdla_status pass_on(sdla_invocation *invocation, size_t length, sdla_error *error) {
  sdla_text *unfinished = &invocation->unfinished;
  if (!length) return SDLA_OK;
  sdla_text safe = {.arena = sdla_arena_child(invocation->arena)};
  sdla_escape(&safe, unfinished->bytes, length, SDLA_KEEP_LINES);
  invocation->streamed = true;
  invocation->within_line = unfinished->bytes[length - 1] != '\n';
  unfinished->length -= length;
  memmove(unfinished->bytes, unfinished->bytes + length, unfinished->length);
  bool going_on = invocation->on_text(invocation->text_context, safe.bytes, safe.length);
  sdla_arena_destroy(safe.arena);
  return going_on ? SDLA_OK : SDLA_FAIL(error, SDLA_INTERRUPTED, "interrupted while generating text");
}

sdla_status sdla_stream(sdla_invocation *invocation, const char *bytes, size_t length, sdla_error *error) {
  if (!invocation->on_text || invocation->wants_json) return SDLA_OK;
  sdla_text *unfinished = &invocation->unfinished;
  sdla_text_append(unfinished, bytes, length);
  return pass_on(invocation, sdla_whole_characters(unfinished->bytes, unfinished->length), error);
}

sdla_status sdla_invocation_execute(sdla_invocation *invocation, const char *const *words, int count,
                                    sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  sdla_invocation_start_result(invocation);
  if (count && strcmp(words[0], "--version") == 0)
    return answer(invocation, sdla_arena_format(arena, "sdla %s\n", sdla_version()));
  int help_words = count && asks_for_help(words[0]), name_words;
  if (help_words && count == 2 && strcmp(words[1], "--json") == 0) {
    invocation->wants_json = true;
    sdla_put_commands(sdla_tree_list(invocation->result, "commands"));
    return SDLA_OK;
  }
  if (count == help_words) return answer(invocation, sdla_help_overview(arena));
  sdla_status found =
      sdla_words_find_command(arena, words + help_words, count - help_words, &invocation->command, &name_words, error);
  if (found != SDLA_OK) return asks_for_help(words[count - 1]) ? answer(invocation, sdla_help_overview(arena)) : found;
  if (!help_words) SDLA_TRY(sdla_words_parse(invocation, words + name_words, count - name_words, error));
  if (help_words || sdla_given(invocation, "help")->integer)
    return answer(invocation, sdla_help_of(arena, invocation->command));

  invocation->wants_json = sdla_given(invocation, "json")->integer;
  sdla_tree_text(invocation->inputs, "command", invocation->command->name);
  SDLA_EACH (value, invocation->values)
    if (!value->option->host_only) sdla_option_record(value, invocation->inputs);
  SDLA_TRY(sdla_reserve_outputs(invocation, error));
  SDLA_TRY(sdla_run_explained(invocation, error));
  return pass_on(invocation, invocation->unfinished.length, error);
}

/* Whether it is a simulated time on one chip, or that chip's description. */
static bool has_timing(const json_t *result) {
  static const char *const signs[] = {"time_s",     "prefill.time_s", "results.0.time_s",
                                      "duration_s", "by_chip.0",      "peak_flop_per_s"};
  bool found = false;
  for (int i = 0; i < SDLA_COUNT(signs); i++) found |= sdla_tree_at(result, signs[i]) != NULL;
  return found && *sdla_text_at(result, "inputs.chip");
}

const char *sdla_invocation_summary(const sdla_invocation *invocation) {
  const json_t *result = invocation->result.json;
  if (sdla_tree_at(result, "help")) return sdla_text_at(result, "help");
  sdla_text text = {.arena = invocation->arena};
  sdla_text_print(&text, "%s%s", invocation->within_line ? "\n" : "", invocation->streamed ? "\n" : "");
  if (sdla_tree_at(result, "findings.0") && !invocation->streamed_findings)
    sdla_summary_findings(&text, result);
  else
    invocation->command->summarise(&text, result);
  if (has_timing(result)) sdla_summary_known_error(&text, result);
  sdla_summary_explanation(&text, invocation);
  sdla_summary_warnings(&text, result);
  return sdla_escaped(invocation->arena, sdla_text_string(&text), SDLA_KEEP_LINES);
}

void sdla_warn(sdla_invocation *invocation, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  sdla_tree warnings = {invocation->arena, json_object_get(invocation->result.json, "warnings")};
  size_t index;
  const json_t *earlier;
  json_array_foreach (warnings.json, index, earlier)
    if (strcmp(json_string_value(earlier), message) == 0) return;
  sdla_tree_text(warnings, NULL, message);
}

void sdla_warn_unused(sdla_invocation *invocation, const char *names, const char *cause) {
  const char *spaced = sdla_arena_format(invocation->arena, " %s ", names);
  SDLA_EACH (value, invocation->values) {
    const sdla_option *option = value->option;
    if (!value->given || (option->kind == SDLA_OPTION_SWITCH && !value->integer)) continue;
    /* Spelling out a default asks for nothing. */
    if (option->fallback && strcmp(value->text, option->fallback) == 0) continue;
    if (strstr(spaced, sdla_arena_format(invocation->arena, " %s ", option->name)))
      sdla_warn(invocation, "--%s has no effect %s", option->name, cause);
  }
}

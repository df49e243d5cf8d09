#include "command/words.h"

#include "command/slips.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

const sdla_option sdla_common_options[] = {
    {"json", SDLA_OPTION_SWITCH, .help = "print one JSON object and nothing else", .host_only = true},
    {"help", SDLA_OPTION_SWITCH, .help = "print this help", .alias = "-h", .host_only = true},
    {0},
};

static bool is_flag(const char *word) { return word[0] == '-' && word[1]; }

static const sdla_command *command_named(const char *name) {
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    if (strcmp((*command)->name, name) == 0) return *command;
  return NULL;
}

/* The commands whose names are this word and one more, as "gemm, attention". */
static const char *second_words(sdla_arena *arena, const char *first) {
  sdla_text list = {.arena = arena};
  size_t length = strlen(first);
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    if (strncmp((*command)->name, first, length) == 0 && (*command)->name[length] == ' ')
      sdla_text_print(&list, "%s%s", list.length ? ", " : "", (*command)->name + length + 1);
  return sdla_text_string(&list);
}

sdla_status sdla_words_find_command(sdla_arena *arena, const char *const *words, int count, const sdla_command **out,
                                    int *out_used, sdla_error *error) {
  if (is_flag(words[0]))
    return SDLA_REFUSE(error, "the command comes first, before '%s'; `sdla --help` lists the commands", words[0]);
  const char *seconds = second_words(arena, words[0]);
  *out_used = *seconds && count > 1 && !is_flag(words[1]) ? 2 : 1;
  const char *name = *out_used == 2 ? sdla_arena_format(arena, "%s %s", words[0], words[1]) : words[0];
  *out = command_named(name);
  if (*out) return SDLA_OK;
  if (*seconds)
    return SDLA_REFUSE(error, "'%s' is not a command: '%s' is followed by one of %s%s", name, words[0], seconds,
                       sdla_advice_on_command(arena, name, ""));
  return SDLA_REFUSE(error, "'%s' is not a command%s", name,
                     sdla_advice_on_command(arena, name, "; `sdla --help` lists them"));
}

const sdla_option_value *sdla_given(const sdla_invocation *invocation, const char *name) {
  const sdla_option_value *found = NULL;
  SDLA_EACH (value, invocation->values)
    if (strcmp(value->option->name, name) == 0) found = value;
  assert(found && "the command has no such option");
  return found;
}

static const char *see_help(const sdla_invocation *invocation) {
  return sdla_arena_format(invocation->arena, "; see `sdla %s --help`", invocation->command->name);
}

static sdla_status find_option(sdla_invocation *invocation, const char *typed, sdla_option_value **out,
                               sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  char *flag = sdla_arena_format(arena, "%s", typed);
  for (char *underscore = flag; (underscore = strchr(underscore, '_'));) *underscore = '-';
  SDLA_EACH (value, invocation->values) {
    const sdla_option *option = value->option;
    const char *own = sdla_arena_format(arena, "--%s", option->name);
    *out = value;
    if (strcmp(flag, own) == 0 || (option->alias && strcmp(flag, option->alias) == 0)) return SDLA_OK;
  }
  SDLA_EACH (value, invocation->values)
    if (value->option->positional && value->option->kind == SDLA_OPTION_TEXTS && value->given)
      return SDLA_REFUSE(error, "'%s' is not an option of `%s`; if it belongs to `%s`, put `--` before that word",
                         typed, invocation->command->name, value->texts.items[0]);
  return SDLA_REFUSE(error, "'%s' is not an option of `%s`%s", typed, invocation->command->name,
                     sdla_advice_on_flag(invocation, flag, see_help(invocation)));
}

static sdla_status give(sdla_arena *arena, sdla_option_value *value, const char *text, sdla_error *error) {
  value->repeated = value->given;
  value->given = true;
  SDLA_TRY_IN(sdla_option_parse(arena, text, value, error), error, "--%s", value->option->name);
  return SDLA_OK;
}

/* Takes the flag at words[*at], and its value. */
static sdla_status take_flag(sdla_invocation *invocation, const char *const *words, int count, int *at,
                             sdla_error *error) {
  const char *word = words[*at], *equals = strchr(word, '=');
  const char *flag = sdla_arena_format(invocation->arena, "%.*s", (int)strcspn(word, "="), word);
  sdla_option_value *value;
  SDLA_TRY(find_option(invocation, flag, &value, error));
  if (equals) return give(invocation->arena, value, equals + 1, error);
  if (value->option->kind == SDLA_OPTION_SWITCH) return give(invocation->arena, value, "true", error);
  if (*at + 1 == count || strncmp(words[*at + 1], "--", 2) == 0)
    return SDLA_REFUSE(error, "%s needs a value (%s); write one that starts with two dashes as %s=VALUE", flag,
                       value->option->value_name, flag);
  return give(invocation->arena, value, words[++*at], error);
}

static sdla_status take_bare_word(sdla_invocation *invocation, const char *word, sdla_error *error) {
  SDLA_EACH (value, invocation->values)
    if (value->option->positional && (!value->given || value->option->kind == SDLA_OPTION_TEXTS))
      return give(invocation->arena, value, word, error);
  return SDLA_REFUSE(error, "`%s` does not expect the word '%s' without a flag before it%s", invocation->command->name,
                     word, see_help(invocation));
}

static sdla_status take_default(sdla_invocation *invocation, sdla_option_value *value, sdla_error *error) {
  const sdla_option *option = value->option;
  if (option->fallback) return sdla_option_parse(invocation->arena, option->fallback, value, error);
  if (!option->required) return SDLA_OK;
  const char *flag = option->positional ? "" : sdla_arena_format(invocation->arena, "--%s ", option->name);
  return SDLA_REFUSE(error, "`%s` needs %s%s (%s)%s", invocation->command->name, flag, option->value_name, option->help,
                     see_help(invocation));
}

static void add_options(sdla_invocation *invocation, const sdla_option *options) {
  for (; options && options->name; options++) SDLA_PUSH(invocation->arena, invocation->values)->option = options;
}

sdla_status sdla_words_parse(sdla_invocation *invocation, const char *const *words, int count, sdla_error *error) {
  for (int group = 0; group < SDLA_MAX_OPTION_GROUPS; group++)
    add_options(invocation, invocation->command->options[group]);
  add_options(invocation, sdla_common_options);
  bool flags_ended = false;
  for (int at = 0; at < count; at++) {
    if (flags_ended || !is_flag(words[at]))
      SDLA_TRY(take_bare_word(invocation, words[at], error));
    else if (strcmp(words[at], "--") == 0)
      flags_ended = true;
    else
      SDLA_TRY(take_flag(invocation, words, count, &at, error));
    if (sdla_given(invocation, "help")->integer) return SDLA_OK;
  }
  SDLA_EACH (value, invocation->values)
    if (!value->given) SDLA_TRY(take_default(invocation, value, error));
  return SDLA_OK;
}

void sdla_value_words(sdla_arena *arena, const sdla_option_value *value, sdla_word_list *words) {
  const sdla_option *option = value->option;
  if (!value->given || option->host_only || (option->kind == SDLA_OPTION_SWITCH && !value->integer)) return;
  if (option->kind == SDLA_OPTION_TEXTS && option->positional) *SDLA_PUSH(arena, *words) = "--";
  for (int32_t i = 0; i == 0 || i < value->texts.count; i++) {
    if (!option->positional) *SDLA_PUSH(arena, *words) = sdla_arena_format(arena, "--%s", option->name);
    if (option->kind != SDLA_OPTION_SWITCH)
      *SDLA_PUSH(arena, *words) = value->texts.count ? value->texts.items[i] : value->text;
  }
}

void sdla_put_words(sdla_tree list, sdla_word_list words) {
  SDLA_EACH (word, words) sdla_tree_text(list, NULL, *word);
}

void sdla_words_append(sdla_arena *arena, const json_t *list, sdla_word_list *words) {
  size_t index;
  const json_t *word;
  json_array_foreach (list, index, word) *SDLA_PUSH(arena, *words) = json_string_value(word);
}

const char *sdla_words_text(sdla_arena *arena, sdla_word_list words) {
  sdla_text text = {.arena = arena};
  SDLA_EACH (word, words) {
    bool plain = **word;
    for (const char *at = *word; *at; at++) plain &= isalnum((unsigned char)*at) || strchr("_@%+=:,./-", *at);
    sdla_text_print(&text, "%s%s", text.length ? " " : "", plain ? "" : "'");
    for (const char *at = *word; *at; at++) sdla_text_print(&text, *at == '\'' ? "'\\%c'" : "%c", *at);
    sdla_text_print(&text, "%s", plain ? "" : "'");
  }
  return sdla_text_string(&text);
}

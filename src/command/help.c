#include "command/help.h"

#include "command/kernel_options.h"
#include "command/routing_options.h"
#include "command/serving_options.h"
#include "command/split_options.h"
#include "command/words.h"
#include "report/grid.h"

#include <ctype.h>
#include <string.h>

enum { COLUMNS = 100, HELP_COLUMN = 29 };

const char *sdla_help_overview(sdla_arena *arena) {
  sdla_text text = {.arena = arena};
  sdla_text_print(&text,
                  "sdla: a compiler and simulator for software-defined dataflow AI accelerators\n\n"
                  "Usage: sdla COMMAND [OPTIONS]\n       sdla COMMAND --help\n       sdla --version\n\nCommands:\n");
  sdla_grid grid = {.arena = arena};
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    SDLA_GRID_ROW(&grid, (*command)->name, (*command)->summary);
  sdla_grid_print(&grid, &text);
  sdla_text_print(&text, "\nExamples:\n");
  for (const sdla_command *const *command = sdla_commands; *command; command++)
    sdla_text_print(&text, "  sdla %s\n", (*command)->examples[0]);
  return sdla_text_string(&text);
}

static const char *spelling_of(sdla_arena *arena, const sdla_option *option) {
  if (option->positional) return option->value_name;
  if (option->kind == SDLA_OPTION_SWITCH) return sdla_arena_format(arena, "--%s", option->name);
  return sdla_arena_format(arena, "--%s %s", option->name, option->value_name);
}

/* Options that commands share go under these, and a command's own come first. */
static const struct {
  const char *title;
  const sdla_option *groups[2];
  const char *prefix; /* of other names that belong here, or NULL */
} sections[] = {
    {"Options"},
    {"The load", {sdla_load_options}},
    {"Targets, the server and prices", {sdla_service_options}},
    {"Chips", {sdla_chip_options, sdla_split_options}},
    {"Separate pools", .prefix = "prefill-"},
    {"Formats", {sdla_format_options, sdla_compression_options}},
    {"Experts", {sdla_routing_options}},
    {"The compiler", {sdla_compiler_options, sdla_kernel_options}},
    {"The simulator", {sdla_simulation_options}},
    {"Output", {sdla_explain_options, sdla_report_options}},
};

static int section_of(const sdla_option *option) {
  for (int section = 0; section < SDLA_COUNT(sections); section++) {
    const char *prefix = sections[section].prefix;
    if (prefix && strncmp(option->name, prefix, strlen(prefix)) == 0) return section;
    for (int i = 0; i < SDLA_COUNT(sections[section].groups) && sections[section].groups[i]; i++)
      if (sdla_option_is_among(option, sections[section].groups[i])) return section;
  }
  return sdla_option_is_among(option, sdla_common_options) ? SDLA_COUNT(sections) - 1 : 0;
}

/* Breaks lines between words, and starts each at `indent`. */
static void print_wrapped(sdla_text *text, const char *words, int indent) {
  for (int column = indent, length; *words; words += length + (words[length] != '\0')) {
    length = (int)strcspn(words, " \n");
    /* "(default: 1)" stays whole, and so does "also --alias", which at the start of a line would pass for an option. */
    if ((length && words[length - 1] == ':' && words[length] == ' ') || strncmp(words, "also -", 6) == 0)
      length += 1 + (int)strcspn(words + length + 1, " \n");
    bool fits = column == indent || column + 1 + length <= COLUMNS;
    if (!fits) sdla_text_print(text, "\n%*s", column = indent, "");
    sdla_text_print(text, "%s%.*s", column > indent ? " " : "", length, words);
    column = words[length] == '\n' ? COLUMNS : column + (column > indent) + length;
  }
  sdla_text_print(text, "\n");
}

static void describe_option(sdla_text *text, const sdla_option *option) {
  const char *spelling = spelling_of(text->arena, option);
  sdla_text help = {.arena = text->arena};
  sdla_text_print(&help, "%s", option->help);
  if (option->kind == SDLA_OPTION_TEXTS) sdla_text_print(&help, "; repeatable");
  if (option->alias) sdla_text_print(&help, "; also %s", option->alias);
  if (option->fallback) sdla_text_print(&help, " (default: %s)", option->fallback);
  int gap = HELP_COLUMN - 2 - (int)strlen(spelling);
  sdla_text_print(text, "  %s%s%*s", spelling, gap < 2 ? "\n" : "", gap < 2 ? HELP_COLUMN : gap, "");
  print_wrapped(text, sdla_text_string(&help), HELP_COLUMN);
}

const char *sdla_help_of(sdla_arena *arena, const sdla_command *command) {
  sdla_text text = {.arena = arena}, parts[SDLA_COUNT(sections)];
  for (int section = 0; section < SDLA_COUNT(sections); section++) parts[section] = text;
  sdla_text_print(&text, "Usage: sdla %s", command->name);
  for (int group = 0; group <= SDLA_MAX_OPTION_GROUPS; group++) {
    const sdla_option *option = group < SDLA_MAX_OPTION_GROUPS ? command->options[group] : sdla_common_options;
    for (; option && option->name; option++) {
      if (option->required || option->positional)
        sdla_text_print(&text, option->required ? " %s" : " [%s]", spelling_of(arena, option));
      describe_option(&parts[section_of(option)], option);
    }
  }
  sdla_text_print(&text, " [OPTIONS]\n\n%c%s.\n", toupper((unsigned char)command->summary[0]), command->summary + 1);
  if (command->details) print_wrapped(&text, command->details, 0);
  for (int section = 0; section < SDLA_COUNT(sections); section++)
    if (parts[section].length)
      sdla_text_print(&text, "\n%s:\n%s", sections[section].title, sdla_text_string(&parts[section]));
  sdla_text_print(&text, "\nExamples:\n");
  for (int i = 0; i < SDLA_MAX_EXAMPLES && command->examples[i]; i++)
    sdla_text_print(&text, "  sdla %s\n", command->examples[i]);
  return sdla_text_string(&text);
}

static void put_options(sdla_tree list, const sdla_option *options) {
  static const char *const kinds[] = {
      [SDLA_OPTION_SWITCH] = "switch", [SDLA_OPTION_TEXT] = "text",     [SDLA_OPTION_TEXTS] = "texts",
      [SDLA_OPTION_COUNT] = "count",   [SDLA_OPTION_COUNTS] = "counts", [SDLA_OPTION_QUANTITY] = "quantity",
      [SDLA_OPTION_CHOICE] = "choice", [SDLA_OPTION_FORMAT] = "format"};
  for (const sdla_option *option = options; option && option->name; option++) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_text(entry, "name", option->name);
    sdla_tree_text(entry, "kind", kinds[option->kind]);
    sdla_tree_text(entry, "value", option->value_name);
    sdla_tree_text(entry, "help", option->help);
    sdla_tree_text(entry, "default", option->fallback);
    sdla_tree_text(entry, "alias", option->alias);
    sdla_tree_boolean(entry, "required", option->required);
    sdla_tree_boolean(entry, "positional", option->positional);
    sdla_tree_boolean(entry, "repeatable", option->repeatable);
    sdla_tree_boolean(entry, "writes", option->writes);
  }
}

void sdla_put_commands(sdla_tree list) {
  for (const sdla_command *const *command = sdla_commands; *command; command++) {
    sdla_tree entry = sdla_tree_object(list, NULL);
    sdla_tree_text(entry, "name", (*command)->name);
    sdla_tree_text(entry, "summary", (*command)->summary);
    sdla_tree_text(entry, "details", (*command)->details);
    sdla_tree options = sdla_tree_list(entry, "options");
    for (int group = 0; group < SDLA_MAX_OPTION_GROUPS; group++) put_options(options, (*command)->options[group]);
  }
}

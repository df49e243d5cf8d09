/* Reads the structure of Triton IR: operations, their regions, the values that join them, and their source lines. */
#include "import/triton/text.h"

#include "base/caret.h"
#include "isa/assembly_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
  MOST_DEFINITIONS = 1 << 14,
  MOST_OPERATIONS = 1 << 16,
  MOST_LINES = 1 << 20,
  MOST_ALIASES = 1 << 20,
  MOST_DEPTH = 32,
  MOST_LOCATION_STEPS = 256,
  LONGEST_LINE = 1 << 16
};

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$.-"

/* A value in scope. */
typedef struct {
  int32_t name, hidden; /* the value that had the name before, or -1 */
} binding;

typedef struct {
  sdla_arena *arena;
  sdla_error *error;
  sdla_ttir_module *module;
  const char *next; /* the line after this one */
  const char *at;   /* this one's first word */
  char *line;       /* a copy from there, without comments and trailing space; NULL at the end */
  int32_t line_number, depth, loops;
  sdla_names names;
  sdla_ttir_numbers named; /* by name: its value, or -1 */
  SDLA_LIST(binding) in_scope;
  SDLA_LIST(const char *) aliases; /* the text of #loc, #loc1 and so on */
  SDLA_LIST(sdla_ttir_operation *) operations;
} parser;

/* From an opening quote to the closing one, or to the line's last character. */
static const char *closing_quote(const char *at) {
  while (at[1] && at[1] != '\n' && *++at != '"')
    if (*at == '\\' && at[1] && at[1] != '\n') at++;
  return at;
}

static sdla_status note_alias(parser *self) {
  if (!ttir_starts(self->line, "#loc")) return SDLA_OK;
  long number = isdigit((unsigned char)self->line[strlen("#loc")]) ? strtol(self->line + strlen("#loc"), NULL, 10) : 0;
  if (!sdla_is_index(number, MOST_ALIASES))
    return SDLA_REFUSE(self->error, "a location's number is below %d", MOST_ALIASES);
  while (!self->aliases.items || self->aliases.count <= number) *SDLA_PUSH(self->arena, self->aliases) = "";
  self->aliases.items[number] = self->line + strcspn(self->line, "=");
  return SDLA_OK;
}

static sdla_status advance(parser *self) {
  for (self->line = NULL; *self->next;) {
    self->at = self->next + strspn(self->next, " \t");
    size_t length = strcspn(self->at, "\n");
    self->next = self->at + length + (self->at[length] != 0);
    if (++self->line_number > MOST_LINES) return SDLA_REFUSE(self->error, "Triton IR has at most %d lines", MOST_LINES);
    if (length > LONGEST_LINE)
      return SDLA_REFUSE(self->error, "a line of Triton IR has at most %d bytes", LONGEST_LINE);
    char *line = sdla_arena_format(self->arena, "%.*s", (int)length, self->at), *end = line;
    for (; *end && !ttir_starts(end, "//"); end++)
      if (*end == '"') end += closing_quote(end) - end;
    for (char *tab = line; (tab = strchr(tab, '\t'));) *tab = ' ';
    while (end > line && isspace((unsigned char)end[-1])) end--;
    *end = 0;
    self->line = line;
    SDLA_TRY(note_alias(self));
    if (*line && *line != '#') return SDLA_OK;
    self->line = NULL;
  }
  return SDLA_OK;
}

/* Cuts a trailing location off a line, and returns it. */
static const char *take_location(char *line) {
  int depth = 0;
  for (char *at = line; *at; at++) {
    if (*at == '"') at += closing_quote(at) - at;
    depth += (*at == '(') - (*at == ')' && depth > 0);
    if (depth || !ttir_starts(at, " loc(")) continue;
    *at = 0;
    return at + 1;
  }
  return NULL;
}

static sdla_status check_length(const parser *self, const char *name) {
  if (strlen(name) <= SDLA_LONGEST_SOURCE_NAME) return SDLA_OK;
  return SDLA_REFUSE(self->error, "a name has at most %d bytes", SDLA_LONGEST_SOURCE_NAME);
}

static sdla_status define(parser *self, const char *name, const char *type, sdla_ttir_numbers *into) {
  SDLA_TRY(check_length(self, name));
  int32_t number = self->module->definitions.count;
  if (number == MOST_DEFINITIONS)
    return SDLA_REFUSE(self->error, "a kernel has at most %d values; unroll less", MOST_DEFINITIONS);
  *SDLA_PUSH(self->arena, self->module->definitions) = (sdla_ttir_definition){name, type, .loops = self->loops};
  *SDLA_PUSH(self->arena, *into) = number;
  return SDLA_OK;
}

static void bring_into_scope(parser *self, const sdla_ttir_numbers *numbers) {
  SDLA_EACH (number, *numbers) {
    sdla_ttir_definition *definition = &self->module->definitions.items[*number];
    definition->loops = self->loops;
    int32_t name = sdla_names_find(&self->names, definition->name);
    if (name < 0) {
      name = sdla_names_add(self->arena, &self->names, definition->name);
      *SDLA_PUSH(self->arena, self->named) = -1;
    }
    *SDLA_PUSH(self->arena, self->in_scope) = (binding){name, self->named.items[name]};
    self->named.items[name] = *number;
  }
}

static void leave_scope(parser *self, int32_t outer_count) {
  while (self->in_scope.count > outer_count) {
    binding last = self->in_scope.items[--self->in_scope.count];
    self->named.items[last.name] = last.hidden;
  }
}

static sdla_status use(parser *self, const char *name, sdla_ttir_numbers *into) {
  int32_t known = sdla_names_find(&self->names, name), number = known < 0 ? -1 : self->named.items[known];
  if (number < 0) return SDLA_REFUSE(self->error, "%%%s is not defined", name);
  sdla_ttir_definition *definition = &self->module->definitions.items[number];
  definition->uses += definition->loops < self->loops ? 2 : 1;
  *SDLA_PUSH(self->arena, *into) = number;
  return SDLA_OK;
}

/* A name before a colon or an equals sign is an argument of the block that follows. */
static sdla_status read_names(parser *self, const char *text, sdla_ttir_numbers *operands,
                              sdla_ttir_numbers *arguments) {
  for (const char *at = text; *at; at++) {
    if (*at == '"') at = closing_quote(at);
    if (*at != '%') continue;
    size_t length = strspn(at + 1, NAME_CHARACTERS "#");
    const char *name = sdla_arena_format(self->arena, "%.*s", (int)length, at + 1), *after = at + 1 + length;
    if (*after == ':' || ttir_starts(after, " = "))
      SDLA_TRY(define(self, name, *after == ':' ? after + 1 : NULL, arguments));
    else
      SDLA_TRY(use(self, name, operands));
  }
  return SDLA_OK;
}

/* "%a, %b:2 = " defines a, b#0 and b#1. */
static sdla_status read_results(parser *self, char **at, sdla_ttir_numbers *results) {
  while (**at == '%') {
    const char *name = *at + 1;
    int length = (int)strspn(name, NAME_CHARACTERS);
    *at += 1 + length;
    long count = **at == ':' ? strtol(*at + 1, at, 10) : 0;
    if (!count) SDLA_TRY(define(self, sdla_arena_format(self->arena, "%.*s", length, name), NULL, results));
    for (long i = 0; i < count; i++)
      SDLA_TRY(define(self, sdla_arena_format(self->arena, "%.*s#%ld", length, name, i), NULL, results));
    *at += strspn(*at, ", =");
  }
  return SDLA_OK;
}

static sdla_status read_operation(parser *self, sdla_ttir_operation **out);

/* Up to the line that closes it. */
static sdla_status read_region(parser *self, sdla_ttir_numbers arguments, sdla_ttir_region *region) {
  int32_t outer_scope = self->in_scope.count;
  sdla_ttir_block *block = SDLA_PUSH(self->arena, *region);
  *block = (sdla_ttir_block){"", arguments};
  bring_into_scope(self, &arguments);
  SDLA_TRY(advance(self));
  while (self->line && *self->line != '}') {
    if (*self->line == '^') {
      if (block->operations.count || block->arguments.count) block = SDLA_PUSH(self->arena, *region);
      block->label = sdla_arena_format(self->arena, "%.*s", (int)strcspn(self->line, "(:"), self->line);
      SDLA_TRY(read_names(self, self->line, &(sdla_ttir_numbers){0}, &block->arguments));
      bring_into_scope(self, &block->arguments);
    } else {
      sdla_ttir_operation *operation;
      SDLA_TRY(read_operation(self, &operation));
      *SDLA_PUSH(self->arena, block->operations) = operation;
    }
    SDLA_TRY(advance(self));
  }
  leave_scope(self, outer_scope);
  return self->line ? SDLA_OK : SDLA_REFUSE(self->error, "the text ends before its braces close; it may be cut short");
}

static bool opens_region(const char *line) { return *line && line[strlen(line) - 1] == '{'; }

static sdla_status read_operation(parser *self, sdla_ttir_operation **out) {
  if (self->operations.count == MOST_OPERATIONS)
    return SDLA_REFUSE(self->error, "a kernel has at most %d operations; unroll less", MOST_OPERATIONS);
  sdla_ttir_operation *operation = *out = SDLA_NEW(self->arena, sdla_ttir_operation, 1);
  *SDLA_PUSH(self->arena, self->operations) = operation;
  *operation = (sdla_ttir_operation){.at = self->at, .line = self->line_number};
  char *at = self->line;
  SDLA_TRY(read_results(self, &at, &operation->results));
  at += *at == '"';
  size_t length = strspn(at, NAME_CHARACTERS);
  if (!length) return SDLA_REFUSE(self->error, "expected an operation of Triton IR");
  operation->name = sdla_arena_format(self->arena, "%.*s", (int)length, at);
  operation->text = at + length + (at[length] == '"');
  sdla_ttir_numbers arguments = {0};
  SDLA_TRY(read_names(self, operation->text, &operation->operands, &arguments));
  if (++self->depth > MOST_DEPTH) return SDLA_REFUSE(self->error, "regions nest at most %d deep", MOST_DEPTH);
  int loop = strcmp(operation->name, "scf.for") == 0 || strcmp(operation->name, "scf.while") == 0;
  self->loops += loop;
  for (; opens_region(self->line); arguments = (sdla_ttir_numbers){0})
    SDLA_TRY(read_region(self, arguments, SDLA_PUSH(self->arena, operation->regions)));
  self->loops -= loop;
  self->depth--;
  operation->location = take_location(self->line);
  bring_into_scope(self, &operation->results);
  return SDLA_OK;
}

/* The first line that a location names in the module's source, which is the first file named if there is none yet. A
 * call names its callee first. 0 if it names none. */
static int32_t line_in_source(parser *self, const char *location, int *steps) {
  for (const char *at = location; *at && ++*steps < MOST_LOCATION_STEPS * MOST_DEPTH; at++) {
    if (ttir_starts(at, "#loc")) {
      unsigned long number = isdigit((unsigned char)at[strlen("#loc")]) ? strtoul(at + strlen("#loc"), NULL, 10) : 0;
      *steps += MOST_DEPTH;
      int32_t line =
          number < (unsigned long)self->aliases.count ? line_in_source(self, self->aliases.items[number], steps) : 0;
      if (line) return line;
    }
    if (*at != '"') continue;
    const char *file = at + 1, **source = &self->module->source;
    at = closing_quote(at);
    *steps += (int)(at - file) / MOST_DEPTH;
    if (at < file || at[1] != ':') continue;
    size_t length = (size_t)(at - file);
    if (!*source) *source = sdla_arena_format(self->arena, "%.*s", (int)length, file);
    if (strlen(*source) == length && strncmp(*source, file, length) == 0)
      return (int32_t)sdla_clamp(strtol(at + 2, NULL, 10), 0, INT32_MAX);
  }
  return 0;
}

static void find_lines(parser *self) {
  sdla_ttir_module *module = self->module;
  int32_t heading = module->function->location ? line_in_source(self, module->function->location, &(int){0}) : 0;
  if (!heading) {
    module->source = NULL;
    return;
  }
  SDLA_EACH (each, self->operations) {
    int32_t line = (*each)->location ? line_in_source(self, (*each)->location, &(int){0}) : 0;
    (*each)->line = line ? line : heading;
  }
}

static sdla_status read_module(parser *self) {
  sdla_ttir_operation *operation;
  SDLA_TRY(advance(self));
  while (self->line) {
    if (!ttir_starts(self->line, "module") && !ttir_starts(self->line, "tt.func"))
      return SDLA_REFUSE(self->error, "expected a module of Triton IR, as a compiled kernel's asm[\"ttir\"] is");
    SDLA_TRY(read_operation(self, &operation));
    SDLA_TRY(advance(self));
  }
  SDLA_EACH (each, self->operations) {
    const char *name = strchr((*each)->text, '@');
    if (strcmp((*each)->name, "tt.func") != 0 || ttir_starts((*each)->text, " private") || !name ||
        !(*each)->regions.count)
      continue;
    self->at = (*each)->at;
    if (self->module->function)
      return SDLA_REFUSE(self->error, "this is a second public function; a file has one kernel");
    self->module->function = *each;
    name += 1 + (name[1] == '"');
    self->module->name = sdla_arena_format(self->arena, "%.*s", (int)strcspn(name, "(\""), name);
    SDLA_TRY(check_length(self, self->module->name));
  }
  if (!self->module->function) return SDLA_REFUSE(self->error, "there is no public tt.func, so no kernel");
  find_lines(self);
  return SDLA_OK;
}

sdla_status sdla_ttir_parse(sdla_arena *arena, const char *path, const char *text, sdla_ttir_module *out,
                            sdla_error *error) {
  *out = (sdla_ttir_module){0};
  parser self = {arena, error, out, .next = text, .at = text};
  sdla_status status = read_module(&self);
  if (status != SDLA_OK) sdla_error_point(error, path, text, self.at);
  return status;
}

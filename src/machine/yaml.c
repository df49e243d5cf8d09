#include "machine/yaml.h"

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 16, MAX_NODES = 8192, MAX_EXPANDED_BYTES = 4 << 20, MAX_DIRECTIVES = 64, MAX_FILE_BYTES = 1 << 20 };

typedef struct {
  const char *name;
  const sdla_yaml *node;
  int nodes, bytes; /* that each alias of it adds */
} anchor;

typedef struct {
  sdla_arena *arena;
  const char *name;
  sdla_bytes text;
  yaml_parser_t parser;
  yaml_event_t event;
  SDLA_LIST(anchor) anchors;
  int nodes, bytes;
} reader;

static void release(void *resource) {
  reader *in = resource;
  yaml_event_delete(&in->event);
  yaml_parser_delete(&in->parser);
}

static const char *place_of(const reader *in, yaml_mark_t mark) {
  return sdla_arena_format(in->arena, "%s:%zu:%zu", in->name, mark.line + 1, mark.column + 1);
}

static yaml_mark_t mark_of_byte(sdla_bytes text, size_t offset) {
  yaml_mark_t mark = {0};
  for (size_t at = 0; at < offset && at < text.length; at++) {
    mark.line += text.bytes[at] == '\n';
    mark.column = text.bytes[at] == '\n' ? 0 : mark.column + 1;
  }
  return mark;
}

static sdla_status advance(reader *in, sdla_error *error) {
  yaml_event_delete(&in->event);
  if (yaml_parser_parse(&in->parser, &in->event)) return SDLA_OK;
  const yaml_parser_t *parser = &in->parser;
  if (parser->error == YAML_MEMORY_ERROR || !parser->problem) sdla_arena_exhausted(in->arena);
  if (parser->error == YAML_READER_ERROR)
    return SDLA_REFUSE(error, "%s: not valid YAML: %s; save the file as UTF-8",
                       place_of(in, mark_of_byte(in->text, parser->problem_offset)), parser->problem);
  /* The parser notices this only at the next key. */
  if (strcmp(parser->problem, "could not find expected ':'") == 0)
    return SDLA_REFUSE(error, "%s: not valid YAML: write `key: value`, with a colon and a space",
                       place_of(in, parser->context_mark));
  return SDLA_REFUSE(error, "%s: not valid YAML: %s%s", place_of(in, parser->problem_mark), parser->problem,
                     strchr(in->text.bytes, '\t') ? " (indent with spaces, not tabs)" : "");
}

static sdla_status read_node(reader *in, int depth, const sdla_yaml **out, sdla_error *error);

static sdla_status read_key(reader *in, const sdla_yaml *mapping, int depth, const sdla_yaml **out, sdla_error *error) {
  SDLA_TRY(read_node(in, depth, out, error));
  const sdla_yaml *key = *out, *earlier = sdla_yaml_find(mapping, key->text);
  if (key->kind != SDLA_YAML_SCALAR) return SDLA_REFUSE(error, "%s: a key must be a word", key->place);
  if (earlier)
    return SDLA_REFUSE(error, "%s: '%s' is given twice, first at %s; keep one", key->place, key->text, earlier->place);
  return advance(in, error);
}

static sdla_status read_entries(reader *in, sdla_yaml *node, int depth, sdla_error *error) {
  for (;;) {
    SDLA_TRY(advance(in, error));
    if (in->event.type == YAML_MAPPING_END_EVENT || in->event.type == YAML_SEQUENCE_END_EVENT) return SDLA_OK;
    sdla_yaml_entry entry = {0};
    if (node->kind == SDLA_YAML_MAPPING) SDLA_TRY(read_key(in, node, depth, &entry.key, error));
    SDLA_TRY(read_node(in, depth, &entry.value, error));
    *SDLA_PUSH(in->arena, node->entries) = entry;
  }
}

static sdla_status read_alias(reader *in, const char *place, const sdla_yaml **out, sdla_error *error) {
  const char *name = (const char *)in->event.data.alias.anchor;
  for (int i = in->anchors.count - 1; i >= 0; i--) {
    if (strcmp(in->anchors.items[i].name, name) != 0) continue;
    *out = in->anchors.items[i].node;
    in->nodes += in->anchors.items[i].nodes;
    in->bytes += in->anchors.items[i].bytes;
    if (in->bytes <= MAX_EXPANDED_BYTES) return SDLA_OK;
    return SDLA_REFUSE(error, "%s: more text than the limit of 4 MiB, counting aliases in full", place);
  }
  return SDLA_REFUSE(error, "%s: no finished node has the anchor '&%s'", place, name);
}

/* Reads the node that starts at the current event, and stops on its last. */
static sdla_status read_node(reader *in, int depth, const sdla_yaml **out, sdla_error *error) {
  const yaml_event_t *event = &in->event;
  const char *place = place_of(in, event->start_mark);
  int nodes_before = in->nodes++, bytes_before = in->bytes;
  if (depth > MAX_DEPTH) return SDLA_REFUSE(error, "%s: nested more than %d deep", place, MAX_DEPTH);
  if (in->nodes > MAX_NODES)
    return SDLA_REFUSE(error, "%s: more than %d keys and values, counting aliases in full", place, MAX_NODES);
  if (event->type == YAML_ALIAS_EVENT) return read_alias(in, place, out, error);

  sdla_yaml *node = SDLA_NEW(in->arena, sdla_yaml, 1);
  *node = (sdla_yaml){.kind = SDLA_YAML_SCALAR, .place = place, .text = ""};
  const yaml_char_t *label = event->data.scalar.anchor;
  if (event->type == YAML_SCALAR_EVENT) {
    node->text = sdla_arena_format(in->arena, "%s", (const char *)event->data.scalar.value);
    in->bytes += (int)event->data.scalar.length;
  } else if (event->type == YAML_MAPPING_START_EVENT) {
    node->kind = SDLA_YAML_MAPPING;
    label = event->data.mapping_start.anchor;
  } else {
    node->kind = SDLA_YAML_SEQUENCE;
    label = event->data.sequence_start.anchor;
  }
  const char *name = label ? sdla_arena_format(in->arena, "%s", (const char *)label) : NULL;
  if (node->kind != SDLA_YAML_SCALAR) SDLA_TRY(read_entries(in, node, depth + 1, error));
  if (name)
    *SDLA_PUSH(in->arena, in->anchors) = (anchor){name, node, in->nodes - nodes_before, in->bytes - bytes_before};
  *out = node;
  return SDLA_OK;
}

sdla_status sdla_yaml_parse(sdla_arena *arena, const char *name, sdla_bytes text, const sdla_yaml **out,
                            sdla_error *error) {
  reader *in = SDLA_NEW(arena, reader, 1);
  *in = (reader){.arena = arena, .name = name, .text = text};
  if (!yaml_parser_initialize(&in->parser)) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, release, in);
  yaml_parser_set_input_string(&in->parser, (const unsigned char *)text.bytes, text.length);
  SDLA_TRY(advance(in, error));
  SDLA_TRY(advance(in, error));
  if (in->event.type != YAML_DOCUMENT_START_EVENT) return SDLA_REFUSE(error, "%s: the file is empty", name);
  SDLA_TRY(advance(in, error));
  SDLA_TRY(read_node(in, 0, out, error));
  SDLA_TRY(advance(in, error));
  SDLA_TRY(advance(in, error));
  if (in->event.type == YAML_STREAM_END_EVENT) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: a second document starts here; keep one in each file",
                     place_of(in, in->event.start_mark));
}

/* Copied text has no-break spaces, and editors indent with tabs. Where lines start with spaces too, a tab's width is
 * anybody's guess, and it is left for the parser to refuse. */
static sdla_bytes mend_spaces(sdla_arena *arena, sdla_bytes text) {
  bool widens_tabs = !strstr(text.bytes, "\n ") && !strstr(text.bytes, "\r ");
  sdla_text mended = {.arena = arena};
  char last = '\n'; /* that is no space */
  for (const char *at = text.bytes; *at; at++) {
    bool indents = last == '\n' || last == '\r';
    if (*at == '\t' && indents && widens_tabs) {
      sdla_text_append(&mended, "  ", 2);
    } else if (strncmp(at, "\u00a0", 2) == 0 && (indents || strchr(":-,[{", last) || at[2] == ':' || at[2] == '#')) {
      sdla_text_append(&mended, " ", 1);
      at++;
    } else {
      sdla_text_append(&mended, at, 1);
      if (*at != ' ') last = *at;
    }
  }
  return (sdla_bytes){sdla_text_string(&mended), mended.length};
}

sdla_status sdla_yaml_read_file(sdla_arena *arena, const char *path, sdla_bytes *out, sdla_error *error) {
  SDLA_TRY(sdla_file_read_document(arena, path, MAX_FILE_BYTES, out, error));
  /* libyaml compares each with all before it. */
  int directives = 0;
  for (const char *at = out->bytes; *at; at++) directives += *at == '%' && strncmp(at, "%TAG", 4) == 0;
  if (directives > MAX_DIRECTIVES)
    return SDLA_REFUSE(error, "%s: more %%TAG directives than the limit of %d", path, MAX_DIRECTIVES);
  *out = mend_spaces(arena, *out);
  return SDLA_OK;
}

sdla_numeral sdla_yaml_numeral(const sdla_yaml *node) {
  return sdla_numeral_inspect(node->text + (*node->text == '$'));
}

sdla_status sdla_yaml_plain_number(sdla_arena *arena, const sdla_yaml *node, const char **out, sdla_error *error) {
  *out = node->text;
  size_t currency = *node->text == '$';
  sdla_numeral numeral = sdla_yaml_numeral(node);
  /* In YAML a lone point is decimal. */
  if (!numeral.valid || numeral.unsure_mark == '.') return SDLA_OK;
  if (numeral.unsure_mark) return sdla_numeral_refuse_unsure(node->text, numeral, error);
  char *plain = sdla_arena_copy(arena, node->text, strlen(node->text) + 1, 1);
  sdla_numeral_make_plain(plain + currency, numeral.decimal_mark);
  *out = plain;
  return SDLA_OK;
}

sdla_status sdla_yaml_number(sdla_arena *arena, const sdla_yaml *node, const char *key, double *out,
                             sdla_error *error) {
  const char *text;
  sdla_quantity number;
  SDLA_TRY_IN(sdla_yaml_plain_number(arena, node, &text, error), error, "%s: %s", node->place, key);
  SDLA_TRY_IN(sdla_quantity_parse(text, SDLA_UNITLESS, false, &number, error), error, "%s: %s", node->place, key);
  *out = number.value;
  return SDLA_OK;
}

const sdla_yaml *sdla_yaml_find(const sdla_yaml *mapping, const char *key) {
  SDLA_EACH (entry, mapping->entries)
    if (entry->key && strcasecmp(entry->key->text, key) == 0) return entry->value;
  return NULL;
}

static const char *list_of(sdla_arena *arena, const char *const *keys) {
  sdla_text known = {.arena = arena};
  for (const char *const *key = keys; *key; key++) sdla_text_print(&known, "%s%s", key == keys ? "" : ", ", *key);
  return sdla_text_string(&known);
}

sdla_status sdla_yaml_check_keys(sdla_arena *arena, const sdla_yaml *mapping, const char *const *keys,
                                 sdla_error *error) {
  if (mapping->kind != SDLA_YAML_MAPPING)
    return SDLA_REFUSE(error, "%s: expected a mapping of %s", mapping->place, list_of(arena, keys));
  SDLA_EACH (entry, mapping->entries) {
    const char *const *key = keys;
    while (*key && strcasecmp(*key, entry->key->text) != 0) key++;
    if (*key) continue;
    if (sdla_yaml_numeral(entry->key).valid && !*entry->value->text)
      return SDLA_REFUSE(error, "%s: a comma between braces ends a value, here before '%s'; put the value in quotes",
                         entry->key->place, entry->key->text);
    sdla_suggestion suggestion = {.typed = entry->key->text};
    for (key = keys; *key; key++) sdla_suggestion_consider(&suggestion, *key);
    return SDLA_REFUSE(error, "%s: unknown key '%s', where the keys are %s%s", entry->key->place, entry->key->text,
                       list_of(arena, keys), sdla_suggestion_text(arena, &suggestion, ""));
  }
  return SDLA_OK;
}

sdla_status sdla_yaml_check_version(const sdla_yaml *root, int latest, sdla_error *error) {
  const sdla_yaml *node = sdla_yaml_find(root, "format_version");
  if (!node) return SDLA_OK;
  int64_t version;
  SDLA_TRY_IN(sdla_count_parse(node->text, &version, error), error, "%s: format_version", node->place);
  if (version >= 1 && version <= latest) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: format_version is %s, and this sdla reads %d; a later version needs a later sdla",
                     node->place, node->text, latest);
}

#include "import/tokenizer/vocabulary.h"

#include "import/tokenizer/fields.h"
#include "import/tokenizer/unicode.h"

#include <ctype.h>

enum { MOST_MERGES = 1 << 23 };

typedef struct {
  const char *at, *end;
} cursor;

static bool is_blank(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

/* Moves to the next byte that is not blank and gives it, or zero at the end. */
static char peek(cursor *in) {
  while (in->at < in->end && is_blank(*in->at)) in->at++;
  return (char)(in->at < in->end ? *in->at : '\0');
}

static bool accept(cursor *in, char byte) {
  if (peek(in) != byte) return false;
  in->at++;
  return true;
}

/* Moves over the string at the cursor, and gives it with its quotes. */
static sdla_bytes skip_string(cursor *in, bool *out_escaped) {
  const char *start = in->at, *at = start + 1;
  *out_escaped = false;
  for (; at < in->end && *at != '"'; at++)
    if (*at == '\\' && at + 1 < in->end) at++, *out_escaped = true;
  in->at = at + (at < in->end);
  return (sdla_bytes){start, (size_t)(in->at - start)};
}

/* Moves to the bracket that closes the one at the cursor, and past it. */
static sdla_table_text skip_table(cursor *in) {
  sdla_table_text table = {.text.bytes = in->at};
  int64_t depth = 0;
  do {
    char byte = peek(in);
    if (!byte) break;
    bool escaped;
    if (byte == '"') {
      skip_string(in, &escaped);
      table.strings++;
    } else {
      depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
      in->at++;
    }
  } while (depth > 0);
  table.text.length = (size_t)(in->at - table.text.bytes);
  return table;
}

static void append_emptied(sdla_text *rest, sdla_bytes table) {
  static const char breaks[] = "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n";
  size_t lines = 0;
  for (size_t i = 0; i < table.length; i++) lines += table.bytes[i] == '\n';
  sdla_text_append(rest, table.bytes, 1);
  for (; lines > strlen(breaks); lines -= strlen(breaks)) sdla_text_append(rest, breaks, strlen(breaks));
  sdla_text_append(rest, breaks, lines);
  sdla_text_append(rest, table.bytes + table.length - 1, 1);
}

static bool is_key(sdla_bytes quoted, const char *key) { return sdla_bytes_start_with(quoted, sdla_bytes_of(key)); }

sdla_tokenizer_text sdla_tokenizer_text_cut(sdla_arena *arena, sdla_bytes whole) {
  sdla_tokenizer_text text = {.whole = whole};
  sdla_text rest = {.arena = arena};
  cursor in = {whole.bytes, whole.bytes + whole.length};
  const char *copied = in.at;
  sdla_bytes string = {"", 0};
  bool in_model = false, escaped;
  int64_t depth = 0;
  for (char byte; (byte = peek(&in));) {
    sdla_table_text *table = NULL;
    if (in_model && depth == 2 && byte == '{' && is_key(string, "\"vocab\"")) table = &text.vocabulary;
    if (in_model && depth == 2 && byte == '[' && is_key(string, "\"merges\"")) table = &text.merges;
    if (table) {
      sdla_text_append(&rest, copied, (size_t)(in.at - copied));
      *table = skip_table(&in);
      append_emptied(&rest, table->text);
      copied = in.at;
    } else if (byte == '"') {
      string = skip_string(&in, &escaped);
      if (depth == 1) in_model = is_key(string, "\"model\"");
    } else {
      depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
      in.at++;
    }
  }
  sdla_text_append(&rest, copied, (size_t)(in.at - copied));
  text.rest = sdla_bytes_of_text(&rest);
  return text;
}

static sdla_vocabulary_entry *find_slot(const sdla_vocabulary *vocabulary, sdla_bytes token) {
  uint64_t hash = token.length;
  for (size_t i = 0; i < token.length; i++) hash = hash * 0x100000001b3U + (uint8_t)token.bytes[i];
  for (size_t at = sdla_hash(0, hash);; at++) {
    sdla_vocabulary_entry *slot = &vocabulary->slots[at & vocabulary->mask];
    if (!slot->bytes || (slot->length == token.length && memcmp(slot->bytes, token.bytes, token.length) == 0))
      return slot;
  }
}

int32_t sdla_vocabulary_find(const sdla_vocabulary *vocabulary, sdla_bytes token) {
  const sdla_vocabulary_entry *slot = find_slot(vocabulary, token);
  return slot->bytes ? slot->id : SDLA_NO_TOKEN;
}

/* Copies the next string's value to *out and moves *out past it. No value is longer than its spelling. */
static bool read_string(sdla_arena *arena, cursor *in, char **out) {
  if (peek(in) != '"') return false;
  bool escaped;
  sdla_bytes quoted = skip_string(in, &escaped);
  json_t *decoded = escaped ? sdla_json_parse_strictly(arena, quoted, &(json_error_t){0}) : NULL;
  if (quoted.length < 2 || (escaped && !decoded)) return false;
  sdla_bytes value = escaped ? sdla_bytes_of_json(decoded) : sdla_bytes_slice(quoted, 1, quoted.length - 1);
  *out = mempcpy(*out, value.bytes, value.length);
  json_decref(decoded);
  return true;
}

static bool read_id(cursor *in, int32_t *out) {
  if (!isdigit((unsigned char)peek(in))) return false;
  for (*out = 0; in->at < in->end && isdigit((unsigned char)*in->at); in->at++) {
    *out = *out * 10 + (*in->at - '0');
    if (*out >= SDLA_TOKEN_ID_LIMIT) return false;
  }
  return true;
}

static sdla_status read_tokens(sdla_arena *arena, cursor *in, size_t count, sdla_vocabulary *vocabulary,
                               sdla_error *error) {
  if (count > SDLA_TOKEN_ID_LIMIT)
    return SDLA_REFUSE(error, "it has %zu tokens, and the limit is %d", count, SDLA_TOKEN_ID_LIMIT);
  vocabulary->mask = sdla_slots_for(count) - 1;
  vocabulary->slots = SDLA_NEW(arena, sdla_vocabulary_entry, vocabulary->mask + 1);
  char *pool = sdla_arena_reserve(arena, (size_t)(in->end - in->at));
  accept(in, '{');
  if (accept(in, '}')) return SDLA_REFUSE(error, "the vocabulary is empty");
  do {
    const char *token = pool;
    int32_t id;
    if (!read_string(arena, in, &pool) || !accept(in, ':') || !read_id(in, &id))
      return SDLA_REFUSE(error, "expected a token in quotes, a colon and an id below %d", SDLA_TOKEN_ID_LIMIT);
    sdla_vocabulary_entry *slot = find_slot(vocabulary, (sdla_bytes){token, (size_t)(pool - token)});
    if (slot->bytes) return SDLA_REFUSE(error, "the token \"%.*s\" is listed twice", (int)slot->length, token);
    *slot = (sdla_vocabulary_entry){token, (uint32_t)(pool - token), id};
    vocabulary->count++;
    if (id > vocabulary->largest_id) vocabulary->largest_id = id;
  } while (accept(in, ','));
  return accept(in, '}') ? SDLA_OK : SDLA_REFUSE(error, "expected a comma or a closing brace");
}

/* Reads "left right" or ["left", "right"], and leaves the two joined in the buffer. */
static bool read_merge(sdla_arena *arena, cursor *in, char *buffer, size_t *out_left_length, size_t *out_length) {
  char *end = buffer;
  bool pair = accept(in, '[');
  if (!read_string(arena, in, &end)) return false;
  char *middle = pair ? end : memchr(buffer, ' ', (size_t)(end - buffer));
  if (!middle || (pair && !(accept(in, ',') && read_string(arena, in, &end) && accept(in, ']')))) return false;
  if (!pair) memmove(middle, middle + 1, (size_t)(--end - middle));
  *out_left_length = (size_t)(middle - buffer);
  *out_length = (size_t)(end - buffer);
  return true;
}

static sdla_status read_merges(sdla_arena *arena, cursor *in, size_t strings, sdla_vocabulary *vocabulary,
                               sdla_error *error) {
  char *buffer = sdla_arena_reserve(arena, (size_t)(in->end - in->at));
  accept(in, '[');
  const char form = peek(in);
  size_t count = form == '[' ? strings / 2 : strings;
  if (count > MOST_MERGES) return SDLA_REFUSE(error, "it has %zu merges, and the limit is %d", count, MOST_MERGES);
  vocabulary->merges = sdla_pairs_create(arena, count);
  if (accept(in, ']')) return SDLA_OK;
  int32_t rank = 0;
  do {
    size_t middle, end;
    if (peek(in) != form || !read_merge(arena, in, buffer, &middle, &end))
      return SDLA_REFUSE(error, "expected merges that are all \"left right\" or all [\"left\", \"right\"]");
    const sdla_bytes tokens[] = {{buffer, middle}, {buffer + middle, end - middle}, {buffer, end}};
    int32_t ids[SDLA_COUNT(tokens)];
    for (int i = 0; i < SDLA_COUNT(tokens); i++) {
      ids[i] = sdla_vocabulary_find(vocabulary, tokens[i]);
      if (ids[i] == SDLA_NO_TOKEN)
        return SDLA_REFUSE(error, "a merge needs the token \"%.*s\", which the vocabulary lacks", (int)tokens[i].length,
                           tokens[i].bytes);
    }
    *sdla_pairs_find(&vocabulary->merges, ids[0], ids[1]) = (sdla_pair){ids[0], ids[1], ++rank, ids[2]};
  } while (accept(in, ','));
  return accept(in, ']') ? SDLA_OK : SDLA_REFUSE(error, "expected a comma or a closing bracket");
}

static size_t line_of(sdla_bytes whole, const char *place) {
  size_t line = 1;
  for (const char *at = whole.bytes; at < place; at++) line += *at == '\n';
  return line;
}

static cursor start_of(sdla_bytes text) { return (cursor){text.bytes, text.bytes + text.length}; }

sdla_status sdla_vocabulary_read(sdla_arena *arena, const sdla_tokenizer_text *text, sdla_vocabulary *out,
                                 sdla_error *error) {
  if (!text->vocabulary.text.bytes || !text->merges.text.bytes)
    return SDLA_REFUSE(error, "a BPE model needs a \"vocab\" object and a \"merges\" list");
  cursor in = start_of(text->vocabulary.text);
  SDLA_TRY_IN(read_tokens(arena, &in, text->vocabulary.strings, out, error), error, "vocab, line %zu",
              line_of(text->whole, in.at));
  in = start_of(text->merges.text);
  SDLA_TRY_IN(read_merges(arena, &in, text->merges.strings, out, error), error, "merges, line %zu",
              line_of(text->whole, in.at));
  return SDLA_OK;
}

/* Added tokens: strings that are found in the text as they stand, and never split. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

/* One trie has two roots: for the raw text, and for the normalized. */
enum { RAW_ROOT, NORMALIZED_ROOT, FIRST_NODE, NO_ENTRY = -1 };
/* A token's length multiplies the work of a search, and the trie takes up to 48 bytes for each of theirs. */
enum { LONGEST_TOKEN_BYTES = 1 << 12, MOST_BYTES = 16 << 20 };

static sdla_status read_token(sdla_arena *arena, const json_t *fields, sdla_added_token *token, sdla_error *error) {
  SDLA_TRY(sdla_field_string(arena, fields, "content", &token->content, error));
  SDLA_TRY(sdla_field_flag(fields, "special", &token->special, error));
  token->normalized = !token->special;
  SDLA_TRY(sdla_field_flag(fields, "normalized", &token->normalized, error));
  SDLA_TRY(sdla_field_flag(fields, "single_word", &token->single_word, error));
  SDLA_TRY(sdla_field_flag(fields, "lstrip", &token->left_strip, error));
  SDLA_TRY(sdla_field_flag(fields, "rstrip", &token->right_strip, error));
  token->id = SDLA_NO_TOKEN;
  SDLA_TRY(sdla_field_count(fields, "id", &token->id, error));
  if (token->id < 0 || token->id >= SDLA_TOKEN_ID_LIMIT)
    return SDLA_REFUSE(error, "needs an \"id\" below %d", SDLA_TOKEN_ID_LIMIT);
  return SDLA_OK;
}

static void build_trie(sdla_arena *arena, sdla_added_tokens *added) {
  size_t edges = 0;
  SDLA_EACH (token, added->tokens) edges += token->content.length;
  added->trie = sdla_pairs_create(arena, edges);
  int32_t nodes = FIRST_NODE;
  SDLA_EACH (token, added->tokens) {
    int32_t node = token->normalized ? NORMALIZED_ROOT : RAW_ROOT;
    for (size_t i = 0; i < token->content.length; i++) {
      uint8_t byte = (uint8_t)token->content.bytes[i];
      sdla_pair *edge = sdla_pairs_find(&added->trie, node, byte);
      if (!edge->rank) *edge = (sdla_pair){node, byte, nodes++, NO_ENTRY};
      if (i + 1 == token->content.length && edge->result == NO_ENTRY)
        edge->result = (int32_t)(token - added->tokens.items);
      node = edge->rank;
    }
  }
}

sdla_status sdla_added_tokens_read(sdla_arena *arena, const json_t *list, const sdla_vocabulary *vocabulary,
                                   const sdla_normalizer *normalizer, sdla_added_tokens *out, sdla_error *error) {
  if (list && !json_is_array(list)) return SDLA_REFUSE(error, "expected a list");
  sdla_matcher *matcher = sdla_matcher_create(arena);
  size_t bytes = 0;
  for (size_t i = 0; i < json_array_size(list); i++) {
    sdla_added_token *token = SDLA_PUSH(arena, out->tokens);
    SDLA_TRY_IN(read_token(arena, json_array_get(list, i), token, error), error, "entry %zu", i + 1);
    /* Where the two disagree, `tokenizers` believes the vocabulary. */
    int32_t known = sdla_vocabulary_find(vocabulary, token->content);
    if (known != SDLA_NO_TOKEN) token->id = known;
    sdla_piece piece = {.text = token->content};
    sdla_matcher_allow(matcher, piece.text.length);
    if (token->normalized) SDLA_TRY(sdla_normalize(matcher, normalizer, &piece, error));
    token->content = piece.text;
    if (piece.text.length > LONGEST_TOKEN_BYTES)
      return SDLA_REFUSE(error, "entry %zu is longer than the limit of %d bytes", i + 1, LONGEST_TOKEN_BYTES);
    bytes += piece.text.length;
    if (bytes > MOST_BYTES) return SDLA_REFUSE(error, "together they pass the limit of %d bytes", MOST_BYTES);
    if (token->single_word && !out->word_character)
      SDLA_TRY(
          sdla_pattern_compile(arena, sdla_bytes_of("[" SDLA_WORD_CHARACTERS "]"), false, &out->word_character, error));
  }
  build_trie(arena, out);
  return SDLA_OK;
}

static const sdla_added_token *longest_at(const sdla_added_tokens *added, int32_t node, sdla_bytes text, size_t at) {
  const sdla_added_token *longest = NULL;
  for (; at < text.length; at++) {
    const sdla_pair *edge = sdla_pairs_find(&added->trie, node, (uint8_t)text.bytes[at]);
    if (!edge->rank) break;
    if (edge->result != NO_ENTRY) longest = &added->tokens.items[edge->result];
    node = edge->rank;
  }
  return longest;
}

static bool touches_a_word(sdla_matcher *matcher, const sdla_pattern *word_character, sdla_bytes text, size_t start,
                           size_t end) {
  size_t before = start, after = end;
  if (before > 0) sdla_utf8_previous(text, &before);
  if (after < text.length) sdla_utf8_next(text, &after);
  return sdla_pattern_occurs(matcher, word_character, sdla_bytes_slice(text, before, start)) ||
         sdla_pattern_occurs(matcher, word_character, sdla_bytes_slice(text, end, after));
}

static void add_text(sdla_arena *arena, sdla_piece whole, size_t start, size_t end, sdla_pieces *out) {
  if (start < end)
    *SDLA_PUSH(arena, *out) =
        (sdla_piece){sdla_bytes_slice(whole.text, start, end), SDLA_NO_TOKEN, whole.first && !start};
}

void sdla_added_tokens_split(sdla_matcher *matcher, const sdla_added_tokens *added, bool normalized, sdla_piece piece,
                             sdla_pieces *out) {
  const sdla_bytes text = piece.text;
  size_t covered = 0;
  out->count = 0;
  for (size_t at = 0; at < text.length;) {
    const sdla_added_token *token = longest_at(added, normalized ? NORMALIZED_ROOT : RAW_ROOT, text, at);
    size_t start = at;
    at += token ? token->content.length : 1;
    if (!token || (token->single_word && touches_a_word(matcher, added->word_character, text, start, at))) continue;
    if (token->left_strip && start > covered)
      start =
          covered + sdla_utf8_skip_back(sdla_bytes_slice(text, covered, start), start - covered, sdla_unicode_is_space);
    add_text(matcher->arena, piece, covered, start, out);
    *SDLA_PUSH(matcher->arena, *out) = (sdla_piece){.token = token->id};
    /* A token may lie inside the space that the last one stripped; that space need not be walked again. */
    covered = token->right_strip ? sdla_utf8_skip(text, at > covered ? at : covered, sdla_unicode_is_space) : at;
  }
  add_text(matcher->arena, piece, covered, text.length, out);
}

/* Loading tokenizer.json, and taking text through its stages. */
#include "import/tokenizer/fields.h"
#include "import/tokenizer/stages.h"
#include "import/tokenizer/unicode.h"

enum { FILE_LIMIT_BYTES = 256 << 20, TEXT_LIMIT_BYTES = 64 << 20 };

static sdla_status read_stages(sdla_arena *arena, const json_t *root, const sdla_tokenizer_text *text,
                               sdla_tokenizer *out, sdla_error *error) {
  const sdla_vocabulary *vocabulary = &out->bpe.vocabulary;
  SDLA_TRY_IN(sdla_bpe_read(arena, sdla_field_find(root, "model"), text, &out->bpe, error), error, "model");
  SDLA_TRY_IN(sdla_normalizer_read(arena, sdla_field_find(root, "normalizer"), &out->normalizer, error), error,
              "normalizer");
  SDLA_TRY_IN(sdla_added_tokens_read(arena, sdla_field_find(root, "added_tokens"), vocabulary, out->normalizer,
                                     &out->added, error),
              error, "added_tokens");
  SDLA_TRY_IN(sdla_pre_tokenizer_read(arena, sdla_field_find(root, "pre_tokenizer"), &out->pre_tokenizer, error), error,
              "pre_tokenizer");
  SDLA_TRY_IN(sdla_post_processor_read(arena, sdla_field_find(root, "post_processor"), &out->post_processor, error),
              error, "post_processor");
  SDLA_TRY_IN(sdla_decoder_read(arena, sdla_field_find(root, "decoder"), vocabulary, &out->added, &out->decoder, error),
              error, "decoder");
  return SDLA_OK;
}

static sdla_status read_file(sdla_arena *arena, sdla_arena *scratch, const char *path, sdla_tokenizer *out,
                             sdla_error *error) {
  sdla_bytes whole;
  SDLA_TRY(sdla_file_read_text(scratch, path, FILE_LIMIT_BYTES, &whole, error));
  size_t valid = sdla_utf8_valid_length(whole);
  if (valid < whole.length) return SDLA_REFUSE(error, "%s: byte %zu is not UTF-8; save the file as UTF-8", path, valid);
  const sdla_tokenizer_text text = sdla_tokenizer_text_cut(scratch, whole);
  json_t *root;
  if (sdla_json_parse(scratch, path, text.rest, &root, error) != SDLA_OK) {
    /* The first names a Git LFS pointer or a web page. Only the whole text shows the exact place of a mistake. */
    SDLA_TRY(sdla_file_read_document(scratch, path, FILE_LIMIT_BYTES, &(sdla_bytes){0}, error));
    SDLA_TRY(sdla_json_parse(scratch, path, whole, &root, error));
  }
  SDLA_TRY_IN(read_stages(arena, root, &text, out, error), error, "%s", path);
  return SDLA_OK;
}

sdla_status sdla_tokenizer_load(sdla_arena *arena, const char *path, const char *config_path,
                                const sdla_tokenizer **out, sdla_error *error) {
  sdla_tokenizer *tokenizer = SDLA_NEW(arena, sdla_tokenizer, 1);
  sdla_arena *scratch = sdla_arena_child(arena);
  sdla_status status = read_file(arena, scratch, path, tokenizer, error);
  sdla_arena_destroy(scratch);
  SDLA_TRY(status);
  *out = tokenizer;
  return sdla_chat_read(arena, path, config_path, &tokenizer->chat, error);
}

typedef struct {
  sdla_arena *arena; /* of the tokens */
  sdla_tokens *tokens;
  const sdla_tokenizer *tokenizer;
  sdla_matcher *matcher;
  sdla_bpe_workspace *workspace;
} encoding;

static sdla_status encode_words(const encoding *job, sdla_piece piece, sdla_error *error) {
  sdla_pieces words = {&piece, 1, 1};
  SDLA_TRY(sdla_pre_tokenize(job->matcher, job->tokenizer->pre_tokenizer, &words, error));
  SDLA_EACH (word, words) {
    SDLA_TRY(sdla_bpe_encode(job->arena, &job->tokenizer->bpe, job->workspace, word->text, job->tokens, error));
  }
  return SDLA_OK;
}

/* Added tokens are looked for twice: in the raw text, and in what lies between those, once it is normalized. */
static sdla_status encode_piece(const encoding *job, sdla_piece piece, bool normalized, sdla_error *error) {
  sdla_pieces parts = {0};
  sdla_added_tokens_split(job->matcher, &job->tokenizer->added, normalized, piece, &parts);
  SDLA_EACH (part, parts) {
    if (part->token != SDLA_NO_TOKEN) {
      *SDLA_PUSH(job->arena, *job->tokens) = part->token;
    } else if (normalized) {
      SDLA_TRY(encode_words(job, *part, error));
    } else {
      SDLA_TRY(sdla_normalize(job->matcher, job->tokenizer->normalizer, part, error));
      SDLA_TRY(encode_piece(job, *part, true, error));
    }
  }
  return SDLA_OK;
}

static void append_tokens(sdla_arena *arena, sdla_tokens more, sdla_tokens *tokens) {
  SDLA_EACH (token, more) *SDLA_PUSH(arena, *tokens) = *token;
}

sdla_status sdla_tokenizer_encode(sdla_arena *arena, const sdla_tokenizer *tokenizer, const char *text, size_t length,
                                  bool add_special, sdla_tokens *tokens, sdla_error *error) {
  if (length > TEXT_LIMIT_BYTES)
    return SDLA_REFUSE(error, "the text has %zu bytes, and the limit is %d; pass a part of it", length,
                       TEXT_LIMIT_BYTES);
  const sdla_piece whole = {{text, length}, SDLA_NO_TOKEN, true};
  size_t valid = sdla_utf8_valid_length(whole.text);
  if (valid < length) return SDLA_REFUSE(error, "byte %zu of the text is not UTF-8; convert the text to UTF-8", valid);
  sdla_arena *scratch = sdla_arena_child(arena);
  const encoding job = {arena, tokens, tokenizer, sdla_matcher_create(scratch), sdla_bpe_workspace_create(scratch)};
  sdla_matcher_allow(job.matcher, length);
  if (add_special) append_tokens(arena, tokenizer->post_processor.before, tokens);
  sdla_status status = encode_piece(&job, whole, false, error);
  if (add_special) append_tokens(arena, tokenizer->post_processor.after, tokens);
  sdla_arena_destroy(scratch);
  return status;
}

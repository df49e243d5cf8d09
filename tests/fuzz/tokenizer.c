/* A tokenizer, and text through it both ways. The parts are tokenizer.json, the text, tokenizer_config.json and
 * chat_template.jinja. */
#include "fuzz/target.h"

#include "fuzz/parts.h"
#include "import/tokenizer/tokenizer.h"
#include "import/tokenizer/unicode.h"

const char fuzz_file_name[] = "input";

enum { DECODED_IDS = 24 };

static void decode(sdla_arena *arena, const sdla_tokenizer *tokenizer, sdla_tokens tokens, bool continues) {
  sdla_text text = {.arena = arena};
  sdla_detokenizer *stream = sdla_detokenizer_create(arena, tokenizer, continues);
  SDLA_EACH (token, tokens) sdla_detokenizer_push(stream, *token, &text);
  for (int32_t id = -1; id < DECODED_IDS; id++) sdla_detokenizer_push(stream, id, &text);
  sdla_detokenizer_finish(stream, &text);
  if (sdla_utf8_valid_length(sdla_bytes_of_text(&text)) < text.length) abort();
}

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_bytes input;
  SDLA_TRY(sdla_file_map(arena, path, &input, error));
  const char *description = fuzz_write_beside(arena, path, "tokenizer.json", fuzz_next_part(&input));
  sdla_bytes text = fuzz_next_part(&input);
  const char *config = fuzz_write_beside(arena, path, "tokenizer_config.json", fuzz_next_part(&input));
  fuzz_write_beside(arena, path, "chat_template.jinja", fuzz_next_part(&input));
  const sdla_tokenizer *tokenizer;
  SDLA_TRY(sdla_tokenizer_load(arena, description ? description : path, config, &tokenizer, error));
  sdla_tokens tokens = {0};
  int32_t end_of_turn;
  SDLA_TRY(sdla_tokenizer_encode(arena, tokenizer, text.bytes, text.length, true, &tokens, error));
  decode(arena, tokenizer, tokens, text.length % 2);
  return sdla_tokenizer_encode_chat(arena, tokenizer, NULL, " a ", &tokens, &end_of_turn, error);
}

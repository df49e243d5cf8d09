/* Tokenizers against the oracles' answers, from fixtures/make_tokenizers.py, and hand-worked cases. An argument names
 * another suite of answers, to be checked in place of all this. */
#include "support/test.h"

#include "base/json.h"
#include "import/tokenizer/tokenizer.h"

#include <libgen.h>
#include <string.h>

#define STYLES FIXTURES "/tokenizers"

static const char *string_at(const json_t *array, size_t index) {
  return json_string_value(json_array_get(array, index));
}
static const char *string_of(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static json_t *load_json(sdla_arena *arena, const char *path) {
  json_t *value;
  sdla_error error;
  assert_ok(sdla_json_load(arena, path, SIZE_MAX / 2, &value, &error), &error);
  return value;
}

static const char *save_json(sdla_arena *arena, const json_t *value) {
  const size_t flags = JSON_INDENT(1), length = json_dumpb(value, NULL, 0, flags);
  char *text = SDLA_NEW(arena, char, length);
  return test_file(arena, "saved.json", text, json_dumpb(value, text, length, flags));
}

/* The patch replaces whole stages, and single fields of the model. */
static const char *save_patched(sdla_arena *arena, const char *path, json_t *patch) {
  json_t *description = load_json(arena, path), *value;
  const char *key;
  json_object_foreach (patch, key, value) {
    assert_int_equal(strcmp(key, "model") ? json_object_set(description, key, value)
                                          : json_object_update(json_object_get(description, key), value),
                     0);
  }
  return save_json(arena, description);
}

static const sdla_tokenizer *load(sdla_arena *arena, const char *path, const char *config_path) {
  const sdla_tokenizer *tokenizer;
  sdla_error error;
  assert_ok(sdla_tokenizer_load(arena, path, config_path, &tokenizer, &error), &error);
  return tokenizer;
}

static sdla_tokens encode(sdla_arena *arena, const sdla_tokenizer *tokenizer, const char *text, size_t length,
                          bool add_special) {
  sdla_tokens tokens = {0};
  sdla_error error;
  assert_ok(sdla_tokenizer_encode(arena, tokenizer, text, length, add_special, &tokens, &error), &error);
  return tokens;
}

static sdla_text decode(sdla_arena *arena, const sdla_tokenizer *tokenizer, sdla_tokens tokens, bool continues) {
  sdla_text text = {.arena = arena};
  sdla_detokenizer *detokenizer = sdla_detokenizer_create(arena, tokenizer, continues);
  SDLA_EACH (token, tokens) sdla_detokenizer_push(detokenizer, *token, &text);
  sdla_detokenizer_finish(detokenizer, &text);
  return text;
}

static sdla_tokens tokens_of(sdla_arena *arena, const json_t *ids) {
  sdla_tokens tokens = {0};
  for (size_t i = 0; i < json_array_size(ids); i++)
    *SDLA_PUSH(arena, tokens) = (int32_t)json_integer_value(json_array_get(ids, i));
  return tokens;
}

static void assert_same_tokens(const char *label, sdla_tokens got, sdla_tokens expected) {
  for (int32_t i = 0; i < got.count && i < expected.count; i++)
    if (got.items[i] != expected.items[i])
      fail_msg("%s: token %d is %d, not %d", label, i, got.items[i], expected.items[i]);
  if (got.count != expected.count) fail_msg("%s: %d tokens, not %d", label, got.count, expected.count);
}

static void assert_same_text(const char *label, sdla_text got, const json_t *expected) {
  if (got.length != json_string_length(expected) ||
      memcmp(sdla_text_string(&got), json_string_value(expected), got.length) != 0)
    fail_msg("%s: decoded \"%s\", not \"%s\"", label, sdla_text_string(&got), json_string_value(expected));
}

static void check_texts(sdla_arena *arena, const sdla_tokenizer *tokenizer, const json_t *answers,
                        const json_t *texts) {
  size_t i;
  const json_t *text, *row;
  json_array_foreach (texts, i, text) {
    const char *label =
        sdla_arena_format(arena, "%s, text %zu \"%s\"", string_of(answers, "name"), i, json_string_value(text));
    sdla_tokens tokens = encode(arena, tokenizer, json_string_value(text), json_string_length(text), true);
    assert_same_tokens(label, tokens, tokens_of(arena, json_array_get(json_object_get(answers, "ids"), i)));
    const json_t *decoded = json_array_get(json_object_get(answers, "decoded"), i);
    assert_same_text(label, decode(arena, tokenizer, tokens, false), json_is_null(decoded) ? text : decoded);
  }
  json_array_foreach (json_object_get(answers, "noise"), i, row) {
    sdla_tokens tokens = tokens_of(arena, json_array_get(row, 0));
    assert_same_text(string_of(answers, "name"), decode(arena, tokenizer, tokens, false), json_array_get(row, 1));
  }
}

static void check_long_texts(sdla_arena *arena, const sdla_tokenizer *tokenizer, const json_t *answers) {
  size_t i;
  const json_t *row;
  json_array_foreach (json_object_get(answers, "long"), i, row) {
    sdla_text text = {.arena = arena};
    for (json_int_t left = json_integer_value(json_array_get(row, 1)); left > 0; left--)
      sdla_text_append(&text, string_at(row, 0), strlen(string_at(row, 0)));
    sdla_text_print(&text, "%s", string_at(row, 2));
    const sdla_tokens tokens = encode(arena, tokenizer, text.bytes, text.length, true);
    uint32_t digest = 0;
    SDLA_EACH (token, tokens) digest = digest * 31 + (uint32_t)*token + 1;
    if (digest != json_integer_value(json_array_get(row, 3)))
      fail_msg("%s: long text %zu differs", string_of(answers, "name"), i);
  }
}

static void check_chats(sdla_arena *arena, const sdla_tokenizer *tokenizer, const json_t *answers) {
  size_t i;
  const json_t *row;
  json_array_foreach (json_object_get(answers, "chats"), i, row) {
    sdla_tokens tokens = {0};
    int32_t end_of_turn;
    sdla_error error;
    assert_ok(sdla_tokenizer_encode_chat(arena, tokenizer, string_at(row, 0), string_at(row, 1), &tokens, &end_of_turn,
                                         &error),
              &error);
    assert_same_tokens(string_of(answers, "name"), tokens, tokens_of(arena, json_array_get(row, 2)));
    assert_int_equal(end_of_turn, json_integer_value(json_array_get(row, 3)));
  }
}

static const char *suite_path = STYLES "/suite.json";

static void agrees_with_the_oracles(void **state) {
  const json_t *suite = load_json(*state, suite_path), *answers;
  const char *folder = dirname(sdla_arena_format(*state, "%s", suite_path));
  assert_true(json_array_size(json_object_get(suite, "cases")) > 0);
  size_t i;
  json_array_foreach (json_object_get(suite, "cases"), i, answers) {
    sdla_arena *arena = sdla_arena_child(*state);
    json_t *patch = json_object_get(answers, "patch"), *config = json_object_get(answers, "config");
    const char *path = sdla_arena_format(arena, "%s/%s.json", folder, string_of(answers, "style"));
    const sdla_tokenizer *tokenizer =
        load(arena, patch ? save_patched(arena, path, patch) : path, config ? save_json(arena, config) : NULL);
    check_texts(arena, tokenizer, answers,
                json_object_get(json_object_get(suite, "texts"), string_of(answers, "texts")));
    check_long_texts(arena, tokenizer, answers);
    check_chats(arena, tokenizer, answers);
    sdla_arena_destroy(arena);
  }
}

static const char *save_text(sdla_arena *arena, const char *name, const char *text) {
  return test_file(arena, name, text, strlen(text));
}

/* JSON written with apostrophes for quotes. */
static const char *save_quoted(sdla_arena *arena, const char *text) {
  char *json = sdla_arena_format(arena, "%s", text);
  for (char *at = strchr(json, '\''); at; at = strchr(at, '\'')) *at = '"';
  return save_text(arena, "tokenizer.json", json);
}

static void merges_go_by_rank_and_then_from_the_left(void **state) {
  const char *path =
      save_quoted(*state, "{'model': {'vocab': {'a': 0, 'b': 1, 'aa': 2, 'ab': 3}, 'merges': ['a b', 'a a']}}");
  assert_same_tokens("aaaab", encode(*state, load(*state, path, NULL), "aaaab", 5, true),
                     (sdla_tokens){(int32_t[]){2, 0, 3}, 3, 3});
}

static void a_character_comes_out_only_when_it_is_whole(void **state) {
  const sdla_tokenizer *tokenizer = load(*state, STYLES "/gpt2.json", NULL);
  const char *rare = "\xf3\xb1\x88\xb4";
  sdla_tokens tokens = encode(*state, tokenizer, rare, 4, false);
  assert_int_equal(tokens.count, 4);
  sdla_detokenizer *detokenizer = sdla_detokenizer_create(*state, tokenizer, false);
  sdla_text text = {.arena = *state};
  sdla_detokenizer_push(detokenizer, -1, &text);
  SDLA_EACH (token, tokens) {
    assert_int_equal(text.length, 0);
    sdla_detokenizer_push(detokenizer, *token, &text);
  }
  assert_string_equal(sdla_text_string(&text), rare);
  tokens.count--;
  assert_string_equal(decode(*state, tokenizer, tokens, false).bytes, "\xef\xbf\xbd");
}

static void a_continuation_keeps_its_leading_space(void **state) {
  const sdla_tokenizer *tokenizer = load(*state, STYLES "/llama2.json", NULL);
  const sdla_tokens tokens = encode(*state, tokenizer, "the end", 7, false);
  assert_int_equal(tokens.count + 1, encode(*state, tokenizer, "the end", 7, true).count);
  assert_string_equal(decode(*state, tokenizer, tokens, false).bytes, "the end");
  assert_string_equal(decode(*state, tokenizer, tokens, true).bytes, " the end");
}

static void text_that_is_not_utf8_is_refused(void **state) {
  const sdla_tokenizer *tokenizer = load(*state, STYLES "/llama3.json", NULL);
  static const char *const texts[] = {"ab\xff", "ab\xc3", "ab\xc0\x80", "ab\xed\xa0\x80", "ab\xf4\x90\x80\x80"};
  for (int i = 0; i < SDLA_COUNT(texts); i++) {
    sdla_tokens tokens = {0};
    int32_t end;
    sdla_error error;
    assert_refused(sdla_tokenizer_encode(*state, tokenizer, texts[i], strlen(texts[i]), true, &tokens, &error), &error,
                   "byte 2 of the text");
    assert_refused(sdla_tokenizer_encode_chat(*state, tokenizer, NULL, texts[i], &tokens, &end, &error), &error,
                   "not UTF-8");
  }
}

#define MODEL(fields) "{'model': {'vocab': {'a': 0, 'aa': 1}, " fields "}}"
#define STAGE(fields) "{'model': {'vocab': {'a': 0},\n'merges': [\n]}, " fields "}"
#define SPLIT(regex) STAGE("'pre_tokenizer': {'type': 'Split', 'pattern': {'Regex': '" regex "'}}")

static void what_is_unsupported_or_damaged_is_refused_by_name(void **state) {
  static const char *const cases[][2] = {
      {"{'model': {'type': 'Unigram', 'vocab': [['a', 0.5]]}}", "model: the type \"Unigram\" is not supported"},
      {"{}", "needs a \"vocab\""},
      {"version https://git-lfs", "run `git lfs pull`"},
      {"{'model': {'vocab': {'a': 0, 'b", "not valid JSON"},
      {"{'model': {'vocab': {'a\xe9': 0}, 'merges': []}}", "byte 23 is not UTF-8"},
      {"{'model': {'vocab': {'a': 0,\n'a': 1}, 'merges': []}}", "line 2: the token \"a\" is listed twice"},
      {"{'model': {'vocab': {'a': 99999999999}, 'merges': []}}", "an id below"},
      {"{'model': {'vocab': {'a': 1.5}, 'merges': []}}", "expected a comma"},
      {MODEL("'merges': ['a a',\n'a b']"), "merges, line 2: a merge needs the token \"b\""},
      {MODEL("'merges': [['a', 'a'], 'a a']"), "expected merges"},
      {MODEL("'merges': ['aa']"), "expected merges"},
      {MODEL("'merges': [], 'dropout': 0.1"), "dropout"},
      {MODEL("'merges': [], 'end_of_word_suffix': '</w>'"), "end_of_word_suffix"},
      {MODEL("'merges': [], 'fuse_unk': 1"), "\"fuse_unk\" must be true or false"},
      {STAGE("'decoder': nothing"), "tokenizer.json:3:"},
      {STAGE("'normalizer': {'type': 'Sequence', 'normalizers': [{'type': 'Precompiled'}]}"), "\"Precompiled\""},
      {STAGE("'pre_tokenizer': {'type': 'BertPreTokenizer'}"), "pre_tokenizer: the type \"BertPreTokenizer\""},
      {STAGE("'pre_tokenizer': {'type': 'Punctuation', 'behavior': 'Odd'}"), "the behavior \"Odd\""},
      {STAGE("'pre_tokenizer': {'type': 'Metaspace', 'replacement': ''}"), "one character"},
      {STAGE("'post_processor': {'type': 'RobertaProcessing'}"), "RobertaProcessing"},
      {STAGE("'post_processor': {'type': 'TemplateProcessing', 'single': [{'SpecialToken': {'id': 'x'}}]}"), "no ids"},
      {STAGE("'decoder': {'type': 'WordPiece'}"), "WordPiece"},
      {STAGE("'decoder': {'type': 'Sequence', 'decoders': [{'type': 'Fuse'}, {'type': 'Replace'}]}"), "after Fuse"},
      {STAGE("'added_tokens': [{'content': 'x'}]"), "entry 1: needs an \"id\""},
      {SPLIT("(a"), "in the pattern (a"},
      {SPLIT("[a-z&&[^b]]"), "intersection"},
      {SPLIT("a{1,3}+"), "after a count"},
  };
  for (int i = 0; i < SDLA_COUNT(cases); i++) {
    const sdla_tokenizer *tokenizer;
    sdla_error error;
    assert_refused(sdla_tokenizer_load(*state, save_quoted(*state, cases[i][0]), NULL, &tokenizer, &error), &error,
                   cases[i][1]);
    assert_contains(error.message, "tokenizer.json");
  }
}

static void assert_chat(sdla_arena *arena, const sdla_tokenizer *tokenizer, const char *layout) {
  sdla_tokens tokens = {0};
  int32_t end;
  sdla_error error;
  assert_ok(sdla_tokenizer_encode_chat(arena, tokenizer, NULL, "Hi", &tokens, &end, &error), &error);
  assert_same_tokens(layout, tokens, encode(arena, tokenizer, layout, strlen(layout), false));
}

static void assert_no_chat(sdla_arena *arena, const char *path, const char *config, const char *naming) {
  const sdla_tokenizer *tokenizer = load(arena, path, save_text(arena, "tokenizer_config.json", config));
  sdla_tokens tokens = {0};
  int32_t end;
  sdla_error error;
  assert_refused(sdla_tokenizer_encode_chat(arena, tokenizer, NULL, "Hi", &tokens, &end, &error), &error, naming);
}

#define CHATML "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
#define CHATML_WORDS "{{ '<|im_end|>' }}{{ '<|im_start|>assistant\\n' }}"

static void special_tokens_tell_the_layout_where_there_is_no_template(void **state) {
  assert_chat(*state, load(*state, STYLES "/qwen.json", NULL), CHATML);
  assert_chat(*state, load(*state, STYLES "/llama3.json", NULL),
              "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|>"
              "<|start_header_id|>assistant<|end_header_id|>\n\n");
  assert_no_chat(*state, STYLES "/gpt2.json", "{}", "no chat template");
}

static void a_template_file_wins_over_the_configuration(void **state) {
  const char *config = save_text(
      *state, "tokenizer_config.json",
      "{\"chat_template\": [{\"name\": \"tools\", \"template\": \"\"}, {\"name\": \"default\", \"template\": \""
      "{% set system_message = 'Old' %}" CHATML_WORDS "\"}]}");
  assert_chat(*state, load(*state, STYLES "/qwen.json", config), "<|im_start|>system\nOld<|im_end|>\n" CHATML);
  const char *template = "{{ '<|im_start|>system\r\nNew<|im_end|>' }}" CHATML_WORDS;
  const char *path =
      sdla_arena_format(*state, "%s/chat_template.jinja", dirname(sdla_arena_format(*state, "%s", config)));
  sdla_error error;
  assert_ok(sdla_file_write(*state, path, template, strlen(template), &error), &error);
  assert_chat(*state, load(*state, STYLES "/qwen.json", config), "<|im_start|>system\nNew<|im_end|>\n" CHATML);
}

static void other_templates_are_refused(void **state) {
  assert_no_chat(*state, STYLES "/qwen.json", "{\"chat_template\": \"[INST] {{ 'cut\"}", "neither ChatML nor Llama 3");
  assert_no_chat(*state, STYLES "/qwen.json", "{\"chat_template\": \"{{ strftime_now('%Y') }}" CHATML_WORDS "\"}",
                 "date");
  assert_no_chat(*state, STYLES "/gpt2.json", "{\"chat_template\": \"" CHATML_WORDS "\"}", "<|im_end|>, which is not");
}

static sdla_status load_and_chat(void *arena, sdla_error *error) {
  const sdla_tokenizer *tokenizer;
  SDLA_TRY(sdla_tokenizer_load(arena, STYLES "/qwen.json", NULL, &tokenizer, error));
  sdla_tokens tokens = {0};
  int32_t end;
  return sdla_tokenizer_encode_chat(arena, tokenizer, NULL, "e\xcc\x81 12", &tokens, &end, error);
}

static void any_allocation_may_fail(void **state) {
  (void)state;
  sdla_status status = SDLA_NO_MEMORY;
  for (int64_t allowed = 0; status == SDLA_NO_MEMORY; allowed++) {
    sdla_arena *arena = sdla_arena_create();
    sdla_error error;
    sdla_arena_fail_after(arena, allowed);
    status = sdla_arena_guard(arena, load_and_chat, arena, &error);
    sdla_arena_destroy(arena);
  }
  assert_int_equal(status, SDLA_OK);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(agrees_with_the_oracles),
      ARENA_TEST(merges_go_by_rank_and_then_from_the_left),
      ARENA_TEST(a_character_comes_out_only_when_it_is_whole),
      ARENA_TEST(a_continuation_keeps_its_leading_space),
      ARENA_TEST(text_that_is_not_utf8_is_refused),
      ARENA_TEST(what_is_unsupported_or_damaged_is_refused_by_name),
      ARENA_TEST(special_tokens_tell_the_layout_where_there_is_no_template),
      ARENA_TEST(a_template_file_wins_over_the_configuration),
      ARENA_TEST(other_templates_are_refused),
      cmocka_unit_test(any_allocation_may_fail),
  };
  if (count > 1) {
    suite_path = arguments[1];
    cmocka_set_test_filter("agrees_with_the_oracles");
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}

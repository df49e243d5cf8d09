/* jansson, libyaml, libcsv, PCRE2, zlib and the C library allocate for themselves. Here malloc runs dry at each call in
 * turn, and every reader must say so. ASan has its own malloc, so these tests skip under it. */
#include "support/test.h"

#include "import/requests.h"
#include "import/save.h"
#include "import/workload/general.h"
#include "machine/chip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int64_t calls_allowed = -1;
static bool ran_dry;
/* Small requests succeed again after the failure. Or else they would hide one that a library passed over. */
static bool recovers;

#ifndef SDLA_SANITIZED
/* NOLINTBEGIN(bugprone-reserved-identifier, readability-*, cert-*): glibc's names */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t bytes);

static bool may_allocate(size_t bytes) {
  if (recovers && ran_dry && bytes < 1 << 20) return true;
  if (calls_allowed > 0) return calls_allowed--, true;
  if (calls_allowed == 0) ran_dry = true, errno = ENOMEM;
  return calls_allowed < 0;
}

#pragma GCC visibility push(default)
void *malloc(size_t bytes) { return may_allocate(bytes) ? __libc_malloc(bytes) : NULL; }
void *calloc(size_t count, size_t size) { return may_allocate(count * size) ? __libc_calloc(count, size) : NULL; }
void *realloc(void *memory, size_t bytes) { return may_allocate(bytes) ? __libc_realloc(memory, bytes) : NULL; }
#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier, readability-*, cert-*) */
#endif

typedef struct {
  sdla_arena *arena;
  const char *path;
} trial;

static void starve(sdla_status (*work)(void *trial, sdla_error *error), const char *path) {
#ifdef SDLA_SANITIZED
  skip();
#endif
  int64_t allowed = 0;
  for (sdla_status status = SDLA_NO_MEMORY; status != SDLA_OK || (recovers && ran_dry); allowed++) {
    trial next = {sdla_arena_create(), path};
    sdla_error error;
    ran_dry = false;
    calls_allowed = allowed;
    status = sdla_arena_guard(next.arena, work, &next, &error);
    sdla_arena_destroy(next.arena);
    calls_allowed = -1;
    if (status != SDLA_OK && !(status == SDLA_NO_MEMORY && ran_dry))
      fail_msg("after %lld allocations: %s", (long long)allowed, error.message);
  }
  assert_true(allowed > 1);
}

static sdla_status tokenize(void *context, sdla_error *error) {
  const trial *self = context;
  const sdla_tokenizer *tokenizer;
  sdla_tokens tokens = {0};
  SDLA_TRY(sdla_tokenizer_load(self->arena, self->path, NULL, &tokenizer, error));
  SDLA_TRY(sdla_tokenizer_encode(self->arena, tokenizer, "a\"", 2, true, &tokens, error));
  return tokens.count == 1 && *tokens.items == 2 ? SDLA_OK : SDLA_REFUSE(error, "other tokens");
}

static void a_tokenizer(void **state) {
  const char *text = "{\"pre_tokenizer\": {\"type\": \"Split\", \"pattern\": {\"Regex\": \"(*NO_JIT)\\\\S+\"}},"
                     "\"model\": {\"vocab\": {\"a\": 0, \"\\\"\": 1, \"a\\\"\": 2}, \"merges\": [\"a \\\"\"]}}";
  starve(tokenize, test_file(*state, "tokenizer.json", text, strlen(text)));
}

static sdla_status quantize(void *context, sdla_error *error) {
  const trial *self = context;
  sdla_model *model;
  sdla_step step;
  SDLA_TRY(sdla_model_load(self->arena, FIXTURES "/models/llama_sharded", NULL, &model, error));
  sdla_model_formats formats = {SDLA_MXFP4, SDLA_BF16, SDLA_BF16, SDLA_BF16};
  SDLA_TRY(sdla_step_build(self->arena, model, formats, (sdla_step_shape){1, 1, .capacity = 1}, &step, error));
  return sdla_checkpoint_save(self->arena, &step, self->path, NULL, &(sdla_saved){0}, error);
}

static void a_checkpoint_read_and_saved(void **state) {
  starve(quantize, sdla_arena_format(*state, "%s/saved", test_folder(*state)));
}

static sdla_status import(void *context, sdla_error *error) {
  const trial *self = context;
  sdla_general general = {self->arena, self->path, 1};
  sdla_general_choose(&general, "tokens", 4);
  SDLA_TRY(sdla_general_load(&general, error));
  SDLA_TRY(sdla_general_settle(&general, error));
  sdla_model_formats formats = {SDLA_BF16, SDLA_BF16, SDLA_BF16, SDLA_BF16};
  return sdla_general_build(self->arena, &general, &formats, &(sdla_general_graph){0}, error);
}

static void an_onnx_file(void **state) {
  (void)state;
  starve(import, FIXTURES "/onnx/encoder.onnx");
}

static sdla_status load_json(void *context, sdla_error *error) {
  const trial *self = context;
  return sdla_json_load(self->arena, self->path, 100, &(json_t *){0}, error);
}

static void a_gzipped_file(void **state) {
  static const char empty_object[] = "\x1f\x8b\x08\0\0\0\0\0\0\x03\xab\xae\x05\0\x43\xbf\xa6\xa3\x02\0\0\0";
  starve(load_json, test_file(*state, "config.json", empty_object, sizeof empty_object - 1));
}

static sdla_status load_chip(void *context, sdla_error *error) {
  const trial *self = context;
  return sdla_chip_load(self->arena, self->path, NULL, 0, &(const sdla_chip *){NULL}, error);
}

static sdla_status load_config(void *context, sdla_error *error) {
  const trial *self = context;
  return sdla_model_load(self->arena, self->path, NULL, &(sdla_model *){NULL}, error);
}

static sdla_status load_trace(void *context, sdla_error *error) {
  const trial *self = context;
  return sdla_request_trace_read(self->arena, self->path, &(sdla_request_trace){0}, error);
}

static void chips_configs_and_traces(void **state) {
  /* This has iconv load its module, whose lack it would report as an unknown encoding. */
  sdla_error error;
  assert_ok(load_trace(&(trial){*state, FIXTURES "/tables/trace_utf16.csv"}, &error), &error);
  for (int round = 0; round < 2; round++) {
    recovers = round == 0;
    starve(load_chip, FIXTURES "/../fuzz/chip.yaml");
    starve(load_config, FIXTURES "/models/rope_yarn/config.json");
    starve(load_trace, FIXTURES "/tables/trace.jsonl");
    starve(load_trace, FIXTURES "/tables/trace.csv.gz");
    starve(load_trace, FIXTURES "/tables/trace_utf16.csv");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(a_tokenizer),    ARENA_TEST(a_checkpoint_read_and_saved), ARENA_TEST(an_onnx_file),
      ARENA_TEST(a_gzipped_file), ARENA_TEST(chips_configs_and_traces),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

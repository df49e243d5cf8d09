/* A fuzz target as an ordinary test, run from the project's root as `fuzz_NAME NAME [every]`: its seeds are read, what
 * the fuzzer once found does no harm, and running out of memory anywhere is reported as that. */
#include "fuzz/drivers/trial.h"

#include "support/test.h"

#include <glob.h>
#include <string.h>

static const char *target_name;
static bool every_allocation;

static const char *stage_file(sdla_arena *arena, const char *path) {
  sdla_bytes input;
  sdla_error error;
  assert_ok(sdla_file_read(arena, path, 1 << 24, &input, &error), &error);
  return fuzz_stage(input.bytes, input.length);
}

static void free_matches(void *matches) { globfree(matches); }

static const glob_t *matches_of(sdla_arena *arena, const char *pattern) {
  glob_t *matches = SDLA_NEW(arena, glob_t, 1);
  if (!glob(pattern, 0, NULL, matches)) sdla_arena_defer(arena, free_matches, matches);
  return matches;
}

/* Visits the matches of each line of the target's list of seeds, up to a number a line. */
static void visit_seeds(sdla_arena *arena, size_t most, void (*visit)(const char *seed, const char *staged)) {
  sdla_bytes list;
  sdla_error error;
  const char *path = sdla_arena_format(arena, "tests/fuzz/%s.seeds", target_name);
  assert_ok(sdla_file_read(arena, path, 1 << 16, &list, &error), &error);
  assert_true(list.length > 0);
  char *rest = sdla_arena_format(arena, "%s", list.bytes);
  for (const char *pattern; (pattern = strtok_r(rest, "\n", &rest));) {
    const glob_t *seeds = matches_of(arena, pattern);
    if (!seeds->gl_pathc) fail_msg("%s: nothing matches %s", path, pattern);
    for (size_t i = 0; i < seeds->gl_pathc && i < most; i++)
      visit(seeds->gl_pathv[i], stage_file(arena, seeds->gl_pathv[i]));
  }
}

static void accept_seed(const char *seed, const char *staged) {
  sdla_error error;
  if (fuzz_try(staged, -1, &error) != SDLA_OK) fail_msg("%s: %s", seed, error.message);
}

static void seeds_are_read(void **state) { visit_seeds(*state, SIZE_MAX, accept_seed); }

/* Failing every one takes quadratic time, so the quick test spaces the later ones out. */
static void fail_allocations(const char *seed, const char *staged) {
  sdla_error error;
  sdla_status status;
  int64_t allowed = 0;
  while ((status = fuzz_try(staged, allowed, &error)) == SDLA_NO_MEMORY)
    allowed += 1 + (every_allocation ? 0 : allowed / 16);
  if (status != SDLA_OK) fail_msg("%s, after %lld allocations: %s", seed, (long long)allowed, error.message);
  assert_true(allowed > 0);
}

static void allocations_may_fail(void **state) { visit_seeds(*state, 1, fail_allocations); }

static void findings_do_no_harm(void **state) {
  const glob_t *found = matches_of(*state, sdla_arena_format(*state, "tests/fuzz/found/%s/*", target_name));
  for (size_t i = 0; i < found->gl_pathc; i++) {
    sdla_error error;
    print_message("%s\n", found->gl_pathv[i]);
    assert_int_not_equal(fuzz_try(stage_file(*state, found->gl_pathv[i]), -1, &error), SDLA_NO_MEMORY);
  }
}

int main(int count, char **words) {
  if (count < 2) return 2;
  target_name = words[1];
  every_allocation = count > 2;
  const struct CMUnitTest tests[] = {
      ARENA_TEST(seeds_are_read),
      ARENA_TEST(findings_do_no_harm),
      ARENA_TEST(allocations_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

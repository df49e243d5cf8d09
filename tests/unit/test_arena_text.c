/* An arena's texts and lists, whose common cases have paths of their own. */
#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define ASSERT_AS_PRINTF(arena, ...)                                                                                   \
  do {                                                                                                                 \
    char expected[1024];                                                                                               \
    snprintf(expected, sizeof expected, __VA_ARGS__);                                                                  \
    assert_string_equal(sdla_arena_format(arena, __VA_ARGS__), expected);                                              \
  } while (0)

static void texts_are_those_of_printf(void **state) {
  ASSERT_AS_PRINTF(*state, "%s", "");
  ASSERT_AS_PRINTF(*state, "layers.%d.%s:%zu:%d", 0, "a %d", SIZE_MAX, INT_MAX);
  ASSERT_AS_PRINTF(*state, "%s %d %s", "a", INT_MIN, "b");
  ASSERT_AS_PRINTF(*state, "%d%% of %zx, %3d %.2s %g", 5, (size_t)255, 7, "abc", 0.5);
  char word[300];
  for (size_t length = 250; length < 260; length++) {
    memset(word, 'x', length);
    word[length] = '\0';
    ASSERT_AS_PRINTF(*state, "%s%d", word, 42);
  }
}

static void appending_keeps_the_earlier_items(void **state) {
  SDLA_LIST(int32_t) list = {0};
  int32_t numbers[100];
  for (int32_t i = 0; i < SDLA_COUNT(numbers); i++) numbers[i] = i;
  SDLA_APPEND(*state, list, NULL, 0);
  SDLA_APPEND(*state, list, numbers, 3);
  SDLA_APPEND(*state, list, numbers + 3, 97);
  assert_int_equal(list.count, 100);
  assert_memory_equal(list.items, numbers, sizeof numbers);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(texts_are_those_of_printf),
      ARENA_TEST(appending_keeps_the_earlier_items),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

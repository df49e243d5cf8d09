/* A mutator for program text. Nearly every change of bytes stops at the parser, so most of its changes replace a word,
 * a number or a line with another of the kind. A target includes it once. */
#pragma once

#include "base/arena.h"
#include "base/random.h"

#include <ctype.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's names */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t length, size_t room) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed);
/* NOLINTEND(readability-identifier-naming, misc-definitions-in-headers) */

typedef struct {
  size_t start, length;
} fuzz_span;

static inline int fuzz_in_word(int c) { return isalnum(c) || c == '_' || c == '.' || c == '%'; }
static inline int fuzz_in_line(int c) { return c != '\n'; }

/* The run of bytes of a kind around some place, or after it. It may be empty. */
static inline fuzz_span fuzz_pick(sdla_random *random, const uint8_t *bytes, size_t length, int (*belongs)(int)) {
  size_t start = sdla_random_bits(random) % length;
  while (start < length && !belongs(bytes[start])) start++;
  size_t end = start;
  while (start > 0 && belongs(bytes[start - 1])) start--;
  while (end < length && belongs(bytes[end])) end++;
  return (fuzz_span){start, end - start};
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed) {
  static const char *const numbers[] = {"0",
                                        "1",
                                        "2",
                                        "3",
                                        "4",
                                        "8",
                                        "16",
                                        "32",
                                        "33",
                                        "64",
                                        "-1",
                                        "1024",
                                        "65536",
                                        "2147483647",
                                        "4294967296",
                                        "1099511627776",
                                        "72057594037927936",
                                        "4611686018427387904",
                                        "9223372036854775807",
                                        "-9223372036854775807"};
  enum { BYTES, NUMBER, WORD, LIKE_WORD, LINE, ADDED_LINE, NO_LINE, WAY_COUNT };
  sdla_random random = {seed};
  uint64_t way = sdla_random_bits(&random) % WAY_COUNT;
  if (way == BYTES || !length) return LLVMFuzzerMutate(bytes, length, room);
  int (*belongs)(int) = way == NUMBER ? isdigit : way < LINE ? fuzz_in_word : fuzz_in_line;
  fuzz_span old = fuzz_pick(&random, bytes, length, belongs), other = fuzz_pick(&random, bytes, length, belongs);
  for (int tries = 0;
       way == LIKE_WORD && tries < 32 && old.length && (!other.length || bytes[other.start] != bytes[old.start]);
       tries++)
    other = fuzz_pick(&random, bytes, length, belongs);
  uint8_t added[256];
  if (way == NO_LINE || other.length >= sizeof added) other.length = 0;
  memcpy(added, bytes + other.start, other.length);
  if (way == NUMBER) {
    const char *number = numbers[sdla_random_bits(&random) % SDLA_COUNT(numbers)];
    other.length = strlen(number);
    memcpy(added, number, other.length + 1);
  } else if (way == ADDED_LINE) {
    added[other.length++] = '\n';
    old.length = 0;
  }
  if (length - old.length + other.length > room) return LLVMFuzzerMutate(bytes, length, room);
  memmove(bytes + old.start + other.length, bytes + old.start + old.length, length - old.start - old.length);
  memcpy(bytes + old.start, added, other.length);
  return length - old.length + other.length;
}

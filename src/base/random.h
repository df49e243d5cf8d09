/* Seeded draws (SplitMix64) and hashing, the same on every host. */
#pragma once

#include <assert.h>
#include <stdint.h>

static inline uint64_t sdla_hash(uint64_t seed, uint64_t value) {
  uint64_t bits = seed + (value + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

typedef struct {
  uint64_t seed, drawn;
} sdla_random;

static inline uint64_t sdla_random_bits(sdla_random *random) { return sdla_hash(random->seed, random->drawn++); }

/* In [0, 1). */
static inline double sdla_random_fraction(sdla_random *random) {
  return (double)(sdla_random_bits(random) >> 11) * 0x1p-53;
}

/* From low to high, both included. */
static inline int64_t sdla_random_between(sdla_random *random, int64_t low, int64_t high) {
  uint64_t choices = (uint64_t)high - (uint64_t)low + 1;
  assert(low <= high && choices > 0);
  return low + (int64_t)(sdla_random_bits(random) % choices);
}

/* For tables, whose keys may be long: it takes four integers at a time. */
static inline uint64_t sdla_hash_integers(uint64_t seed, const int32_t *integers, int64_t count) {
  uint64_t mixed = seed;
  int64_t i = 0;
  for (uint64_t words[2]; i + 4 <= count; i += 4) {
    __builtin_memcpy(words, integers + i, sizeof words);
    mixed = (mixed ^ mixed >> 32) * 0x100000001b3U + words[0] + words[1] * 0x9e3779b97f4a7c15U;
  }
  for (; i < count; i++) mixed = mixed * 0x100000001b3U + (uint32_t)integers[i];
  return sdla_hash(mixed, 0);
}

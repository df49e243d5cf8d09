#include "sim/timing/script.h"

#include "base/random.h"

#include <string.h>

enum { FIRST_BUCKET_COUNT = 64, STEP_WORDS = sizeof(sdla_script_step) / sizeof(uint64_t) };

static uint64_t hash_steps(const sdla_script_step *steps, int32_t count, uint64_t hash) {
  for (int32_t i = 0; i < count; i++) {
    uint64_t words[STEP_WORDS], mixed = 0;
    memcpy(words, &steps[i], sizeof words);
    for (int word = 0; word < STEP_WORDS; word++) mixed = (mixed << 7 | mixed >> 57) + words[word];
    hash = sdla_hash(hash, mixed);
  }
  return hash;
}

static sdla_script **bucket_of(const sdla_script_table *table, uint64_t hash) {
  return &table->buckets[hash & (uint64_t)(table->bucket_count - 1)];
}

static void insert(sdla_script_table *table, sdla_script *script) {
  sdla_script **bucket = bucket_of(table, script->hash);
  script->next = *bucket;
  *bucket = script;
}

static void grow(sdla_script_table *table) {
  sdla_script_table old = *table;
  table->bucket_count = old.bucket_count ? 4 * old.bucket_count : FIRST_BUCKET_COUNT;
  table->buckets = SDLA_NEW(table->arena, sdla_script *, table->bucket_count);
  for (int32_t i = 0; i < old.bucket_count; i++)
    for (sdla_script *script = old.buckets[i], *next; script; script = next) {
      next = script->next;
      insert(table, script);
    }
}

const sdla_script *sdla_script_intern(sdla_script_table *table, const sdla_script_step *steps, int32_t count,
                                      int64_t closing_operations) {
  if (table->script_count == table->bucket_count) grow(table);
  uint64_t hash = hash_steps(steps, count, (uint64_t)closing_operations);
  size_t bytes = (size_t)count * sizeof *steps;
  for (const sdla_script *known = *bucket_of(table, hash); known; known = known->next)
    if (known->hash == hash && known->count == count && known->closing_operations == closing_operations &&
        (count == 0 || memcmp(known->steps, steps, bytes) == 0))
      return known;
  sdla_script *script = SDLA_NEW(table->arena, sdla_script, 1);
  *script = (sdla_script){.steps = sdla_arena_copy(table->arena, steps, (size_t)count, sizeof *steps),
                          .count = count,
                          .number = table->script_count++,
                          .closing_operations = closing_operations,
                          .hash = hash};
  table->step_count += count;
  insert(table, script);
  return script;
}

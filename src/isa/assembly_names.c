#include "isa/assembly_names.h"

#include "base/random.h"

#include <string.h>

uint64_t sdla_name_hash(const char *name, size_t length) {
  uint64_t hash = 0;
  for (size_t i = 0; i < length; i++) hash = sdla_hash(hash, (unsigned char)name[i]);
  return hash;
}

/* The name's slot, or the empty one where it belongs. */
static int32_t *slot_of(const sdla_names *names, const char *name) {
  for (uint64_t hash = sdla_name_hash(name, strlen(name));; hash++) {
    int32_t *slot = &names->slots[hash & (names->slot_count - 1)];
    if (*slot == 0 || strcmp(names->list.items[*slot - 1], name) == 0) return slot;
  }
}

int32_t sdla_names_find(const sdla_names *names, const char *name) {
  return names->slot_count ? *slot_of(names, name) - 1 : -1;
}

int32_t sdla_names_add(sdla_arena *arena, sdla_names *names, const char *name) {
  int32_t number = names->list.count, unplaced = number;
  *SDLA_PUSH(arena, names->list) = name;
  if (2 * (uint32_t)names->list.count > names->slot_count) {
    names->slot_count = names->slot_count ? 2 * names->slot_count : 16;
    names->slots = SDLA_NEW(arena, int32_t, names->slot_count);
    unplaced = 0;
  }
  for (; unplaced <= number; unplaced++) *slot_of(names, names->list.items[unplaced]) = unplaced + 1;
  return number;
}

const char *sdla_names_add_unique(sdla_arena *arena, sdla_names *names, const char *name) {
  const char *stem = name ? name : "unnamed", *unique = stem;
  for (int suffix = names->list.count; sdla_names_find(names, unique) >= 0; suffix++)
    unique = sdla_arena_format(arena, "%s.%d", stem, suffix);
  sdla_names_add(arena, names, unique);
  return sdla_name_spell(arena, unique);
}

const char *sdla_names_declare(sdla_names *names, sdla_lexer *lexer, const char *what) {
  sdla_token at = lexer->token;
  const char *name = sdla_lexer_name(lexer, "a name");
  if (sdla_names_find(names, name) >= 0)
    sdla_lexer_fail(lexer, at, "there is already a %s named '%s'", what, name);
  else
    sdla_names_add(lexer->arena, names, name);
  return name;
}

int32_t sdla_names_use(const sdla_names *names, sdla_lexer *lexer, const char *what) {
  sdla_token at = lexer->token;
  const char *name = sdla_lexer_name(lexer, "a name");
  int32_t number = sdla_names_find(names, name);
  if (number < 0) sdla_lexer_fail(lexer, at, "no %s named '%s' is declared before this", what, name);
  return lexer->failed ? -1 : number;
}

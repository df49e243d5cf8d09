#include "base/name.h"

#include <string.h>

/* Characters past ASCII that are no letters of their own. */
static const struct {
  const char *spelling;
  char letter;
} stand_ins[] = {{"\u00a0", 0}, {"\u200b", 0}, {"\ufeff", 0}, {"\u00b5", 'u'}, {"\u03bc", 'u'}};

/* Takes a character, and gives 0 if it does not count. */
static char take_letter(const char **at) {
  for (size_t i = 0; (**at & 0x80) && i < sizeof stand_ins / sizeof *stand_ins; i++) {
    size_t length = strlen(stand_ins[i].spelling);
    if (strncmp(*at, stand_ins[i].spelling, length) == 0) return *at += length, stand_ins[i].letter;
  }
  char byte = *(*at)++;
  if (byte >= 'A' && byte <= 'Z') return (char)(byte - 'A' + 'a');
  return (char)((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || (byte & 0x80) ? byte : 0);
}

sdla_name sdla_name_of(const char *text, char end) {
  sdla_name name = {{0}};
  for (size_t length = 0; *text && *text != end;) {
    char letter = take_letter(&text);
    if (letter && length == sizeof name.letters - 1) return (sdla_name){{0}};
    if (letter) name.letters[length++] = letter;
  }
  return name;
}

bool sdla_name_is_among(const sdla_name *name, const char *names) {
  for (const char *at = names; *name->letters && at; at = strchr(at, '|')) {
    at += *at == '|';
    sdla_name other = sdla_name_of(at, '|');
    if (strcmp(name->letters, other.letters) == 0) return true;
  }
  return false;
}

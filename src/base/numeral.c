#include "base/numeral.h"

#include "base/arena.h"

#include <string.h>

static const char digits[] = "0123456789";

/* The length of the mark at `at`, if a digit follows it. Besides the point and the comma, these only ever group. */
static size_t mark_length(const char *at) {
  static const char *const marks[] = {".", ",", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};
  for (int i = 0; *at && i < SDLA_COUNT(marks); i++) {
    if (*at != *marks[i]) continue;
    size_t length = strlen(marks[i]);
    if (strncmp(at, marks[i], length) == 0 && strspn(at + length, digits)) return length;
  }
  return 0;
}

static bool may_be_decimal(char mark) { return mark == '.' || mark == ','; }

sdla_numeral sdla_numeral_inspect(const char *text) {
  const char *at = text + (*text == '-' || *text == '+');
  size_t leading = strspn(at, digits), length;
  bool may_group = leading >= 1 && leading <= 3 && *at != '0';
  char group_mark = 0;
  int groups = 0;
  for (at += leading; may_group && (length = mark_length(at)) && strspn(at + length, digits) == 3; at += length + 3) {
    if (groups && *at != group_mark) break;
    group_mark = *at;
    groups++;
  }
  if (mark_length(at)) {
    char mark = *at;
    bool valid = may_be_decimal(mark) && mark != group_mark && !mark_length(at + 1 + strspn(at + 1, digits));
    return valid ? (sdla_numeral){.decimal_mark = mark, .valid = true} : (sdla_numeral){0};
  }
  if (!may_be_decimal(group_mark)) return (sdla_numeral){.valid = leading > 0};
  if (groups > 1) return (sdla_numeral){.decimal_mark = sdla_other_mark(group_mark), .valid = true};
  if ((*at == 'e' || *at == 'E') && strspn(at + 1, "+-0123456789"))
    return (sdla_numeral){.decimal_mark = group_mark, .valid = true};
  return (sdla_numeral){.unsure_mark = group_mark, .round = strncmp(at - 3, "000", 3) == 0, .valid = true};
}

void sdla_numeral_make_plain(char *text, char decimal_mark) {
  char *from = text + (*text == '-' || *text == '+'), *to = from;
  for (size_t length = 1; length; from += length) {
    while (*from >= '0' && *from <= '9') *to++ = *from++;
    length = mark_length(from);
    if (length && *from == decimal_mark) *to++ = '.';
  }
  memmove(to, from, strlen(from) + 1);
}

sdla_status sdla_numeral_refuse_unsure(const char *text, sdla_numeral numeral, sdla_error *error) {
  return SDLA_REFUSE(error,
                     "'%.40s' is ambiguous: '%c' may be the decimal mark or set off thousands; write the number "
                     "without groups, and with other than three decimals",
                     text, numeral.unsure_mark);
}

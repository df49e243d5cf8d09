#include "base/suggest.h"

#include "base/integer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 64, SHORTEST_PART = 4 };

static bool alike(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Insertions, deletions, substitutions and swaps of neighbours each count one. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
  uint8_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
  for (int i = 0; i <= a_length; i++) {
    for (int j = 0; j <= b_length; j++) {
      int64_t best = i + j;
      if (i && j) {
        best = sdla_min(edits[i - 1][j], edits[i][j - 1]) + 1;
        best = sdla_min(best, edits[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));
      }
      if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
        best = sdla_min(best, edits[i - 2][j - 2] + 1);
      edits[i][j] = (uint8_t)best;
    }
  }
  return edits[a_length][b_length];
}

void sdla_suggestion_consider(sdla_suggestion *suggestion, const char *candidate) {
  int typed_length = (int)strnlen(suggestion->typed, LONGEST_WORD + 1);
  int length = (int)strnlen(candidate, LONGEST_WORD + 1);
  if (typed_length > LONGEST_WORD || length > LONGEST_WORD) return;
  bool is_part = typed_length >= SHORTEST_PART && strcasestr(candidate, suggestion->typed);
  int farthest = is_part ? LONGEST_WORD : (typed_length + 1) / 3;
  if (abs(length - typed_length) > farthest) return;
  int distance = edit_distance(suggestion->typed, typed_length, candidate, length);
  if (distance > farthest) return;
  if (suggestion->nearest && distance >= suggestion->distance) return;
  suggestion->nearest = candidate;
  suggestion->distance = distance;
}

const char *sdla_suggestion_text(sdla_arena *arena, const sdla_suggestion *suggestion, const char *otherwise) {
  return suggestion->nearest ? sdla_arena_format(arena, "; did you mean '%s'?", suggestion->nearest) : otherwise;
}

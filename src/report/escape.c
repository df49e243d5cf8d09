#include "report/escape.h"

#include <string.h>
#include <utf8proc.h>

static bool is_shown(int32_t code, sdla_escaping escaping) {
  if (escaping == SDLA_KEEP_CONTROLS || (escaping == SDLA_KEEP_LINES && (code == '\n' || code == '\t'))) return true;
  bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= ' ' && (code < 0x7f || code >= 0xa0) && !reorders;
}

void sdla_escape(sdla_text *text, const char *bytes, size_t length, sdla_escaping escaping) {
  for (const char *at = bytes, *end = bytes + length; at < end;) {
    const char *plain = at;
    while (at < end && *at >= ' ' && *at <= '~') at++;
    if (at > plain) sdla_text_append(text, plain, (size_t)(at - plain));
    if (at == end) return;
    int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, end - at, &code);
    if (size < 1)
      sdla_text_print(text, "\ufffd");
    else if (is_shown(code, escaping))
      sdla_text_append(text, at, (size_t)size);
    else
      sdla_text_print(text, code <= 0xff ? "\\x%02x" : "\\u%04x", (unsigned)code);
    at += size < 1 ? 1 : size;
  }
}

const char *sdla_escaped(sdla_arena *arena, const char *string, sdla_escaping escaping) {
  sdla_text text = {.arena = arena};
  sdla_escape(&text, string, strlen(string), escaping);
  return sdla_text_string(&text);
}

size_t sdla_whole_characters(const char *bytes, size_t length) {
  for (size_t tail = 1; tail <= 3 && tail <= length; tail++) {
    uint8_t byte = (uint8_t)bytes[length - tail];
    if ((byte & 0xc0) != 0x80) return (size_t)utf8proc_utf8class[byte] > tail ? length - tail : length;
  }
  return length;
}

int sdla_display_width(const char *string) {
  int width = 0;
  for (const uint8_t *at = (const uint8_t *)string; *at;) {
    int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate(at, -1, &code);
    width += size < 2 ? 1 : utf8proc_charwidth(code);
    at += size < 1 ? 1 : size;
  }
  return width;
}

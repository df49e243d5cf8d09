/* From a file's bytes to its text. */
#include "base/file.h"
#include "base/gzip.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

/* No byte of the encodings that we convert takes more in UTF-8. */
enum { MOST_UTF8_BYTES = 3 };

/* Bytes of the file that stand for no character are refused, or else become U+FFFD. */
static sdla_status convert(sdla_arena *arena, const char *path, const char *encoding, bool replaces, sdla_bytes *text,
                           sdla_error *error) {
  size_t left = text->length, room = MOST_UTF8_BYTES * left;
  char *from = (char *)text->bytes, *start = sdla_arena_allocate(arena, room + 1, 1), *to = start;
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1 && errno == ENOMEM) sdla_arena_exhausted(arena);
  if ((intptr_t)converter == -1)
    return SDLA_REFUSE(error, "%s: this host cannot convert from %s; save the file as UTF-8", path, encoding);
  for (; iconv(converter, &from, &left, &to, &room) == (size_t)-1 && replaces; from++, left--) {
    to = stpcpy(to, "\ufffd");
    room -= MOST_UTF8_BYTES;
  }
  iconv_close(converter);
  if (left)
    return SDLA_REFUSE(error, "%s: byte %zu: half a character of %s; save the file as UTF-8", path, text->length - left,
                       encoding);
  *text = (sdla_bytes){start, (size_t)(to - start)};
  return SDLA_OK;
}

static sdla_status decode(sdla_arena *arena, const char *path, sdla_bytes *text, sdla_error *error) {
  const uint8_t *start = (const uint8_t *)text->bytes;
  bool wide_little_endian = text->length >= 4 && memcmp(start, "\xff\xfe\0\0", 4) == 0;
  if (wide_little_endian || (text->length >= 4 && memcmp(start, "\0\0\xfe\xff", 4) == 0)) {
    SDLA_TRY(convert(arena, path, wide_little_endian ? "UTF-32LE" : "UTF-32BE", false, text, error));
  } else if (text->length >= 2) {
    /* Without a mark, UTF-16 still shows by the zero half of its first, ASCII, character. */
    bool big_endian = (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]);
    bool little_endian = (start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]);
    if (big_endian || little_endian)
      SDLA_TRY(convert(arena, path, big_endian ? "UTF-16BE" : "UTF-16LE", false, text, error));
  }
  if (strncmp(text->bytes, "\ufeff", 3) == 0) *text = (sdla_bytes){text->bytes + 3, text->length - 3};
  if (strlen(text->bytes) == text->length) return SDLA_OK;
  return SDLA_REFUSE(error, "%s: not a text file (byte %zu is zero)", path, strlen(text->bytes));
}

sdla_status sdla_file_read_text(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out,
                                sdla_error *error) {
  SDLA_TRY(sdla_file_read(arena, path, limit_bytes, out, error));
  return decode(arena, path, out, error);
}

static sdla_status refuse_other_formats(const char *path, const char *content, sdla_error *error) {
  static const char *const formats[][2] = {
      {"PK\3\4", "a workbook (.xlsx, .ods) or another zip archive; save the sheet as CSV, or unzip the file"},
      {"\xd0\xcf\x11\xe0", "an Excel or Word document; save it as CSV or plain text"},
      {"{\\rtf", "rich text; save it as plain text"},
      {"PAR1\x15", "a Parquet file; export it as CSV"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; expand it first"},
      {"\3757zXZ", "compressed with xz; expand it first"},
      {"BZh91AY", "compressed with bzip2; expand it first"},
      {"version https://git-lfs", "a pointer of Git LFS, and not the file itself; run `git lfs pull`"},
      {"<!DOCTYPE html", "a web page; download the raw file"},
  };
  content += strspn(content, "\r\n");
  for (int i = 0; i < SDLA_COUNT(formats); i++)
    if (strncasecmp(content, formats[i][0], strlen(formats[i][0])) == 0)
      return SDLA_REFUSE(error, "%s: this is %s", path, formats[i][1]);
  return SDLA_OK;
}

/* A stray byte does not make UTF-8 something else: most of what lies past ASCII has to be invalid. */
static bool is_utf8(sdla_bytes text) {
  int64_t balance = 0;
  for (const uint8_t *at = (const uint8_t *)text.bytes, *end = at + text.length; at < end; at++) {
    if (*at < 0x80) continue;
    utf8proc_int32_t character;
    utf8proc_ssize_t length = utf8proc_iterate(at, end - at, &character);
    balance += length > 0 ? 1 : -1;
    if (length > 0) at += length - 1;
  }
  return balance >= 0;
}

static void replace_stray_bytes(char *text, size_t length) {
  for (char *at = text; at < text + length; at++) {
    if (!(*at & 0x80)) continue;
    utf8proc_int32_t character;
    utf8proc_ssize_t bytes = utf8proc_iterate((const uint8_t *)at, text + length - at, &character);
    if (bytes > 0) at += bytes - 1;
    if (bytes <= 0) *at = '?';
  }
}

/* Blanks, so that lines keep their numbers. */
static void blank_fence(char *text) {
  char *first = text + strspn(text, " \t\r\n");
  if (strncmp(first, "```", 3) != 0) return;
  memset(first, ' ', strcspn(first, "\r\n"));
  char *end = first + strlen(first);
  while (end > first && strchr(" \t\r\n", end[-1])) end--;
  if (end - first >= 3 && strncmp(end - 3, "```", 3) == 0) memset(end - 3, ' ', 3);
}

sdla_status sdla_file_read_document(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *out,
                                    sdla_error *error) {
  SDLA_TRY(sdla_file_read(arena, path, limit_bytes, out, error));
  if (sdla_is_gzip(*out)) SDLA_TRY(sdla_gzip_expand(arena, path, limit_bytes, out, error));
  SDLA_TRY(refuse_other_formats(path, out->bytes, error));
  SDLA_TRY(decode(arena, path, out, error));
  /* The bytes are this call's own. */
  if (is_utf8(*out))
    replace_stray_bytes((char *)out->bytes, out->length);
  else
    SDLA_TRY(convert(arena, path, "WINDOWS-1252", true, out, error));
  blank_fence((char *)out->bytes);
  return SDLA_OK;
}

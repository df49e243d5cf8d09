#include "base/gzip.h"

#include "base/integer.h"
#include "base/units.h"

#define ZLIB_CONST
#include <zlib.h>

/* Real traces shrink about 3 to 10 times. A small one of like rows may shrink far more, and does no harm. */
enum { MAX_EXPANSION = 100, ALWAYS_ALLOWED_BYTES = 64 << 20, BLOCK_BYTES = 1 << 15, GZIP_WINDOW = 16 + MAX_WBITS };

bool sdla_is_gzip(sdla_bytes content) {
  return content.length >= 2 && content.bytes[0] == '\x1f' && content.bytes[1] == '\x8b';
}

/* Stops once it is past the limit. Without `out`, it only counts. Gives zlib's last status. */
static int inflate_all(sdla_bytes packed, size_t limit_bytes, char *out, size_t *out_length) {
  Bytef discarded[BLOCK_BYTES];
  z_stream stream = {.next_in = (const Bytef *)packed.bytes, .avail_in = (uInt)packed.length};
  int status = inflateInit2(&stream, GZIP_WINDOW);
  for (*out_length = 0; status == Z_OK && *out_length <= limit_bytes;) {
    stream.next_out = out ? (Bytef *)out + *out_length : discarded;
    uInt room = stream.avail_out = out ? (uInt)(limit_bytes + 1 - *out_length) : sizeof discarded;
    status = inflate(&stream, Z_NO_FLUSH);
    *out_length += room - stream.avail_out;
    /* Files that were joined hold several members. Zeros after the last are padding. */
    if (status == Z_STREAM_END && stream.avail_in && *stream.next_in) status = inflateReset(&stream);
  }
  inflateEnd(&stream);
  return status;
}

sdla_status sdla_gzip_expand(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *content,
                             sdla_error *error) {
  size_t allowed = (size_t)sdla_clamp((int64_t)content->length * MAX_EXPANSION, ALWAYS_ALLOWED_BYTES, INT32_MAX);
  size_t length;
  int status = inflate_all(*content, allowed < limit_bytes ? allowed : limit_bytes, NULL, &length);
  if (status == Z_MEM_ERROR) sdla_arena_exhausted(arena);
  if (length > limit_bytes)
    return SDLA_REFUSE(error, "%s: it expands past the limit of %s for this kind of file", path,
                       sdla_bytes_format(arena, (int64_t)limit_bytes));
  if (length > allowed)
    return SDLA_REFUSE(error, "%s: it expands past the limit of %d times its size; if it is sound, gunzip it first",
                       path, MAX_EXPANSION);
  if (status != Z_STREAM_END)
    return SDLA_REFUSE(error, "%s: the gzip data is %s; copy or compress the file again", path,
                       status == Z_BUF_ERROR ? "cut short" : "damaged");
  char *expanded = sdla_arena_allocate(arena, length + 1, 1);
  if (inflate_all(*content, length, expanded, &length) != Z_STREAM_END) sdla_arena_exhausted(arena);
  *content = (sdla_bytes){expanded, length};
  return SDLA_OK;
}

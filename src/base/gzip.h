/* Expanding gzip files, within bounds. */
#pragma once

#include "base/file.h"

bool sdla_is_gzip(sdla_bytes content);
/* Replaces the content, and puts a zero byte after it. A refusal allocates none of what the file would expand to. */
sdla_status sdla_gzip_expand(sdla_arena *arena, const char *path, size_t limit_bytes, sdla_bytes *content,
                             sdla_error *error);

#include "base/arena.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, FIRST_CHUNK_BYTES = 8 << 10, LARGEST_CHUNK_BYTES = 256 << 10, BRIEF_BYTES = 256 };

/* ASan can only see overruns of what it allocated itself. */
#ifdef SDLA_SANITIZED
static const bool one_chunk_each = true;
#else
static const bool one_chunk_each = false;
#endif

typedef struct chunk {
  struct chunk *next;
  _Alignas(ALIGNMENT) char bytes[];
} chunk;

typedef struct deferred {
  struct deferred *next;
  void (*release)(void *);
  void *resource;
} deferred;

typedef struct {
  void *start;
  size_t bytes;
} reservation;

struct sdla_arena {
  sdla_arena *root, *children, *next_sibling, **link_to_this;
  chunk *chunks;
  char *free_start;
  size_t free_bytes, next_chunk_bytes;
  deferred *deferred;
  jmp_buf *escape;                           /* of the root only */
  struct sdla_reserved_path *reserved_paths; /* of the root only */
  int64_t allocations_allowed;               /* of the root only; negative for no limit */
};

sdla_arena *sdla_arena_create(void) {
  sdla_arena *arena = malloc(sizeof *arena);
  if (arena) *arena = (sdla_arena){.root = arena, .next_chunk_bytes = FIRST_CHUNK_BYTES, .allocations_allowed = -1};
  return arena;
}

sdla_arena *sdla_arena_child(sdla_arena *parent) {
  sdla_arena *child = sdla_arena_create();
  if (!child) sdla_arena_exhausted(parent);
  child->root = parent->root;
  child->next_sibling = parent->children;
  child->link_to_this = &parent->children;
  if (parent->children) parent->children->link_to_this = &child->next_sibling;
  parent->children = child;
  return child;
}

void sdla_arena_destroy(sdla_arena *arena) {
  if (!arena) return;
  for (sdla_arena *child = arena->children, *next; child; child = next) {
    next = child->next_sibling;
    sdla_arena_destroy(child);
  }
  for (deferred *entry = arena->deferred; entry; entry = entry->next) entry->release(entry->resource);
  for (chunk *block = arena->chunks, *next; block; block = next) {
    next = block->next;
    free(block);
  }
  if (arena->link_to_this) *arena->link_to_this = arena->next_sibling;
  if (arena->next_sibling) arena->next_sibling->link_to_this = arena->link_to_this;
  free(arena);
}

struct sdla_reserved_path **sdla_arena_reserved_paths(sdla_arena *arena) {
  return &arena->root->reserved_paths;
}

sdla_status sdla_arena_guard(sdla_arena *arena, sdla_status (*work)(void *, sdla_error *), void *context,
                             sdla_error *error) {
  sdla_arena *const root = arena->root;
  jmp_buf *const outer = root->escape;
  jmp_buf escape;
  if (setjmp(escape)) {
    root->escape = outer;
    return SDLA_FAIL(error, SDLA_NO_MEMORY, "the host is out of memory");
  }
  root->escape = &escape;
  sdla_status status = work(context, error);
  root->escape = outer;
  return status;
}

_Noreturn void sdla_arena_exhausted(sdla_arena *arena) {
  if (!arena->root->escape) abort();
  longjmp(*arena->root->escape, 1);
}

void sdla_arena_fail_after(sdla_arena *arena, int64_t count) { arena->root->allocations_allowed = count; }

static void *add_chunk(sdla_arena *arena, size_t bytes, bool zeroed) {
  chunk *block = zeroed ? calloc(1, sizeof *block + bytes) : malloc(sizeof *block + bytes);
  if (!block) return NULL;
  block->next = arena->chunks;
  arena->chunks = block;
  return block->bytes;
}

static void *try_allocate(sdla_arena *arena, size_t bytes) {
  if (arena->root->allocations_allowed >= 0 && arena->root->allocations_allowed-- == 0) return NULL;
  if (bytes > PTRDIFF_MAX / 2) return NULL;
  if (one_chunk_each || bytes > LARGEST_CHUNK_BYTES / 4) return add_chunk(arena, bytes, true);
  bytes = (bytes / ALIGNMENT + (bytes % ALIGNMENT || !bytes)) * ALIGNMENT;
  if (bytes > arena->free_bytes) {
    size_t chunk_bytes = arena->next_chunk_bytes > bytes ? arena->next_chunk_bytes : bytes;
    char *start = add_chunk(arena, chunk_bytes, false);
    if (!start) return NULL;
    arena->free_start = start;
    arena->free_bytes = chunk_bytes;
    if (arena->next_chunk_bytes < LARGEST_CHUNK_BYTES) arena->next_chunk_bytes *= 2;
  }
  void *memory = memset(arena->free_start, 0, bytes);
  arena->free_start += bytes;
  arena->free_bytes -= bytes;
  return memory;
}

void *sdla_arena_allocate(sdla_arena *arena, size_t count, size_t size) {
  size_t bytes;
  void *memory = __builtin_mul_overflow(count, size, &bytes) ? NULL : try_allocate(arena, bytes);
  if (!memory) sdla_arena_exhausted(arena);
  return memory;
}

void *sdla_arena_copy(sdla_arena *arena, const void *source, size_t count, size_t size) {
  void *copy = sdla_arena_allocate(arena, count, size);
  return count ? memcpy(copy, source, count * size) : copy;
}

static void unmap(void *resource) {
  const reservation *pages = resource;
  munmap(pages->start, pages->bytes);
}

void *sdla_arena_reserve(sdla_arena *arena, size_t bytes) {
  reservation *pages = SDLA_NEW(arena, reservation, 1);
  pages->bytes = bytes ? bytes : 1;
  pages->start = mmap(NULL, pages->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages->start == MAP_FAILED) sdla_arena_exhausted(arena);
  sdla_arena_defer(arena, unmap, pages);
  return pages->start;
}

void *sdla_arena_commit(sdla_arena *arena, size_t bytes) {
  void *start = sdla_arena_reserve(arena, bytes);
  /* Where the system lacks this, the pages come one by one. */
#ifdef MADV_POPULATE_WRITE
  madvise(start, bytes, MADV_POPULATE_WRITE);
#endif
  return start;
}

static const char *spell_count(size_t count, char *end) {
  *end = '\0';
  do *--end = (char)('0' + count % 10);
  while ((count /= 10) > 0);
  return end;
}

/* Most texts are names, made of %s and of counts, for which printf takes ten times as long. Gives the length, or -1
 * for any other text and for a long one. */
static int format_name(char *out, const char *format, va_list arguments) {
  int length = 0;
  for (const char *at = format; *at; at++) {
    char digits[24];
    const char *piece = (char[]){*at, '\0'};
    if (*at == '%') {
      at++;
      int number = *at == 'd' ? va_arg(arguments, int) : -1;
      if (number >= 0)
        piece = spell_count((size_t)number, digits + sizeof digits - 1);
      else if (at[0] == 'z' && *++at == 'u')
        piece = spell_count(va_arg(arguments, size_t), digits + sizeof digits - 1);
      else
        piece = at[-1] == '%' && *at == 's' ? va_arg(arguments, const char *) : NULL;
    }
    if (!piece) return -1;
    for (; *piece; out[length++] = *piece++)
      if (length == BRIEF_BYTES - 1) return -1;
  }
  return length;
}

char *sdla_arena_format(sdla_arena *arena, const char *format, ...) {
  char brief[BRIEF_BYTES];
  va_list arguments;
  va_start(arguments, format);
  int length = format_name(brief, format, arguments);
  va_end(arguments);
  va_start(arguments, format);
  if (length < 0) length = vsnprintf(brief, sizeof brief, format, arguments);
  va_end(arguments);
  if (length < 0) sdla_arena_exhausted(arena);
  char *text = sdla_arena_allocate(arena, (size_t)length + 1, 1);
  if ((size_t)length < sizeof brief) return memcpy(text, brief, (size_t)length);
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

void sdla_arena_defer(sdla_arena *arena, void (*release)(void *), void *resource) {
  deferred *entry = try_allocate(arena, sizeof *entry);
  if (!entry) {
    release(resource);
    sdla_arena_exhausted(arena);
  }
  *entry = (deferred){arena->deferred, release, resource};
  arena->deferred = entry;
}

void *sdla_list_grow(sdla_arena *arena, void *items, int32_t count, int32_t *capacity, size_t size) {
  if (count < *capacity) {
    memset((char *)items + (size_t)count * size, 0, size);
    return items;
  }
  if (count > INT32_MAX / 2) sdla_arena_exhausted(arena);
  int32_t larger = count ? 2 * count : 4;
  void *moved = sdla_arena_allocate(arena, (size_t)larger, size);
  if (count) memcpy(moved, items, (size_t)count * size);
  *capacity = larger;
  return moved;
}

void *sdla_list_append(sdla_arena *arena, void *items, int32_t *count, int32_t *capacity, const void *from,
                       int64_t more, size_t size) {
  while (*capacity < *count + more) items = sdla_list_grow(arena, items, *capacity, capacity, size);
  if (more) memcpy((char *)items + (size_t)*count * size, from, (size_t)more * size);
  *count += (int32_t)more;
  return items;
}

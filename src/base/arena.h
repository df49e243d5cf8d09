/* Arenas own all memory and every other resource, so that no code path has anything to free.
 *
 * Allocation never returns NULL: when the host is out of memory, control leaves for the innermost
 * sdla_arena_guard. So hand a resource to sdla_arena_defer before allocating again, and never allocate inside a
 * parallel region but through sdla_threads_run. An arena and its children belong to one thread at a time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sdla_arena sdla_arena;

/* NULL when out of memory. */
sdla_arena *sdla_arena_create(void);
/* For temporaries: it goes with its parent unless it is destroyed first. */
sdla_arena *sdla_arena_child(sdla_arena *parent) __attribute__((returns_nonnull));
/* Destroys the children, runs what was deferred, latest first, and frees the memory. Accepts NULL. */
void sdla_arena_destroy(sdla_arena *arena);

/* For base/file.c: the head of the family's list. */
struct sdla_reserved_path **sdla_arena_reserved_paths(sdla_arena *arena);

/* Runs work, and returns SDLA_NO_MEMORY if any arena of this family runs out. Without a guard, that aborts. */
sdla_status sdla_arena_guard(sdla_arena *arena, sdla_status (*work)(void *context, sdla_error *error), void *context,
                             sdla_error *error);
/* Reports that another allocator, such as a library's, ran out. */
_Noreturn void sdla_arena_exhausted(sdla_arena *arena);
/* For tests: the family's allocation after the next `count` fails. */
void sdla_arena_fail_after(sdla_arena *arena, int64_t count);

/* Zeroed, and aligned to 16 bytes. */
void *sdla_arena_allocate(sdla_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *sdla_arena_copy(sdla_arena *arena, const void *source, size_t count, size_t size)
    __attribute__((returns_nonnull));
/* Zeroed pages that cost nothing until they are touched. */
void *sdla_arena_reserve(sdla_arena *arena, size_t bytes) __attribute__((returns_nonnull));
/* The same for memory that is about to be filled: it is faulted in at once. */
void *sdla_arena_commit(sdla_arena *arena, size_t bytes) __attribute__((returns_nonnull));
char *sdla_arena_format(sdla_arena *arena, const char *format, ...) SDLA_PRINTF(2) __attribute__((returns_nonnull));
/* Calls release(resource) when the arena goes, even if this very call runs out of memory. */
void sdla_arena_defer(sdla_arena *arena, void (*release)(void *), void *resource);

#define SDLA_NEW(arena, type, count) ((type *)sdla_arena_allocate((arena), (size_t)(count), sizeof(type)))
#define SDLA_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A growing array; all zeros is an empty one. Pushing may move the items. */
#define SDLA_LIST(type)                                                                                                \
  struct {                                                                                                             \
    type *items;                                                                                                       \
    int32_t count, capacity;                                                                                           \
  }

/* Returns the items, moved if they were full, with a zeroed one at index count. */
void *sdla_list_grow(sdla_arena *arena, void *items, int32_t count, int32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

void *sdla_list_append(sdla_arena *arena, void *items, int32_t *count, int32_t *capacity, const void *from,
                       int64_t more, size_t size);

/* Appends a zeroed item and yields its address. The right side of `*SDLA_PUSH(...) =` must not use the list. */
/* NOLINTBEGIN(bugprone-sizeof-expression): the items may be pointers */
#define SDLA_PUSH(arena, list)                                                                                         \
  ((list).items = sdla_list_grow((arena), (list).items, (list).count, &(list).capacity, sizeof(*(list).items)),        \
   &(list).items[(list).count++])
/* Appends the bytes of `more` items, which must not be the list's own. */
#define SDLA_APPEND(arena, list, from, more)                                                                           \
  ((list).items = sdla_list_append((arena), (list).items, &(list).count, &(list).capacity, (from), (more),             \
                                   sizeof(*(list).items)))
/* NOLINTEND(bugprone-sizeof-expression) */

/* Visits each item through a pointer of the given name. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define SDLA_EACH(item, list)                                                                                          \
  for (__typeof__(&*(list).items) item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

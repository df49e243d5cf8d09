#include "heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20, GROWTH_BYTES = 64 << 20, FIRST_BYTES = 256 << 10 };

/* A small estimate would spend a quarter of its time on faults of small pages. So glibc's heap takes a long stretch
 * of addresses at once, which costs nothing until it is used, and goes on from the first huge page in it. */
void heap_prefer_huge_pages(void) {
#if defined(M_TOP_PAD) && defined(MADV_HUGEPAGE)
  static void *volatile skipped[2];
  if (!mallopt(M_TOP_PAD, GROWTH_BYTES)) return;
  mallopt(M_TRIM_THRESHOLD, 2 * GROWTH_BYTES);
  mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
  char *start = sbrk(0);
  /* A library may have started the heap already; this is more than it has left. */
  skipped[0] = malloc(FIRST_BYTES);
  mallopt(M_TOP_PAD, FIRST_BYTES);
  char *end = sbrk(0), *next = (char *)skipped[0] + FIRST_BYTES;
  if (end - start < GROWTH_BYTES) return;
  size_t gap = -(uintptr_t)next % HUGE_PAGE_BYTES;
  if (madvise(next + gap, (size_t)(end - next) - gap, MADV_HUGEPAGE) == 0) skipped[1] = malloc(gap);
#endif
}

/* Asking memory for weights before they are needed. */
#pragma once

#include "numeric/kernels/lanes.h"

enum { VECTOR_BYTES = LANES * 4, LINE_BYTES = 64 };

/* A prefetch cannot fault, so it may run past the operand, where the next instruction's weights usually lie. */
INLINE void prefetch(const void *base, int64_t bytes) {
  __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 3); // NOLINT(performance-no-int-to-ptr)
}

/* The same, into the second-level cache. */
INLINE void prefetch_far(const void *base, int64_t bytes) {
  __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes), 0, 2); // NOLINT(performance-no-int-to-ptr)
}

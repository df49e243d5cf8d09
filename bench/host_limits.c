/* Measures what one core of this host can do, and prints it as JSON. Each limit is the best of several rounds, in the
 * thread's own CPU time, so that other work on the host lowers it as little as may be. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __AVX512BF16__
#include <immintrin.h>
#endif

enum { ROUNDS = 8 };

/* Inputs come from here and results go here, so that the compiler can neither fold the work nor drop it. */
static volatile float opaque = 1;

static double thread_time_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A round returns the amount of work that it did. */
static double best_rate(double (*round)(void *state), void *state) {
  double best = 0;
  for (int i = 0; i < ROUNDS; i++) {
    const double start_s = thread_time_s(), amount = round(state);
    best = fmax(best, amount / (thread_time_s() - start_s));
  }
  return best;
}

/* Enough independent sums to hide the latency of a multiply-add, and few enough to stay in sixteen registers. */
enum { SUMS = 12, MULTIPLY_ADD_STEPS = 1 << 24 };

#define DEFINE_MULTIPLY_ADDS(name, lanes)                                                                              \
  static double name(void *state) {                                                                                    \
    (void)state;                                                                                                       \
    typedef float vector __attribute__((vector_size((lanes) * sizeof(float))));                                        \
    vector sums[SUMS];                                                                                                 \
    for (int i = 0; i < SUMS; i++) sums[i] = (vector){opaque, (float)i};                                               \
    for (int step = 0; step < MULTIPLY_ADD_STEPS; step++) {                                                            \
      _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) sums[i] = sums[i] * 0.5F + 2;                            \
    }                                                                                                                  \
    for (int i = 0; i < SUMS; i++)                                                                                     \
      for (int lane = 0; lane < (lanes); lane++) opaque = sums[i][lane];                                               \
    return 2.0 * (lanes)*SUMS * MULTIPLY_ADD_STEPS;                                                                    \
  }

DEFINE_MULTIPLY_ADDS(multiply_add_256, 8)
#ifdef __AVX512F__
DEFINE_MULTIPLY_ADDS(multiply_add_512, 16)
#endif

#ifdef __AVX512BF16__
/* Each lane adds two products of BF16 values. */
static double multiply_add_pairs(void *state) {
  (void)state;
  enum { LANES = 16 };
  const __m512bh pairs = _mm512_cvtne2ps_pbh(_mm512_set1_ps(opaque), _mm512_set1_ps(1));
  __m512 sums[SUMS];
  for (int i = 0; i < SUMS; i++) sums[i] = _mm512_set1_ps(opaque);
  for (int step = 0; step < MULTIPLY_ADD_STEPS; step++) {
#pragma GCC unroll 12
    for (int i = 0; i < SUMS; i++) sums[i] = _mm512_dpbf16_ps(sums[i], pairs, pairs);
  }
  for (int i = 0; i < SUMS; i++) opaque = sums[i][0];
  return 4.0 * LANES * SUMS * MULTIPLY_ADD_STEPS;
}
#endif

/* Far larger than the caches. */
enum { STREAM_BYTES = 512 << 20 };
typedef uint64_t chunk __attribute__((vector_size(32)));

static double read_stream(void *state) {
  chunk folded = {(uint64_t)opaque};
  for (const chunk *at = state, *end = at + STREAM_BYTES / sizeof *at; at < end; at++) folded ^= *at;
  opaque = (float)((folded[0] ^ folded[1] ^ folded[2] ^ folded[3]) & 1);
  return STREAM_BYTES;
}

/* The least that an event simulator does: it postpones the earliest of its pending times by a random delay. */
enum { PENDING_EVENTS = 120, EVENTS = 1 << 21, LEAST_DELAY = 100, DELAY_BITS = 10 };

static double postpone_events(void *state) {
  uint64_t *times = state; /* a binary heap, from index 1 */
  uint64_t draw = times[1];
  for (int event = 0; event < EVENTS; event++) {
    draw = draw * 0xd1342543de82ef95U + 1;
    const uint64_t later = times[1] + LEAST_DELAY + (draw >> (64 - DELAY_BITS));
    size_t hole = 1;
    while (2 * hole <= PENDING_EVENTS) {
      const size_t earlier = 2 * hole + (times[2 * hole + 1] < times[2 * hole]);
      if (later <= times[earlier]) break;
      times[hole] = times[earlier];
      hole = earlier;
    }
    times[hole] = later;
  }
  opaque = (float)(times[1] & 1);
  return EVENTS;
}

int main(void) {
  void *stream = aligned_alloc(sizeof(chunk), STREAM_BYTES);
  if (!stream) return perror("host_limits"), EXIT_FAILURE;
  memset(stream, 1, STREAM_BYTES); /* untouched pages would all be one page of zeros */
  printf("{\"read_bytes_per_s\": %g", best_rate(read_stream, stream));
  free(stream);
  printf(", \"flop_per_s\": %g", best_rate(multiply_add_256, NULL));
#ifdef __AVX512F__
  printf(", \"wide_flop_per_s\": %g", best_rate(multiply_add_512, NULL));
#endif
#ifdef __AVX512BF16__
  printf(", \"pair_flop_per_s\": %g", best_rate(multiply_add_pairs, NULL));
#endif
  uint64_t times[PENDING_EVENTS + 2] = {[PENDING_EVENTS + 1] = UINT64_MAX};
  printf(", \"events_per_s\": %g}\n", best_rate(postpone_events, times));
  return EXIT_SUCCESS;
}

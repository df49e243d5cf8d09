#include "sim/cost.h"

static const char *const delay_fields[SDLA_DELAY_COUNT] = {
    [SDLA_DRAM_PORT] = "dram.latency",
    [SDLA_MESH] = "noc.latency",
    [SDLA_CLUSTER_LINK] = "cluster.latency",
    [SDLA_CLUSTER_PORT] = "cluster.sram.latency",
    [SDLA_CLUSTER_NOC] = "cluster.noc.latency",
    [SDLA_TILE_PORT] = "tile.sram.latency",
    [SDLA_DRAM_LOCAL] = "dram.local.latency",
    [SDLA_DRAM_REMOTE] = "dram.remote.latency",
    [SDLA_NETWORK] = "network.switch.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_SEND_UNIT] = "network.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_RECEIVE_UNIT] = "network.latency",
    [SDLA_DELAY_OF_ISSUE + SDLA_SEND_UNIT] = "network.issue",
    [SDLA_DELAY_OF_ISSUE + SDLA_RECEIVE_UNIT] = "network.issue",
    [SDLA_DELAY_OF_FIXED_LINK] = "network.fixed_latency",
    [SDLA_DELAY_OF_NETWORK_LAUNCH] = "network.launch",
    [SDLA_LIMITER_OF_ENGINE + SDLA_DEVICE_DMA] = "device.dma.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_CLUSTER_DMA] = "cluster.dma.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_TILE_DMA] = "tile.dma.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_TENSOR_UNIT] = "tile.tensor.latency",
    [SDLA_LIMITER_OF_ENGINE + SDLA_VECTOR_UNIT] = "tile.vector.latency",
    [SDLA_DELAY_OF_ISSUE + SDLA_DEVICE_DMA] = "device.dma.issue",
    [SDLA_DELAY_OF_ISSUE + SDLA_CLUSTER_DMA] = "cluster.dma.issue",
    [SDLA_DELAY_OF_ISSUE + SDLA_TILE_DMA] = "tile.dma.issue",
    [SDLA_DELAY_OF_ISSUE + SDLA_TENSOR_UNIT] = "tile.tensor.issue",
    [SDLA_DELAY_OF_ISSUE + SDLA_VECTOR_UNIT] = "tile.vector.issue",
};

const char *sdla_delay_field(int delay) {
  return delay < SDLA_DELAY_OF_OVERHEAD || delay >= SDLA_DELAY_OF_FIXED_LINK
             ? delay_fields[delay]
             : sdla_overheads[delay - SDLA_DELAY_OF_OVERHEAD].field;
}

static inline void add_each(double *restrict sums, const double *restrict parts, int count) {
#pragma GCC unroll 64
  for (int i = 0; i < count; i++) sums[i] += parts[i];
}

bool sdla_cost_add(sdla_cost *sum, const sdla_cost *part) {
  add_each(sum->multiply_adds, part->multiply_adds, SDLA_FORMAT_COUNT);
  add_each(sum->unit_work, part->unit_work, SDLA_UNIT_WORK_COUNT);
  sum->chip_ps += part->chip_ps;
  sum->padded_calls += part->padded_calls;
  sum->vector_operations += part->vector_operations;
  sdla_packet_counts_add(&sum->packets, &part->packets);
  add_each(sum->bytes, part->bytes, SDLA_RESOURCE_COUNT);
  add_each(sum->busy_ps, part->busy_ps, SDLA_LIMITER_COUNT);
  add_each(sum->bound_ps, part->bound_ps, SDLA_LIMITER_COUNT);
  add_each(sum->delay_ps, part->delay_ps, SDLA_DELAY_COUNT);
  return !__builtin_add_overflow(sum->time_ps, part->time_ps, &sum->time_ps) &&
         !__builtin_add_overflow(sum->calls, part->calls, &sum->calls) &&
         !__builtin_add_overflow(sum->instructions, part->instructions, &sum->instructions) &&
         !__builtin_add_overflow(sum->flop, part->flop, &sum->flop);
}

static void scale_each(double *values, int count, double factor) {
  for (int i = 0; i < count; i++) values[i] *= factor;
}

bool sdla_cost_add_repeated(sdla_cost *sum, const sdla_cost *part, int64_t times, double time_share) {
  sdla_cost all = *part;
  scale_each(all.multiply_adds, SDLA_FORMAT_COUNT, (double)times);
  scale_each(all.bytes, SDLA_RESOURCE_COUNT, (double)times);
  scale_each(all.unit_work, SDLA_UNIT_WORK_COUNT, (double)times);
  all.chip_ps *= (double)times;
  all.vector_operations *= (double)times;
  scale_each(all.busy_ps, SDLA_LIMITER_COUNT, time_share);
  scale_each(all.bound_ps, SDLA_LIMITER_COUNT, time_share);
  scale_each(all.delay_ps, SDLA_DELAY_COUNT, time_share);
  if (time_share != 1) all.time_ps = (int64_t)((double)all.time_ps * time_share);
  return !__builtin_mul_overflow(all.calls, times, &all.calls) &&
         !__builtin_mul_overflow(all.instructions, times, &all.instructions) &&
         !__builtin_mul_overflow(all.flop, times, &all.flop) && sdla_cost_add(sum, &all);
}

int sdla_cost_largest(const double *values, int count) {
  int largest = 0;
  for (int i = 1; i < count; i++)
    if (values[i] > values[largest]) largest = i;
  return largest;
}

sdla_bound sdla_cost_bound(const sdla_cost *cost) {
  const double *bound_ps = cost->bound_ps;
  double time_ps = (double)cost->time_ps;
  /* Launches and latencies go by one word, so they count together. */
  double latency_ps = bound_ps[SDLA_LIMITER_LAUNCH] + bound_ps[SDLA_LIMITER_LATENCY];
  int limiter = sdla_cost_largest(bound_ps, SDLA_LIMITER_LAUNCH);
  if (latency_ps >= bound_ps[limiter]) {
    int delay = sdla_cost_largest(cost->delay_ps, SDLA_DELAY_COUNT);
    const char *field = sdla_delay_field(delay);
    return (sdla_bound){"latency", cost->delay_ps[delay] > bound_ps[SDLA_LIMITER_LAUNCH] ? field : "control.launch",
                        time_ps > 0 ? latency_ps / time_ps : 0};
  }
  double share = bound_ps[limiter] / time_ps;
  if (limiter == SDLA_LIMITER_CONTROL) return (sdla_bound){"control", "control.issue", share};
  const sdla_part_info *part = sdla_limiter_part(limiter);
  return (sdla_bound){part->bound, part->field, share};
}

/* A chip as the compiler and the simulator see it: constant, and in bytes, seconds and hertz. */
#pragma once

#include "base/arena.h"
#include "machine/modes.h"
#include "machine/network.h"
#include "numeric/format.h"

/* Each level has a control processor, semaphores, engines and a memory. Outer levels come first. */
typedef enum { SDLA_DEVICE, SDLA_CLUSTER, SDLA_TILE, SDLA_LEVEL_COUNT } sdla_level;

typedef enum {
  SDLA_DRAM,
  SDLA_SPREAD_SRAM, /* the clusters' SRAMs, interleaved into one memory that the whole chip addresses */
  SDLA_PINNED_SRAM, /* the same SRAMs, with each part of a buffer in the one cluster that reads it */
  SDLA_CIM,         /* the tiles' compute-in-memory arrays, whose weights only a matmul reads, in place */
  SDLA_CLUSTER_SRAM,
  SDLA_TILE_SRAM,
  SDLA_MEMORY_COUNT
} sdla_memory;

/* What transfers contend for. */
typedef enum {
  SDLA_DRAM_PORT,    /* dram.bandwidth, times dram.efficiency */
  SDLA_MESH,         /* noc.bandwidth: the chip's global network */
  SDLA_CLUSTER_LINK, /* cluster.bandwidth: a cluster's path to the mesh, and so to DRAM */
  SDLA_CLUSTER_PORT, /* cluster.sram.bandwidth */
  SDLA_CLUSTER_NOC,  /* cluster.noc.bandwidth: between a cluster's SRAM and its tiles */
  SDLA_TILE_PORT,    /* tile.sram.bandwidth */
  SDLA_NETWORK,      /* the links between chips, which net/ shares out */
  SDLA_DRAM_LOCAL,   /* a cluster's own memory die, if the chip has such: see machine/dies.h */
  SDLA_DRAM_REMOTE,  /* dram.remote.bandwidth: its links to the other dies */
  SDLA_RESOURCE_COUNT
} sdla_resource;

typedef enum {
  SDLA_DEVICE_DMA,
  SDLA_CLUSTER_DMA,
  SDLA_TILE_DMA,
  SDLA_TENSOR_UNIT,
  SDLA_VECTOR_UNIT,
  SDLA_CONTROL_UNIT, /* no part of a chip file: the queue on which each control processor waits for its loads */
  SDLA_SEND_UNIT,
  SDLA_RECEIVE_UNIT,
  SDLA_ENGINE_COUNT
} sdla_engine;

static inline bool sdla_engine_is_of_network(sdla_engine engine) {
  return engine == SDLA_SEND_UNIT || engine == SDLA_RECEIVE_UNIT;
}

/* Time that a chip's kernel library spends on other things than the operator's own work. */
typedef enum {
  SDLA_NO_OVERHEAD,
  SDLA_OVERHEAD_SPLIT,
  SDLA_OVERHEAD_PREFILL_CALL,
  SDLA_OVERHEAD_PREFILL_BLOCK,
  SDLA_OVERHEAD_DECODE_CALL,
  SDLA_OVERHEAD_DECODE_BLOCK,
  SDLA_OVERHEAD_DECODE_HEAD,
  SDLA_OVERHEAD_MODE, /* the chip's own, to set a tile's mode */
  SDLA_OVERHEAD_COUNT
} sdla_overhead;

typedef struct {
  const char *name;  /* in assembly text */
  const char *field; /* the chip field that gives its time */
} sdla_overhead_info;

enum { SDLA_MAX_QUEUES = 4, SDLA_MAX_ROUTES = 16, SDLA_MAX_SYNCS = 4 /* waits, or signals, of one instruction */ };

typedef struct {
  const char *name;
  sdla_level level;   /* there is one for each member of this level */
  sdla_resource port; /* what every access crosses; the spread SRAM loads the accessing cluster's own port */
} sdla_memory_info;

typedef struct {
  const char *name;
  sdla_level level;
  const char *bound; /* its word in a cost's `bound` */
  const char *field; /* the chip field that sets its rate */
} sdla_part_info;

extern const char *const sdla_level_names[SDLA_LEVEL_COUNT];
extern const sdla_memory_info sdla_memories[SDLA_MEMORY_COUNT];
extern const sdla_part_info sdla_resources[SDLA_RESOURCE_COUNT];
extern const sdla_part_info sdla_engines[SDLA_ENGINE_COUNT];
extern const sdla_overhead_info sdla_overheads[SDLA_OVERHEAD_COUNT];

typedef struct {
  double bytes_per_s; /* of one instance; 0 where the chip has no such limit */
  double latency_s;   /* added to each transfer that crosses it */
} sdla_resource_spec;

/* Every control processor at or below an engine's level has its own queues on it, which share the engine's rate. */
typedef struct {
  int64_t queues; /* 0 where the chip lacks the engine */
  int64_t queue_depth;
  int64_t in_flight;  /* of one queue: started and not yet complete */
  double issue_s;     /* holds the queue, for each instruction */
  double latency_s;   /* from the end of the work to the signals; overlaps with the next instruction */
  double bytes_per_s; /* DMA only */
} sdla_engine_spec;

/* A DMA engine copies either way between two memories, crossing their ports and the resources in the mask. */
typedef struct {
  sdla_engine engine;
  sdla_memory ends[2];
  uint32_t crosses;
} sdla_route;

/* The mean relative error of one kind of result, against the real chip. */
typedef struct {
  const char *name;
  double mean;
  const char *note; /* what it was measured on; may be empty */
} sdla_known_error;

typedef SDLA_LIST(sdla_known_error) sdla_known_errors;

/* A neuromorphic chip has these in place of programs: see study/spikes.h. */
typedef struct {
  int64_t synapses, neurons; /* that one chip holds; no synapses for any other kind of chip */
  int64_t chips, steps;
  double activity, event_s, step_s, event_j, update_j;
} sdla_spikes;

typedef struct sdla_chip {
  const char *name, *description;
  const char *architecture, *sdla_class; /* as "GPU" and "LSLA", for display; NULL where not given */
  sdla_known_errors known_errors;        /* its own file's: a chip does not inherit them */
  const char *source;                    /* its file, for messages */
  double clock_hz;
  int64_t clusters, tiles_per_cluster;
  int64_t tile_sram_bytes, cluster_sram_bytes, dram_bytes; /* per instance; the last two may be 0 */
  int64_t working_sram_bytes;                              /* of a cluster; weights and caches may stay in the rest */
  double dram_peak_bytes_per_s;                            /* the datasheet's */
  double dram_efficiency;
  int64_t dram_non_uniform;
  double power_limit_w, price_dollars, area_mm2; /* 0 where unknown */
  sdla_resource_spec resources[SDLA_RESOURCE_COUNT];
  sdla_engine_spec engines[SDLA_ENGINE_COUNT];
  sdla_route routes[SDLA_MAX_ROUTES];
  int route_count;
  struct {
    double launch_s;                    /* before each kernel */
    double issue_s;                     /* to push one macro-instruction */
    double operation_s;                 /* for one integer operation or branch */
    int64_t waits, signals, semaphores; /* limits: per instruction, per instruction, per control processor */
  } control;
  struct {
    int64_t block_m, block_n;
    double depth[SDLA_STORAGE_COUNT]; /* the k of the block done each cycle; 0 for a format that it lacks */
    double recurrence_cycles;         /* before a block of sums can take its next step of k */
    double fill_cycles;               /* for each block of an instruction, to fill and drain a systolic array */
    double clock_share;               /* that the unit sustains under the power limit */
  } tensor;
  struct {
    int64_t lanes;              /* of FP32 */
    double slots;               /* operations that a lane starts each cycle; a multiply-add is one */
    double transcendental_cost; /* in such operations */
    double cast_cost;           /* likewise, of rounding a result to another format than FP32 */
  } vector;
  struct {
    double idle_w;
    double multiply_add_j[SDLA_FORMAT_COUNT]; /* on the tensor unit */
    double vector_operation_j, instruction_j;
    double byte_j[SDLA_RESOURCE_COUNT];
  } energy;
  /* Habits of the kernel library that the chip is measured with. */
  struct {
    double overhead_s[SDLA_OVERHEAD_COUNT];
    int64_t gemm_granule; /* of a block, along the result's longer side; 0 for the tensor unit's own */
    int64_t gemm_sum_stages;
    int64_t prefill_heads, prefill_rows, decode_group; /* the most in a block of attention; 0 for any */
    int64_t prefill_pass;                              /* an attention call on a prompt first passes over Q, K and V */
    int64_t cached_activation_bytes, cached_weight_bytes; /* operands up to this size start in cluster SRAM */
  } library;
  /* What a server adds round the chip. */
  struct {
    double overhead_s, bytes_per_s, power_w;
    int64_t rack_chips;
  } host;
  sdla_modes modes;
  sdla_network network;
  sdla_spikes spikes;
  const struct sdla_chip_fields *fields; /* what the file said, with each number's basis: machine/fields.h */
} sdla_chip;

/* Loads a built-in chip by name, or a file, then applies settings of the form KEY=VALUE. */
sdla_status sdla_chip_load(sdla_arena *arena, const char *name_or_path, const char *const *settings, int setting_count,
                           const sdla_chip **out, sdla_error *error);
/* The built-in chip that a name means, in any letter case, or NULL. It goes before a file of that name. */
const char *sdla_chip_built_in(sdla_arena *arena, const char *name);
/* The same from text; `name` is for messages. */
sdla_status sdla_chip_parse(sdla_arena *arena, const char *name, const char *yaml, const char *const *settings,
                            int setting_count, const sdla_chip **out, sdla_error *error);

/* The overhead, or none if it takes this chip no time: such a chip's programs do not mention it. */
static inline sdla_overhead sdla_chip_overhead(const sdla_chip *chip, sdla_overhead overhead) {
  return chip->library.overhead_s[overhead] > 0 ? overhead : SDLA_NO_OVERHEAD;
}

/* Buffers in `spread` and `pinned` lie in the clusters' SRAM or, on a chip that has none, in the tiles'. */
static inline sdla_memory sdla_chip_spread_host(const sdla_chip *chip) {
  return chip->cluster_sram_bytes ? SDLA_CLUSTER_SRAM : SDLA_TILE_SRAM;
}
static inline bool sdla_memory_is_spread(sdla_memory memory) {
  return memory == SDLA_SPREAD_SRAM || memory == SDLA_PINNED_SRAM;
}
/* How many SRAMs that is, and their bytes together. */
int64_t sdla_chip_spread_hosts(const sdla_chip *chip);
int64_t sdla_chip_spread_bytes(const sdla_chip *chip);
static inline sdla_resource sdla_chip_port(const sdla_chip *chip, sdla_memory memory) {
  return sdla_memories[sdla_memory_is_spread(memory) ? sdla_chip_spread_host(chip) : memory].port;
}

/* Such an array fills and drains for every instruction, so each should carry a whole sum. */
static inline bool sdla_chip_is_systolic(const sdla_chip *chip) { return chip->tensor.fill_cycles > 0; }
static inline bool sdla_chip_is_neuromorphic(const sdla_chip *chip) { return chip->spikes.synapses > 0; }
/* Refuses such a chip. */
sdla_status sdla_chip_check_programmable(const sdla_chip *chip, sdla_error *error);

/* The route of a given engine between two memories, or NULL. */
const sdla_route *sdla_chip_route_of(const sdla_chip *chip, sdla_engine engine, sdla_memory a, sdla_memory b);
/* The route between two memories whose engine is nearest to a control processor of this level, or NULL. */
const sdla_route *sdla_chip_route(const sdla_chip *chip, sdla_level issuer, sdla_memory a, sdla_memory b);

/* The whole chip's rate at matrix products: the tensor units', or the vector units' for a format that those lack. */
double sdla_chip_peak_flop_per_s(const sdla_chip *chip, sdla_format format);

/* The field table, which is behind the parser, the range checks, `show chip` and docs/chips.md. */
#include "machine/fields.h"

/* Each kind gives a row its offset, unit, flags and range. The ranges also catch a number that lacks its unit. */
#define AT(member) offsetof(sdla_chip, member)
#define COUNT(member, low, high) AT(member), SDLA_UNITLESS, SDLA_FIELD_WHOLE, (low), (high)
#define REAL(member, unit, low, high) AT(member), (unit), 0, (low), (high)
#define SIZE(member, low, high) AT(member), SDLA_BYTES, SDLA_FIELD_WHOLE, (low), (high)
#define TIME(member) REAL(member, SDLA_SECONDS, 0, 0.1)
#define OVERHEAD(name) TIME(library.overhead_s[SDLA_OVERHEAD_##name])
#define RATE(member, flags) AT(member), SDLA_BYTES_PER_S, (flags), 1e6, 1e19
#define ENERGY(member) REAL(energy.member, SDLA_JOULES, 0, 1e-6)
#define TRAFFIC(resource) REAL(energy.byte_j[resource], SDLA_JOULES_PER_BYTE, 0, 1e-6)

/* clang-format off */
#define RESOURCE(key, resource, what) \
  {key ".bandwidth", RATE(resources[resource].bytes_per_s, SDLA_FIELD_UNLIMITED), "unlimited", "bandwidth of " what}, \
  {key ".latency", TIME(resources[resource].latency_s), "0", "added to each transfer that crosses it"}
#define ENGINE(key, engine, least_queues, usual_queues, what) \
  {key ".queues", COUNT(engines[engine].queues, (least_queues), SDLA_MAX_QUEUES), (usual_queues), \
   "in-order queues of " what ", for each control processor"}, \
  {key ".queue_depth", COUNT(engines[engine].queue_depth, 1, 1024), "16", "instructions that a queue holds"}, \
  {key ".in_flight", COUNT(engines[engine].in_flight, 1, 1024), "16", "instructions of a queue under way at once"}, \
  {key ".issue", TIME(engines[engine].issue_s), "0", "how long each instruction holds its queue"}, \
  {key ".latency", TIME(engines[engine].latency_s), "0", "from the end of the work to its signals"}
#define DMA(key, engine, width, what) \
  {key ".bandwidth", RATE(engines[engine].bytes_per_s, 0), (width), "bandwidth of " what}, \
  ENGINE(key, engine, 0, "2", what)

const sdla_field_info sdla_field_table[] = {
  {"clock", REAL(clock_hz, SDLA_HERTZ, 1e6, 1e11), NULL, "the clock of every part"},
  {"clusters", COUNT(clusters, 1, SDLA_MAX_TILES), NULL, "clusters on the chip"},
  {"power.limit", REAL(power_limit_w, SDLA_WATTS, 0, 1e6), "0", "provisioned power; 0 where unknown"},
  {"power.clock_share", REAL(tensor.clock_share, SDLA_UNITLESS, 0.01, 1), "1",
   "the share of the clock that the tensor units sustain under that limit"},
  {"price", REAL(price_dollars, SDLA_DOLLARS, 0, 1e9), "0", "of one chip; 0 where unknown"},
  {"area", REAL(area_mm2, SDLA_UNITLESS, 0, 1e6), "0", "of its logic dies, in square millimetres; 0 where unknown"},

  {"dram.capacity", SIZE(dram_bytes, 0, 0x1p50), NULL, "DRAM of the chip; may be 0"},
  {"dram.bandwidth", RATE(dram_peak_bytes_per_s, SDLA_FIELD_UNLIMITED), NULL, "peak of all DRAM; not needed without any"},
  {"dram.efficiency", REAL(dram_efficiency, SDLA_UNITLESS, 0.01, 1), "1", "the share of that peak which streams reach"},
  {"dram.latency", TIME(resources[SDLA_DRAM_PORT].latency_s), "0", "added to each transfer that crosses it"},
  {"dram.non_uniform", COUNT(dram_non_uniform, 0, 1), "0", "1 if each cluster is home to an equal memory die"},
  {"dram.local.latency", TIME(resources[SDLA_DRAM_LOCAL].latency_s), "0", "of the die-to-die link to a cluster's own die"},
  RESOURCE("dram.remote", SDLA_DRAM_REMOTE, "a cluster's die-to-die links to the other dies"),
  RESOURCE("noc", SDLA_MESH, "the chip's global network"),
  DMA("device.dma", SDLA_DEVICE_DMA, "2048 B/cycle", "the device's DMA"),

  {"cluster.tiles", COUNT(tiles_per_cluster, 1, SDLA_MAX_TILES), NULL, "enabled tiles in a cluster"},
  RESOURCE("cluster", SDLA_CLUSTER_LINK, "a cluster's path to the global network, and so to DRAM"),
  {"cluster.sram.size", SIZE(cluster_sram_bytes, 0, 0x1p40), NULL, "SRAM of a cluster; may be 0"},
  {"cluster.sram.working", SIZE(working_sram_bytes, 0, 0x1p50), "128 MiB",
   "what kernels and activations keep of it; weights and caches may stay in the rest from step to step"},
  RESOURCE("cluster.sram", SDLA_CLUSTER_PORT, "a cluster's SRAM"),
  RESOURCE("cluster.noc", SDLA_CLUSTER_NOC, "the network between a cluster's SRAM and its tiles"),
  DMA("cluster.dma", SDLA_CLUSTER_DMA, "2048 B/cycle", "a cluster's DMA"),

  {"tile.sram.size", SIZE(tile_sram_bytes, 1024, 0x1p40), NULL, "SRAM of a tile"},
  RESOURCE("tile.sram", SDLA_TILE_PORT, "a tile's SRAM"),
  DMA("tile.dma", SDLA_TILE_DMA, "512 B/cycle", "a tile's DMA"),
  {"tile.tensor.block_m", COUNT(tensor.block_m, 1, 4096), "32", "rows of the block that the tensor unit does each cycle"},
  {"tile.tensor.block_n", COUNT(tensor.block_n, 1, 4096), "32", "columns of that block"},
  {"tile.tensor.depth", AT(tensor.depth), SDLA_UNITLESS, SDLA_FIELD_PER_FORMAT, 0, 4096, "0",
   "the k of that block; 0 leaves the format to the vector unit"},
  {"tile.tensor.recurrence", REAL(tensor.recurrence_cycles, SDLA_UNITLESS, 0, 4096), "0",
   "cycles before a block of sums can take its next step of k"},
  {"tile.tensor.fill", REAL(tensor.fill_cycles, SDLA_UNITLESS, 0, 8192), "0",
   "cycles to fill and drain a systolic array, for each block of each instruction"},
  ENGINE("tile.tensor", SDLA_TENSOR_UNIT, 0, "2", "the tensor unit"),
  {"tile.mode.switch", OVERHEAD(MODE), "0", "to set the tensor unit's mode"},
  {"tile.mode.strips", COUNT(modes.strips, 1, 4096), "1", "that the bandwidth mode splits the block's rows into; 1 for no such mode"},
  {"tile.mode.path", SIZE(modes.path_bytes, 0, 0x1p40), "0", "registers between chained products in the fused mode; 0 for no such mode"},
  {"tile.nonlinear.slots", REAL(modes.nonlinear.slots, SDLA_UNITLESS, 0.01, 64), "8",
   "operations that the fused mode's non-linear unit starts each cycle, in each column"},
  {"tile.nonlinear.segments", COUNT(modes.nonlinear.segments, 0, 4096), "8",
   "its straight pieces in an octave of exp, or a unit of tanh and erf; 0 for exact functions"},
  {"tile.cim.capacity", SIZE(modes.cim.bytes, 0, 0x1p40), "0", "weights that a tile's compute-in-memory array holds; 0 for none"},
  {"tile.cim.depth", REAL(modes.cim.depth, SDLA_UNITLESS, 1, 4096), "64", "the k that it does each cycle, for one row and block_n columns"},
  {"tile.cim.bandwidth", RATE(modes.cim.load_bytes_per_s, 0), "256 B/cycle", "at which it loads weights from the tile's SRAM"},
  {"tile.kv_engine.bandwidth", REAL(modes.kv_engine.bytes_per_s, SDLA_BYTES_PER_S, 0, 1e19), "0",
   "of the KV compression engine, in bytes before compression; 0 for none"},
  {"tile.vector.lanes", COUNT(vector.lanes, 1, 65536), "128", "FP32 lanes of the vector unit"},
  {"tile.vector.slots", REAL(vector.slots, SDLA_UNITLESS, 0.01, 64), "1", "operations that a lane starts each cycle"},
  {"tile.vector.transcendental_cost", REAL(vector.transcendental_cost, SDLA_UNITLESS, 0.01, 1024), "4",
   "operations that exp, tanh and the like count as"},
  {"tile.vector.cast_cost", REAL(vector.cast_cost, SDLA_UNITLESS, 0, 1024), "1",
   "operations that rounding a result to another format than FP32 counts as"},
  ENGINE("tile.vector", SDLA_VECTOR_UNIT, 1, "1", "the vector unit"),

  {"control.launch", TIME(control.launch_s), "0", "before each kernel"},
  {"control.issue", TIME(control.issue_s), "0", "for a control processor to push one macro-instruction"},
  {"control.operation", TIME(control.operation_s), "0", "for one integer operation or branch"},
  {"control.waits", COUNT(control.waits, 1, SDLA_MAX_SYNCS), "2", "semaphores that an instruction may wait on"},
  {"control.signals", COUNT(control.signals, 1, SDLA_MAX_SYNCS), "2", "semaphores that an instruction may signal"},
  {"control.semaphores", COUNT(control.semaphores, 1, 65536), "64", "semaphores of each control processor"},

  {"network.port_rate", REAL(network.port_bytes_per_s, SDLA_BYTES_PER_S, 0, 1e15), "0", "of one port, each way; 0 for no network"},
  {"network.efficiency", REAL(network.efficiency, SDLA_UNITLESS, 0.01, 1), "1", "the share of that rate which packets reach"},
  ENGINE("network", SDLA_SEND_UNIT, 1, "2", "each of network.send and network.receive"),
  {"network.launch", TIME(network.launch_s), "0", "before each kernel that sends, besides control.launch"},
  {"network.slow_start", SIZE(network.slow_start_bytes, 0, 0x1p40), "0", "what a chip sends at half rate at the start of a kernel"},
  {"network.rings_only", COUNT(network.rings_only, 0, 1), "0", "1 if its library runs all but all_to_all as rings"},
  {"network.fixed_latency", TIME(network.fixed_latency_s), "0", "of one fixed link, in a tray or a torus"},
  {"network.tray.chips", COUNT(network.tray_chips, 1, SDLA_MAX_TRAY_CHIPS), "1", "chips that fixed links join, each to each"},
  {"network.tray.links", COUNT(network.tray_links, 0, 1024), "0", "fixed links of a chip, shared out among its tray peers"},
  {"network.torus.x", COUNT(network.torus[0], 1, SDLA_MAX_TORUS_SIDE), "1", "chips along a torus's first axis"},
  {"network.torus.y", COUNT(network.torus[1], 1, SDLA_MAX_TORUS_SIDE), "1", "along its second"},
  {"network.torus.z", COUNT(network.torus[2], 1, SDLA_MAX_TORUS_SIDE), "1", "along its third"},
  {"network.torus.links", COUNT(network.torus_links, 0, 1024), "0", "to each of six neighbours; 0 for no torus"},
  {"network.switch.ports", COUNT(network.switch_ports, 0, 1024), "0", "ports of a chip that go to its rack's switches"},
  {"network.switch.planes", COUNT(network.planes, 1, 1024), "1", "separate switches that those ports share out among"},
  {"network.switch.latency", TIME(network.switch_latency_s), "0", "of a message through them"},
  {"network.rack.chips", COUNT(network.rack_chips, 1, SDLA_MAX_CHIPS), "1", "chips that those switches join"},
  {"network.racks", COUNT(network.racks, 1, SDLA_MAX_CHIPS), "1", "racks that a second tier of switches joins"},
  {"network.uplink.ports", COUNT(network.uplinks, 0, 4096), "0", "ports of each rack switch that go to the second tier"},
  {"network.uplink.latency", TIME(network.uplink_latency_s), "0", "added to a message between racks"},
  {"network.uplink.chip_limit", RATE(network.uplink_chip_bytes_per_s, SDLA_FIELD_UNLIMITED), "unlimited", "the most that one chip sends to other racks"},
  {"network.packet.payload", SIZE(network.packet.payload_bytes, 16, 0x1p24), "4096 B", "data in a full packet"},
  {"network.packet.overhead", SIZE(network.packet.overhead_bytes, 0, 4096), "0", "what else a packet takes on the wire"},
  {"network.packet.mark", TIME(network.packet.mark_s), "2 us", "the wait in a queue that marks a packet (ECN)"},
  {"network.packet.pause", TIME(network.packet.pause_s), "8 us", "the wait that pauses the port before (PFC)"},
  {"network.packet.timeout", REAL(network.packet.timeout_s, SDLA_SECONDS, 1e-9, 0.1), "20 us", "past a round trip, until a packet is resent or a port given up"},
  {"network.packet.loss", REAL(network.packet.loss, SDLA_UNITLESS, 0, 0.5), "0", "the chance that a packet, or its acknowledgement, is lost"},
  {"network.fault.ports", COUNT(network.fault.ports, 0, 8192), "0", "how many ports of one chip are slowed or failed"},
  {"network.fault.chip", COUNT(network.fault.chip, 0, SDLA_MAX_CHIPS), "0", "which chip"},
  {"network.fault.port", COUNT(network.fault.port, 0, 8192), "0", "the first of them; switched ports come before fixed ones"},
  {"network.fault.speed", REAL(network.fault.speed, SDLA_UNITLESS, 0, 1), "0", "the share of their rate that they keep"},
  {"network.fault.time", REAL(network.fault.time_s, SDLA_SECONDS, 0, 1000), "0", "when it strikes, from the start of each kernel"},

  {"host.overhead", TIME(host.overhead_s), "0", "added to each step of a server"},
  {"host.bandwidth", RATE(host.bytes_per_s, 0), "32 GB/s", "of the chip's link to host memory, each way"},
  {"host.power", REAL(host.power_w, SDLA_WATTS, 0, 1e6), "0", "one chip's share of hosts and switches; 0 for three quarters of power.limit"},
  {"host.rack_chips", COUNT(host.rack_chips, 0, SDLA_MAX_CHIPS), "0", "chips that stand in one rack; 0 for network.rack.chips"},

  {"power.idle", REAL(energy.idle_w, SDLA_WATTS, 0, 1e6), "0", "static power; a tenth of the limit by default"},
  {"energy.multiply_add", AT(energy.multiply_add_j), SDLA_JOULES, SDLA_FIELD_PER_FORMAT, 0, 1e-6, "0",
   "of one on the tensor unit; the default goes by the format's width"},
  {"energy.vector", ENERGY(vector_operation_j), "1 pJ", "of one operation in one lane of the vector unit"},
  {"energy.nonlinear", REAL(modes.nonlinear.operation_j, SDLA_JOULES, 0, 1e-6), "0.5 pJ", "of one operation in the non-linear unit"},
  {"energy.cim.share", REAL(modes.cim.energy_share, SDLA_UNITLESS, 0, 10), "0.25", "a multiply-add in memory, over one on the tensor unit"},
  {"energy.cim.load", REAL(modes.cim.load_byte_j, SDLA_JOULES_PER_BYTE, 0, 1e-6), "0.2 pJ/bit", "of writing weights into that memory"},
  {"energy.kv_engine", REAL(modes.kv_engine.byte_j, SDLA_JOULES_PER_BYTE, 0, 1e-6), "0.03 pJ/bit", "of compressing or expanding, by the wide values' bits"},
  {"energy.control", ENERGY(instruction_j), "50 pJ", "of making, queueing and synchronising one macro-instruction"},
  {"energy.dram", TRAFFIC(SDLA_DRAM_PORT), "4 pJ/bit", "of reading or writing DRAM"},
  {"energy.dram.local", TRAFFIC(SDLA_DRAM_LOCAL), "0.25 pJ/bit", "of reaching a cluster's own die, on non-uniform DRAM"},
  {"energy.dram.remote", TRAFFIC(SDLA_DRAM_REMOTE), "0.75 pJ/bit", "of reaching another die"},
  {"energy.noc", TRAFFIC(SDLA_MESH), "0.5 pJ/bit", "of crossing the global network"},
  {"energy.cluster.link", TRAFFIC(SDLA_CLUSTER_LINK), "0.1 pJ/bit", "of crossing a cluster's path to that network"},
  {"energy.cluster.sram", TRAFFIC(SDLA_CLUSTER_PORT), "0.5 pJ/bit", "of reading or writing a cluster's SRAM"},
  {"energy.cluster.noc", TRAFFIC(SDLA_CLUSTER_NOC), "0.25 pJ/bit", "of crossing between that SRAM and the tiles"},
  {"energy.network", TRAFFIC(SDLA_NETWORK), "8 pJ/bit", "of crossing one link between chips or switches"},
  {"energy.tile.sram", TRAFFIC(SDLA_TILE_PORT), "0.12 pJ/bit", "of reading or writing a tile's SRAM"},

  {"spikes.synapses", COUNT(spikes.synapses, 0, 1e15), "0", "that a neuromorphic chip holds; 0 for any other chip"},
  {"spikes.neurons", COUNT(spikes.neurons, 1, 1e15), "1", "that it holds"},
  {"spikes.chips", COUNT(spikes.chips, 1, 1e9), "1", "the most of them in one system"},
  {"spikes.steps", COUNT(spikes.steps, 1, 1e6), "1", "time steps for each sample"},
  {"spikes.activity", REAL(spikes.activity, SDLA_UNITLESS, 0, 1), "0", "the share of neurons that fire in a step"},
  {"spikes.step", REAL(spikes.step_s, SDLA_SECONDS, 1e-12, 1), "1 ns", "the shortest time step"},
  {"spikes.event", TIME(spikes.event_s), "0", "for a tile to pass a spike through a synapse, or to update a neuron"},
  {"spikes.event_energy", REAL(spikes.event_j, SDLA_JOULES, 0, 1e-6), "0", "of one spike at one synapse"},
  {"spikes.update_energy", REAL(spikes.update_j, SDLA_JOULES, 0, 1e-6), "0", "of one neuron in one step"},

  {"library.cached.activations", SIZE(library.cached_activation_bytes, 0, 0x1p40), "0",
   "a lone GEMM finds activations up to this size in cluster SRAM"},
  {"library.cached.weights", SIZE(library.cached_weight_bytes, 0, 0x1p40), "0", "and weights up to this"},
  {"library.split", OVERHEAD(SPLIT), "0", "before the parts of a split sum are added, as by a second kernel"},
  {"library.gemm.granule", COUNT(library.gemm_granule, 0, 4096), "0",
   "blocks are multiples of this along the result's longer side; 0 for any"},
  {"library.gemm.sum_stages", COUNT(library.gemm_sum_stages, 1, 2), "2",
   "1 if a tile stores one block of the result before it starts the next"},
  {"library.prefill.call", OVERHEAD(PREFILL_CALL), "0", "to set up attention on a prompt"},
  {"library.prefill.block", OVERHEAD(PREFILL_BLOCK), "0", "for a tile to take up each block of its queries"},
  {"library.prefill.heads", COUNT(library.prefill_heads, 0, 4096), "0",
   "the most heads in such a block; 0 for any"},
  {"library.prefill.rows", COUNT(library.prefill_rows, 0, 4096), "0",
   "the most queries in such a block; 0 for any"},
  {"library.prefill.pass", COUNT(library.prefill_pass, 0, 1), "0",
   "1 if a lone attention call on a prompt first passes over Q, K and V"},
  {"library.decode.call", OVERHEAD(DECODE_CALL), "0", "to set up attention for a decode step"},
  {"library.decode.block", OVERHEAD(DECODE_BLOCK), "0", "for a tile to take up each block of heads"},
  {"library.decode.head", OVERHEAD(DECODE_HEAD), "0", "the same for a head that is on its own; 0 for no difference"},
  {"library.decode.group", COUNT(library.decode_group, 0, 4096), "0",
   "the largest group of heads that shares its keys in a tile; 0 for any"},
};
/* clang-format on */

const int sdla_field_table_rows = SDLA_COUNT(sdla_field_table);

#include "sim/timing/demand.h"

#include "event/clock.h"
#include "isa/modes.h"
#include "machine/dies.h"
#include "sim/timing/gauge.h"

static void add_burden(sdla_profile *profile, int limiter, int amount, double units, double per_s, double latency_s) {
  sdla_burden *burden = profile->burdens;
  while (burden < profile->burdens + profile->burden_count && (burden->limiter != limiter || burden->shift)) burden++;
  if (burden == profile->burdens + profile->burden_count) profile->burden_count++;
  burden->limiter = limiter;
  burden->units[amount] += units;
  burden->ps_per_unit = per_s > 0 ? SDLA_PS_PER_S / per_s : 0;
  burden->latency_ps = latency_s * SDLA_PS_PER_S;
}

static void burden_resource(const sdla_chip *chip, sdla_profile *profile, sdla_resource resource, int amount,
                            double units) {
  const sdla_resource_spec *spec = &chip->resources[resource];
  add_burden(profile, (int)resource, amount, units, spec->bytes_per_s, spec->latency_s);
}

static void burden_engine(const sdla_chip *chip, sdla_profile *profile, int amount, double per_s) {
  sdla_engine engine = profile->instruction->engine;
  add_burden(profile, SDLA_LIMITER_OF_ENGINE + (int)engine, amount, 1, per_s, chip->engines[engine].latency_s);
}

/* How much of a transfer each instance of a resource carries, when the resource handles one copy for each member of
 * `copy_level` beneath the issuer. Inner instances that share a single copy, as the spread SRAM's ports do, split it.
 */
static double share_of(const sdla_kernel *kernel, sdla_level issuer, sdla_resource resource, sdla_level copy_level) {
  return (double)sdla_kernel_members(kernel, (sdla_level)sdla_max(issuer, copy_level)) /
         (double)sdla_kernel_members(kernel, (sdla_level)sdla_max(issuer, sdla_resources[resource].level));
}

/* Each cluster that takes part has some of the values on its own die, and the rest on the others. */
static void burden_dies(const sdla_plan *plan, sdla_profile *profile, const sdla_tensor *tensor, int amount,
                        sdla_level copy_level) {
  if (tensor->memory != SDLA_DRAM || !sdla_chip_has_dies(plan->chip)) return;
  sdla_level issuer = profile->instruction->level;
  for (sdla_resource resource = SDLA_DRAM_LOCAL; resource <= SDLA_DRAM_REMOTE; resource++) {
    double share = sdla_die_share(plan->chip, resource, issuer == SDLA_DEVICE ? 0 : tensor->homed);
    if (share > 0)
      burden_resource(plan->chip, profile, resource, amount,
                      share * share_of(plan->kernel, issuer, resource, (sdla_level)sdla_min(copy_level, SDLA_CLUSTER)));
  }
}

static sdla_status profile_transfer(const sdla_plan *plan, sdla_profile *profile, sdla_error *error) {
  const sdla_chip *chip = plan->chip;
  const sdla_instruction *instruction = profile->instruction;
  const sdla_tensor *to = &plan->kernel->tensors.items[instruction->operands[0].tensor];
  const sdla_tensor *from = &plan->kernel->tensors.items[instruction->operands[1].tensor];
  const sdla_route *route = sdla_chip_route_of(chip, instruction->engine, to->memory, from->memory);
  if (!route)
    return SDLA_REFUSE(error, "%s has no route from the %s memory to the %s memory",
                       sdla_engines[instruction->engine].name, sdla_memories[from->memory].name,
                       sdla_memories[to->memory].name);
  sdla_resource to_port = sdla_chip_port(chip, to->memory), from_port = sdla_chip_port(chip, from->memory);
  sdla_level issuer = instruction->level;
  burden_resource(chip, profile, to_port, SDLA_WRITTEN_BYTES, share_of(plan->kernel, issuer, to_port, to->level));
  profile->burdens[0].shift = instruction->shift;
  burden_resource(chip, profile, from_port, SDLA_READ_BYTES, share_of(plan->kernel, issuer, from_port, from->level));
  /* Casts happen at the inner end, so the path carries the outer memory's format. */
  int between = to->memory < from->memory ? SDLA_WRITTEN_BYTES : SDLA_READ_BYTES;
  bool leaves = to->memory != SDLA_TILE_SRAM || from->memory != SDLA_TILE_SRAM || instruction->shift;
  for (sdla_resource resource = 0; leaves && resource < SDLA_RESOURCE_COUNT; resource++) {
    if (!(route->crosses >> resource & 1) || resource == to_port || resource == from_port) continue;
    /* A multicast crosses each link once. */
    sdla_level copy_level = (sdla_level)sdla_min(to->level, sdla_resources[resource].level);
    burden_resource(chip, profile, resource, between, share_of(plan->kernel, issuer, resource, copy_level));
  }
  burden_dies(plan, profile, from, SDLA_READ_BYTES, to->level);
  burden_dies(plan, profile, to, SDLA_WRITTEN_BYTES, from->level);
  if (instruction->compressed)
    burden_engine(chip, profile, sdla_compressed_wide_operand(to->format), chip->modes.kv_engine.bytes_per_s);
  else
    burden_engine(chip, profile, between, chip->engines[instruction->engine].bytes_per_s);
  return SDLA_OK;
}

/* A load crosses its memory's port, and the networks between that and the issuer. */
static void profile_load(const sdla_plan *plan, sdla_profile *profile) {
  const sdla_instruction *load = profile->instruction;
  const sdla_tensor *tensor = &plan->kernel->tensors.items[load->operands[0].tensor];
  const sdla_memory_info *memory = &sdla_memories[tensor->memory];
  bool crossed[SDLA_RESOURCE_COUNT] = {
      [SDLA_MESH] = memory->level == SDLA_DEVICE,
      [SDLA_CLUSTER_LINK] = memory->level == SDLA_DEVICE && load->level > SDLA_DEVICE,
      [SDLA_CLUSTER_NOC] = memory->level < SDLA_TILE && load->level == SDLA_TILE,
  };
  crossed[memory->port] = true;
  for (sdla_resource resource = 0; resource < SDLA_RESOURCE_COUNT; resource++)
    if (crossed[resource])
      burden_resource(plan->chip, profile, resource, SDLA_READ_BYTES,
                      share_of(plan->kernel, load->level, resource, SDLA_DEVICE));
  burden_dies(plan, profile, tensor, SDLA_READ_BYTES, SDLA_DEVICE);
}

/* A message goes between its memory and the network's ports over the chip's global network. */
static void profile_message(const sdla_plan *plan, sdla_profile *profile) {
  sdla_memory memory = plan->kernel->tensors.items[profile->instruction->operands[0].tensor].memory;
  /* The spread SRAM is on every cluster, however few the kernel runs on. */
  double share = memory == SDLA_DRAM ? 1 : 1 / (double)plan->chip->clusters;
  burden_resource(plan->chip, profile, sdla_memories[memory].port, SDLA_MESSAGE_BYTES, share);
  if (memory != SDLA_DRAM) burden_resource(plan->chip, profile, SDLA_CLUSTER_LINK, SDLA_MESSAGE_BYTES, share);
  burden_resource(plan->chip, profile, SDLA_MESH, SDLA_MESSAGE_BYTES, 1);
  burden_engine(plan->chip, profile, SDLA_MESSAGE_BYTES, 0);
}

static sdla_status profile_arithmetic(const sdla_chip *chip, sdla_profile *profile, sdla_error *error) {
  const sdla_instruction *instruction = profile->instruction;
  if (instruction->opcode == SDLA_VECTOR) {
    profile->vector_work = sdla_work_of_expression(chip, instruction->expression, profile->formats);
  } else if (instruction->engine == SDLA_TENSOR_UNIT) {
    sdla_format format = sdla_work_slower_format(chip, profile->formats[1], profile->formats[2]);
    if (chip->tensor.depth[format] == 0)
      return SDLA_REFUSE(error, "the tensor unit lacks %s; use the vector unit", sdla_formats[format].name);
  }
  burden_resource(chip, profile, SDLA_TILE_PORT, SDLA_OPERAND_BYTES, 1);
  burden_engine(chip, profile, SDLA_UNIT_CYCLES, chip->clock_hz);
  return SDLA_OK;
}

static sdla_status make_profile(const sdla_plan *plan, sdla_profile *profile, sdla_error *error) {
  const sdla_instruction *instruction = profile->instruction;
  const sdla_engine_spec *engine = &plan->chip->engines[instruction->engine];
  if (instruction->queue >= engine->queues)
    return SDLA_REFUSE(error, "%s has no queue %d", sdla_engines[instruction->engine].name, instruction->queue);
  for (int i = 0; i < instruction->operand_count; i++)
    profile->formats[i] = plan->kernel->tensors.items[instruction->operands[i].tensor].format;
  if (instruction->opcode == SDLA_MATMUL || instruction->opcode == SDLA_VECTOR)
    SDLA_TRY(profile_arithmetic(profile->unit, profile, error));
  else if (instruction->opcode == SDLA_LOAD)
    profile_load(plan, profile);
  else if (instruction->opcode == SDLA_SEND || instruction->opcode == SDLA_RECEIVE)
    profile_message(plan, profile);
  else if (instruction->operand_count)
    SDLA_TRY(profile_transfer(plan, profile, error));
  double latency_ps = 0;
  for (int i = 0; i < profile->burden_count; i++) latency_ps += profile->burdens[i].latency_ps;
  profile->latency_ps = sdla_duration_ps(latency_ps);
  profile->issue_ps =
      sdla_duration_ps((engine->issue_s + plan->chip->library.overhead_s[instruction->overhead]) * SDLA_PS_PER_S);
  return SDLA_OK;
}

static void follow_mode(sdla_arena *arena, const sdla_plan *plan, const bool *in_path, sdla_tile_mode mode,
                        sdla_profile *profile) {
  const sdla_instruction *instruction = profile->instruction;
  profile->unit = plan->chip;
  if (mode == SDLA_MODE_GEMM) return;
  sdla_chip *unit = sdla_arena_copy(arena, plan->chip, 1, sizeof *unit);
  sdla_chip_in_mode(unit, mode);
  profile->unit = unit;
  for (int i = 0; i < instruction->operand_count; i++) {
    int32_t tensor = instruction->operands[i].tensor;
    profile->in_place[i] = in_path[tensor] || plan->kernel->tensors.items[tensor].memory == SDLA_CIM;
  }
}

sdla_status sdla_plan_make(sdla_arena *arena, const sdla_chip *chip, const sdla_kernel *kernel, sdla_plan *out,
                           sdla_error *error) {
  sdla_plan plan = {chip, kernel, SDLA_NEW(arena, sdla_profile, kernel->instructions.count), {0}};
  const bool *in_path = sdla_kernel_tensors_in_path(arena, chip, kernel);
  const sdla_tile_mode *modes = sdla_kernel_modes(arena, kernel);
  for (int32_t i = 0; i < kernel->instructions.count; i++) {
    sdla_profile *profile = &plan.profiles[i];
    profile->instruction = &kernel->instructions.items[i];
    profile->place = plan.counts[profile->instruction->level]++;
    follow_mode(arena, &plan, in_path, modes[i], profile);
    SDLA_TRY_IN(make_profile(&plan, profile, error), error, "instruction %d on %s", i + 1, chip->name);
    profile->gauge = sdla_gauge_create(arena, kernel, profile);
  }
  plan.variety = sdla_peers_survey(arena, kernel);
  *out = plan;
  return SDLA_OK;
}

/* A box lies within its tensor, so this cannot overflow. */
static int64_t rows_of(const int64_t *extents) { return extents[0] * extents[1] * extents[2]; }

static double bytes_of(sdla_format format, const sdla_box *box) {
  return (double)rows_of(box->extent) * (double)sdla_format_bytes(format, box->extent[SDLA_LAST_AXIS]);
}

static void measure_transfer(const sdla_profile *profile, const sdla_box *written, const sdla_box *read,
                             sdla_demand *out) {
  out->amounts[SDLA_WRITTEN_BYTES] = bytes_of(profile->formats[0], written);
  out->amounts[SDLA_READ_BYTES] = bytes_of(profile->formats[1], read);
}

static void measure_product(const sdla_chip *chip, const sdla_profile *profile, const sdla_issued *issued,
                            sdla_demand *out) {
  sdla_product_size size = {.m = rows_of(issued->extents),
                            .n = issued->extents[SDLA_LAST_AXIS],
                            .k = issued->boxes[1].shape[SDLA_LAST_AXIS],
                            .c = profile->formats[0],
                            .a = profile->formats[1],
                            .b = profile->formats[2],
                            .accumulates = issued->scalars[0] != 0,
                            .in_place = {profile->in_place[0], profile->in_place[1], profile->in_place[2]}};
  sdla_product_work work = sdla_work_of_product(chip, profile->instruction->engine, &size);
  out->amounts[SDLA_OPERAND_BYTES] = work.port_bytes;
  out->amounts[SDLA_UNIT_CYCLES] = work.cycles;
  out->loaded_bytes = work.loaded_bytes;
  out->multiply_adds = sdla_size_multiply(size.m * size.n, size.k);
}

static void measure_expression(const sdla_chip *chip, const sdla_profile *profile, const sdla_issued *issued,
                               sdla_demand *out) {
  int64_t rows = rows_of(issued->extents), columns = issued->extents[SDLA_LAST_AXIS];
  sdla_vector_work work = profile->vector_work;
  for (int i = 0; i < profile->instruction->operand_count; i++)
    if (!profile->in_place[i]) out->amounts[SDLA_OPERAND_BYTES] += bytes_of(profile->formats[i], &issued->boxes[i]);
  out->amounts[SDLA_UNIT_CYCLES] = sdla_work_vector_cycles(chip, work, rows, columns);
  out->vector_operations = (work.per_element * (double)columns + work.per_row) * (double)rows;
}

void sdla_demand_measure(const sdla_profile *profile, const sdla_issued *issued, sdla_demand *out) {
  const sdla_box *boxes = issued->boxes;
  *out = (sdla_demand){0};
  if (sdla_opcode_has_peer(profile->instruction->opcode)) {
    out->amounts[SDLA_MESSAGE_BYTES] = (double)sdla_message_bytes(profile->formats[0], issued);
    out->amounts[SDLA_MESSAGE_PLACES] = (double)sdla_peer_places(profile->instruction, issued->scalars[0]);
    return;
  }
  if (issued->empty) return;
  switch (profile->instruction->opcode) {
  case SDLA_COPY: measure_transfer(profile, &boxes[0], &boxes[1], out); break;
  case SDLA_LOAD: out->amounts[0] = out->amounts[1] = sizeof(int32_t); break;
  case SDLA_GATHER: measure_transfer(profile, &boxes[0], &boxes[0], out); break;
  case SDLA_SCATTER: measure_transfer(profile, &boxes[1], &boxes[1], out); break;
  case SDLA_MATMUL: measure_product(profile->unit, profile, issued, out); break;
  default: measure_expression(profile->unit, profile, issued, out); break;
  }
}

#include "sim/timing/gauge.h"

static bool varies(const sdla_kernel *kernel, sdla_register source) {
  return source != SDLA_NO_REGISTER &&
         !sdla_is_index(source - sdla_first_constant(&kernel->registers), kernel->registers.constants.count);
}

static void add_size(sdla_arena *arena, sdla_gauge *gauge, sdla_register source) {
  SDLA_EACH (known, gauge->sizes)
    if (*known == source) return;
  if (varies(gauge->kernel, source)) *SDLA_PUSH(arena, gauge->sizes) = source;
}

static void add_operand(sdla_arena *arena, sdla_gauge *gauge, int number) {
  const sdla_operand *operand = &gauge->profile->instruction->operands[number];
  const sdla_tensor *tensor = &gauge->kernel->tensors.items[operand->tensor];
  gauge->forgets |= tensor->within != 0;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) add_size(arena, gauge, operand->extent[axis]);
  for (int axis = 0; axis <= SDLA_MAX_RANK; axis++) {
    sdla_register source = axis < SDLA_MAX_RANK ? operand->start[axis] : operand->stage;
    int block_values = axis == SDLA_LAST_AXIS ? sdla_formats[tensor->format].block_values : 1;
    if (varies(gauge->kernel, source))
      *SDLA_PUSH(arena, gauge->places) =
          (sdla_gauge_place){source, (int8_t)number, (int8_t)axis, (int16_t)block_values};
  }
}

sdla_gauge *sdla_gauge_create(sdla_arena *arena, const sdla_kernel *kernel, const sdla_profile *profile) {
  const sdla_instruction *instruction = profile->instruction;
  sdla_gauge *gauge = SDLA_NEW(arena, sdla_gauge, 1);
  gauge->kernel = kernel;
  gauge->profile = profile;
  gauge->accumulates = instruction->opcode == SDLA_MATMUL ? instruction->scalars[0] : SDLA_NO_REGISTER;
  if (sdla_opcode_has_peer(instruction->opcode)) add_size(arena, gauge, instruction->scalars[0]);
  for (int i = 0; i < instruction->operand_count; i++) add_operand(arena, gauge, i);
  int64_t *words = SDLA_NEW(arena, int64_t, SDLA_GAUGE_READINGS * (gauge->sizes.count + gauge->places.count));
  for (int i = 0; i < SDLA_GAUGE_READINGS; i++) {
    gauge->readings[i].sizes = words;
    gauge->readings[i].lasts = (uint64_t *)words + gauge->sizes.count;
    words += gauge->sizes.count + gauge->places.count;
  }
  return gauge;
}

static const sdla_reading *measure(const sdla_gauge *gauge, const int64_t *registers, sdla_reading *out) {
  const sdla_instruction *instruction = gauge->profile->instruction;
  sdla_issued issued;
  if (!sdla_instruction_resolve(gauge->kernel, instruction, registers, &issued)) return NULL;
  sdla_demand_measure(gauge->profile, &issued, &out->demand);
  out->known = !gauge->forgets;
  out->empty = issued.empty;
  out->accumulates = gauge->accumulates != SDLA_NO_REGISTER && registers[gauge->accumulates];
  for (int32_t i = 0; i < gauge->sizes.count; i++) out->sizes[i] = registers[gauge->sizes.items[i]];
  for (int32_t i = 0; i < gauge->places.count && !issued.empty; i++) {
    sdla_gauge_place place = gauge->places.items[i];
    const sdla_tensor *tensor = &gauge->kernel->tensors.items[instruction->operands[place.operand].tensor];
    out->lasts[i] = (uint64_t)(place.axis < SDLA_MAX_RANK
                                   ? tensor->shape[place.axis] - issued.boxes[place.operand].extent[place.axis]
                                   : tensor->stages - 1);
  }
  return out;
}

const sdla_reading *sdla_gauge_read(sdla_gauge *gauge, const int64_t *registers) {
  bool accumulates = gauge->accumulates != SDLA_NO_REGISTER && registers[gauge->accumulates];
  uint64_t hash = 0;
  for (int32_t i = 0; i < gauge->sizes.count; i++)
    hash = (hash + (uint64_t)registers[gauge->sizes.items[i]]) * UINT64_C(0x9e3779b97f4a7c15);
  sdla_reading *reading = &gauge->readings[((hash >> 62) + accumulates) % SDLA_GAUGE_READINGS];
  bool same = reading->known & (reading->accumulates == accumulates);
  for (int32_t i = 0; i < gauge->sizes.count; i++) same &= reading->sizes[i] == registers[gauge->sizes.items[i]];
  for (int32_t i = 0; i < gauge->places.count && !reading->empty; i++) {
    sdla_gauge_place place = gauge->places.items[i];
    same &= (uint64_t)registers[place.source] <= reading->lasts[i];
    if (place.block_values > 1) same &= registers[place.source] % place.block_values == 0;
  }
  return same ? reading : measure(gauge, registers, reading);
}

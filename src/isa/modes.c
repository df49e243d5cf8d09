#include "isa/modes.h"

#include "isa/verify.h"

/* Goes through the instructions in the order of a kernel's text. Start from {kernel}. */
typedef struct {
  const sdla_kernel *kernel;
  sdla_level level;
  int32_t next, depth;
  sdla_tile_mode set[SDLA_MAX_QUEUES];
  const sdla_instruction *instruction;
  sdla_tile_mode mode; /* of that */
} reading;

static bool read_on(reading *self) {
  for (; self->level < SDLA_LEVEL_COUNT; self->level++, self->next = 0)
    for (const sdla_code *code = &self->kernel->code[self->level]; self->next < code->count;) {
      const sdla_operation *operation = &code->items[self->next++];
      self->depth += (operation->kind == SDLA_LOOP || operation->kind == SDLA_IF) -
                     (operation->kind == SDLA_END_LOOP || operation->kind == SDLA_END_IF);
      if (operation->kind != SDLA_ISSUE) continue;
      const sdla_instruction *issued = self->instruction = &self->kernel->instructions.items[operation->target];
      if (issued->mode) self->set[issued->queue] = issued->mode;
      self->mode =
          issued->engine == SDLA_TENSOR_UNIT && self->set[issued->queue] ? self->set[issued->queue] : SDLA_MODE_GEMM;
      return true;
    }
  return false;
}

const sdla_tile_mode *sdla_kernel_modes(sdla_arena *arena, const sdla_kernel *kernel) {
  sdla_tile_mode *modes = SDLA_NEW(arena, sdla_tile_mode, kernel->instructions.count);
  for (int32_t i = 0; i < kernel->instructions.count; i++) modes[i] = SDLA_MODE_GEMM;
  for (reading at = {kernel}; read_on(&at);) modes[at.instruction - kernel->instructions.items] = at.mode;
  return modes;
}

const bool *sdla_kernel_tensors_in_path(sdla_arena *arena, const sdla_chip *chip, const sdla_kernel *kernel) {
  bool *in_path = SDLA_NEW(arena, bool, kernel->tensors.count);
  int64_t room_bytes = chip->modes.path_bytes;
  if (room_bytes == 0) return in_path;
  for (int32_t i = 0; i < kernel->tensors.count; i++) in_path[i] = kernel->tensors.items[i].memory == SDLA_TILE_SRAM;
  for (reading at = {kernel}; read_on(&at);)
    for (int i = 0; i < at.instruction->operand_count; i++)
      in_path[at.instruction->operands[i].tensor] &= at.mode == SDLA_MODE_FUSED;
  for (int32_t i = 0; i < kernel->tensors.count; i++) {
    int64_t bytes = sdla_kernel_tensor_bytes(kernel, &kernel->tensors.items[i]);
    in_path[i] &= bytes <= room_bytes;
    if (in_path[i]) room_bytes -= bytes;
  }
  return in_path;
}

sdla_status sdla_chip_require_kv_engine(const sdla_chip *chip, sdla_error *error) {
  SDLA_REQUIRE(chip->modes.kv_engine.bytes_per_s > 0, error,
               "chip %s has no KV compression engine; use another chip, or give it one, as by --set "
               "tile.kv_engine.bandwidth=2048B/cycle",
               chip->name);
  return SDLA_OK;
}

static const sdla_tensor *tensor_of(const sdla_kernel *kernel, const sdla_instruction *instruction, int operand) {
  return &kernel->tensors.items[instruction->operands[operand].tensor];
}

static sdla_status verify_compressed(const sdla_chip *chip, const sdla_kernel *kernel, const sdla_instruction *copy,
                                     sdla_error *error) {
  SDLA_TRY(sdla_chip_require_kv_engine(chip, error));
  int side = sdla_compressed_wide_operand(tensor_of(kernel, copy, 0)->format);
  const sdla_tensor *wide = tensor_of(kernel, copy, side), *packed = tensor_of(kernel, copy, !side);
  SDLA_REQUIRE(copy->engine == SDLA_TILE_DMA && wide->memory == SDLA_TILE_SRAM &&
                   !sdla_format_is_narrow(wide->format) && (packed->format == SDLA_INT2 || packed->format == SDLA_INT4),
               error,
               "a compressed copy runs on tile.dma, between int2 or int4 and 16 bits or more in the tile's SRAM");
  return SDLA_OK;
}

static bool works_on_array(const sdla_instruction *instruction) {
  return instruction->engine == SDLA_TENSOR_UNIT && instruction->opcode != SDLA_NOP;
}

typedef bool modes_by_queue[SDLA_MAX_QUEUES][SDLA_MODE_COUNT];

/* The queues share one array, and nothing orders one's change of mode against another's work. */
static sdla_status verify_one_array(const reading *at, modes_by_queue worked, sdla_error *error) {
  for (int queue = 0; queue < SDLA_MAX_QUEUES; queue++)
    for (sdla_tile_mode other = 0; other < SDLA_MODE_COUNT; other++)
      SDLA_REQUIRE(!worked[queue][other] || queue == at->instruction->queue || other == at->mode, error,
                   "it is in the %s mode, and queue %d of the same array works in the %s mode; set the same mode on "
                   "both, or use one queue",
                   sdla_mode_names[at->mode], queue, sdla_mode_names[other]);
  return SDLA_OK;
}

static sdla_status verify_mode(const sdla_chip *chip, const reading *at, modes_by_queue worked, sdla_error *error) {
  const sdla_kernel *kernel = at->kernel;
  const sdla_instruction *instruction = at->instruction;
  if (instruction->compressed) return verify_compressed(chip, kernel, instruction, error);
  if (instruction->mode) {
    SDLA_REQUIRE(instruction->engine == SDLA_TENSOR_UNIT, error, "only tile.tensor has modes");
    SDLA_REQUIRE(!at->depth, error, "a mode is set outside loops and branches; move this before them");
    return sdla_chip_require_mode(chip, instruction->mode, error);
  }
  for (int i = 0; i < instruction->operand_count; i++)
    SDLA_REQUIRE(tensor_of(kernel, instruction, i)->memory != SDLA_CIM ||
                     (at->mode == SDLA_MODE_CIM && i == 2 && !instruction->transposed),
                 error, "%s is in cim, so it can only be the untransposed B of a matmul after `mode cim`",
                 tensor_of(kernel, instruction, i)->name);
  if (!works_on_array(instruction)) return SDLA_OK;
  SDLA_REQUIRE(instruction->opcode != SDLA_VECTOR || at->mode == SDLA_MODE_FUSED, error,
               "tile.tensor cannot do a vector instruction, except after `mode fused`");
  for (int i = 1; i <= 2 && at->mode == SDLA_MODE_CIM; i++) {
    const sdla_tensor *factor = tensor_of(kernel, instruction, i);
    SDLA_REQUIRE(sdla_formats[factor->format].element.bits <= SDLA_CIM_BITS, error,
                 "the cim mode takes factors of up to %d bits, and %s is %s", SDLA_CIM_BITS, factor->name,
                 sdla_formats[factor->format].name);
  }
  return at->mode == SDLA_MODE_GEMM ? SDLA_OK : verify_one_array(at, worked, error);
}

sdla_status sdla_modes_verify(const sdla_chip *chip, const sdla_kernel *kernel, int32_t *blamed, sdla_error *error) {
  modes_by_queue worked = {0};
  for (reading at = {kernel}; read_on(&at);) worked[at.instruction->queue][at.mode] |= works_on_array(at.instruction);
  for (reading at = {kernel}; read_on(&at);) {
    *blamed = (int32_t)(at.instruction - kernel->instructions.items);
    SDLA_TRY(verify_mode(chip, &at, worked, error));
  }
  return SDLA_OK;
}

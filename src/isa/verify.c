/* The static rules of buffers, kernels and calls. */
#include "isa/verify.h"

#include "base/caret.h"
#include "isa/modes.h"
#include "isa/peers.h"

#include <inttypes.h>

static int64_t capacity_bytes(const sdla_chip *chip, sdla_memory memory) {
  if (memory == SDLA_DRAM) return chip->dram_bytes;
  if (memory == SDLA_CIM) return sdla_size_multiply(chip->modes.cim.bytes, chip->clusters * chip->tiles_per_cluster);
  if (memory == SDLA_SPREAD_SRAM) return sdla_chip_spread_bytes(chip);
  return memory == SDLA_CLUSTER_SRAM ? chip->cluster_sram_bytes : chip->tile_sram_bytes;
}

static bool is_global(sdla_memory memory) { return sdla_memories[memory].level == SDLA_DEVICE; }

/* Also gives each SRAM's share of the spread buffers. */
static sdla_status verify_buffers(const sdla_chip *chip, const sdla_program *program, int64_t *spread_bytes,
                                  sdla_error *error) {
  int64_t bytes[SDLA_MEMORY_COUNT] = {0};
  SDLA_EACH (buffer, program->buffers) {
    SDLA_REQUIRE(sdla_is_index(buffer->role, SDLA_ROLE_COUNT) && sdla_is_index(buffer->format, SDLA_STORAGE_COUNT) &&
                     sdla_is_index(buffer->values, SDLA_MAX_VALUES + 1),
                 error, "buffer %s has an impossible role, format or length", buffer->name);
    SDLA_REQUIRE(is_global(buffer->memory), error, "buffer %s must be in dram, spread or pinned", buffer->name);
    SDLA_REQUIRE(buffer->memory != SDLA_CIM || buffer->role == SDLA_WEIGHT, error,
                 "buffer %s is in cim, so it must be a weight", buffer->name);
    sdla_memory memory = sdla_memory_is_spread(buffer->memory) ? SDLA_SPREAD_SRAM : buffer->memory;
    bytes[memory] = sdla_size_add(bytes[memory], sdla_format_bytes(buffer->format, buffer->values));
  }
  for (sdla_memory memory = 0; memory < SDLA_MEMORY_COUNT; memory++)
    if (bytes[memory] > capacity_bytes(chip, memory))
      return SDLA_FAIL(error, SDLA_DOES_NOT_FIT, "the buffers in %s take %" PRId64 " B, and chip %s has %" PRId64 " B",
                       sdla_memories[memory].name, bytes[memory], chip->name, capacity_bytes(chip, memory));
  *spread_bytes = sdla_divide_up(bytes[SDLA_SPREAD_SRAM], sdla_chip_spread_hosts(chip));
  return SDLA_OK;
}

static sdla_status verify_shape(const sdla_tensor *tensor, sdla_error *error) {
  SDLA_REQUIRE(sdla_is_index(tensor->format, SDLA_STORAGE_COUNT) && sdla_is_index(tensor->memory, SDLA_MEMORY_COUNT) &&
                   sdla_is_index(tensor->level, SDLA_LEVEL_COUNT) && sdla_is_index(tensor->rank, SDLA_MAX_RANK + 1),
               error, "its format, memory, level or rank is unknown");
  int block = sdla_formats[tensor->format].block_values;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
    int64_t extent = tensor->shape[axis], stride = tensor->strides[axis];
    SDLA_REQUIRE(sdla_is_index(extent, SDLA_MAX_VALUES + 1) && stride >= 0 &&
                     (extent == 1 || axis >= SDLA_MAX_RANK - tensor->rank),
                 error, "an extent or a stride is out of range");
    SDLA_REQUIRE(block == 1 || extent == 1 || (axis == SDLA_LAST_AXIS ? stride == 1 : stride % block == 0), error,
                 "in %s, rows must be contiguous and start on blocks of %d values", sdla_formats[tensor->format].name,
                 block);
  }
  SDLA_REQUIRE(sdla_tensor_span(tensor) <= SDLA_MAX_VALUES, error, "it spans more than 2^56 values");
  return SDLA_OK;
}

static sdla_status verify_tensor(const sdla_tensor *tensor, bool among_parameters, sdla_error *error) {
  SDLA_TRY(verify_shape(tensor, error));
  if (tensor->parameter) {
    SDLA_REQUIRE(among_parameters, error, "parameters must come first");
    SDLA_REQUIRE(is_global(tensor->memory) && tensor->level == SDLA_DEVICE && tensor->stages == 1, error,
                 "a parameter is in dram or spread, of the device level, and has one stage");
    return SDLA_OK;
  }
  SDLA_REQUIRE(!is_global(tensor->memory), error, "a kernel's own tensor is in cluster or tile; make this a parameter");
  SDLA_REQUIRE(tensor->level >= sdla_memories[tensor->memory].level, error, "a tensor in %s cannot belong to the %s",
               sdla_memories[tensor->memory].name, sdla_level_names[tensor->level]);
  SDLA_REQUIRE(tensor->stages >= 1 && tensor->stages <= SDLA_MAX_STAGES, error, "it must have from 1 to %d stages",
               SDLA_MAX_STAGES);
  SDLA_REQUIRE(tensor->address >= 0 && sdla_tensor_is_dense(tensor), error,
               "a kernel's own tensor is dense, and its address is not negative");
  return SDLA_OK;
}

static int64_t end_of(const sdla_kernel *kernel, const sdla_tensor *tensor) {
  return sdla_size_add(tensor->address, sdla_kernel_tensor_bytes(kernel, tensor));
}

/* The reserved bytes may lie on either side of the tensors. */
static sdla_status verify_placement(const sdla_chip *chip, const sdla_kernel *kernel, sdla_memory memory,
                                    int64_t reserved_bytes, sdla_error *error) {
  int64_t lowest = SDLA_TOO_LARGE, highest = 0;
  const sdla_tensor *last = NULL;
  SDLA_EACH (tensor, kernel->tensors) {
    if (tensor->memory != memory) continue;
    int64_t end = end_of(kernel, tensor);
    for (const sdla_tensor *other = kernel->tensors.items; other < tensor; other++)
      SDLA_REQUIRE(
          other->memory != memory || sdla_max(tensor->address, other->address) >= sdla_min(end, end_of(kernel, other)),
          error, "tensors %s and %s overlap in %s SRAM", other->name, tensor->name, sdla_memories[memory].name);
    lowest = sdla_min(lowest, tensor->address);
    if (end >= highest) last = tensor;
    highest = sdla_max(highest, end);
  }
  if (!last) return SDLA_OK;
  int64_t needed = sdla_size_add(highest, sdla_max(0, reserved_bytes - lowest));
  if (needed <= capacity_bytes(chip, memory)) return SDLA_OK;
  return SDLA_FAIL(error, SDLA_DOES_NOT_FIT,
                   "%s SRAM is over by %" PRId64 " B: it has %" PRId64 " B, tensor %s ends at %" PRId64
                   ", and spread buffers take %" PRId64 " B",
                   sdla_memories[memory].name, needed - capacity_bytes(chip, memory), capacity_bytes(chip, memory),
                   last->name, highest, reserved_bytes);
}

static sdla_status verify_semaphores(const sdla_chip *chip, const sdla_kernel *kernel, sdla_error *error) {
  int64_t counters[SDLA_LEVEL_COUNT] = {0};
  SDLA_EACH (semaphore, kernel->semaphores) {
    SDLA_REQUIRE(sdla_is_index(semaphore->level, SDLA_LEVEL_COUNT) && semaphore->ring >= 1 &&
                     semaphore->ring <= SDLA_MAX_RING && semaphore->initial >= 0,
                 error, "semaphore %s has an impossible level, ring or initial count", semaphore->name);
    counters[semaphore->level] += semaphore->ring;
  }
  for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++)
    if (counters[level] > chip->control.semaphores)
      return SDLA_FAIL(error, SDLA_DOES_NOT_FIT, "it uses %" PRId64 " semaphores in each %s, and chip %s has %" PRId64,
                       counters[level], sdla_level_names[level], chip->name, chip->control.semaphores);
  return SDLA_OK;
}

/* `waiters` has, for each semaphore, the first instruction that waits on it. */
static sdla_status verify_sole_waiter(const sdla_kernel *kernel, const sdla_instruction *instruction,
                                      const sdla_instruction **waiters, sdla_error *error) {
  for (int i = 0; i < instruction->wait_count; i++) {
    int32_t semaphore = instruction->waits[i].semaphore;
    const sdla_instruction *first = waiters[semaphore] ? waiters[semaphore] : instruction;
    waiters[semaphore] = first;
    SDLA_REQUIRE(first->engine == instruction->engine && first->queue == instruction->queue, error,
                 "only one queue may wait on %s, and %s.%d already does; use another semaphore",
                 kernel->semaphores.items[semaphore].name, sdla_engines[first->engine].name, first->queue);
  }
  return SDLA_OK;
}

static sdla_status blame(const sdla_kernel *kernel, int instruction, sdla_status status, sdla_error *error) {
  if (status != SDLA_OK)
    sdla_error_point_to_line(error, kernel->source ? kernel->source : kernel->name, kernel->source_text,
                             kernel->source ? kernel->instructions.items[instruction].line : instruction + 1);
  return status;
}

static sdla_status verify_instructions(const sdla_chip *chip, const sdla_kernel *kernel, sdla_error *error) {
  const sdla_instruction *waiters[SDLA_MAX_SEMAPHORES];
  for (int i = 0; i < kernel->semaphores.count; i++) waiters[i] = NULL;
  for (int i = 0; i < kernel->instructions.count; i++) {
    const sdla_instruction *instruction = &kernel->instructions.items[i];
    sdla_status status = sdla_instruction_verify(chip, kernel, instruction, error);
    if (status == SDLA_OK) status = verify_sole_waiter(kernel, instruction, waiters, error);
    SDLA_TRY(blame(kernel, i, status, error));
  }
  return SDLA_OK;
}

static sdla_status verify_register_count(const sdla_registers *registers, sdla_error *error) {
  int64_t fixed = (int64_t)sdla_first_constant(registers) + registers->constants.count;
  SDLA_REQUIRE(registers->count >= fixed && registers->count <= SDLA_MAX_REGISTERS, error,
               "there are %d registers, and there must be from %" PRId64 " to %d", registers->count, fixed,
               SDLA_MAX_REGISTERS);
  return SDLA_OK;
}

static sdla_status verify_declarations(const sdla_chip *chip, const sdla_kernel *kernel, int64_t spread_bytes,
                                       sdla_error *error) {
  if (!sdla_is_index(kernel->clusters - 1, chip->clusters) ||
      !sdla_is_index(kernel->tiles - 1, chip->tiles_per_cluster))
    return SDLA_FAIL(error, SDLA_DOES_NOT_FIT,
                     "it runs on %d clusters of %d tiles, and chip %s has %" PRId64 " of %" PRId64, kernel->clusters,
                     kernel->tiles, chip->name, chip->clusters, chip->tiles_per_cluster);
  SDLA_REQUIRE(kernel->tensors.count <= SDLA_MAX_TENSORS && kernel->semaphores.count <= SDLA_MAX_SEMAPHORES, error,
               "a kernel has at most %d tensors and %d semaphores", SDLA_MAX_TENSORS, SDLA_MAX_SEMAPHORES);
  SDLA_TRY(verify_register_count(&kernel->registers, error));
  int32_t parameters = sdla_kernel_parameter_count(kernel);
  for (int i = 0; i < kernel->tensors.count; i++)
    SDLA_TRY_IN(verify_tensor(&kernel->tensors.items[i], i < parameters, error), error, "tensor %s",
                kernel->tensors.items[i].name);
  for (sdla_memory memory = SDLA_CLUSTER_SRAM; memory <= SDLA_TILE_SRAM; memory++)
    SDLA_TRY(verify_placement(chip, kernel, memory, memory == sdla_chip_spread_host(chip) ? spread_bytes : 0, error));
  return verify_semaphores(chip, kernel, error);
}

static sdla_status verify_kernel(const sdla_chip *chip, const sdla_program *program, const sdla_kernel *kernel,
                                 int64_t spread_bytes, sdla_error *error) {
  SDLA_TRY_IN(verify_declarations(chip, kernel, spread_bytes, error), error, "kernel %s", kernel->name);
  SDLA_TRY(verify_instructions(chip, kernel, error));
  for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++)
    SDLA_TRY_IN(sdla_code_verify(program, kernel, level, error), error, "kernel %s", kernel->name);
  int32_t blamed = 0;
  sdla_status status = sdla_modes_verify(chip, kernel, &blamed, error);
  return blame(kernel, blamed, status, error);
}

static sdla_status verify_binding(const sdla_program *program, const sdla_tensor *parameter, sdla_binding binding,
                                  sdla_error *error) {
  SDLA_REQUIRE(sdla_is_index(binding.buffer, program->buffers.count) &&
                   sdla_is_index(binding.offset, program->registers.count),
               error, "parameter %s is bound to a buffer or a register that does not exist", parameter->name);
  const sdla_buffer *buffer = &program->buffers.items[binding.buffer];
  SDLA_REQUIRE(buffer->format == parameter->format && buffer->memory == parameter->memory, error,
               "parameter %s is %s in %s, and buffer %s is %s in %s", parameter->name,
               sdla_formats[parameter->format].name, sdla_memories[parameter->memory].name, buffer->name,
               sdla_formats[buffer->format].name, sdla_memories[buffer->memory].name);
  return SDLA_OK;
}

static sdla_status verify_call(const sdla_program *program, const sdla_call *call, sdla_error *error) {
  const sdla_kernel *kernel = &program->kernels.items[call->kernel];
  bool sound = call->useful_flop == SDLA_NO_REGISTER || sdla_is_index(call->useful_flop, program->registers.count);
  for (int i = 0; i < kernel->registers.arguments.count; i++)
    sound &= sdla_is_index(call->arguments[i], program->registers.count);
  SDLA_REQUIRE(sound, error, "it passes a register that does not exist");
  int32_t parameters = sdla_kernel_parameter_count(kernel);
  bool on_weights = false;
  for (int i = 0; i < parameters; i++) {
    SDLA_TRY(verify_binding(program, &kernel->tensors.items[i], call->bindings[i], error));
    on_weights |= program->buffers.items[call->bindings[i].buffer].role == SDLA_WEIGHT;
  }
  if (!on_weights) return SDLA_OK;
  SDLA_EACH (instruction, kernel->instructions) {
    if (!sdla_instruction_output_count(instruction) || instruction->operands[0].tensor >= parameters) continue;
    const sdla_buffer *buffer = &program->buffers.items[call->bindings[instruction->operands[0].tensor].buffer];
    SDLA_REQUIRE(buffer->role != SDLA_WEIGHT, error, "it writes buffer %s, which is a weight", buffer->name);
  }
  return SDLA_OK;
}

sdla_status sdla_program_verify(const sdla_chip *chip, const sdla_program *program, sdla_error *error) {
  SDLA_TRY(sdla_chip_check_programmable(chip, error));
  int64_t spread_bytes;
  SDLA_TRY(verify_buffers(chip, program, &spread_bytes, error));
  SDLA_EACH (kernel, program->kernels) SDLA_TRY(verify_kernel(chip, program, kernel, spread_bytes, error));
  SDLA_TRY_IN(verify_register_count(&program->registers, error), error, "the main program");
  for (int i = 0; i < program->calls.count; i++) {
    const sdla_call *call = &program->calls.items[i];
    SDLA_REQUIRE(sdla_is_index(call->kernel, program->kernels.count), error, "call %d names no kernel", i + 1);
    SDLA_TRY_IN(verify_call(program, call, error), error, "call %d, of %s", i + 1,
                program->kernels.items[call->kernel].name);
  }
  SDLA_TRY(sdla_code_verify(program, NULL, SDLA_DEVICE, error));
  return sdla_peers_verify_program(chip, program, error);
}

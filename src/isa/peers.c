#include "isa/peers.h"

#include "isa/verify.h"

#include <inttypes.h>

/* Marks the registers that depend on a marked one. Returns whether it marked any. */
static bool spread(const sdla_code *code, bool *marked, sdla_kernel_variety *found) {
  bool grew = false;
  SDLA_EACH (operation, *code) {
    bool branches = operation->kind == SDLA_IF || operation->kind == SDLA_BREAK;
    if (operation->kind > SDLA_LOOP && !branches) continue;
    if (!marked[operation->a] && !(operation->kind <= SDLA_EQUAL && marked[operation->b])) continue;
    found->reads_chip = true;
    found->steered |= operation->kind > SDLA_EQUAL;
    if (branches || marked[operation->result]) continue;
    grew = marked[operation->result] = true;
  }
  return grew;
}

static void survey_instruction(const sdla_instruction *instruction, const bool *marked, sdla_kernel_variety *found) {
  found->communicates |= sdla_engine_is_of_network(instruction->engine);
  for (int i = 0; i < instruction->scalar_count; i++) {
    found->reads_chip |= marked[instruction->scalars[i]];
    found->steered |= marked[instruction->scalars[i]] &&
                      (instruction->opcode == SDLA_MATMUL || sdla_opcode_has_peer(instruction->opcode));
  }
  for (int i = 0; i < instruction->operand_count; i++) {
    const sdla_operand *operand = &instruction->operands[i];
    for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
      found->steered |= operand->extent[axis] != SDLA_NO_REGISTER && marked[operand->extent[axis]];
      found->reads_chip |= marked[operand->start[axis]] || marked[operand->stage] || found->steered;
    }
  }
}

sdla_kernel_variety sdla_peers_survey(sdla_arena *arena, const sdla_kernel *kernel) {
  sdla_kernel_variety found = {0};
  bool *marked = SDLA_NEW(arena, bool, kernel->registers.count);
  marked[SDLA_CHIP_REGISTER] = true;
  /* Only a chain of assignments that runs backwards needs many sweeps, and it is safe to assume the worst of one. */
  enum { MOST_SWEEPS = 64 };
  bool grew = true;
  for (int sweep = 0; grew && sweep < MOST_SWEEPS; sweep++) {
    grew = false;
    for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++) grew |= spread(&kernel->code[level], marked, &found);
  }
  found.steered |= grew;
  SDLA_EACH (instruction, kernel->instructions) survey_instruction(instruction, marked, &found);
  return found;
}

sdla_status sdla_peers_verify_instruction(const sdla_kernel *kernel, const sdla_instruction *instruction,
                                          sdla_error *error) {
  const char *name = sdla_opcode_names[instruction->opcode], *engine = sdla_engines[instruction->engine].name;
  SDLA_REQUIRE(instruction->level == SDLA_DEVICE, error, "only device code can use the network");
  if (instruction->opcode == SDLA_NOP) return SDLA_OK;
  SDLA_REQUIRE(sdla_opcode_has_peer(instruction->opcode) &&
                   instruction->engine == (instruction->opcode == SDLA_RECEIVE ? SDLA_RECEIVE_UNIT : SDLA_SEND_UNIT),
               error, "%s cannot do a %s", engine, name);
  SDLA_REQUIRE(instruction->group_size > 0 && instruction->group_stride > 0, error, "its group has no chips");
  for (int i = 0; instruction->opcode == SDLA_NOTIFY && i < instruction->signal_count; i++) {
    const sdla_semaphore *semaphore = &kernel->semaphores.items[instruction->signals[i].semaphore];
    SDLA_REQUIRE(semaphore->level == SDLA_DEVICE && semaphore->ring == 1, error,
                 "a notify signals a device's semaphore of one counter, and %s is not one", semaphore->name);
  }
  return SDLA_OK;
}

sdla_status sdla_peers_verify_count(const sdla_chip *chip, int64_t chips, sdla_error *error) {
  int64_t most = sdla_network_chips(&chip->network);
  SDLA_REQUIRE(chips == 1 || most > 1, error,
               "chip %s has no network, so it cannot be one of %" PRId64
               "; give it network.port_rate, and trays, switches or a torus",
               chip->name, chips);
  SDLA_REQUIRE(chips <= most, error,
               "the network of chip %s joins %" PRId64 " chips, not %" PRId64 "; use fewer, or raise %s", chip->name,
               most, chips,
               sdla_network_is_torus(&chip->network) ? "network.torus.z"
               : chip->network.uplinks               ? "network.racks"
               : chip->network.switch_ports          ? "network.rack.chips"
                                                     : "network.tray.chips");
  return SDLA_OK;
}

static bool main_reads_chip(const sdla_program *program) {
  bool reads = false;
  SDLA_EACH (operation, program->main)
    if (operation->kind <= SDLA_LOOP || operation->kind == SDLA_IF || operation->kind == SDLA_BREAK)
      reads |=
          operation->a == SDLA_CHIP_REGISTER || (operation->kind <= SDLA_EQUAL && operation->b == SDLA_CHIP_REGISTER);
  SDLA_EACH (call, program->calls) {
    const sdla_kernel *kernel = &program->kernels.items[call->kernel];
    for (int i = 0; i < kernel->registers.arguments.count; i++) reads |= call->arguments[i] == SDLA_CHIP_REGISTER;
    for (int i = sdla_kernel_parameter_count(kernel) - 1; i >= 0; i--)
      reads |= call->bindings[i].offset == SDLA_CHIP_REGISTER;
  }
  return reads;
}

sdla_status sdla_peers_verify_program(const sdla_chip *chip, const sdla_program *program, sdla_error *error) {
  int32_t chips = sdla_program_chips(program);
  SDLA_TRY(sdla_peers_verify_count(chip, chips, error));
  SDLA_REQUIRE(!main_reads_chip(program), error,
               "the main program is the same on every chip, so it cannot read `chip`; read it in a kernel");
  SDLA_EACH (kernel, program->kernels)
    SDLA_EACH (instruction, kernel->instructions)
      SDLA_REQUIRE(!sdla_opcode_has_peer(instruction->opcode) ||
                       chips % ((int64_t)instruction->group_size * instruction->group_stride) == 0,
                   error, "kernel %s: groups of %d chips that are %d apart do not tile the program's %d chips",
                   kernel->name, instruction->group_size, instruction->group_stride, chips);
  return SDLA_OK;
}

#include "isa/control.h"

#include <string.h>

static void start(sdla_control *control, const sdla_registers *layout, const sdla_code *code, const int64_t *arguments,
                  int64_t *storage) {
  *control = (sdla_control){.code = code->items, .end = code->count, .registers = storage};
  memset(storage, 0, (size_t)layout->count * sizeof *storage);
  for (int i = 0; i < layout->arguments.count; i++) storage[SDLA_FIRST_ARGUMENT + i] = arguments[i];
  if (layout->constants.count)
    memcpy(storage + sdla_first_constant(layout), layout->constants.items,
           (size_t)layout->constants.count * sizeof *storage);
}

void sdla_control_start(sdla_control *control, const sdla_kernel *kernel, sdla_level level, int64_t cluster,
                        int64_t tile, const int64_t *arguments, int64_t *storage) {
  start(control, &kernel->registers, &kernel->code[level], arguments, storage);
  control->kernel = kernel;
  storage[SDLA_CLUSTER_REGISTER] = cluster;
  storage[SDLA_TILE_REGISTER] = tile;
}

void sdla_control_start_main(sdla_control *control, const sdla_program *program, const int64_t *arguments,
                             int64_t *storage) {
  start(control, &program->registers, &program->main, arguments, storage);
}

sdla_control_event sdla_control_step(sdla_control *control, sdla_issued *out) {
  int64_t *registers = control->registers;
  int64_t operations = 0;
  for (int32_t at = control->next; at < control->end; at++, operations++) {
    const sdla_operation *operation = &control->code[at];
    switch (operation->kind) {
    case SDLA_ROTATE:
      if (++registers[operation->result] >= registers[operation->a]) registers[operation->result] = 0;
      break;
    case SDLA_LOOP:
      registers[operation->result] = 0;
      if (registers[operation->a] <= 0) at = operation->target;
      break;
    case SDLA_END_LOOP:
      if (operations > SDLA_MAX_IDLE_OPERATIONS) return SDLA_CONTROL_RUNAWAY;
      if (++registers[operation->result] < registers[operation->a]) at = operation->target;
      break;
    case SDLA_IF:
      if (registers[operation->a] == 0) at = operation->target;
      break;
    case SDLA_ELSE: at = operation->target; break;
    case SDLA_END_IF: break;
    case SDLA_BREAK:
      if (registers[operation->a] != 0) at = control->code[operation->target].target;
      break;
    case SDLA_ISSUE:
    case SDLA_CALL:
      control->next = at + 1;
      control->operations = operations;
      control->call = operation->target;
      if (!out || operation->kind == SDLA_CALL) return SDLA_CONTROL_ISSUED;
      return sdla_instruction_resolve(control->kernel, &control->kernel->instructions.items[operation->target],
                                      registers, out)
                 ? SDLA_CONTROL_ISSUED
                 : SDLA_CONTROL_BAD_OPERAND;
    default:
      if (!sdla_operation_apply(operation->kind, registers[operation->a], registers[operation->b],
                                &registers[operation->result])) {
        control->next = at;
        return SDLA_CONTROL_BAD_ARITHMETIC;
      }
    }
  }
  control->next = control->end;
  control->operations = operations;
  return SDLA_CONTROL_ENDED;
}

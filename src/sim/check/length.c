/* Counts a program's instructions by running its control code alone, which is far quicker than checking them. */
#include "sim/check.h"

#include "sim/values/flow.h"

enum { STEPS_PER_FORECAST = 1 << 16 };

typedef struct {
  const sdla_program *program;
  int64_t room; /* below zero once the limit is passed */
} count;

/* The instructions and calls that every run of a loop makes, or 0 if it may break. */
static int64_t least_per_run(const sdla_operation *code, int32_t loop) {
  int64_t least = 0;
  for (int32_t at = loop + 1, depth = 0; at < code[loop].target; at++) {
    sdla_operation_kind kind = code[at].kind;
    if (kind == SDLA_BREAK && code[at].target == loop) return 0;
    depth += (kind == SDLA_LOOP || kind == SDLA_IF) - (kind == SDLA_END_LOOP || kind == SDLA_END_IF);
    least += !depth && (kind == SDLA_ISSUE || kind == SDLA_CALL);
  }
  return least;
}

/* Whether the runs that are left of some open loop are sure to be more. */
static bool will_pass(const sdla_control *control, int64_t room) {
  for (int32_t at = 0; at < control->next; at++) {
    const sdla_operation *loop = &control->code[at];
    if (loop->kind != SDLA_LOOP || loop->target < control->next) continue;
    int64_t runs = control->registers[loop->a] - control->registers[loop->result] - 1;
    if (sdla_size_multiply(runs, least_per_run(control->code, at)) > room) return true;
  }
  return false;
}

static bool count_call(count *self, sdla_arena *scratch, const sdla_call *call, const int64_t *registers);

/* False once the answer is known. */
static bool count_code(count *self, sdla_arena *arena, sdla_control *control) {
  sdla_issued issued;
  for (int64_t steps = 1;; steps++) {
    sdla_control_event event = sdla_control_step(control, &issued);
    if (event != SDLA_CONTROL_ISSUED) return event == SDLA_CONTROL_ENDED;
    if (steps % STEPS_PER_FORECAST == 0 && will_pass(control, self->room)) self->room = 0;
    if (--self->room < 0) return false;
    if (control->kernel) continue;
    sdla_arena *scratch = sdla_arena_child(arena);
    bool goes_on = count_call(self, scratch, &self->program->calls.items[control->call], control->registers);
    sdla_arena_destroy(scratch);
    if (!goes_on) return false;
  }
}

static bool count_call(count *self, sdla_arena *scratch, const sdla_call *call, const int64_t *registers) {
  const sdla_kernel *kernel = &self->program->kernels.items[call->kernel];
  if (sdla_kernel_loads(kernel)) return false;
  int64_t *arguments = SDLA_NEW(scratch, int64_t, kernel->registers.arguments.count);
  int64_t *storage = SDLA_NEW(scratch, int64_t, kernel->registers.count);
  for (int i = 0; i < kernel->registers.arguments.count; i++) arguments[i] = registers[call->arguments[i]];
  for (int32_t chip = 0; chip < sdla_program_chips(self->program); chip++)
    for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++)
      for (int32_t i = 0; kernel->code[level].count && i < sdla_kernel_members(kernel, level); i++) {
        sdla_member member = sdla_member_of(kernel, level, i);
        sdla_control control;
        sdla_control_start(&control, kernel, level, member.cluster, member.tile, arguments, storage);
        storage[SDLA_CHIP_REGISTER] = chip;
        if (!count_code(self, scratch, &control)) return false;
      }
  return true;
}

bool sdla_program_is_longer(sdla_arena *arena, const sdla_program *program, const int64_t *arguments, int64_t limit) {
  count self = {program, limit};
  sdla_control control;
  sdla_control_start_main(&control, program, arguments, SDLA_NEW(arena, int64_t, program->registers.count));
  count_code(&self, arena, &control);
  return self.room < 0;
}

/* Executes a program for its values: holds its buffers, and runs its main program, whose calls go to call.c. */
#include "sim/values/engine.h"

#include "sim/values/record.h"

static kernel_state describe_kernel(sdla_arena *arena, const sdla_kernel *kernel) {
  kernel_state state = {.parameter_count = sdla_kernel_parameter_count(kernel)};
  state.variety = sdla_peers_survey(arena, kernel);
  state.loads = sdla_kernel_loads(kernel);
  state.written = SDLA_NEW(arena, bool, kernel->tensors.count);
  SDLA_EACH (instruction, kernel->instructions)
    for (int i = 0; i < sdla_instruction_output_count(instruction); i++)
      state.written[instruction->operands[i].tensor] = true;
  return state;
}

static int64_t longest_row(const sdla_program *program) {
  int64_t longest = 1;
  SDLA_EACH (kernel, program->kernels)
    SDLA_EACH (tensor, kernel->tensors)
      for (int axis = 0; axis < SDLA_MAX_RANK && tensor->memory == SDLA_TILE_SRAM; axis++)
        longest = sdla_max(longest, sdla_min(tensor->shape[axis], sdla_tensor_span(tensor)));
  return longest;
}

sdla_values *sdla_values_create(sdla_arena *arena, const sdla_chip *chip, const sdla_program *program,
                                sdla_values_options options) {
  sdla_values *values = SDLA_NEW(arena, sdla_values, 1);
  *values =
      (sdla_values){.arena = arena, .chip = chip, .program = program, .options = options, .random.seed = options.seed};
  values->team.threads.count = options.shuffled || options.threads < 1 ? 1 : options.threads;
  values->team.random = options.shuffled ? &values->random : NULL;
  values->team.hosts = SDLA_NEW(arena, sdla_host *, values->team.threads.count);
  for (int i = 0; i < values->team.threads.count; i++)
    values->team.hosts[i] = sdla_host_create(arena, sdla_host_best(), longest_row(program));

  values->buffers = SDLA_NEW(arena, sdla_array, (int64_t)sdla_program_chips(program) * program->buffers.count);
  values->kernels = SDLA_NEW(arena, kernel_state, program->kernels.count);
  int64_t sram_bytes = 0, most_arguments = 0;
  const sdla_steering *steerings = options.steering_only ? sdla_program_steering(arena, program) : NULL;
  for (int i = 0; i < program->kernels.count; i++) {
    const sdla_kernel *kernel = &program->kernels.items[i];
    values->kernels[i] = describe_kernel(arena, kernel);
    if (steerings) values->kernels[i].steering = steerings[i];
    sdla_kernel_variety variety = values->kernels[i].variety;
    values->chips_differ |= values->kernels[i].steering.any && (variety.reads_chip || variety.communicates);
    sram_bytes = sdla_max(sram_bytes, sdla_sram_bytes(kernel));
    most_arguments = sdla_max(most_arguments, kernel->registers.arguments.count);
  }
  values->sram = sdla_arena_reserve(arena, (size_t)sram_bytes);
  values->sums = sdla_arena_reserve(arena, sizeof(float) * 2 * SDLA_PLAN_SUM_FLOATS);
  values->registers = SDLA_NEW(arena, int64_t, program->registers.count);
  values->arguments = SDLA_NEW(arena, int64_t, most_arguments);
  return values;
}

sdla_host *sdla_values_host(const sdla_values *values) { return values->team.hosts[0]; }

static sdla_array *array_of(const sdla_values *values, int32_t chip, int32_t buffer) {
  return &values->buffers[(int64_t)chip * values->program->buffers.count + buffer];
}

void sdla_values_bind_on(sdla_values *values, int32_t chip, int32_t buffer, sdla_array array) {
  *array_of(values, chip, buffer) = array;
  values->chips_differ |= chip > 0 && array.format == SDLA_INT32;
}

void sdla_values_bind(sdla_values *values, int32_t buffer, sdla_array array) { *array_of(values, 0, buffer) = array; }

sdla_array sdla_values_buffer_on(sdla_values *values, int32_t chip, int32_t buffer) {
  const sdla_buffer *declared = &values->program->buffers.items[buffer];
  sdla_array *array = array_of(values, chip, buffer);
  /* Without data, an output holds integers that were given in its place. */
  bool given = declared->role == SDLA_WEIGHT || declared->role == SDLA_INPUT ||
               (declared->role == SDLA_OUTPUT && values->options.steering_only);
  if (!array->codes && given) array = array_of(values, 0, buffer);
  if (!array->codes) {
    void *memory = sdla_arena_reserve(values->arena, (size_t)sdla_format_bytes(declared->format, declared->values));
    *array = sdla_array_at(memory, declared->format, declared->values);
  }
  return *array;
}

sdla_array sdla_values_buffer(sdla_values *values, int32_t buffer) { return sdla_values_buffer_on(values, 0, buffer); }

static sdla_status run_main(void *context, sdla_error *error) {
  execution *self = context;
  const sdla_program *program = self->values->program;
  sdla_control control;
  sdla_control_start_main(&control, program, self->arguments, self->values->registers);
  for (int32_t known = self->findings->count; self->findings->count == known; self->calls_done++) {
    sdla_control_event event = sdla_control_step(&control, NULL);
    if (event == SDLA_CONTROL_ENDED) break;
    if (event != SDLA_CONTROL_ISSUED) {
      sdla_findings_add_control_fault(self->arena, self->findings, NULL, (sdla_member){0}, event, NULL);
      break;
    }
    SDLA_TRY(sdla_execution_report(self, error));
    SDLA_TRY(sdla_execution_call(self, &program->calls.items[control.call], error));
  }
  return SDLA_OK;
}

sdla_status sdla_values_execute(sdla_values *values, const int64_t *arguments, sdla_arena *arena,
                                sdla_findings *findings, sdla_error *error) {
  execution self = {.values = values, .arena = arena, .findings = findings, .arguments = arguments};
  sdla_arena_destroy(values->tape_arena);
  values->tape_arena = NULL;
  values->tape = (sdla_tape){0};
  values->tape_arena = sdla_arena_child(values->arena);
  values->recall =
      values->options.steering_only && !values->options.exact ? sdla_recall_create(values->tape_arena) : NULL;
  return sdla_threads_run(&values->team.threads, arena, run_main, &self, error);
}

const sdla_tape *sdla_values_tape(const sdla_values *values) { return &values->tape; }

void sdla_values_note_lost(sdla_values *values, const sdla_kernel *kernel, sdla_lost_integer lost) {
  if (lost.integer == 0 || values->warning) return;
  sdla_text text = {.arena = values->arena};
  sdla_text_print(&text, "in kernel %s, ", kernel->name);
  sdla_print_instruction(&text, kernel, lost.action->instruction);
  sdla_text_print(
      &text,
      " meets the integer %.0f, and FP32, in which it computes, is exact only up to 2^24: results are WRONG "
      "unless that lane is discarded, as a mask's filler is; keep integers smaller, or make them real first",
      lost.integer);
  values->warning = sdla_text_string(&text);
}

const char *sdla_values_warning(const sdla_values *values) { return values->warning; }

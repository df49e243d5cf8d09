#include "graph/own_kernels.h"

#include "base/text.h"
#include "isa/verify.h"
#include "kernel/alone.h"
#include "kernel/npl.h"
#include "sim/execute.h"
#include "sim/races.h"

#include <inttypes.h>
#include <string.h>

static bool has_label(const sdla_own_kernels *own, const char *label) {
  SDLA_EACH (known, own->labels)
    if (strcmp(*known, label) == 0) return true;
  return false;
}

bool sdla_own_kernels_claim(sdla_own_kernels *own, const char *label) {
  if (!own) return false;
  if (!has_label(own, label)) {
    const char *kept = sdla_arena_format(own->arena, "%s", label);
    *SDLA_PUSH(own->arena, own->labels) = kept;
  }
  SDLA_EACH (kernel, own->list)
    if (strcmp(kernel->label, label) == 0) return true;
  return false;
}

/* Integers are simplified by the range that an argument promises, so the range must hold. */
static sdla_status check_argument(sdla_npl_kernel *kernel, int64_t last_position, sdla_error *error) {
  const sdla_ir *ir = kernel->ir;
  if (kernel->arguments.count > 1)
    return sdla_ir_blame(ir, ir->line, SDLA_REFUSE(error, "an operator's kernel takes only the position"), error);
  SDLA_EACH (node, ir->integers.nodes) {
    if (node->kind != SDLA_INTEGER_ARGUMENT || (node->low <= 0 && node->high >= last_position)) continue;
    kernel->unsuited = true;
    return sdla_ir_blame(ir, ir->line,
                         SDLA_REFUSE(error, "%s must be allowed from 0 to %" PRId64, node->name, last_position), error);
  }
  return SDLA_OK;
}

sdla_status sdla_own_kernels_write(sdla_own_kernels *own, sdla_arena *arena, const sdla_chip *chip, int32_t chips,
                                   const sdla_launch *launch, sdla_ir **out, sdla_error *error) {
  const sdla_npl_setting setting = {chip, own->defines, launch->tensors, launch->operand_count, chips};
  *out = NULL;
  SDLA_EACH (file, own->list) {
    if (strcmp(file->label, launch->own_label) != 0) continue;
    sdla_npl_kernel kernel;
    sdla_status status = sdla_npl_parse(arena, file->path, file->text, &setting, &kernel, error);
    if (status == SDLA_OK) status = check_argument(&kernel, launch->last_position, error);
    if (status == SDLA_OK) {
      file->used = true;
      *out = kernel.ir;
    }
    if (status == SDLA_OK || !kernel.unsuited) return status;
    if (!file->misfit) file->misfit = sdla_arena_format(own->arena, "%s", error->message);
  }
  return SDLA_OK;
}

sdla_status sdla_own_kernels_vet(sdla_own_kernels *own, const sdla_chip *chip, const sdla_ir *ir,
                                 const sdla_kernel *kernel, int64_t position, sdla_error *error) {
  enum { MOST_INSTRUCTIONS = 100000000 };
  sdla_arena *arena = sdla_arena_child(own->arena);
  sdla_program program = {0};
  sdla_program_of_kernel(arena, ir, kernel, &position, &program);
  SDLA_TRY(sdla_program_verify(chip, &program, error));
  const sdla_values_options steering = {.threads = 1, .steering_only = true, .max_instructions = MOST_INSTRUCTIONS};
  sdla_values *values = sdla_program_loads(&program) ? sdla_values_create(arena, chip, &program, steering) : NULL;
  sdla_timer *timer =
      sdla_timer_create(arena, chip, &program, (sdla_timing_options){.max_instructions = MOST_INSTRUCTIONS});
  sdla_timing timing = {0};
  SDLA_TRY(sdla_program_execute(&program, timer, values, &position, arena, &timing, error));
  if (!timing.findings.count)
    SDLA_TRY(sdla_program_find_races(arena, chip, &program, &position, values ? sdla_values_tape(values) : NULL,
                                     &timing.findings, NULL, error));
  own->findings = timing.findings;
  if (own->findings.count) return SDLA_REFUSE(error, "%s", own->findings.items->message);
  sdla_arena_destroy(arena);
  return SDLA_OK;
}

const char *sdla_launch_shapes(sdla_arena *arena, const sdla_launch *launch) {
  sdla_text text = {.arena = arena};
  for (const sdla_tensor *tensor = launch->tensors; tensor < launch->tensors + launch->operand_count; tensor++) {
    sdla_text_print(&text, "%s[", text.length ? ", " : "");
    for (int axis = SDLA_MAX_RANK - tensor->rank; axis < SDLA_MAX_RANK; axis++)
      sdla_text_print(&text, "%" PRId64 "%s", tensor->shape[axis], axis < SDLA_LAST_AXIS ? ", " : "");
    sdla_text_print(&text, "]");
  }
  return sdla_text_string(&text);
}

sdla_status sdla_own_kernels_check_label(const sdla_own_kernels *own, const char *label, sdla_error *error) {
  if (has_label(own, label)) return SDLA_OK;
  sdla_text known = {.arena = own->arena};
  SDLA_EACH (each, own->labels) sdla_text_print(&known, "%s%s", known.length ? ", " : "", *each);
  return SDLA_REFUSE(error, "no operator is named '%s'; there are %s%s", label, sdla_text_string(&known),
                     strchr(sdla_text_string(&known), '+') ? " (--no-fuse parts those that a + joins)" : "");
}

sdla_status sdla_own_kernels_check(const sdla_own_kernels *own, sdla_error *error) {
  SDLA_EACH (kernel, own->list) {
    SDLA_TRY_IN(sdla_own_kernels_check_label(own, kernel->label, error), error, "--kernel");
    if (kernel->used) continue;
    if (kernel->misfit) return SDLA_REFUSE(error, "operator %s: %s", kernel->label, kernel->misfit);
    return SDLA_REFUSE(error, "--kernel: %s is never used, since an earlier kernel suits operator %s throughout",
                       kernel->path, kernel->label);
  }
  return sdla_defines_check(own->defines, error);
}

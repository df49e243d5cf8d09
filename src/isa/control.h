/* A control processor: it runs integer code and yields macro-instructions with their operands filled in. Every
 * reading of a program gets its instructions from here. */
#pragma once

#include "base/text.h"
#include "isa/program.h"

typedef struct {
  int64_t stage;
  int64_t start[SDLA_MAX_RANK], extent[SDLA_MAX_RANK]; /* along the tensor's axes; a dropped one has extent 1 */
  int64_t shape[SDLA_MAX_RANK];                        /* the extents that remain, moved to the right */
} sdla_box;

/* Only the first operand_count boxes are set. */
typedef struct {
  const sdla_instruction *instruction;
  bool empty;                     /* some operand is, so there is no work */
  int64_t extents[SDLA_MAX_RANK]; /* the shape written; for a vector instruction, the broadcast of all shapes */
  int64_t scalars[SDLA_MAX_SCALARS];
  sdla_box boxes[SDLA_MAX_OPERANDS];
} sdla_issued;

/* Fills in an instruction from registers. False if an operand is out of bounds or the shapes disagree. */
bool sdla_instruction_resolve(const sdla_kernel *kernel, const sdla_instruction *instruction, const int64_t *registers,
                              sdla_issued *out);
/* As "a@1[0 +: 32, 5]". */
void sdla_box_print(sdla_text *text, const sdla_tensor *tensor, const sdla_operand *operand, const sdla_box *box);
/* Why sdla_instruction_resolve gave false. */
const char *sdla_issued_explain(sdla_arena *arena, const sdla_kernel *kernel, const sdla_issued *issued);

enum { SDLA_MAX_IDLE_OPERATIONS = 100000000 };

typedef enum {
  SDLA_CONTROL_ISSUED, /* or, in the main program, called */
  SDLA_CONTROL_ENDED,
  SDLA_CONTROL_BAD_OPERAND,
  SDLA_CONTROL_BAD_ARITHMETIC,
  SDLA_CONTROL_RUNAWAY, /* it ran SDLA_MAX_IDLE_OPERATIONS without reaching an instruction or a call */
} sdla_control_event;

typedef struct {
  const sdla_kernel *kernel; /* NULL in the main program */
  const sdla_operation *code;
  int32_t next, end;
  int64_t *registers;
  int64_t operations; /* run by the latest step, besides its SDLA_ISSUE or SDLA_CALL */
  int32_t call;       /* or the instruction, that the latest step reached */
} sdla_control;

/* `storage` has room for all the registers, and is the caller's. */
void sdla_control_start(sdla_control *control, const sdla_kernel *kernel, sdla_level level, int64_t cluster,
                        int64_t tile, const int64_t *arguments, int64_t *storage);
void sdla_control_start_main(sdla_control *control, const sdla_program *program, const int64_t *arguments,
                             int64_t *storage);

/* Runs up to the next instruction or call. Without `out` it leaves the operands alone, unchecked. */
sdla_control_event sdla_control_step(sdla_control *control, sdla_issued *out);

/* Gives a load its value. That must be done before the next step. */
static inline void sdla_control_give(sdla_control *control, const sdla_instruction *load, int32_t value) {
  control->registers[load->scalars[0]] = value;
}

/* The arithmetic of the kinds up to SDLA_EQUAL. False on overflow or division by zero. */
static inline bool sdla_operation_apply(sdla_operation_kind kind, int64_t a, int64_t b, int64_t *result) {
  switch (kind) {
  case SDLA_ADD: return !__builtin_add_overflow(a, b, result);
  case SDLA_SUBTRACT: return !__builtin_sub_overflow(a, b, result);
  case SDLA_MULTIPLY: return !__builtin_mul_overflow(a, b, result);
  case SDLA_MIN: *result = sdla_min(a, b); return true;
  case SDLA_MAX: *result = sdla_max(a, b); return true;
  case SDLA_LESS: *result = a < b; return true;
  case SDLA_EQUAL: *result = a == b; return true;
  default: break;
  }
  if (b == 0 || (a == INT64_MIN && b == -1)) return false;
  bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  *result = kind == SDLA_DIVIDE ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
  return true;
}

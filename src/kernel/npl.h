/* NPL, the text form of kernel IR: docs/npl.md. */
#pragma once

#include "kernel/defines.h"
#include "kernel/ir.h"

enum { SDLA_NPL_VERSION = 1 };

/* What a text is read for. */
typedef struct {
  const sdla_chip *chip;
  sdla_defines *defines; /* may be NULL */
  /* Where it stands in for an operator: the operands, which give its parameters their memories and strides, and their
   * shapes and formats to any define that stands alone in a parameter's type. NULL otherwise. */
  const sdla_tensor *operands;
  int operand_count;
  int32_t chips; /* that run the operator's model */
} sdla_npl_setting;

typedef struct {
  sdla_ir *ir;
  SDLA_LIST(int64_t) arguments; /* their defaults, or what the defines give */
  bool unsuited;                /* after an error: the text may be sound, but not for these sizes or operands */
} sdla_npl_kernel;

/* The chip that the text is written for, or NULL. */
const char *sdla_npl_chip(sdla_arena *arena, const char *text);

/* Borrows the name, which is the file's, and the text. Whatever the text, the IR is safe to lower. */
sdla_status sdla_npl_parse(sdla_arena *arena, const char *name, const char *text, const sdla_npl_setting *setting,
                           sdla_npl_kernel *out, sdla_error *error);

/* At any point of lowering. Before it, the text reads back as IR that lowers to the same kernel. */
const char *sdla_npl_print(sdla_arena *arena, const sdla_ir *ir);

/* What the parts of the assembly parser share, and its reader of control code. */
#pragma once

#include "isa/assembly_names.h"
#include "isa/program.h"

enum { SDLA_MAX_ARGUMENTS = 8192 };

typedef struct {
  sdla_lexer lexer;
  sdla_program *program;
  sdla_names buffers, kernels;
} sdla_assembler;

/* A kernel or the main program. Its text is read twice: registers can be numbered only once all are known. */
typedef struct {
  sdla_assembler *assembler;
  sdla_kernel *kernel; /* NULL in the main program */
  sdla_registers *registers;
  sdla_names fixed; /* the cluster, the tile and the arguments */
  sdla_names constants, variables;
  sdla_names tensors, semaphores;
  bool second_reading;
} sdla_assembly_unit;

/* From brace to brace. Instructions go to the unit's kernel, and calls to the program. */
void sdla_assembly_code_parse(sdla_assembly_unit *unit, sdla_level level, sdla_code *code);

/* The symbol or function of each kind of arithmetic. */
extern const char *const sdla_arithmetic_spellings[SDLA_EQUAL + 1];

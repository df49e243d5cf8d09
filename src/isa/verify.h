/* The static rules of the ISA. The engines trust a program that has passed them. */
#pragma once

#include "isa/program.h"

/* The message names the kernel, the line or instruction, and the rule. What the chip has too little of is
 * SDLA_DOES_NOT_FIT. Bounds and shapes depend on registers, so they are checked as the program runs. */
sdla_status sdla_program_verify(const sdla_chip *chip, const sdla_program *program, sdla_error *error);

/* The rules of one instruction, in a kernel whose tensors, semaphores and registers are sound. */
sdla_status sdla_instruction_verify(const sdla_chip *chip, const sdla_kernel *kernel,
                                    const sdla_instruction *instruction, sdla_error *error);

/* The rules of a level's code, in a kernel whose instructions are sound; or with a NULL kernel, of the main program. */
sdla_status sdla_code_verify(const sdla_program *program, const sdla_kernel *kernel, sdla_level level,
                             sdla_error *error);

#define SDLA_REQUIRE(condition, error, ...)                                                                            \
  do {                                                                                                                 \
    if (!(condition)) return SDLA_REFUSE((error), __VA_ARGS__);                                                        \
  } while (0)

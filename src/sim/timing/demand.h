/* What an instruction asks of the chip: a profile that is fixed for each instruction of a kernel, and a demand that
 * follows from the sizes of its operands each time that it is issued. */
#pragma once

#include "isa/peers.h"
#include "isa/work.h"
#include "sim/cost.h"

/* The burden on every part is a weighted sum of two amounts. */
enum { SDLA_WRITTEN_BYTES = 0, SDLA_READ_BYTES = 1 };  /* of a transfer */
enum { SDLA_OPERAND_BYTES = 0, SDLA_UNIT_CYCLES = 1 }; /* of a product or an expression */

enum { SDLA_MESSAGE_BYTES = 0, SDLA_MESSAGE_PLACES = 1 }; /* the second is no burden, but says who the peer is */

/* All zeros for an instruction that does no work. */
typedef struct {
  double amounts[2];
  double vector_operations, loaded_bytes;
  int64_t multiply_adds; /* saturates at SDLA_TOO_LARGE */
} sdla_demand;

/* On each instance of the part that the issuer reaches: its own or an outer one, or all the inner ones. */
typedef struct {
  int limiter;
  double units[2];    /* bytes or cycles, for each of the amounts */
  double ps_per_unit; /* 0 where the chip has no such limit */
  double latency_ps;
  int32_t shift; /* the part is that of another tile */
} sdla_burden;

typedef struct {
  const sdla_instruction *instruction;
  int32_t place; /* among the instructions of its level */
  int32_t burden_count;
  int64_t issue_ps, latency_ps;
  struct sdla_gauge *gauge;
  sdla_format formats[SDLA_MAX_OPERANDS];
  bool in_place[SDLA_MAX_OPERANDS]; /* the operand does not cross the tile's port */
  const sdla_chip *unit;            /* the chip as a product or an expression sees it, in its mode */
  sdla_vector_work vector_work;
  sdla_burden burdens[SDLA_RESOURCE_COUNT + 2];
} sdla_profile;

/* The delay that an instruction's issue_ps counts as. */
static inline int sdla_delay_of_issue(const sdla_instruction *instruction) {
  return instruction->overhead ? SDLA_DELAY_OF_OVERHEAD + (int)instruction->overhead
                               : SDLA_DELAY_OF_ISSUE + (int)instruction->engine;
}

/* A kernel as it is timed on one chip. */
typedef struct {
  const sdla_chip *chip;
  const sdla_kernel *kernel;
  sdla_profile *profiles;           /* one for each instruction */
  int32_t counts[SDLA_LEVEL_COUNT]; /* of instructions */
  sdla_kernel_variety variety;
} sdla_plan;

/* Refuses an instruction that the chip cannot execute. */
sdla_status sdla_plan_make(sdla_arena *arena, const sdla_chip *chip, const sdla_kernel *kernel, sdla_plan *out,
                           sdla_error *error);

void sdla_demand_measure(const sdla_profile *profile, const sdla_issued *issued, sdla_demand *out);

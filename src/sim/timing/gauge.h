/* A gauge gives an instruction's demand from a control processor's registers. An instruction has few sizes, so the
 * gauge remembers the latest: when one comes again, all that is left to check is where the operands start. */
#pragma once

#include "sim/timing/demand.h"

/* A register that places an operand along an axis, or that picks its stage. */
typedef struct {
  sdla_register source;
  int8_t operand, axis; /* SDLA_MAX_RANK for the stage */
  int16_t block_values; /* of which it must be a multiple */
} sdla_gauge_place;

typedef struct {
  sdla_demand demand;
  bool known, empty;
  bool accumulates;
  int64_t *sizes;  /* like the gauge's */
  uint64_t *lasts; /* the most that each place may be */
} sdla_reading;

enum { SDLA_GAUGE_READINGS = 4 };

/* It leaves out the registers that are constants. */
typedef struct sdla_gauge {
  const sdla_kernel *kernel;
  const sdla_profile *profile;
  SDLA_LIST(sdla_register) sizes; /* the peer, if there is one, then the extents */
  SDLA_LIST(sdla_gauge_place) places;
  sdla_register accumulates; /* of a product; else SDLA_NO_REGISTER */
  bool forgets;              /* some operand's bound ties its axes together */
  sdla_reading readings[SDLA_GAUGE_READINGS];
} sdla_gauge;

sdla_gauge *sdla_gauge_create(sdla_arena *arena, const sdla_kernel *kernel, const sdla_profile *profile);

/* Valid until the gauge's next reading. NULL where sdla_instruction_resolve would give false. */
const sdla_reading *sdla_gauge_read(sdla_gauge *gauge, const int64_t *registers);

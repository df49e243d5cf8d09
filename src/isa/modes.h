/* Tile modes and the KV engine in a kernel.
 *
 * A `mode` instruction stands outside loops and branches, and holds for what follows it in its queue. So the text of a
 * kernel tells the mode of each instruction. */
#pragma once

#include "isa/program.h"

/* By instruction; SDLA_MODE_GEMM for all but the tensor unit's. */
const sdla_tile_mode *sdla_kernel_modes(sdla_arena *arena, const sdla_kernel *kernel);

/* A flag for each tensor: whether it lives in the fused mode's registers, and so never loads the tile's port. Those are
 * the tensors that only that mode touches, in order, as far as they fit. */
const bool *sdla_kernel_tensors_in_path(sdla_arena *arena, const sdla_chip *chip, const sdla_kernel *kernel);

/* Of a kernel whose operands and code are sound. After an error, `blamed` is the instruction's number. */
sdla_status sdla_modes_verify(const sdla_chip *chip, const sdla_kernel *kernel, int32_t *blamed, sdla_error *error);
sdla_status sdla_chip_require_kv_engine(const sdla_chip *chip, sdla_error *error);

/* Which operand of a compressed copy has the wide values. */
static inline int sdla_compressed_wide_operand(sdla_format to) { return sdla_format_is_narrow(to); }

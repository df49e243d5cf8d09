/* A chip file, and what follows from it. Whatever loads must be written as a file that loads as the same chip. */
#include "fuzz/target.h"

#include "command/claim_file.h"
#include "machine/fields.h"
#include "machine/footprint.h"

#include <assert.h>
#include <math.h>
#include <string.h>

const char fuzz_file_name[] = "mine.yaml";

static void derive(const sdla_chip *chip) {
  for (sdla_format format = 0; format < SDLA_FORMAT_COUNT; format++)
    assert(isfinite(sdla_chip_peak_flop_per_s(chip, format)));
  assert(sdla_chip_spread_bytes(chip) > 0 && sdla_network_chips(&chip->network) > 0);
  assert(sdla_network_ports(&chip->network) >= 0 && isfinite(sdla_footprint_of(chip, chip).area_mm2));
}

sdla_status fuzz_read(sdla_arena *arena, const char *path, sdla_error *error) {
  sdla_bytes text;
  SDLA_TRY(sdla_yaml_read_file(arena, path, &text, error));
  /* Files of claims are the other use of YAML. */
  if (strstr(text.bytes, "experiments:"))
    return sdla_claim_file_parse(arena, path, text, &(sdla_experiments){0}, error);
  const sdla_chip *chip, *again;
  SDLA_TRY(sdla_chip_load(arena, path, NULL, 0, &chip, error));
  derive(chip);
  sdla_text written = {.arena = arena};
  sdla_chip_write(&written, chip);
  sdla_status status = sdla_chip_parse(arena, "written.yaml", sdla_text_string(&written), NULL, 0, &again, error);
  assert(status == SDLA_OK && sdla_chips_are_equal(chip, again));
  return status;
}

/* The one loader of PROGRAM files: from text in any of the languages to a verified program and its chip. */
#pragma once

#include "import/triton/triton.h"

enum { SDLA_PROGRAM_MAX_BYTES = 256 << 20 };

typedef struct {
  const char *path;
  const char *text;            /* or NULL, to read the file */
  const char *chip;            /* a name or a file, */
  bool chip_chosen;            /* which gives way to a chip that the text records, unless the user chose it */
  const char *const *settings; /* KEY=VALUE, after any that the text records */
  int setting_count;
  sdla_defines *defines;   /* compile-time parameters and the main program's arguments; may be NULL */
  sdla_dumps *dumps;       /* or NULL */
  const sdla_chip *loaded; /* or NULL; it spares loading a chip of its name without settings */
} sdla_program_request;

typedef struct {
  const char *path, *text;
  const char *source, *source_text; /* that its lines are in: the same, but for Triton's */
  const sdla_chip *chip;
  sdla_program program;        /* it records that chip and those arguments */
  const int64_t *arguments;    /* of the main program */
  bool automatic;              /* a user wrote it, and the compiler placed its semaphores */
  sdla_recorded_inputs inputs; /* that the text names */
  const char *warning;         /* or NULL */
} sdla_program_file;

/* By its extension. */
bool sdla_path_is_program(const char *path);
sdla_status sdla_program_load(sdla_arena *arena, const sdla_program_request *request, sdla_program_file *out,
                              sdla_error *error);

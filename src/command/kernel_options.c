#include "command/kernel_options.h"

#include "base/file.h"
#include "command/results.h"
#include "graph/own_kernels.h"
#include "study/program_file.h"

#include <ctype.h>
#include <string.h>

const sdla_option sdla_kernel_options[] = {
    {"kernel", SDLA_OPTION_TEXTS, "OPERATOR=FILE.npl", .help = "use your own kernel for an operator"},
    {"define", SDLA_OPTION_TEXTS, "NAME=VALUE", "set a parameter of a kernel", .alias = "-D"},
    {"dump", SDLA_OPTION_TEXT, "FOLDER", "write each kernel there as NPL, before lowering and after each pass",
     .host_only = true, .writes = true},
    {0},
};

static sdla_status read_kernels(sdla_invocation *invocation, sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const sdla_option_value *defines = sdla_given(invocation, "define");
  sdla_own_kernels *own = invocation->own_kernels = SDLA_NEW(arena, sdla_own_kernels, 1);
  own->arena = arena;
  SDLA_TRY(sdla_defines_create(arena, defines->texts.items, defines->texts.count, &own->defines, error));
  SDLA_EACH (assignment, sdla_given(invocation, "kernel")->texts) {
    sdla_own_kernel *kernel = SDLA_PUSH(arena, own->list);
    sdla_bytes text;
    SDLA_TRY(sdla_assignment_split(arena, "--kernel", *assignment, &kernel->label, &kernel->path, error));
    SDLA_TRY(sdla_file_read_text(arena, kernel->path, SDLA_PROGRAM_MAX_BYTES, &text, error));
    kernel->text = text.bytes;
  }
  return SDLA_OK;
}

static sdla_status write_dumps(sdla_arena *arena, const char *folder, const sdla_dumps *dumps, sdla_error *error) {
  SDLA_EACH (dump, dumps->list) {
    char *name = sdla_arena_format(arena, "%.100s", dump->label);
    for (char *at = name; *at; at++)
      if (!isalnum((unsigned char)*at) && *at != '+') *at = '_';
    const char *path =
        sdla_arena_format(arena, "%s/%02d-%s.%d-%s.npl", folder, dump->kernel, name, dump->step, dump->pass);
    SDLA_TRY(sdla_file_write(arena, path, dump->text, strlen(dump->text), error));
  }
  return SDLA_OK;
}

sdla_status sdla_run_with_kernels(sdla_invocation *invocation, sdla_status (*run)(sdla_invocation *, sdla_error *),
                                  sdla_error *error) {
  sdla_arena *arena = invocation->arena;
  const char *folder = sdla_given(invocation, "dump")->text;
  SDLA_TRY(read_kernels(invocation, error));
  if (folder) {
    SDLA_TRY(sdla_folder_create(arena, folder, error));
    invocation->dumps = sdla_dumps_create(arena);
  }
  sdla_status status = run(invocation, error);
  if (folder) SDLA_TRY(write_dumps(arena, folder, invocation->dumps, error));
  if (sdla_put_findings(invocation, &invocation->own_kernels->findings)) {
    sdla_warn(invocation, "a --kernel gets every shape that its operator has, down to a single row; `require` leaves "
                          "those that it cannot take to the library");
    return SDLA_OK;
  }
  return status == SDLA_OK && !invocation->failed ? sdla_own_kernels_check(invocation->own_kernels, error) : status;
}

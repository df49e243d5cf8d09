/* A folder being written. It takes its path on commit; if its arena goes first, nothing is left of it. */
#pragma once

#include "base/file.h"

typedef struct sdla_new_folder sdla_new_folder;

/* Refuses a path that holds anything, so that no user's file is ever replaced. Missing parents are created. */
sdla_status sdla_new_folder_open(sdla_arena *arena, const char *path, sdla_new_folder **out, sdla_error *error);
/* Opens one of its files, which the folder will commit. Borrows the name. */
sdla_status sdla_new_folder_add(sdla_new_folder *folder, const char *name, sdla_output **out, sdla_error *error);
sdla_status sdla_new_folder_commit(sdla_new_folder *folder, sdla_error *error);

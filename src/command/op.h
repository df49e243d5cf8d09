/* The operators of `op`, for the commands that read tables of their shapes. */
#pragma once

#include "command/cases.h"
#include "graph/graph.h"

typedef struct {
  const sdla_command *command;
  const sdla_case_column *columns; /* the first tells its tables from the others' */
  const char *unused_options;      /* which mean nothing to the operator, as sdla_warn_unused takes them */
  sdla_status (*build)(const sdla_invocation *options, sdla_graph *graph, sdla_error *error);
} sdla_operator_kind;

/* Ends with NULL. */
extern const sdla_operator_kind *const sdla_operator_kinds[];

/* Refuses a shape that makes no sense, without compiling it. */
sdla_status sdla_operator_check(const sdla_operator_kind *kind, const sdla_invocation *options, sdla_error *error);
/* Adds an entry to `results`, whose `shape` has the row's values. */
sdla_tree sdla_operator_add_result(sdla_tree results, const sdla_operator_kind *kind, const sdla_invocation *options);

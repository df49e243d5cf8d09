/* What the parts of the NPL parser share. */
#pragma once

#include "isa/assembly_instruction.h"
#include "kernel/npl.h"

/* These bound the time and the stack that lowering can take. */
enum { SDLA_NPL_MAX_STATEMENTS = 4096, SDLA_NPL_MAX_INTEGERS = 8192, SDLA_NPL_MAX_DEPTH = 128 };
enum { SDLA_NPL_MAX_TERMS = 1 << 17 /* of all integer expressions */, SDLA_NPL_MAX_REREAD_MIB = 16 };

typedef enum { SDLA_NPL_INTEGER, SDLA_NPL_REAL, SDLA_NPL_FORMAT, SDLA_NPL_TENSOR, SDLA_NPL_VIEW } sdla_npl_kind;

typedef struct {
  const char *name;
  sdla_npl_kind kind;
  bool lingers; /* past the end of its section, up to that of its loop or branch */
  bool fixed;   /* no later name may hide it */
  sdla_integer integer;
  float real;
  sdla_format format;
  sdla_operand operand; /* of a view; a tensor has only its number */
  uint64_t hash;        /* of the name, once it is added */
} sdla_npl_name;

typedef struct {
  sdla_lexer lexer;
  const sdla_npl_setting *setting;
  sdla_npl_kernel *out;
  sdla_ir *ir;
  SDLA_LIST(sdla_npl_name) names; /* those in scope, the latest last */
  sdla_names semaphores;
  int depth;                       /* of the expression or the block that is being read */
  int statement_count, term_count; /* with unrolled ones */
  int64_t reread_bytes;
  sdla_instruction *instruction; /* that is being read */
} sdla_npl_parser;

/* NULL if there is none. Valid until a name is added. */
const sdla_npl_name *sdla_npl_find(const sdla_npl_parser *p, const char *name);
/* The same for the next token, which it does not take. */
const sdla_npl_name *sdla_npl_peek(const sdla_npl_parser *p);
/* Fails at a name that is not in scope, or not of the kind wanted. */
void sdla_npl_fail_on_name(sdla_npl_parser *p, sdla_token at, const char *name, const char *wanted);
/* Reads a name that is about to be added. */
const char *sdla_npl_new_name(sdla_npl_parser *p);
void sdla_npl_add(sdla_npl_parser *p, sdla_npl_name name);

/* Counts text that has been, or will be, read another time. */
void sdla_npl_count_reread(sdla_npl_parser *p, sdla_token at, const char *from, const char *to);

/* Fails at a token if constants overflow or divide by zero. */
sdla_integer sdla_npl_apply(sdla_npl_parser *p, sdla_token at, sdla_operation_kind operation, sdla_integer a,
                            sdla_integer b);
/* Reads an expression. Gives zero after an error. */
sdla_integer sdla_npl_expression(sdla_npl_parser *p);
/* The same, for the control processors of the present level. */
sdla_integer sdla_npl_value(sdla_npl_parser *p);
/* The same, known at compile time. The context is the parser. */
int64_t sdla_npl_constant(void *context, const char *what);

/* After `define`, and after `require`. */
void sdla_npl_define(sdla_npl_parser *p);
void sdla_npl_require(sdla_npl_parser *p);
/* Leaves the value unless --define gives one. */
void sdla_npl_take_given(sdla_npl_parser *p, sdla_token at, const char *name, int64_t *value);
/* Reads `: TYPE` for a parameter or a buffer. */
sdla_tensor sdla_npl_type(sdla_npl_parser *p);
/* Fails unless the kernel places some semaphores of its own. */
void sdla_npl_need_manual(sdla_npl_parser *p, sdla_token at, const char *what);
/* After the role. */
void sdla_npl_parameter(sdla_npl_parser *p, sdla_token at, sdla_role role);
/* Fails if one more loop, branch or section would nest too deeply. False after any error. */
bool sdla_npl_can_open(sdla_npl_parser *p, sdla_token at);
/* Reads an operand to be named, whose integers may be of any level. */
void sdla_npl_view(sdla_npl_parser *p, sdla_operand *out);
/* After `load`; and any other instruction, from its start. */
void sdla_npl_load(sdla_npl_parser *p, sdla_token at);
void sdla_npl_instruction(sdla_npl_parser *p);
/* From brace to brace, into the IR's open block. */
void sdla_npl_block(sdla_npl_parser *p);

/* Macro-instructions as text. Assembly and NPL spell them alike, but for their integers and their operands' names. */
#pragma once

#include "isa/assembly_expression.h"
#include "isa/assembly_names.h"
#include "isa/assembly_operand.h"

typedef struct {
  sdla_lexer *lexer;
  sdla_index_syntax integers;
  /* Reads an operand and gives its name, or NULL after an error. The callbacks take the integers' context. */
  const char *(*operand)(void *context, sdla_operand *out);
  sdla_register (*result)(void *context); /* reads what a load sets */
  sdla_outer_term *outer_term;            /* may be NULL */
  int32_t chips;                          /* a peer's group, by default */
} sdla_instruction_syntax;

/* `ENGINE.QUEUE:` */
void sdla_queue_parse(sdla_lexer *lexer, sdla_instruction *instruction);
/* From the opcode up to the waits and signals. The operands go in the lexer's arena. */
void sdla_instruction_parse(const sdla_instruction_syntax *syntax, sdla_instruction *instruction);
/* `WORD(NAME, COUNT)`, if the word comes next. */
bool sdla_sync_parse(sdla_lexer *lexer, const sdla_names *semaphores, const char *word, sdla_sync *out);

/* The arrays go by number. */
typedef struct {
  const char **registers, **tensors, **semaphores;
  const sdla_tensor *types;
  int32_t chips;
} sdla_spellings;

void sdla_queue_print(sdla_text *text, const sdla_instruction *instruction);
void sdla_instruction_print(sdla_text *text, const sdla_spellings *spellings, const sdla_instruction *instruction);
void sdla_sync_print(sdla_text *text, const char *word, const char *semaphore, int32_t count);
void sdla_syncs_print(sdla_text *text, const sdla_spellings *spellings, const char *word, const sdla_sync *syncs,
                      int count);
/* `WORD(A, B)`, or nothing if there are no values. */
void sdla_values_print(sdla_text *text, const sdla_spellings *spellings, const char *word, const sdla_register *values,
                       int count);

/* What follows a semaphore's name: `: LEVEL ring R initial N`. */
void sdla_semaphore_parse(sdla_lexer *lexer, sdla_semaphore *semaphore);
void sdla_semaphore_print(sdla_text *text, const sdla_semaphore *semaphore);

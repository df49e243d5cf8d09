#include "isa/assembly_instruction.h"

#include "isa/assembly_cast.h"

#include <string.h>

typedef const sdla_instruction_syntax parser;

static sdla_register parse_value(parser *p) { return p->integers.parse(p->integers.context); }

static sdla_register parse_bracketed_value(parser *p) {
  sdla_lexer_expect(p->lexer, "(");
  sdla_register value = parse_value(p);
  sdla_lexer_expect(p->lexer, ")");
  return value;
}

void sdla_queue_parse(sdla_lexer *lexer, sdla_instruction *instruction) {
  sdla_token at = lexer->token;
  const char *name = sdla_lexer_name(lexer, "an engine");
  sdla_lexer_expect(lexer, ":");
  sdla_text known = {.arena = lexer->arena};
  for (sdla_engine engine = 0; engine < SDLA_ENGINE_COUNT; engine++) {
    size_t length = strlen(sdla_engines[engine].name);
    if (strncmp(name, sdla_engines[engine].name, length) != 0) continue;
    const char *rest = name + length;
    instruction->engine = engine;
    instruction->queue = rest[0] ? rest[1] - '0' : 0;
    if (!rest[0] || (rest[0] == '.' && instruction->queue >= 0 && instruction->queue < SDLA_MAX_QUEUES && !rest[2]))
      return;
  }
  for (int i = 0; i < SDLA_ENGINE_COUNT; i++) sdla_text_print(&known, "%s%s", i ? ", " : "", sdla_engines[i].name);
  sdla_lexer_fail(lexer, at, "expected an engine (%s), then optionally a queue from .0 to .%d",
                  sdla_text_string(&known), SDLA_MAX_QUEUES - 1);
}

/* Appends a list of operands, and their names to `names`. Returns how many. */
static int parse_operands(parser *p, sdla_instruction *instruction, const char **names, int most) {
  int count = 0;
  do {
    if (count == most) sdla_lexer_fail(p->lexer, p->lexer->token, "there can be at most %d operands here", most);
    const char *name =
        p->lexer->failed ? NULL : p->operand(p->integers.context, &instruction->operands[instruction->operand_count]);
    if (!name) break;
    instruction->operand_count++;
    names[count++] = name;
  } while (sdla_lexer_accept(p->lexer, ","));
  return count;
}

static void parse_vector(parser *p, sdla_instruction *instruction) {
  sdla_lexer *lexer = p->lexer;
  sdla_expression_names names = {.outer_term = p->outer_term, .context = p->integers.context};
  names.output_count = parse_operands(p, instruction, names.outputs, SDLA_MAX_OUTPUTS);
  if (sdla_lexer_accept(lexer, "<-")) names.input_count = parse_operands(p, instruction, names.inputs, SDLA_MAX_INPUTS);
  if (sdla_lexer_accept(lexer, "scalars")) {
    sdla_lexer_expect(lexer, "(");
    do {
      if (sdla_lexer_then_comes(lexer, ",") || sdla_lexer_then_comes(lexer, ")"))
        names.scalars[names.scalar_count] =
            sdla_arena_format(lexer->arena, "%.*s", (int)lexer->token.length, lexer->token.start);
      instruction->scalars[names.scalar_count++] = parse_value(p);
    } while (names.scalar_count < SDLA_MAX_SCALARS && sdla_lexer_accept(lexer, ","));
    sdla_lexer_expect(lexer, ")");
  }
  instruction->scalar_count = names.scalar_count;
  sdla_expression *expression = SDLA_NEW(lexer->arena, sdla_expression, 1);
  sdla_expression_parse(lexer, &names, expression);
  instruction->expression = expression;
}

static void parse_cast(parser *p, sdla_instruction *copy) {
  sdla_cast_options_parse(p->lexer, copy);
  if (!copy->rounding) return;
  sdla_lexer_expect(p->lexer, "(");
  do copy->scalars[copy->scalar_count++] = parse_value(p);
  while (copy->scalar_count < SDLA_CAST_SCALARS && sdla_lexer_accept(p->lexer, ","));
  sdla_lexer_expect(p->lexer, ")");
}

static sdla_overhead parse_overhead(parser *p) {
  if (!sdla_lexer_accept(p->lexer, "overhead")) return SDLA_NO_OVERHEAD;
  sdla_lexer_expect(p->lexer, "(");
  int overhead =
      sdla_lexer_choice(p->lexer, "an overhead", &sdla_overheads[0].name, sizeof *sdla_overheads, SDLA_OVERHEAD_COUNT);
  sdla_lexer_expect(p->lexer, ")");
  return (sdla_overhead)overhead;
}

static void parse_fixed_operands(parser *p, sdla_instruction *instruction) {
  const char *names[SDLA_MAX_OPERANDS];
  int count = sdla_opcode_operand_counts[instruction->opcode];
  if (parse_operands(p, instruction, names, count) < count)
    sdla_lexer_fail(p->lexer, p->lexer->token, "%s takes %d operands", sdla_opcode_names[instruction->opcode], count);
  instruction->transposed = sdla_lexer_accept(p->lexer, "transposed");
  if (instruction->opcode == SDLA_COPY && sdla_lexer_accept(p->lexer, "shift")) {
    sdla_lexer_expect(p->lexer, "(");
    instruction->shift = (int32_t)sdla_lexer_integer(p->lexer, "a shift", -INT32_MAX, INT32_MAX);
    sdla_lexer_expect(p->lexer, ")");
  }
  instruction->compressed = instruction->opcode == SDLA_COPY && sdla_lexer_accept(p->lexer, "compressed");
  if (instruction->opcode == SDLA_COPY) parse_cast(p, instruction);
  if (instruction->opcode != SDLA_MATMUL) return;
  instruction->scalars[0] = sdla_lexer_accept(p->lexer, "accumulate") ? parse_bracketed_value(p)
                                                                      : p->integers.constant(p->integers.context, 0);
  instruction->scalar_count = 1;
}

static void parse_peer(parser *p, sdla_instruction *instruction) {
  sdla_lexer *lexer = p->lexer;
  sdla_lexer_expect(lexer, instruction->opcode == SDLA_RECEIVE ? "from" : "to");
  instruction->scalars[instruction->scalar_count++] = parse_bracketed_value(p);
  instruction->group_size = p->chips;
  instruction->group_stride = 1;
  if (sdla_lexer_accept(lexer, "among"))
    instruction->group_size = (int32_t)sdla_lexer_integer(lexer, "a group's size", 1, SDLA_MAX_CHIPS);
  if (sdla_lexer_accept(lexer, "stride"))
    instruction->group_stride = (int32_t)sdla_lexer_integer(lexer, "a group's stride", 1, SDLA_MAX_CHIPS);
  instruction->urgent = instruction->opcode == SDLA_SEND && sdla_lexer_accept(lexer, "urgent");
}

void sdla_instruction_parse(const sdla_instruction_syntax *syntax, sdla_instruction *instruction) {
  sdla_lexer *lexer = syntax->lexer;
  sdla_operand operands[SDLA_MAX_OPERANDS];
  if (sdla_lexer_accept(lexer, "mode")) {
    instruction->opcode = SDLA_NOP;
    instruction->overhead = SDLA_OVERHEAD_MODE;
    instruction->mode = SDLA_MODE_GEMM + sdla_lexer_choice(lexer, "a mode", sdla_mode_names + SDLA_MODE_GEMM,
                                                           sizeof(char *), SDLA_MODE_COUNT - SDLA_MODE_GEMM);
    return;
  }
  instruction->operands = operands;
  instruction->opcode = sdla_lexer_choice(lexer, "an opcode", sdla_opcode_names, sizeof(char *), SDLA_OPCODE_COUNT);
  if (instruction->opcode == SDLA_LOAD) {
    instruction->scalars[instruction->scalar_count++] = syntax->result(syntax->integers.context);
    sdla_lexer_expect(lexer, ",");
  }
  if (instruction->opcode == SDLA_VECTOR)
    parse_vector(syntax, instruction);
  else if (sdla_opcode_operand_counts[instruction->opcode])
    parse_fixed_operands(syntax, instruction);
  instruction->overhead = parse_overhead(syntax);
  if (sdla_opcode_has_peer(instruction->opcode)) parse_peer(syntax, instruction);
  instruction->operands = sdla_arena_copy(lexer->arena, operands, (size_t)instruction->operand_count, sizeof *operands);
}

bool sdla_sync_parse(sdla_lexer *lexer, const sdla_names *semaphores, const char *word, sdla_sync *out) {
  if (!sdla_lexer_accept(lexer, word)) return false;
  sdla_lexer_expect(lexer, "(");
  *out = (sdla_sync){.semaphore = sdla_names_use(semaphores, lexer, "semaphore"), .count = 1};
  if (sdla_lexer_accept(lexer, ",")) out->count = (int32_t)sdla_lexer_integer(lexer, "a count", 1, INT32_MAX);
  sdla_lexer_expect(lexer, ")");
  return true;
}

void sdla_semaphore_parse(sdla_lexer *lexer, sdla_semaphore *semaphore) {
  sdla_lexer_expect(lexer, ":");
  semaphore->level = sdla_lexer_choice(lexer, "a level", sdla_level_names, sizeof(char *), SDLA_LEVEL_COUNT);
  semaphore->ring = 1;
  for (;;) {
    if (sdla_lexer_accept(lexer, "ring"))
      semaphore->ring = (int32_t)sdla_lexer_integer(lexer, "a ring's size", 1, SDLA_MAX_RING);
    else if (sdla_lexer_accept(lexer, "initial"))
      semaphore->initial = (int32_t)sdla_lexer_integer(lexer, "the initial count", 0, INT32_MAX);
    else
      break;
  }
}

void sdla_semaphore_print(sdla_text *text, const sdla_semaphore *semaphore) {
  sdla_text_print(text, ": %s", sdla_level_names[semaphore->level]);
  if (semaphore->ring != 1) sdla_text_print(text, " ring %d", semaphore->ring);
  if (semaphore->initial != 0) sdla_text_print(text, " initial %d", semaphore->initial);
}

void sdla_queue_print(sdla_text *text, const sdla_instruction *instruction) {
  sdla_text_print(text, "%s.%d: ", sdla_engines[instruction->engine].name, instruction->queue);
}

void sdla_values_print(sdla_text *text, const sdla_spellings *spellings, const char *word, const sdla_register *values,
                       int count) {
  if (count == 0) return;
  sdla_text_print(text, "%s(", word);
  for (int i = 0; i < count; i++)
    sdla_text_print(text, "%s%s", spellings->registers[values[i]], i + 1 < count ? ", " : ")");
}

static void print_expression(sdla_text *text, const sdla_spellings *spellings, const sdla_instruction *instruction) {
  const sdla_expression *expression = instruction->expression;
  sdla_expression_names names = {.input_count = expression->input_count,
                                 .output_count = expression->output_count,
                                 .scalar_count = instruction->scalar_count};
  for (int i = 0; i < names.output_count; i++) names.outputs[i] = spellings->tensors[instruction->operands[i].tensor];
  for (int i = 0; i < names.input_count; i++)
    names.inputs[i] = spellings->tensors[instruction->operands[names.output_count + i].tensor];
  for (int i = 0; i < names.scalar_count; i++) names.scalars[i] = spellings->registers[instruction->scalars[i]];
  sdla_values_print(text, spellings, " scalars", instruction->scalars, instruction->scalar_count);
  sdla_text_print(text, " ");
  sdla_expression_print(text, &names, expression);
}

static void print_peer(sdla_text *text, const sdla_spellings *spellings, const sdla_instruction *instruction) {
  sdla_values_print(text, spellings, instruction->opcode == SDLA_RECEIVE ? " from" : " to", instruction->scalars, 1);
  if (instruction->group_size != spellings->chips) sdla_text_print(text, " among %d", instruction->group_size);
  if (instruction->group_stride != 1) sdla_text_print(text, " stride %d", instruction->group_stride);
  if (instruction->urgent) sdla_text_print(text, " urgent");
}

void sdla_instruction_print(sdla_text *text, const sdla_spellings *spellings, const sdla_instruction *instruction) {
  if (instruction->mode) {
    sdla_text_print(text, "mode %s", sdla_mode_names[instruction->mode]);
    return;
  }
  sdla_text_print(text, "%s", sdla_opcode_names[instruction->opcode]);
  if (instruction->opcode == SDLA_LOAD) sdla_text_print(text, " %s,", spellings->registers[instruction->scalars[0]]);
  bool is_vector = instruction->opcode == SDLA_VECTOR;
  for (int i = 0; i < instruction->operand_count; i++) {
    const sdla_operand *operand = &instruction->operands[i];
    const char *separator = is_vector && i == instruction->expression->output_count ? " <-" : ",";
    sdla_text_print(text, "%s %s", i ? separator : "", spellings->tensors[operand->tensor]);
    sdla_operand_print(text, spellings->registers, &spellings->types[operand->tensor], operand);
  }
  if (instruction->transposed) sdla_text_print(text, " transposed");
  if (instruction->shift) sdla_text_print(text, " shift(%d)", instruction->shift);
  if (instruction->compressed) sdla_text_print(text, " compressed");
  sdla_cast_options_print(text, instruction);
  if (instruction->rounding) sdla_values_print(text, spellings, "", instruction->scalars, instruction->scalar_count);
  if (is_vector) print_expression(text, spellings, instruction);
  if (instruction->opcode == SDLA_MATMUL && strcmp(spellings->registers[instruction->scalars[0]], "0") != 0)
    sdla_values_print(text, spellings, " accumulate", instruction->scalars, 1);
  if (instruction->overhead) sdla_text_print(text, " overhead(%s)", sdla_overheads[instruction->overhead].name);
  if (sdla_opcode_has_peer(instruction->opcode)) print_peer(text, spellings, instruction);
}

void sdla_sync_print(sdla_text *text, const char *word, const char *semaphore, int32_t count) {
  sdla_text_print(text, " %s(%s", word, semaphore);
  if (count != 1) sdla_text_print(text, ", %d", count);
  sdla_text_print(text, ")");
}

void sdla_syncs_print(sdla_text *text, const sdla_spellings *spellings, const char *word, const sdla_sync *syncs,
                      int count) {
  for (int i = 0; i < count; i++)
    sdla_sync_print(text, word, spellings->semaphores[syncs[i].semaphore], syncs[i].count);
}

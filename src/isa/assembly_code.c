/* Reads control code: arithmetic, loops, branches, macro-instructions and calls. */
#include "isa/assembly_code.h"

#include "isa/assembly_instruction.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const sdla_arithmetic_spellings[SDLA_EQUAL + 1] = {"+", "-", "*", "/", "%", "min", "max", "<", "=="};

typedef struct {
  sdla_assembly_unit *unit;
  sdla_lexer *lexer;
  sdla_arena *arena;
  sdla_level level;
  sdla_code *code;
  int32_t open[SDLA_MAX_NESTING]; /* the loops and branches that are not yet closed */
  int depth;
} parser;

static sdla_register constant(void *context, int64_t value) {
  parser *p = context;
  sdla_assembly_unit *unit = p->unit;
  const char *digits = sdla_arena_format(p->arena, "%" PRId64, value);
  int32_t number = sdla_names_find(&unit->constants, digits);
  if (number < 0) {
    number = sdla_names_add(p->arena, &unit->constants, digits);
    *SDLA_PUSH(p->arena, unit->registers->constants) = value;
  }
  return sdla_first_constant(unit->registers) + number;
}

static sdla_register variable(const parser *p, int32_t number) {
  return sdla_first_constant(p->unit->registers) + p->unit->registers->constants.count + number;
}

static sdla_register parse_value(void *context) {
  parser *p = context;
  sdla_token at = p->lexer->token;
  if (at.kind == SDLA_TOKEN_NUMBER || sdla_token_is(at, "-"))
    return constant(p, sdla_lexer_integer(p->lexer, "a constant", INT64_MIN, INT64_MAX));
  const char *name = sdla_lexer_name(p->lexer, "a register or a number");
  int32_t fixed = sdla_names_find(&p->unit->fixed, name), number = sdla_names_find(&p->unit->variables, name);
  if (fixed >= 0) return fixed;
  if (number < 0 && p->unit->second_reading)
    sdla_lexer_fail(p->lexer, at, "'%s' is not an argument, and nothing assigns to it", name);
  return variable(p, number);
}

static sdla_register parse_result(void *context) {
  parser *p = context;
  sdla_token at = p->lexer->token;
  const char *name = sdla_lexer_name(p->lexer, "a register");
  if (sdla_names_find(&p->unit->fixed, name) >= 0) sdla_lexer_fail(p->lexer, at, "'%s' cannot be assigned to", name);
  int32_t number = sdla_names_find(&p->unit->variables, name);
  return variable(p, number >= 0 ? number : sdla_names_add(p->arena, &p->unit->variables, name));
}

static void emit(parser *p, sdla_operation operation) { *SDLA_PUSH(p->arena, *p->code) = operation; }

static void parse_assignment(parser *p) {
  sdla_operation operation = {.kind = SDLA_ADD, .result = parse_result(p)};
  sdla_lexer_expect(p->lexer, "=");
  bool is_call = sdla_lexer_then_comes(p->lexer, "(");
  if (!is_call) operation.a = parse_value(p);
  if (!is_call && (p->lexer->token.kind <= SDLA_TOKEN_NEWLINE || sdla_token_is(p->lexer->token, "}"))) {
    operation.b = constant(p, 0);
  } else if (is_call) {
    operation.kind = SDLA_MIN + sdla_lexer_choice(p->lexer, "a function", &sdla_arithmetic_spellings[SDLA_MIN],
                                                  sizeof(char *), SDLA_MAX - SDLA_MIN + 1);
    sdla_lexer_expect(p->lexer, "(");
    operation.a = parse_value(p);
    sdla_lexer_expect(p->lexer, ",");
    operation.b = parse_value(p);
    sdla_lexer_expect(p->lexer, ")");
  } else {
    operation.kind = sdla_lexer_choice(p->lexer, "an operator", sdla_arithmetic_spellings, sizeof(char *),
                                       SDLA_COUNT(sdla_arithmetic_spellings));
    operation.b = parse_value(p);
  }
  emit(p, operation);
}

static sdla_operation parse_counter(parser *p, sdla_operation_kind kind) {
  sdla_operation operation = {.kind = kind, .result = parse_result(p)};
  sdla_lexer_expect(p->lexer, "below");
  operation.a = parse_value(p);
  return operation;
}

static void open_block(parser *p, sdla_operation operation) {
  if (p->depth == SDLA_MAX_NESTING) {
    sdla_lexer_fail(p->lexer, p->lexer->token, "loops and branches nest at most %d deep", SDLA_MAX_NESTING);
    return;
  }
  sdla_lexer_expect(p->lexer, "{");
  p->open[p->depth++] = p->code->count;
  emit(p, operation);
}

static void close_block(parser *p) {
  int32_t start = p->open[--p->depth];
  p->code->items[start].target = p->code->count;
  sdla_operation opening = p->code->items[start];
  if (opening.kind == SDLA_IF && sdla_lexer_accept(p->lexer, "else"))
    open_block(p, (sdla_operation){.kind = SDLA_ELSE});
  else if (opening.kind == SDLA_LOOP)
    emit(p, (sdla_operation){.kind = SDLA_END_LOOP, .result = opening.result, .a = opening.a, .target = start});
  else
    emit(p, (sdla_operation){.kind = SDLA_END_IF});
}

static void parse_break(parser *p) {
  int depth = p->depth;
  while (depth > 0 && p->code->items[p->open[depth - 1]].kind != SDLA_LOOP) depth--;
  if (depth == 0) {
    sdla_lexer_fail(p->lexer, p->lexer->token, "a break must be in a loop");
    return;
  }
  sdla_lexer_expect(p->lexer, "if");
  emit(p, (sdla_operation){.kind = SDLA_BREAK, .a = parse_value(p), .target = p->open[depth - 1]});
}

static sdla_register parse_bracketed_value(parser *p) {
  sdla_lexer_expect(p->lexer, "(");
  sdla_register value = parse_value(p);
  sdla_lexer_expect(p->lexer, ")");
  return value;
}

static const char *parse_operand(void *context, sdla_operand *out) {
  parser *p = context;
  out->tensor = sdla_names_use(&p->unit->tensors, p->lexer, "tensor");
  if (out->tensor < 0) return NULL;
  const sdla_tensor *tensor = &p->unit->kernel->tensors.items[out->tensor];
  sdla_operand_parse(p->lexer, &(sdla_index_syntax){parse_value, constant, p}, tensor, out);
  return tensor->name;
}

static bool parse_sync(parser *p, const char *word, sdla_sync *syncs, int32_t *count) {
  sdla_token at = p->lexer->token;
  sdla_sync sync;
  if (!sdla_sync_parse(p->lexer, &p->unit->semaphores, word, &sync)) return false;
  if (*count < SDLA_MAX_SYNCS)
    syncs[(*count)++] = sync;
  else
    sdla_lexer_fail(p->lexer, at, "no instruction has more than %d %ss; move some to a nop", SDLA_MAX_SYNCS, word);
  return true;
}

static void parse_instruction(parser *p) {
  sdla_instruction instruction = {.level = p->level, .line = p->lexer->token.line};
  sdla_queue_parse(p->lexer, &instruction);
  sdla_instruction_parse(&(sdla_instruction_syntax){p->lexer,
                                                    {parse_value, constant, p},
                                                    parse_operand,
                                                    parse_result,
                                                    .chips = sdla_program_chips(p->unit->assembler->program)},
                         &instruction);
  while (parse_sync(p, "wait", instruction.waits, &instruction.wait_count) ||
         parse_sync(p, "signal", instruction.signals, &instruction.signal_count)) {
  }
  emit(p, (sdla_operation){.kind = SDLA_ISSUE, .target = p->unit->kernel->instructions.count});
  *SDLA_PUSH(p->arena, p->unit->kernel->instructions) = instruction;
}

static sdla_register *parse_call_arguments(parser *p, const sdla_kernel *kernel) {
  SDLA_LIST(sdla_register) arguments = {0};
  if (sdla_lexer_accept(p->lexer, "(") && !sdla_lexer_accept(p->lexer, ")")) {
    do {
      if (arguments.count == SDLA_MAX_ARGUMENTS)
        sdla_lexer_fail(p->lexer, p->lexer->token, "there can be at most %d arguments", SDLA_MAX_ARGUMENTS);
      sdla_register value = parse_value(p);
      *SDLA_PUSH(p->arena, arguments) = value;
    } while (sdla_lexer_accept(p->lexer, ","));
    sdla_lexer_expect(p->lexer, ")");
  }
  if (arguments.count != kernel->registers.arguments.count)
    sdla_lexer_fail(p->lexer, p->lexer->token, "%s takes %d arguments, and this gives %d", kernel->name,
                    kernel->registers.arguments.count, arguments.count);
  return arguments.items;
}

static sdla_binding *parse_bindings(parser *p, const sdla_kernel *kernel) {
  SDLA_LIST(sdla_binding) bindings = {0};
  for (bool more = sdla_lexer_accept(p->lexer, "on"); more; more = sdla_lexer_accept(p->lexer, ",")) {
    if (bindings.count == SDLA_MAX_TENSORS)
      sdla_lexer_fail(p->lexer, p->lexer->token, "a call is on at most %d buffers", SDLA_MAX_TENSORS);
    sdla_binding binding = {.buffer = sdla_names_use(&p->unit->assembler->buffers, p->lexer, "buffer")};
    binding.offset = sdla_lexer_accept(p->lexer, "+") ? parse_value(p) : constant(p, 0);
    *SDLA_PUSH(p->arena, bindings) = binding;
  }
  if (bindings.count != sdla_kernel_parameter_count(kernel))
    sdla_lexer_fail(p->lexer, p->lexer->token, "%s has %d parameters, and this call is on %d buffers", kernel->name,
                    sdla_kernel_parameter_count(kernel), bindings.count);
  return bindings.items;
}

static void parse_call(parser *p) {
  sdla_program *program = p->unit->assembler->program;
  sdla_call call = {.kernel = sdla_names_use(&p->unit->assembler->kernels, p->lexer, "kernel")};
  if (call.kernel < 0) return;
  const sdla_kernel *kernel = &program->kernels.items[call.kernel];
  call.arguments = parse_call_arguments(p, kernel);
  call.bindings = parse_bindings(p, kernel);
  call.label = sdla_lexer_accept(p->lexer, "as") ? sdla_lexer_name(p->lexer, "a label") : kernel->name;
  call.useful_flop = sdla_lexer_accept(p->lexer, "useful_flop") ? parse_bracketed_value(p) : SDLA_NO_REGISTER;
  emit(p, (sdla_operation){.kind = SDLA_CALL, .target = program->calls.count});
  *SDLA_PUSH(p->arena, program->calls) = call;
}

static void parse_statement(parser *p) {
  sdla_lexer *lexer = p->lexer;
  bool in_kernel = p->unit->kernel != NULL;
  if (sdla_lexer_then_comes(lexer, "="))
    parse_assignment(p);
  else if (sdla_lexer_accept(lexer, "for"))
    open_block(p, parse_counter(p, SDLA_LOOP));
  else if (sdla_lexer_accept(lexer, "if"))
    open_block(p, (sdla_operation){.kind = SDLA_IF, .a = parse_value(p)});
  else if (sdla_lexer_accept(lexer, "break"))
    parse_break(p);
  else if (sdla_lexer_accept(lexer, "rotate"))
    emit(p, parse_counter(p, SDLA_ROTATE));
  else if (in_kernel && sdla_lexer_then_comes(lexer, ":"))
    parse_instruction(p);
  else if (!in_kernel && sdla_lexer_accept(lexer, "call"))
    parse_call(p);
  else
    sdla_lexer_fail_expecting(lexer, in_kernel ? "an assignment, for, if, rotate, or an engine and a colon"
                                               : "an assignment, for, if, rotate or call");
}

void sdla_assembly_code_parse(sdla_assembly_unit *unit, sdla_level level, sdla_code *code) {
  sdla_lexer *lexer = &unit->assembler->lexer;
  parser p = {.unit = unit, .lexer = lexer, .arena = lexer->arena, .level = level, .code = code};
  sdla_lexer_expect(lexer, "{");
  while (!lexer->failed) {
    int32_t emitted = code->count;
    if (sdla_lexer_next_statement(lexer)) {
      parse_statement(&p);
    } else {
      sdla_lexer_expect(lexer, "}");
      if (p.depth == 0) return;
      close_block(&p);
    }
    bool opened = p.depth > 0 && p.open[p.depth - 1] == emitted;
    if (!opened) sdla_lexer_end_statement(lexer);
  }
}

/* Reads NPL's statements into kernel IR, and refuses whatever the builder or the passes could not take. */
#include "kernel/npl_parser.h"

#include "base/suggest.h"

static void parse_buffer(sdla_npl_parser *p, sdla_token at) {
  sdla_lexer *lexer = &p->lexer;
  const char *name = sdla_npl_new_name(p);
  sdla_tensor type = sdla_npl_type(p);
  int64_t stages =
      sdla_lexer_accept(lexer, "stages") ? sdla_lexer_integer(lexer, "the number of stages", 1, SDLA_MAX_STAGES) : 1;
  if (sdla_memories[type.memory].level == SDLA_DEVICE)
    sdla_lexer_fail(lexer, at, "a buffer is in cluster or tile; for %s, declare a `scratch` parameter",
                    sdla_memories[type.memory].name);
  if (!sdla_tensor_is_dense(&type)) sdla_lexer_fail(lexer, at, "a buffer is dense; only a parameter has strides");
  if (lexer->failed) return;
  int32_t number =
      sdla_ir_declare(p->ir, name, type.memory, type.format, stages, type.rank, type.shape + SDLA_MAX_RANK - type.rank);
  sdla_npl_add(p, (sdla_npl_name){name, SDLA_NPL_TENSOR, .lingers = true, .operand.tensor = number});
}

static void parse_semaphore(sdla_npl_parser *p, sdla_token at) {
  sdla_npl_need_manual(p, at, "your own");
  if (p->ir->open_count) sdla_lexer_fail(&p->lexer, at, "declare semaphores outside every loop, branch and section");
  sdla_semaphore semaphore = {.name = sdla_names_declare(&p->semaphores, &p->lexer, "semaphore")};
  sdla_semaphore_parse(&p->lexer, &semaphore);
  *SDLA_PUSH(p->lexer.arena, p->ir->semaphores) = semaphore;
}

static void parse_let(sdla_npl_parser *p, sdla_token at) {
  (void)at;
  do {
    sdla_npl_name let = {.name = sdla_npl_new_name(p), .kind = SDLA_NPL_INTEGER};
    sdla_lexer_expect(&p->lexer, "=");
    const sdla_npl_name *first = sdla_npl_peek(p);
    if (first && first->kind >= SDLA_NPL_TENSOR) {
      let.kind = SDLA_NPL_VIEW;
      sdla_npl_view(p, &let.operand);
    } else {
      let.integer = sdla_npl_expression(p);
    }
    sdla_npl_add(p, let);
  } while (sdla_lexer_accept(&p->lexer, ","));
}

/* A block whose names end with it. It starts with one more, if that has a name. */
static void parse_scope(sdla_npl_parser *p, const char *name, sdla_integer value) {
  int32_t outer_names = p->names.count;
  if (name) sdla_npl_add(p, (sdla_npl_name){name, SDLA_NPL_INTEGER, .integer = value});
  sdla_npl_block(p);
  p->names.count = outer_names;
}

/* A section is no block of the IR: its buffers last, so that one section can leave values for the next. */
static void parse_parallel(sdla_npl_parser *p, sdla_token at) {
  sdla_level level =
      SDLA_CLUSTER + sdla_lexer_choice(&p->lexer, "a level", &sdla_level_names[SDLA_CLUSTER], sizeof(char *), 2);
  if (level <= p->ir->scope.level)
    sdla_lexer_fail(&p->lexer, at, "this is already within `parallel %s`", sdla_level_names[p->ir->scope.level]);
  if (!sdla_npl_can_open(p, at)) return;
  int32_t kept = p->names.count;
  sdla_ir_parallel(p->ir, level);
  sdla_npl_block(p);
  sdla_ir_end(p->ir);
  for (int32_t i = kept; i < p->names.count; i++)
    if (p->names.items[i].lingers) p->names.items[kept++] = p->names.items[i];
  p->names.count = kept;
}

typedef struct {
  const char *name;
  sdla_integer first, count;
  int64_t step;
} course;

static course parse_course(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  sdla_integers *pool = &p->ir->integers;
  course out = {.name = sdla_npl_new_name(p)};
  out.first = sdla_lexer_accept(lexer, "from") ? sdla_npl_value(p) : SDLA_ZERO;
  sdla_lexer_expect(lexer, "below");
  sdla_token at = lexer->token;
  sdla_integer length = sdla_npl_apply(p, at, SDLA_SUBTRACT, sdla_npl_value(p), out.first);
  out.step = sdla_lexer_accept(lexer, "step") ? sdla_lexer_integer(lexer, "a step", 1, INT64_MAX) : 1;
  const sdla_integer_node known = pool->nodes.items[length];
  out.count = known.kind == SDLA_INTEGER_CONSTANT
                  ? sdla_ir_constant(p->ir, sdla_divide_up(sdla_max(known.low, 0), out.step))
                  : sdla_integer_divide_up(pool, length, out.step);
  return out;
}

static void parse_for(sdla_npl_parser *p, sdla_token at) {
  course loop = parse_course(p);
  if (!sdla_npl_can_open(p, at)) return;
  sdla_integer counter = sdla_ir_loop(p->ir, loop.name, loop.count);
  int32_t outer_names = p->names.count;
  sdla_npl_add(p, (sdla_npl_name){loop.name, SDLA_NPL_INTEGER,
                                  .integer = sdla_integer_affine(&p->ir->integers, counter, loop.step, loop.first)});
  sdla_npl_block(p);
  sdla_ir_end_until(p->ir, sdla_lexer_accept(&p->lexer, "until") ? sdla_npl_value(p) : SDLA_NO_INTEGER);
  p->names.count = outer_names;
}

/* Reads a block without adding anything, so that it need make sense only where it is compiled. */
static void skip_block(sdla_lexer *lexer) {
  sdla_lexer_expect(lexer, "{");
  for (int depth = 1; depth > 0 && !lexer->failed;) {
    if (lexer->token.kind == SDLA_TOKEN_END) sdla_lexer_fail_expecting(lexer, "'}'");
    sdla_token token = sdla_lexer_take(lexer);
    depth += sdla_token_is(token, "{") - sdla_token_is(token, "}");
  }
}

void sdla_npl_count_reread(sdla_npl_parser *p, sdla_token at, const char *from, const char *to) {
  p->reread_bytes += to - from;
  if (p->reread_bytes > SDLA_NPL_MAX_REREAD_MIB << 20)
    sdla_lexer_fail(&p->lexer, at, "this goes through more than the limit of %d MiB of repeated text",
                    SDLA_NPL_MAX_REREAD_MIB);
}

static void parse_unroll(sdla_npl_parser *p, sdla_token at) {
  course loop = parse_course(p);
  sdla_integer_node count = p->ir->integers.nodes.items[loop.count];
  if (count.kind != SDLA_INTEGER_CONSTANT)
    sdla_lexer_fail(&p->lexer, at, "the count must be known at compile time; use `for`");
  if (count.low <= 0) skip_block(&p->lexer);
  sdla_lexer body = p->lexer;
  for (int64_t i = 0; i < count.low && !p->lexer.failed; i++) {
    sdla_npl_count_reread(p, at, body.token.start, p->lexer.token.start);
    if (p->lexer.failed) return;
    p->lexer = body;
    parse_scope(p, loop.name, sdla_integer_affine(&p->ir->integers, sdla_ir_constant(p->ir, i), loop.step, loop.first));
  }
}

static void parse_arm(sdla_npl_parser *p, bool possible) {
  if (possible)
    parse_scope(p, NULL, SDLA_ZERO);
  else
    skip_block(&p->lexer);
}

static void parse_if(sdla_npl_parser *p, sdla_token at) {
  sdla_lexer *lexer = &p->lexer;
  sdla_integer condition = sdla_npl_value(p);
  bool known = p->ir->integers.nodes.items[condition].kind == SDLA_INTEGER_CONSTANT;
  if (!sdla_npl_can_open(p, at)) return;
  sdla_ir_if(p->ir, condition);
  parse_arm(p, condition != SDLA_ZERO);
  if (sdla_lexer_accept(lexer, "else")) {
    sdla_ir_else(p->ir);
    at = lexer->token;
    if (sdla_lexer_accept(lexer, "if"))
      parse_if(p, at);
    else
      parse_arm(p, !known || condition == SDLA_ZERO);
  }
  sdla_ir_end(p->ir);
}

static void parse_requirement(sdla_npl_parser *p, sdla_token at) {
  (void)at;
  sdla_npl_require(p);
}

static const struct {
  const char *word;
  void (*parse)(sdla_npl_parser *p, sdla_token at);
} statements[] = {
    {"buffer", parse_buffer}, {"semaphore", parse_semaphore}, {"let", parse_let}, {"parallel", parse_parallel},
    {"for", parse_for},       {"unroll", parse_unroll},       {"if", parse_if},   {"require", parse_requirement},
    {"load", sdla_npl_load},
};

static bool starts_instruction(const sdla_lexer *lexer) {
  for (sdla_opcode opcode = 0; opcode < SDLA_OPCODE_COUNT; opcode++)
    if (sdla_token_is(lexer->token, sdla_opcode_names[opcode])) return true;
  return sdla_token_is(lexer->token, "mode") || sdla_lexer_then_comes(lexer, ":");
}

static void fail_on_statement(sdla_lexer *lexer) {
  sdla_token at = lexer->token;
  sdla_suggestion suggestion = {.typed = sdla_lexer_name(lexer, "a statement")};
  for (int i = 0; i < SDLA_COUNT(statements); i++) sdla_suggestion_consider(&suggestion, statements[i].word);
  for (int i = 0; i < SDLA_OPCODE_COUNT; i++) sdla_suggestion_consider(&suggestion, sdla_opcode_names[i]);
  for (int i = 0; i < SDLA_ROLE_COUNT; i++) sdla_suggestion_consider(&suggestion, sdla_role_names[i]);
  const char *advice = sdla_token_is(at, "define")        ? "; defines come before the kernel, and `let` within it"
                       : sdla_token_is(at, "else")        ? "; `else` goes on the line of the closing brace"
                       : sdla_token_is(lexer->token, "=") ? "; `let` names a value, and `copy TO, FROM` fills a buffer"
                                                          : sdla_suggestion_text(lexer->arena, &suggestion, "");
  sdla_lexer_fail(lexer, at, "no statement starts with '%s'%s", suggestion.typed, advice);
}

static void parse_statement(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  sdla_token at = lexer->token;
  p->ir->scope.line = at.line;
  for (int i = 0; i < SDLA_COUNT(statements); i++) {
    if (!sdla_lexer_accept(lexer, statements[i].word)) continue;
    statements[i].parse(p, at);
    return;
  }
  for (sdla_role role = 0; role < SDLA_ROLE_COUNT; role++) {
    if (!sdla_lexer_accept(lexer, sdla_role_names[role])) continue;
    sdla_npl_parameter(p, at, role);
    return;
  }
  if (starts_instruction(lexer))
    sdla_npl_instruction(p);
  else
    fail_on_statement(lexer);
}

static void count_statement(sdla_npl_parser *p) {
  if (++p->statement_count > SDLA_NPL_MAX_STATEMENTS)
    sdla_lexer_fail(&p->lexer, p->lexer.token, "a kernel has at most %d statements, once unrolled; use `for`",
                    SDLA_NPL_MAX_STATEMENTS);
}

void sdla_npl_block(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  if (p->depth++ >= SDLA_NPL_MAX_DEPTH)
    sdla_lexer_fail(lexer, lexer->token, "brackets and blocks nest at most %d deep", SDLA_NPL_MAX_DEPTH);
  count_statement(p);
  sdla_token opening = lexer->token;
  sdla_lexer_expect(lexer, "{");
  while (sdla_lexer_next_statement(lexer)) {
    parse_statement(p);
    sdla_lexer_end_statement(lexer);
    count_statement(p);
  }
  sdla_lexer_close(lexer, opening);
  p->depth--;
}

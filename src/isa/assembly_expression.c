#include "isa/assembly_expression.h"

#include "isa/assembly_names.h"
#include "numeric/view.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMPARISON = 1, SUM, PRODUCT, PRIMARY, ABSENT = -1, AMBIGUOUS = -2 };
enum { MAX_DEPTH = 2 * SDLA_MAX_TERMS, MAX_TEMPORARIES = 1024 };

typedef struct {
  const char *symbol;
  int precedence;
} infix;

static const infix infixes[SDLA_TERM_KIND_COUNT] = {
    [SDLA_TERM_LESS] = {"<", COMPARISON}, [SDLA_TERM_EQUAL] = {"==", COMPARISON}, [SDLA_TERM_ADD] = {"+", SUM},
    [SDLA_TERM_SUBTRACT] = {"-", SUM},    [SDLA_TERM_MULTIPLY] = {"*", PRODUCT},  [SDLA_TERM_DIVIDE] = {"/", PRODUCT},
};

/* The inputs, the outputs or the scalars. */
typedef struct {
  const char *prefix;
  const char *const *names;
  int count;
} group;

static group inputs_of(const sdla_expression_names *names) { return (group){"in", names->inputs, names->input_count}; }
static group outputs_of(const sdla_expression_names *names) {
  return (group){"out", names->outputs, names->output_count};
}
static group scalars_of(const sdla_expression_names *names) {
  return (group){"scalar", names->scalars, names->scalar_count};
}

static bool is_numbered(const char *name, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(name, prefix, length) == 0 && name[length] && !name[length + strspn(name + length, "0123456789")];
}

static int find(group among, const char *name) {
  if (is_numbered(name, among.prefix)) {
    long number = strtol(name + strlen(among.prefix), NULL, 10);
    return number < among.count ? (int)number : ABSENT;
  }
  int found = ABSENT;
  for (int i = 0; i < among.count; i++)
    if (among.names[i] && strcmp(among.names[i], name) == 0) found = found == ABSENT ? i : AMBIGUOUS;
  return found;
}

typedef struct {
  sdla_lexer *lexer;
  const sdla_expression_names *names;
  sdla_expression *expression;
  sdla_names temporaries;
  SDLA_LIST(int) temporary_terms;
  int depth;
} parser;

static int parse_infix(parser *p, int precedence);

static int parse_number(parser *p, float sign) {
  sdla_token number = sdla_lexer_take(p->lexer);
  char *end;
  float value = strtof(number.start, &end);
  if (end != number.start + number.length) sdla_lexer_fail(p->lexer, number, "this is not a number");
  if (isinf(value) && number.kind == SDLA_TOKEN_NUMBER) sdla_lexer_fail(p->lexer, number, "this is too large for FP32");
  return sdla_term_constant(p->expression, sign * value);
}

static int parse_input(parser *p, sdla_token at, const char *name, sdla_term_kind kind) {
  int input = find(inputs_of(p->names), name);
  if (input >= 0) return sdla_term_unary(p->expression, kind, input);
  if (input == AMBIGUOUS)
    sdla_lexer_fail(p->lexer, at, "several inputs are named '%s'; call them in0, in1 and so on", name);
  sdla_lexer_fail(p->lexer, at, "'%s' is not an input%s", name,
                  kind == SDLA_TERM_INPUT ? ", a scalar or an earlier term; buffers that it reads are listed after <-"
                                          : "");
  return 0;
}

static int parse_variable(parser *p) {
  sdla_token at = p->lexer->token;
  const char *name = sdla_lexer_name(p->lexer, "a value");
  int temporary = sdla_names_find(&p->temporaries, name), scalar = find(scalars_of(p->names), name);
  if (temporary >= 0 && temporary < p->temporary_terms.count) return p->temporary_terms.items[temporary];
  if (scalar >= 0 && find(inputs_of(p->names), name) == ABSENT)
    return sdla_term_unary(p->expression, SDLA_TERM_SCALAR, scalar);
  bool is_outer = p->names->outer_term && find(inputs_of(p->names), name) == ABSENT;
  int outer = is_outer ? p->names->outer_term(p->names->context, name, p->expression) : ABSENT;
  return outer >= 0 ? outer : parse_input(p, at, name, SDLA_TERM_INPUT);
}

static int parse_arguments(parser *p, sdla_token function) {
  if (sdla_token_is(function, "row")) {
    sdla_token at = p->lexer->token;
    return parse_input(p, at, sdla_lexer_name(p->lexer, "an input"), SDLA_TERM_ROW_INPUT);
  }
  if (sdla_token_is(function, "index"))
    return sdla_term_unary(p->expression, SDLA_TERM_INDEX,
                           (int)sdla_lexer_digits(p->lexer, "an axis", 0, SDLA_LAST_AXIS));
  if (sdla_token_is(function, "exact")) return sdla_term_make_exact(p->expression, parse_infix(p, COMPARISON));
  if (sdla_token_is(function, "bits")) {
    uint32_t bits = (uint32_t)sdla_lexer_integer(p->lexer, "a bit pattern", 0, UINT32_MAX);
    float value;
    memcpy(&value, &bits, sizeof value);
    return sdla_term_constant(p->expression, value);
  }
  for (sdla_term_kind kind = 0; kind < SDLA_TERM_KIND_COUNT; kind++) {
    if (sdla_term_kinds[kind].operands == 0 || !sdla_token_is(function, sdla_term_kinds[kind].name)) continue;
    int operands[3] = {0};
    for (int i = 0; i < sdla_term_kinds[kind].operands && i < 3; i++) {
      if (i) sdla_lexer_expect(p->lexer, ",");
      operands[i] = parse_infix(p, COMPARISON);
    }
    return sdla_term_add(p->expression, kind, operands[0], operands[1], operands[2]);
  }
  char known[256] = "row, index, bits, exact";
  for (sdla_term_kind kind = 0; kind < SDLA_TERM_KIND_COUNT; kind++)
    if (sdla_term_kinds[kind].operands)
      snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", sdla_term_kinds[kind].name);
  sdla_lexer_fail(p->lexer, function, "the vector unit has no function of this name; it has %s", known);
  return 0;
}

static int parse_primary(parser *p) {
  sdla_lexer *lexer = p->lexer;
  bool negative = sdla_lexer_accept(lexer, "-");
  if (lexer->token.kind == SDLA_TOKEN_NUMBER || sdla_token_is(lexer->token, "inf"))
    return parse_number(p, negative ? -1.0F : 1.0F);
  if (negative) return sdla_term_unary(p->expression, SDLA_TERM_NEGATE, parse_infix(p, PRIMARY));
  bool is_call = lexer->token.kind == SDLA_TOKEN_WORD && sdla_lexer_then_comes(lexer, "(");
  if (!is_call && !sdla_token_is(lexer->token, "(")) return parse_variable(p);
  sdla_token first = sdla_lexer_take(lexer);
  if (is_call) sdla_lexer_take(lexer);
  int term = is_call ? parse_arguments(p, first) : parse_infix(p, COMPARISON);
  sdla_lexer_expect(lexer, ")");
  return term;
}

/* The comparisons that are made of < and ==. Gives ABSENT if none of them follows. */
static int parse_comparison(parser *p, int left) {
  sdla_token at = p->lexer->token;
  if (!sdla_token_is(at, ">") && !sdla_token_is(at, ">=") && !sdla_token_is(at, "<=") && !sdla_token_is(at, "!="))
    return ABSENT;
  sdla_lexer_take(p->lexer);
  sdla_expression *expression = p->expression;
  int right = parse_infix(p, SUM), low = *at.start == '>' ? right : left, high = *at.start == '>' ? left : right;
  if (at.length == 1) return sdla_term_binary(expression, SDLA_TERM_LESS, low, high);
  int equal = sdla_term_binary(expression, SDLA_TERM_EQUAL, left, right);
  if (*at.start == '!') return sdla_term_binary(expression, SDLA_TERM_EQUAL, equal, sdla_term_constant(expression, 0));
  return sdla_term_binary(expression, SDLA_TERM_MAX, equal, sdla_term_binary(expression, SDLA_TERM_LESS, low, high));
}

static int parse_infix(parser *p, int precedence) {
  if (p->depth == MAX_DEPTH) {
    sdla_lexer_fail(p->lexer, p->lexer->token, "an expression nests at most %d deep", MAX_DEPTH);
    return 0;
  }
  p->depth++;
  int left = parse_primary(p);
  for (int kind = 0; kind < SDLA_TERM_KIND_COUNT; kind++) {
    if (infixes[kind].precedence < precedence || !sdla_lexer_accept(p->lexer, infixes[kind].symbol)) continue;
    left = sdla_term_binary(p->expression, kind, left, parse_infix(p, infixes[kind].precedence + 1));
    kind = -1;
  }
  int compared = precedence == COMPARISON ? parse_comparison(p, left) : ABSENT;
  p->depth--;
  return compared == ABSENT ? left : compared;
}

static void parse_assignment(parser *p, int *outputs) {
  sdla_lexer *lexer = p->lexer;
  sdla_token at = lexer->token;
  const char *name = sdla_lexer_name(lexer, "a name to assign to");
  sdla_lexer_expect(lexer, "=");
  int term = parse_infix(p, COMPARISON), output = find(outputs_of(p->names), name);
  sdla_lexer_end_statement(lexer);
  if (p->expression->too_large) sdla_lexer_fail(lexer, at, "an expression has at most %d terms", SDLA_MAX_TERMS);
  if (output == AMBIGUOUS) {
    sdla_lexer_fail(lexer, at, "several outputs are named '%s'; call them out0, out1 and so on", name);
  } else if (output >= 0 ? outputs[output] != ABSENT : sdla_names_find(&p->temporaries, name) >= 0) {
    sdla_lexer_fail(lexer, at, "'%s' is assigned twice", name);
  } else if (output >= 0) {
    outputs[output] = term;
  } else if (p->temporary_terms.count == MAX_TEMPORARIES) {
    sdla_lexer_fail(lexer, at, "an expression names at most %d terms", MAX_TEMPORARIES);
  } else {
    sdla_names_add(lexer->arena, &p->temporaries, name);
    *SDLA_PUSH(lexer->arena, p->temporary_terms) = term;
  }
}

void sdla_expression_parse(sdla_lexer *lexer, const sdla_expression_names *names, sdla_expression *out) {
  parser p = {.lexer = lexer, .names = names, .expression = memset(out, 0, sizeof *out)};
  int outputs[SDLA_MAX_OUTPUTS];
  for (int i = 0; i < SDLA_MAX_OUTPUTS; i++) outputs[i] = ABSENT;
  sdla_lexer_expect(lexer, "{");
  while (sdla_lexer_next_statement(lexer)) parse_assignment(&p, outputs);
  for (int i = 0; i < names->output_count; i++) {
    if (outputs[i] == ABSENT)
      sdla_lexer_fail(lexer, lexer->token, "nothing is assigned to output %d; write `%s = ` or `out%d = `", i,
                      names->outputs[i], i);
    sdla_expression_output(out, outputs[i]);
  }
  sdla_lexer_expect(lexer, "}");
  out->input_count = (uint8_t)names->input_count;
}

typedef struct {
  sdla_arena *arena;
  const sdla_expression_names *names;
  const char *spellings[SDLA_MAX_TERMS];
  int precedences[SDLA_MAX_TERMS];
} printer;

static const char *spell_member(const printer *p, group among, int number) {
  const char *name = among.names[number];
  bool usable = name && sdla_name_is_word(name) && find(among, name) == number && strcmp(name, "inf") != 0 &&
                !is_numbered(name, "t") && !is_numbered(name, "in") && !is_numbered(name, "scalar") &&
                (among.names != p->names->scalars || find(inputs_of(p->names), name) == ABSENT);
  return usable ? name : sdla_arena_format(p->arena, "%s%d", among.prefix, number);
}

static const char *spell_constant(sdla_arena *arena, float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  if (isnan(value)) return sdla_arena_format(arena, "bits(0x%08x)", bits);
  char digits[32];
  for (int precision = 6; precision <= 9; precision++) {
    snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
    if (strtof(digits, NULL) == value) break;
  }
  return sdla_arena_format(arena, "%s", digits);
}

static const char *bracketed(const printer *p, int term, int precedence) {
  return p->precedences[term] >= precedence ? p->spellings[term]
                                            : sdla_arena_format(p->arena, "(%s)", p->spellings[term]);
}

static const char *spell_term(const printer *p, sdla_term term) {
  switch (term.kind) {
  case SDLA_TERM_INPUT: return spell_member(p, inputs_of(p->names), term.a);
  case SDLA_TERM_ROW_INPUT: return sdla_arena_format(p->arena, "row(%s)", spell_member(p, inputs_of(p->names), term.a));
  case SDLA_TERM_SCALAR: return spell_member(p, scalars_of(p->names), term.a);
  case SDLA_TERM_INDEX: return sdla_arena_format(p->arena, "index(%d)", term.a);
  case SDLA_TERM_CONSTANT: return spell_constant(p->arena, term.constant);
  default: break;
  }
  const infix *form = &infixes[term.kind];
  if (form->symbol)
    return sdla_arena_format(p->arena, "%s %s %s", bracketed(p, term.a, form->precedence), form->symbol,
                             bracketed(p, term.b, form->precedence + 1));
  int operands = sdla_term_kinds[term.kind].operands;
  return sdla_arena_format(p->arena, "%s(%s%s%s%s%s)", sdla_term_kinds[term.kind].name, p->spellings[term.a],
                           operands > 1 ? ", " : "", operands > 1 ? p->spellings[term.b] : "", operands > 2 ? ", " : "",
                           operands > 2 ? p->spellings[term.c] : "");
}

static void count_uses(const sdla_expression *expression, int *uses) {
  for (const sdla_term *term = expression->terms; term < expression->terms + expression->term_count; term++) {
    int operands = sdla_term_kinds[term->kind].operands;
    if (operands > 0) uses[term->a]++;
    if (operands > 1) uses[term->b]++;
    if (operands > 2) uses[term->c]++;
  }
  for (int i = 0; i < expression->output_count; i++) uses[expression->outputs[i]]++;
}

void sdla_expression_print(sdla_text *text, const sdla_expression_names *names, const sdla_expression *expression) {
  printer p = {.arena = text->arena, .names = names};
  int uses[SDLA_MAX_TERMS] = {0}, named = 0;
  count_uses(expression, uses);
  sdla_text_print(text, "{");
  for (int i = 0; i < expression->term_count; i++) {
    sdla_term term = expression->terms[i];
    p.spellings[i] = spell_term(&p, term);
    p.precedences[i] = infixes[term.kind].symbol ? infixes[term.kind].precedence : PRIMARY;
    if (expression->exact >> i & 1) {
      p.spellings[i] = sdla_arena_format(p.arena, "exact(%s)", p.spellings[i]);
      p.precedences[i] = PRIMARY;
    }
    if (uses[i] == 1 || (uses[i] > 1 && sdla_term_kinds[term.kind].operands == 0)) continue;
    sdla_text_print(text, " t%d = %s;", named, p.spellings[i]);
    p.spellings[i] = sdla_arena_format(p.arena, "t%d", named++);
    p.precedences[i] = PRIMARY;
  }
  for (int i = 0; i < expression->output_count; i++)
    sdla_text_print(text, "%s %s = %s", i ? ";" : "", spell_member(&p, outputs_of(names), i),
                    p.spellings[expression->outputs[i]]);
  sdla_text_print(text, " }");
}

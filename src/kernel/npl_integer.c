/* NPL's names, and its integer expressions. */
#include "kernel/npl_parser.h"

#include "base/suggest.h"
#include "machine/fields.h"

#include <math.h>
#include <string.h>

static const sdla_npl_name *find(const sdla_npl_parser *p, sdla_token word) {
  uint64_t hash = sdla_name_hash(word.start, word.length);
  for (int32_t i = p->names.count - 1; i >= 0; i--)
    if (p->names.items[i].hash == hash && sdla_token_is(word, p->names.items[i].name)) return &p->names.items[i];
  return NULL;
}

const sdla_npl_name *sdla_npl_find(const sdla_npl_parser *p, const char *name) {
  return find(p, (sdla_token){.start = name, .length = strlen(name)});
}

const sdla_npl_name *sdla_npl_peek(const sdla_npl_parser *p) {
  return p->lexer.token.kind == SDLA_TOKEN_WORD ? find(p, p->lexer.token) : NULL;
}

void sdla_npl_fail_on_name(sdla_npl_parser *p, sdla_token at, const char *name, const char *wanted) {
  static const char *const kinds[] = {"an integer", "a real number", "a format", "a buffer", "a view"};
  const sdla_npl_name *found = sdla_npl_find(p, name);
  if (found) sdla_lexer_fail(&p->lexer, at, "expected %s, and '%s' is %s", wanted, name, kinds[found->kind]);
  sdla_suggestion suggestion = {.typed = name};
  SDLA_EACH (known, p->names) sdla_suggestion_consider(&suggestion, known->name);
  sdla_lexer_fail(&p->lexer, at, "expected %s, and nothing here is named '%s'%s", wanted, name,
                  sdla_suggestion_text(p->lexer.arena, &suggestion, ""));
}

const char *sdla_npl_new_name(sdla_npl_parser *p) {
  sdla_token at = p->lexer.token;
  const char *name = sdla_lexer_name(&p->lexer, "a name");
  const sdla_npl_name *known = sdla_npl_find(p, name);
  if (known && known->fixed) sdla_lexer_fail(&p->lexer, at, "the name '%s' is taken", name);
  if (p->names.count >= SDLA_NPL_MAX_INTEGERS)
    sdla_lexer_fail(&p->lexer, at, "at most %d names can be in use", SDLA_NPL_MAX_INTEGERS);
  if (strlen(name) > SDLA_LONGEST_SOURCE_NAME)
    sdla_lexer_fail(&p->lexer, at, "a name has at most %d bytes", SDLA_LONGEST_SOURCE_NAME);
  return name;
}

void sdla_npl_add(sdla_npl_parser *p, sdla_npl_name name) {
  name.hash = sdla_name_hash(name.name, strlen(name.name));
  *SDLA_PUSH(p->lexer.arena, p->names) = name;
}

enum { OR = 1, AND, NOT, COMPARISON, SUM, PRODUCT, UNARY };

/* The ISA has only < and ==; the other comparisons and the logic are made of those. */
typedef struct {
  const char *symbol;
  int precedence;
  sdla_operation_kind operation;
  bool swapped, negated;
} infix;

static const infix infixes[] = {
    {"or", OR, SDLA_MAX},
    {"and", AND, SDLA_MIN},
    {"<", COMPARISON, SDLA_LESS},
    {">", COMPARISON, SDLA_LESS, .swapped = true},
    {"<=", COMPARISON, SDLA_LESS, .swapped = true, .negated = true},
    {">=", COMPARISON, SDLA_LESS, .negated = true},
    {"==", COMPARISON, SDLA_EQUAL},
    {"!=", COMPARISON, SDLA_EQUAL, .negated = true},
    {"+", SUM, SDLA_ADD},
    {"-", SUM, SDLA_SUBTRACT},
    {"*", PRODUCT, SDLA_MULTIPLY},
    {"/", PRODUCT, SDLA_DIVIDE},
    {"%", PRODUCT, SDLA_MODULO},
};

static const sdla_integer_node *node_of(const sdla_npl_parser *p, sdla_integer integer) {
  return &p->ir->integers.nodes.items[integer];
}

static bool is_constant(const sdla_npl_parser *p, sdla_integer integer) {
  return node_of(p, integer)->kind == SDLA_INTEGER_CONSTANT;
}

sdla_integer sdla_npl_apply(sdla_npl_parser *p, sdla_token at, sdla_operation_kind operation, sdla_integer a,
                            sdla_integer b) {
  if ((operation == SDLA_DIVIDE || operation == SDLA_MODULO) && b == SDLA_ZERO)
    sdla_lexer_fail(&p->lexer, at, "this divides by zero");
  sdla_integer result = sdla_integer_apply(&p->ir->integers, operation, a, b);
  if (is_constant(p, a) && is_constant(p, b) && !is_constant(p, result))
    sdla_lexer_fail(&p->lexer, at, "this overflows 64 bits");
  return result;
}

static sdla_integer negation(sdla_npl_parser *p, sdla_token at, sdla_integer value) {
  return sdla_npl_apply(p, at, SDLA_EQUAL, value, SDLA_ZERO);
}

static sdla_integer truth(sdla_npl_parser *p, sdla_token at, sdla_integer value) {
  return node_of(p, value)->low >= 0 && node_of(p, value)->high <= 1 ? value : negation(p, at, negation(p, at, value));
}

static sdla_integer parse_infix(sdla_npl_parser *p, int precedence);

static sdla_integer parse_call(sdla_npl_parser *p) {
  static const char *const functions[] = {"min", "max", "ceil_div", "clamp"};
  enum { MIN, MAX, CEIL_DIV, CLAMP };
  sdla_lexer *lexer = &p->lexer;
  sdla_token at = lexer->token;
  int function = sdla_lexer_choice(lexer, "a function", functions, sizeof(char *), SDLA_COUNT(functions));
  sdla_integer values[3] = {0};
  for (int i = 0; i < (function == CLAMP ? 3 : 2); i++) {
    sdla_lexer_expect(lexer, i ? "," : "(");
    values[i] = parse_infix(p, OR);
  }
  sdla_lexer_expect(lexer, ")");
  if (function == CLAMP)
    return sdla_npl_apply(p, at, SDLA_MIN, sdla_npl_apply(p, at, SDLA_MAX, values[0], values[1]), values[2]);
  if (function != CEIL_DIV) return sdla_npl_apply(p, at, function == MIN ? SDLA_MIN : SDLA_MAX, values[0], values[1]);
  sdla_integer raised =
      sdla_npl_apply(p, at, SDLA_ADD, values[0], sdla_npl_apply(p, at, SDLA_SUBTRACT, values[1], SDLA_ONE));
  return sdla_npl_apply(p, at, SDLA_DIVIDE, raised, values[1]);
}

static sdla_integer parse_variable(sdla_npl_parser *p) {
  static const char chip_prefix[] = "chip.";
  sdla_token at = p->lexer.token;
  const char *name = sdla_lexer_name(&p->lexer, "an integer");
  const sdla_npl_name *found = sdla_npl_find(p, name);
  if (found && found->kind == SDLA_NPL_INTEGER) return found->integer;
  if (!found && strncmp(name, chip_prefix, strlen(chip_prefix)) == 0) {
    const sdla_field *field = sdla_chip_field(p->setting->chip, name + strlen(chip_prefix));
    if (field && field->value == floor(field->value) && fabs(field->value) < 0x1p62)
      return sdla_ir_constant(p->ir, (int64_t)field->value);
    sdla_lexer_fail(&p->lexer, at, "the chip has no whole number of this name; `sdla show chip` lists its fields");
  }
  sdla_npl_fail_on_name(p, at, name, "an integer");
  return SDLA_ZERO;
}

static sdla_integer parse_primary(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer, ahead = *lexer;
  sdla_token at = sdla_lexer_take(&ahead);
  if (at.kind == SDLA_TOKEN_NUMBER || (sdla_token_is(at, "-") && ahead.token.kind == SDLA_TOKEN_NUMBER))
    return sdla_ir_constant(p->ir, sdla_lexer_digits(lexer, "an integer", INT64_MIN, INT64_MAX));
  if (sdla_lexer_accept(lexer, "-")) return sdla_npl_apply(p, at, SDLA_SUBTRACT, SDLA_ZERO, parse_infix(p, UNARY));
  if (sdla_lexer_accept(lexer, "not")) return negation(p, at, parse_infix(p, NOT));
  if (!sdla_lexer_accept(lexer, "(")) return sdla_token_is(ahead.token, "(") ? parse_call(p) : parse_variable(p);
  sdla_integer inner = parse_infix(p, OR);
  sdla_lexer_expect(lexer, ")");
  return inner;
}

static const infix *next_infix(const sdla_npl_parser *p, int precedence) {
  for (const infix *form = infixes; form < infixes + SDLA_COUNT(infixes); form++)
    if (form->precedence >= precedence && sdla_token_is(p->lexer.token, form->symbol)) return form;
  return NULL;
}

static sdla_integer parse_infix(sdla_npl_parser *p, int precedence) {
  sdla_lexer *lexer = &p->lexer;
  if (p->depth >= SDLA_NPL_MAX_DEPTH)
    sdla_lexer_fail(lexer, lexer->token, "brackets and blocks nest at most %d deep", SDLA_NPL_MAX_DEPTH);
  if (++p->term_count > SDLA_NPL_MAX_TERMS)
    sdla_lexer_fail(lexer, lexer->token,
                    "a kernel's integer expressions have at most %d terms, once unrolled; use `for`",
                    SDLA_NPL_MAX_TERMS);
  if (p->ir->integers.nodes.count > SDLA_NPL_MAX_INTEGERS)
    sdla_lexer_fail(lexer, lexer->token, "a kernel has at most %d integers; use a loop", SDLA_NPL_MAX_INTEGERS);
  if (lexer->failed) return SDLA_ZERO;
  p->depth++;
  sdla_integer left = parse_primary(p);
  bool compared = false;
  for (const infix *form; (form = next_infix(p, precedence));) {
    sdla_token at = sdla_lexer_take(lexer);
    if (form->precedence == COMPARISON && compared) sdla_lexer_fail(lexer, at, "comparisons do not chain; use 'and'");
    compared = form->precedence == COMPARISON;
    sdla_integer right = parse_infix(p, form->precedence + 1);
    if (form->precedence <= AND) left = truth(p, at, left), right = truth(p, at, right);
    left = sdla_npl_apply(p, at, form->operation, form->swapped ? right : left, form->swapped ? left : right);
    if (form->negated) left = negation(p, at, left);
  }
  p->depth--;
  return lexer->failed ? SDLA_ZERO : left;
}

sdla_integer sdla_npl_expression(sdla_npl_parser *p) { return parse_infix(p, OR); }

sdla_integer sdla_npl_value(sdla_npl_parser *p) {
  sdla_token at = p->lexer.token;
  sdla_integer value = parse_infix(p, OR);
  const char *level = sdla_level_names[node_of(p, value)->level];
  if (node_of(p, value)->level <= p->ir->scope.level) return value;
  sdla_lexer_fail(&p->lexer, at, "this differs from %s to %s, so it can be used only within `parallel %s`", level,
                  level, level);
  return SDLA_ZERO;
}

int64_t sdla_npl_constant(void *context, const char *what) {
  sdla_npl_parser *p = context;
  sdla_token at = p->lexer.token;
  sdla_integer value = parse_infix(p, OR);
  if (!is_constant(p, value)) sdla_lexer_fail(&p->lexer, at, "%s must be known at compile time", what);
  return p->lexer.failed ? 0 : node_of(p, value)->low;
}

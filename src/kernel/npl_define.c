/* Reads NPL's defines and requirements. A define has its default, what an operand implies, or what the user gives. */
#include "kernel/npl_parser.h"

#include "base/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Moves past the next parameter's `ROLE NAME: MEMORY`. */
static bool skip_to_parameter(sdla_lexer *scan) {
  while (scan->token.kind != SDLA_TOKEN_END) {
    sdla_token word = sdla_lexer_take(scan);
    for (sdla_role role = 0; role < SDLA_ROLE_COUNT; role++) {
      if (!sdla_token_is(word, sdla_role_names[role]) || !sdla_lexer_then_comes(scan, ":")) continue;
      for (int i = 0; i < 3; i++) sdla_lexer_take(scan);
      return true;
    }
  }
  return false;
}

/* Gives a define what an operand has in the first place where it stands alone in a parameter's type. */
static void infer_from_operands(sdla_npl_parser *p, sdla_lexer *scan, sdla_npl_name *define) {
  for (int i = 0; i < p->setting->operand_count && skip_to_parameter(scan); i++) {
    const sdla_tensor *operand = &p->setting->operands[i];
    if (sdla_token_is(sdla_lexer_take(scan), define->name) && define->kind == SDLA_NPL_FORMAT) {
      define->format = operand->format;
      return;
    }
    int rank = 1, place = -1, depth = 0;
    for (sdla_token before = sdla_lexer_take(scan);
         scan->token.kind > SDLA_TOKEN_NEWLINE && !sdla_token_is(before, "]");) {
      sdla_token token = sdla_lexer_take(scan);
      depth += sdla_token_is(token, "(") - sdla_token_is(token, ")");
      rank += depth == 0 && sdla_token_is(token, ",");
      bool alone = depth == 0 && strchr("[,", *before.start) && strchr(",]", *scan->token.start);
      if (alone && place < 0 && sdla_token_is(token, define->name)) place = rank - 1;
      before = token;
    }
    if (place < 0 || rank > SDLA_MAX_RANK || define->kind != SDLA_NPL_INTEGER) continue;
    define->integer = sdla_ir_constant(p->ir, operand->shape[SDLA_MAX_RANK - rank + place]);
    return;
  }
}

static bool read_real(const char *text, size_t length, float *out) {
  char *end;
  *out = strtof(text, &end);
  return end == text + length && isfinite(*out);
}

static void parse_default(sdla_npl_parser *p, sdla_npl_name *define) {
  sdla_lexer *lexer = &p->lexer, ahead = *lexer;
  bool negative = sdla_lexer_accept(&ahead, "-");
  sdla_token number = sdla_lexer_take(&ahead);
  const sdla_npl_name *earlier = sdla_npl_peek(p);
  if (number.kind == SDLA_TOKEN_NUMBER && strcspn(number.start, ".eE") < number.length && number.start[1] != 'x') {
    define->kind = SDLA_NPL_REAL;
    *lexer = ahead;
    if (!read_real(number.start, number.length, &define->real))
      sdla_lexer_fail(lexer, number, "this is no FP32 number");
    if (negative) define->real = -define->real;
  } else if (earlier ? earlier->kind == SDLA_NPL_FORMAT
                     : sdla_format_find(lexer->token.start, lexer->token.length, &define->format)) {
    define->kind = SDLA_NPL_FORMAT;
    if (earlier) define->format = earlier->format;
    sdla_lexer_take(lexer);
  } else {
    define->integer = sdla_ir_constant(p->ir, sdla_npl_constant(p, "a define"));
  }
}

void sdla_npl_take_given(sdla_npl_parser *p, sdla_token at, const char *name, int64_t *value) {
  const char *given = sdla_defines_take(p->setting->defines, name);
  sdla_error cause;
  if (given && sdla_count_parse(given, value, &cause) != SDLA_OK)
    sdla_lexer_fail(&p->lexer, at, "--define %s: %s", name, cause.message);
}

static void take_given(sdla_npl_parser *p, sdla_token at, sdla_npl_name *define) {
  if (define->kind == SDLA_NPL_INTEGER) {
    int64_t value = p->ir->integers.nodes.items[define->integer].low;
    sdla_npl_take_given(p, at, define->name, &value);
    define->integer = sdla_ir_constant(p->ir, value);
    return;
  }
  const char *given = sdla_defines_take(p->setting->defines, define->name);
  bool real = define->kind == SDLA_NPL_REAL;
  if (!given ||
      (real ? read_real(given, strlen(given), &define->real) : sdla_format_find(given, strlen(given), &define->format)))
    return;
  sdla_lexer_fail(&p->lexer, at, "--define %s: '%s' is not %s", define->name, given, real ? "a number" : "a format");
}

void sdla_npl_define(sdla_npl_parser *p) {
  do {
    sdla_token at = p->lexer.token;
    sdla_npl_name define = {.name = sdla_npl_new_name(p), .kind = SDLA_NPL_INTEGER, .fixed = true};
    sdla_lexer_expect(&p->lexer, "=");
    parse_default(p, &define);
    if (p->lexer.failed) return;
    sdla_lexer scan = p->lexer;
    infer_from_operands(p, &scan, &define);
    sdla_npl_count_reread(p, at, p->lexer.token.start, scan.token.start);
    take_given(p, at, &define);
    sdla_npl_add(p, define);
  } while (sdla_lexer_accept(&p->lexer, ","));
}

void sdla_npl_require(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  sdla_token at = lexer->token;
  bool holds = sdla_npl_constant(p, "a requirement") != 0;
  const char *reason = sdla_lexer_accept(lexer, ",") ? sdla_lexer_name(lexer, "a reason, in quotes") : NULL;
  if (holds || lexer->failed) return;
  p->out->unsuited = true;
  sdla_lexer_fail(lexer, at, "this does not hold%s%s", reason ? ": " : "", reason ? reason : "");
}

#include "isa/assembly_operand.h"

#include "isa/assembly_cast.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  bool whole;
  sdla_register start, extent;
} subscript;

/* Returns how many there are. */
static int parse_subscripts(sdla_lexer *lexer, const sdla_index_syntax *syntax, subscript *out) {
  int count = 0;
  for (bool more = !sdla_token_is(lexer->token, "]"); more; more = sdla_lexer_accept(lexer, ",")) {
    if (count == SDLA_MAX_RANK) {
      sdla_lexer_fail(lexer, lexer->token, "an operand has at most %d axes", SDLA_MAX_RANK);
      break;
    }
    subscript *next = &out[count++];
    next->whole = sdla_lexer_accept(lexer, ":");
    if (next->whole) continue;
    next->start = syntax->parse(syntax->context);
    next->extent = sdla_lexer_accept(lexer, "+:") ? syntax->parse(syntax->context) : SDLA_NO_REGISTER;
  }
  if (sdla_token_is(lexer->token, ":"))
    sdla_lexer_fail(lexer, lexer->token, "a range is START +: EXTENT, and not START : END");
  if (!sdla_lexer_accept(lexer, "]")) sdla_lexer_fail_expecting(lexer, "'+:', ',' or ']'");
  return count;
}

void sdla_operand_parse(sdla_lexer *lexer, const sdla_index_syntax *syntax, const sdla_tensor *tensor,
                        sdla_operand *out) {
  sdla_register zero = syntax->constant(syntax->context, 0);
  out->stage = sdla_lexer_accept(lexer, "@") ? syntax->parse(syntax->context) : zero;
  sdla_token bracket = lexer->token;
  subscript subscripts[SDLA_MAX_RANK] = {{.whole = true}, {.whole = true}, {.whole = true}, {.whole = true}};
  int count = sdla_lexer_accept(lexer, "[") ? parse_subscripts(lexer, syntax, subscripts) : tensor->rank;
  if (count < tensor->rank)
    sdla_lexer_fail(lexer, bracket, "%s has %d axes, and this subscripts %d; write ':' for a whole axis", tensor->name,
                    tensor->rank, count);
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
    int place = axis - (SDLA_MAX_RANK - count);
    subscript given = place >= 0 ? subscripts[place] : (subscript){.start = zero, .extent = SDLA_NO_REGISTER};
    out->start[axis] = given.whole ? zero : given.start;
    out->extent[axis] = given.whole ? syntax->constant(syntax->context, tensor->shape[axis]) : given.extent;
  }
}

static bool is_whole(const char *const *spellings, const sdla_tensor *tensor, const sdla_operand *operand, int axis) {
  char extent[24];
  snprintf(extent, sizeof extent, "%" PRId64, tensor->shape[axis]);
  return operand->extent[axis] != SDLA_NO_REGISTER && strcmp(spellings[operand->start[axis]], "0") == 0 &&
         strcmp(spellings[operand->extent[axis]], extent) == 0;
}

void sdla_operand_print(sdla_text *text, const char *const *spellings, const sdla_tensor *tensor,
                        const sdla_operand *operand) {
  const char *stage = spellings[operand->stage];
  if (*stage && (tensor->stages > 1 || strcmp(stage, "0") != 0)) sdla_text_print(text, "@%s", stage);
  int axis = 0;
  while (axis < SDLA_MAX_RANK - tensor->rank && operand->extent[axis] == SDLA_NO_REGISTER &&
         strcmp(spellings[operand->start[axis]], "0") == 0)
    axis++;
  bool whole = axis == SDLA_MAX_RANK - tensor->rank;
  for (int i = axis; i < SDLA_MAX_RANK; i++) whole &= is_whole(spellings, tensor, operand, i);
  if (whole) return;
  sdla_text_print(text, "[");
  for (; axis < SDLA_MAX_RANK; axis++) {
    whole = is_whole(spellings, tensor, operand, axis);
    sdla_text_print(text, "%s", whole ? ":" : spellings[operand->start[axis]]);
    if (!whole && operand->extent[axis] != SDLA_NO_REGISTER)
      sdla_text_print(text, " +: %s", spellings[operand->extent[axis]]);
    if (axis < SDLA_LAST_AXIS) sdla_text_print(text, ", ");
  }
  sdla_text_print(text, "]");
}

/* Fills the last axes, and returns how many. */
static int parse_sizes(sdla_lexer *lexer, const char *what, int64_t *axes) {
  int64_t sizes[SDLA_MAX_RANK];
  int count = 0;
  sdla_lexer_expect(lexer, "[");
  for (bool more = !sdla_token_is(lexer->token, "]"); more; more = sdla_lexer_accept(lexer, ",")) {
    if (count < SDLA_MAX_RANK)
      sizes[count++] = sdla_lexer_integer(lexer, what, 0, SDLA_MAX_VALUES);
    else
      sdla_lexer_fail(lexer, lexer->token, "a tensor has at most %d axes", SDLA_MAX_RANK);
  }
  sdla_lexer_expect(lexer, "]");
  for (int i = 0; i < count; i++) axes[SDLA_MAX_RANK - count + i] = sizes[i];
  return count;
}

void sdla_tensor_type_parse(sdla_lexer *lexer, sdla_tensor *out) {
  out->memory = sdla_lexer_choice(lexer, "a memory", &sdla_memories->name, sizeof *sdla_memories, SDLA_MEMORY_COUNT);
  out->format = sdla_lexer_format(lexer);
  out->level = sdla_memories[out->memory].level;
  out->stages = 1;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) out->shape[axis] = 1;
  out->rank = parse_sizes(lexer, "an extent", out->shape);
  sdla_tensor_make_dense(out);
  sdla_token keyword = lexer->token;
  if (sdla_lexer_accept(lexer, "strides") && parse_sizes(lexer, "a stride", out->strides) != out->rank)
    sdla_lexer_fail(lexer, keyword, "give one stride for each of the %d axes", out->rank);
  if (sdla_lexer_accept(lexer, "within"))
    out->within = sdla_lexer_integer(lexer, "a number of values", 1, SDLA_MAX_VALUES);
  keyword = lexer->token;
  if (!sdla_lexer_accept(lexer, "homed")) return;
  if (out->memory != SDLA_DRAM) sdla_lexer_fail(lexer, keyword, "only a parameter in dram can be homed");
  out->homed = (int32_t)sdla_lexer_integer(lexer, "the number of clusters that use each value", 1, INT32_MAX);
}

static void print_sizes(sdla_text *text, const int64_t *axes, int rank) {
  sdla_text_print(text, "[");
  for (int axis = SDLA_MAX_RANK - rank; axis < SDLA_MAX_RANK; axis++)
    sdla_text_print(text, "%" PRId64 "%s", axes[axis], axis < SDLA_LAST_AXIS ? ", " : "");
  sdla_text_print(text, "]");
}

void sdla_tensor_type_print(sdla_text *text, const sdla_tensor *tensor) {
  sdla_text_print(text, "%s %s", sdla_memories[tensor->memory].name, sdla_formats[tensor->format].name);
  print_sizes(text, tensor->shape, tensor->rank);
  if (!sdla_tensor_is_dense(tensor)) {
    sdla_text_print(text, " strides ");
    print_sizes(text, tensor->strides, tensor->rank);
  }
  if (tensor->within) sdla_text_print(text, " within %lld", (long long)tensor->within);
  if (tensor->homed) sdla_text_print(text, " homed %d", tensor->homed);
}

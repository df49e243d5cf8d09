/* The types of Triton IR. */
#include "import/triton/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BLOCK_VALUES = 1 << 20 }; /* as in Triton */

/* No format holds bare bytes, and BF16 holds each of their values. */
static const struct {
  const char *name;
  sdla_format format;
  int bits;
} elements[] = {
    {"f32", SDLA_FP32},        {"f16", SDLA_FP16},      {"bf16", SDLA_BF16},  {"f8E4M3FN", SDLA_FP8},
    {"f8E5M2", SDLA_FP8_E5M2}, {"i1", SDLA_BF16, 1},    {"i8", SDLA_BF16, 8}, {"i16", SDLA_INT32, 16},
    {"i32", SDLA_INT32, 32},   {"i64", SDLA_INT32, 64},
};

static bool skip(const char **at, const char *word) {
  bool found = ttir_starts(*at, word);
  if (found) *at += strlen(word);
  return found;
}

static sdla_status parse_shape(const char **at, sdla_ttir_type *out, sdla_error *error) {
  for (int64_t values = 1; isdigit((unsigned char)**at); out->rank++) {
    char *end;
    int64_t extent = strtoll(*at, &end, 10);
    if (out->rank == SDLA_MAX_RANK) return SDLA_REFUSE(error, "a block has at most %d axes here", SDLA_MAX_RANK);
    values = sdla_size_multiply(values, extent);
    if (*end != 'x' || extent < 1 || extent & (extent - 1) || values > MOST_BLOCK_VALUES)
      return SDLA_REFUSE(error, "a block's extents are powers of two, and it has at most %d values", MOST_BLOCK_VALUES);
    memmove(out->shape, out->shape + 1, SDLA_LAST_AXIS * sizeof *out->shape);
    out->shape[SDLA_LAST_AXIS] = extent;
    *at = end + 1;
  }
  return SDLA_OK;
}

sdla_status sdla_ttir_type_parse(const char *text, sdla_ttir_type *out, sdla_error *error) {
  *out = (sdla_ttir_type){.shape = {1, 1, 1, 1}};
  const char *at = text + strspn(text, " ");
  out->descriptor = skip(&at, "!tt.tensordesc<") || skip(&at, "<");
  if (skip(&at, "tensor<")) SDLA_TRY(parse_shape(&at, out, error));
  out->pointer = skip(&at, "!tt.ptr<");
  if (at[0] && strchr("su", at[0]) && at[1] == 'i') at++; /* a descriptor's integers have signs */
  size_t length = strcspn(at, ">,) \r\n");
  for (int i = 0; i < SDLA_COUNT(elements); i++)
    if (strlen(elements[i].name) == length && strncmp(at, elements[i].name, length) == 0) {
      out->format = elements[i].format;
      out->bits = elements[i].bits;
      return SDLA_OK;
    }
  return SDLA_REFUSE(error, "the type '%.*s' is not supported; the widest real number is float32",
                     (int)sdla_min((int64_t)length, 40), at);
}

const char *sdla_ttir_last_type(const char *text) {
  const char *last = text;
  int depth = 0;
  for (const char *at = text; *at; at++) {
    if (at[0] == '-' && at[1] == '>') {
      at++;
      if (!depth) last = at + 1;
    } else if (strchr("<([{", *at)) {
      depth++;
    } else if (strchr(">)]}", *at)) {
      depth--;
    } else if (!depth && (*at == ':' || *at == ',')) {
      last = at + 1;
    } else if (!depth && ttir_starts(at, " to ")) {
      last = at + strlen(" to ");
    }
  }
  return last;
}

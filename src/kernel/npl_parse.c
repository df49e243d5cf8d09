/* Reads NPL's header, the kernel's heading, and its parameters. */
#include "kernel/npl_parser.h"

#include <inttypes.h>
#include <string.h>

static const char *format_named_next(void *context) {
  const sdla_npl_name *name = sdla_npl_peek(context);
  return name && name->kind == SDLA_NPL_FORMAT ? sdla_formats[name->format].name : NULL;
}

sdla_tensor sdla_npl_type(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  sdla_tensor type = {0};
  sdla_lexer_expect(lexer, ":");
  sdla_token at = lexer->token;
  sdla_tensor_type_parse(lexer, &type);
  if (sdla_tensor_span(&type) > SDLA_MAX_VALUES) sdla_lexer_fail(lexer, at, "this spans more than 2^56 values");
  if (p->ir->tensors.count >= SDLA_MAX_TENSORS)
    sdla_lexer_fail(lexer, at, "a kernel has at most %d parameters and buffers", SDLA_MAX_TENSORS);
  return type;
}

static const char *spell_operands(const sdla_npl_parser *p) {
  sdla_text text = {.arena = p->lexer.arena};
  for (int i = 0; i < p->setting->operand_count; i++) {
    sdla_tensor operand = p->setting->operands[i];
    sdla_tensor_make_dense(&operand);
    sdla_text_print(&text, "\n  operand %d: ", i + 1);
    sdla_tensor_type_print(&text, &operand);
  }
  return sdla_text_string(&text);
}

static void bind_operand(sdla_npl_parser *p, sdla_token at, sdla_role role, sdla_tensor *type) {
  int number = p->ir->tensors.count;
  if (number >= p->setting->operand_count && role == SDLA_SCRATCH) return;
  const sdla_tensor *operand = number < p->setting->operand_count ? &p->setting->operands[number] : NULL;
  if (operand && operand->format == type->format && memcmp(operand->shape, type->shape, sizeof type->shape) == 0) {
    int32_t rank = type->rank, homed = type->homed;
    *type = *operand;
    type->rank = rank;
    type->homed = operand->memory == SDLA_DRAM ? homed : 0;
    return;
  }
  p->out->unsuited = operand && !p->lexer.failed;
  sdla_lexer_fail(&p->lexer, at,
                  operand ? "this is not the operator's operand %d%s"
                          : "the operator has no operand %d, and only `scratch` may follow those that it has%s",
                  number + 1, spell_operands(p));
}

/* The scratch of one memory and format lies in one workspace, by default end to end. */
static int64_t parse_offset(sdla_npl_parser *p, const sdla_tensor *type) {
  const sdla_ir *ir = p->ir;
  sdla_token at = p->lexer.token;
  if (sdla_lexer_accept(&p->lexer, "at")) {
    sdla_npl_need_manual(p, at, "scratch that may overlap");
    return sdla_lexer_integer(&p->lexer, "an offset", 0, SDLA_MAX_VALUES);
  }
  int64_t end = 0;
  for (int32_t i = p->setting->operand_count; i < ir->roles.count; i++) {
    const sdla_tensor *other = &ir->tensors.items[i];
    if (ir->roles.items[i] == SDLA_SCRATCH && other->memory == type->memory && other->format == type->format)
      end = sdla_max(end, sdla_size_add(other->address, sdla_tensor_span(other)));
  }
  return end;
}

void sdla_npl_need_manual(sdla_npl_parser *p, sdla_token at, const char *what) {
  if (!p->ir->synchronised && !p->ir->orders_parameters)
    sdla_lexer_fail(&p->lexer, at, "this kernel's semaphores are automatic; for %s, put `manual` before its brace",
                    what);
}

void sdla_npl_parameter(sdla_npl_parser *p, sdla_token at, sdla_role role) {
  sdla_lexer *lexer = &p->lexer;
  sdla_ir *ir = p->ir;
  if (ir->body.count || ir->open_count) sdla_lexer_fail(lexer, at, "parameters come first in a kernel");
  const char *name = sdla_npl_new_name(p);
  sdla_tensor type = sdla_npl_type(p);
  if (sdla_memories[type.memory].level != SDLA_DEVICE)
    sdla_lexer_fail(lexer, at, "a parameter is in dram or spread; SRAM of the kernel's own is a `buffer`");
  if (role == SDLA_SCRATCH) type.address = parse_offset(p, &type);
  if (p->setting->operands) bind_operand(p, at, role, &type);
  if (lexer->failed) return;
  sdla_npl_add(
      p, (sdla_npl_name){name, SDLA_NPL_TENSOR, .fixed = true, .operand.tensor = sdla_ir_parameter(ir, name, type)});
  ir->roles.items[ir->roles.count - 1] = role;
}

static void parse_argument(sdla_npl_parser *p) {
  sdla_lexer *lexer = &p->lexer;
  sdla_token at = lexer->token;
  const char *name = sdla_npl_new_name(p);
  bool has_default = sdla_lexer_accept(lexer, "=");
  int64_t value = has_default ? sdla_npl_constant(p, "a default") : 0, low = INT64_MIN, high = INT64_MAX;
  if (sdla_lexer_accept(lexer, "from")) {
    low = sdla_npl_constant(p, "a bound");
    if (sdla_lexer_accept(lexer, "to")) high = sdla_lexer_integer(lexer, "the upper bound", low, INT64_MAX);
    if (!has_default) value = high < INT64_MAX ? high : low;
  }
  if (!p->setting->operands) sdla_npl_take_given(p, at, name, &value);
  if (value < low || value > high)
    sdla_lexer_fail(lexer, at, "%s is %" PRId64 ", which is outside its range", name, value);
  *SDLA_PUSH(lexer->arena, p->out->arguments) = value;
  sdla_npl_add(
      p, (sdla_npl_name){name, SDLA_NPL_INTEGER, .fixed = true, .integer = sdla_ir_argument(p->ir, name, low, high)});
}

static void add_built_in(sdla_npl_parser *p, sdla_token at, const char *name, sdla_integer value) {
  if (sdla_npl_find(p, name))
    sdla_lexer_fail(&p->lexer, at, "a kernel has its own '%s'; give yours another name", name);
  sdla_npl_add(p, (sdla_npl_name){name, SDLA_NPL_INTEGER, .fixed = true, .integer = value});
}

static int64_t parse_count(sdla_npl_parser *p, const char *word, int64_t most) {
  if (!sdla_lexer_accept(&p->lexer, word)) return most;
  const char *what = sdla_arena_format(p->lexer.arena, "on chip %s, the number of %s", p->setting->chip->name, word);
  return sdla_lexer_integer(&p->lexer, what, 1, most);
}

static void parse_kernel(sdla_npl_parser *p, sdla_token at) {
  sdla_lexer *lexer = &p->lexer;
  sdla_ir *ir = p->ir;
  ir->name = sdla_lexer_name(lexer, "the kernel's name");
  ir->line = at.line;
  if (sdla_lexer_accept(lexer, "(") && !sdla_lexer_accept(lexer, ")")) {
    do parse_argument(p);
    while (sdla_lexer_accept(lexer, ","));
    sdla_lexer_expect(lexer, ")");
  }
  int32_t chips = p->setting->chips;
  ir->chips = chips ? chips : 1;
  if (sdla_lexer_accept(lexer, "chips"))
    ir->chips = (int32_t)sdla_lexer_integer(lexer, "the number of chips", ir->chips, chips ? chips : SDLA_MAX_CHIPS);
  int64_t clusters = parse_count(p, "clusters", p->setting->chip->clusters);
  sdla_ir_set_grid(ir, clusters, parse_count(p, "tiles", p->setting->chip->tiles_per_cluster));
  bool manual = sdla_lexer_accept(lexer, "manual");
  ir->orders_parameters = manual && sdla_lexer_accept(lexer, "parameters");
  ir->synchronised = manual && !ir->orders_parameters;
  add_built_in(p, at, "chip", sdla_ir_chip(ir));
  add_built_in(p, at, "chips", sdla_ir_constant(ir, ir->chips));
  add_built_in(p, at, "cluster", ir->members[SDLA_CLUSTER]);
  add_built_in(p, at, "tile", ir->members[SDLA_TILE]);
  add_built_in(p, at, "clusters", sdla_ir_constant(ir, ir->clusters));
  add_built_in(p, at, "tiles", sdla_ir_constant(ir, ir->tiles));
  sdla_npl_block(p);
  if (p->ir->roles.count < p->setting->operand_count)
    sdla_lexer_fail(lexer, at, "the kernel has %d parameters, and the operator has %d operands%s", p->ir->roles.count,
                    p->setting->operand_count, spell_operands(p));
}

/* Gives the chip that the header names, or NULL. */
static const char *parse_header(sdla_lexer *lexer) {
  sdla_lexer_version(lexer, "npl", SDLA_NPL_VERSION);
  if (!sdla_lexer_next_statement(lexer) || !sdla_lexer_accept(lexer, "chip")) return NULL;
  const char *chip = sdla_lexer_name(lexer, "the name of a chip");
  sdla_lexer_end_statement(lexer);
  return lexer->failed ? NULL : chip;
}

const char *sdla_npl_chip(sdla_arena *arena, const char *text) {
  sdla_error ignored; /* parsing will come to it */
  sdla_lexer lexer = sdla_lexer_start(arena, "", text, &ignored);
  return parse_header(&lexer);
}

sdla_status sdla_npl_parse(sdla_arena *arena, const char *name, const char *text, const sdla_npl_setting *setting,
                           sdla_npl_kernel *out, sdla_error *error) {
  *out = (sdla_npl_kernel){.ir = sdla_ir_create(arena, NULL, 1, 1)};
  out->ir->source = name;
  out->ir->source_text = text;
  sdla_npl_parser p = {
      .lexer = sdla_lexer_start(arena, name, text, error), .setting = setting, .out = out, .ir = out->ir};
  sdla_lexer *lexer = &p.lexer;
  lexer->constants = (sdla_lexer_constants){sdla_npl_constant, format_named_next, &p};
  parse_header(lexer);
  while (!out->ir->name && !lexer->failed) {
    sdla_lexer_next_statement(lexer);
    sdla_token at = lexer->token;
    if (sdla_lexer_accept(lexer, "define"))
      sdla_npl_define(&p);
    else if (sdla_lexer_accept(lexer, "require"))
      sdla_npl_require(&p);
    else if (sdla_lexer_accept(lexer, "kernel"))
      parse_kernel(&p, at);
    else
      sdla_lexer_fail_expecting(lexer, "define, require or kernel");
    sdla_lexer_end_statement(lexer);
  }
  if (sdla_lexer_next_statement(lexer) || lexer->token.kind != SDLA_TOKEN_END)
    sdla_lexer_fail_expecting(lexer, "the end of the file after its one kernel");
  return lexer->failed ? SDLA_BAD_INPUT : SDLA_OK;
}

/* Reads the declarations of assembly text: buffers, kernels with their tensors and semaphores, and the main program. */
#include "isa/assembly.h"
#include "isa/assembly_code.h"
#include "isa/assembly_instruction.h"

#include <string.h>

enum { MOST_STATEMENTS = 1 << 20, MOST_SETTINGS = 4096 };

static void parse_buffer(sdla_assembler *assembler) {
  sdla_lexer *lexer = &assembler->lexer;
  sdla_buffer buffer = {.name = sdla_names_declare(&assembler->buffers, lexer, "buffer")};
  sdla_lexer_expect(lexer, ":");
  buffer.role = sdla_lexer_choice(lexer, "a role", sdla_role_names, sizeof(char *), SDLA_ROLE_COUNT);
  sdla_tensor type = {0};
  sdla_token at = lexer->token;
  sdla_tensor_type_parse(lexer, &type);
  if (type.homed) sdla_lexer_fail(lexer, at, "write `homed` on a kernel's parameter, not on its buffer");
  buffer.memory = type.memory;
  buffer.format = type.format;
  buffer.values = type.rank == 1 ? type.shape[SDLA_LAST_AXIS] : sdla_tensor_span(&type);
  if (type.rank > 1 && sdla_tensor_is_dense(&type)) buffer.rank = type.rank;
  memcpy(buffer.shape, type.shape, sizeof buffer.shape);
  *SDLA_PUSH(lexer->arena, assembler->program->buffers) = buffer;
}

static void parse_chip(sdla_lexer *lexer, sdla_token keyword, sdla_program *program) {
  if (program->chip) sdla_lexer_fail(lexer, keyword, "the chip is already named");
  program->chip = sdla_lexer_name(lexer, "a chip's name, or its file in quotes");
  for (bool more = sdla_lexer_accept(lexer, "set"); more; more = sdla_lexer_accept(lexer, ",")) {
    if (program->chip_settings.count == MOST_SETTINGS)
      sdla_lexer_fail(lexer, lexer->token, "a chip has at most %d settings", MOST_SETTINGS);
    const char *setting = sdla_lexer_name(lexer, "\"KEY=VALUE\"");
    *SDLA_PUSH(lexer->arena, program->chip_settings) = setting;
  }
}

static sdla_level parse_level(sdla_lexer *lexer) {
  return sdla_lexer_choice(lexer, "a level", sdla_level_names, sizeof(char *), SDLA_LEVEL_COUNT);
}

static int64_t first_free_address(const sdla_kernel *kernel, sdla_memory memory) {
  int64_t address = 0;
  SDLA_EACH (tensor, kernel->tensors)
    if (!tensor->parameter && tensor->memory == memory)
      address = sdla_max(address, sdla_size_add(tensor->address, sdla_kernel_tensor_bytes(kernel, tensor)));
  return address;
}

static void parse_tensor(sdla_assembly_unit *unit, bool parameter) {
  sdla_lexer *lexer = &unit->assembler->lexer;
  sdla_kernel *kernel = unit->kernel;
  if (parameter && kernel->tensors.count && !kernel->tensors.items[kernel->tensors.count - 1].parameter)
    sdla_lexer_fail(lexer, lexer->token, "parameters come before a kernel's own tensors");
  if (kernel->tensors.count == SDLA_MAX_TENSORS)
    sdla_lexer_fail(lexer, lexer->token, "a kernel has at most %d tensors", SDLA_MAX_TENSORS);
  sdla_tensor tensor = {.name = sdla_names_declare(&unit->tensors, lexer, "tensor"), .parameter = parameter};
  sdla_lexer_expect(lexer, ":");
  sdla_tensor_type_parse(lexer, &tensor);
  if (!parameter) tensor.address = first_free_address(kernel, tensor.memory);
  for (bool more = !parameter; more;) {
    if (sdla_lexer_accept(lexer, "per"))
      tensor.level = parse_level(lexer);
    else if (sdla_lexer_accept(lexer, "stages"))
      tensor.stages = (int32_t)sdla_lexer_integer(lexer, "the number of stages", 1, SDLA_MAX_STAGES);
    else if (sdla_lexer_accept(lexer, "at"))
      tensor.address = sdla_lexer_integer(lexer, "an address", 0, INT64_MAX);
    else
      more = false;
  }
  *SDLA_PUSH(lexer->arena, kernel->tensors) = tensor;
}

static void parse_semaphore(sdla_assembly_unit *unit) {
  sdla_lexer *lexer = &unit->assembler->lexer;
  sdla_semaphore semaphore = {.name = sdla_names_declare(&unit->semaphores, lexer, "semaphore")};
  sdla_semaphore_parse(lexer, &semaphore);
  *SDLA_PUSH(lexer->arena, unit->kernel->semaphores) = semaphore;
}

static void parse_kernel_body(sdla_assembly_unit *unit) {
  static const char *const keywords[] = {"device", "cluster", "tile", "parameter", "tensor", "semaphore"};
  enum { PARAMETER = SDLA_LEVEL_COUNT, TENSOR, SEMAPHORE };
  sdla_lexer *lexer = &unit->assembler->lexer;
  sdla_kernel *kernel = unit->kernel;
  unit->tensors = unit->semaphores = (sdla_names){0};
  kernel->tensors.count = kernel->semaphores.count = kernel->instructions.count = 0;
  memset(kernel->code, 0, sizeof kernel->code);
  sdla_token opening = lexer->token;
  sdla_lexer_expect(lexer, "{");
  while (sdla_lexer_next_statement(lexer)) {
    int keyword = sdla_lexer_choice(lexer, "a declaration or a level", keywords, sizeof(char *), SDLA_COUNT(keywords));
    if (keyword < SDLA_LEVEL_COUNT)
      sdla_assembly_code_parse(unit, keyword, &kernel->code[keyword]);
    else if (keyword == SEMAPHORE)
      parse_semaphore(unit);
    else
      parse_tensor(unit, keyword == PARAMETER);
    sdla_lexer_end_statement(lexer);
  }
  sdla_lexer_close(lexer, opening);
}

static void parse_main_body(sdla_assembly_unit *unit) {
  sdla_program *program = unit->assembler->program;
  program->main.count = program->calls.count = 0;
  sdla_assembly_code_parse(unit, SDLA_DEVICE, &program->main);
}

static void parse_argument_names(sdla_assembly_unit *unit) {
  sdla_lexer *lexer = &unit->assembler->lexer;
  sdla_names_add(lexer->arena, &unit->fixed, sdla_level_names[SDLA_CLUSTER]);
  sdla_names_add(lexer->arena, &unit->fixed, sdla_level_names[SDLA_TILE]);
  sdla_names_add(lexer->arena, &unit->fixed, "chip");
  if (!sdla_lexer_accept(lexer, "(") || sdla_lexer_accept(lexer, ")")) return;
  do {
    if (unit->registers->arguments.count == SDLA_MAX_ARGUMENTS)
      sdla_lexer_fail(lexer, lexer->token, "there can be at most %d arguments", SDLA_MAX_ARGUMENTS);
    const char *name = sdla_names_declare(&unit->fixed, lexer, "register");
    *SDLA_PUSH(lexer->arena, unit->registers->arguments) = name;
    if (unit->kernel) continue;
    int64_t value = sdla_lexer_accept(lexer, "=") ? sdla_lexer_integer(lexer, "a default", INT64_MIN, INT64_MAX) : 0;
    *SDLA_PUSH(lexer->arena, unit->assembler->program->defaults) = value;
  } while (sdla_lexer_accept(lexer, ","));
  sdla_lexer_expect(lexer, ")");
}

static void read_twice(sdla_assembly_unit *unit, void (*parse_body)(sdla_assembly_unit *)) {
  sdla_lexer *lexer = &unit->assembler->lexer, start = *lexer;
  parse_body(unit);
  if (lexer->failed) return;
  *lexer = start;
  unit->second_reading = true;
  parse_body(unit);
  sdla_registers *registers = unit->registers;
  registers->count = sdla_first_constant(registers) + registers->constants.count + unit->variables.list.count;
}

static void parse_kernel(sdla_assembler *assembler) {
  sdla_lexer *lexer = &assembler->lexer;
  sdla_kernel *kernel = SDLA_PUSH(lexer->arena, assembler->program->kernels);
  *kernel = (sdla_kernel){
      .source = lexer->name, .line = lexer->token.line, .source_text = lexer->text, .clusters = 1, .tiles = 1};
  kernel->name = sdla_names_declare(&assembler->kernels, lexer, "kernel");
  sdla_assembly_unit unit = {.assembler = assembler, .kernel = kernel, .registers = &kernel->registers};
  parse_argument_names(&unit);
  if (sdla_lexer_accept(lexer, "clusters"))
    kernel->clusters = (int32_t)sdla_lexer_integer(lexer, "the number of clusters", 1, INT32_MAX);
  if (sdla_lexer_accept(lexer, "tiles"))
    kernel->tiles = (int32_t)sdla_lexer_integer(lexer, "the number of tiles", 1, INT32_MAX);
  read_twice(&unit, parse_kernel_body);
}

static void parse_main(sdla_assembler *assembler, sdla_token keyword) {
  sdla_assembly_unit unit = {.assembler = assembler, .registers = &assembler->program->registers};
  if (unit.registers->count) sdla_lexer_fail(&assembler->lexer, keyword, "there is already a main program");
  parse_argument_names(&unit);
  read_twice(&unit, parse_main_body);
}

/* Before any of them takes memory. */
static void count_statements(sdla_lexer *lexer) {
  sdla_lexer scan = *lexer;
  for (int count = 0; scan.token.kind != SDLA_TOKEN_END;) {
    sdla_token at = sdla_lexer_take(&scan);
    if (at.kind == SDLA_TOKEN_NEWLINE || scan.token.kind > SDLA_TOKEN_NEWLINE || ++count <= MOST_STATEMENTS) continue;
    sdla_lexer_fail(lexer, at, "a program has at most %d statements; use a loop", MOST_STATEMENTS);
    return;
  }
}

sdla_status sdla_assembly_parse(sdla_arena *arena, const char *name, const char *text, sdla_program *out,
                                sdla_error *error) {
  *out = (sdla_program){0};
  sdla_assembler assembler = {.lexer = sdla_lexer_start(arena, sdla_arena_format(arena, "%s", name),
                                                        sdla_arena_format(arena, "%s", text), error),
                              .program = out};
  sdla_lexer *lexer = &assembler.lexer;
  sdla_lexer_version(lexer, "disa", SDLA_ASSEMBLY_VERSION);
  count_statements(lexer);
  while (sdla_lexer_next_statement(lexer) || lexer->token.kind != SDLA_TOKEN_END) {
    sdla_token keyword = lexer->token;
    if (sdla_lexer_accept(lexer, "buffer"))
      parse_buffer(&assembler);
    else if (sdla_lexer_accept(lexer, "chip"))
      parse_chip(lexer, keyword, out);
    else if (!out->kernels.count && sdla_lexer_accept(lexer, "chips"))
      out->chips = (int32_t)sdla_lexer_integer(lexer, "the number of chips", 1, SDLA_MAX_CHIPS);
    else if (sdla_lexer_accept(lexer, "kernel"))
      parse_kernel(&assembler);
    else if (sdla_lexer_accept(lexer, "main"))
      parse_main(&assembler, keyword);
    else
      sdla_lexer_fail_expecting(lexer, "buffer, kernel or main");
    sdla_lexer_end_statement(lexer);
  }
  if (out->registers.count == 0) sdla_lexer_fail_expecting(lexer, "a main program");
  return lexer->failed ? SDLA_BAD_INPUT : SDLA_OK;
}

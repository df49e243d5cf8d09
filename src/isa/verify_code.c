/* The static rules of control code: its registers, its nesting, and what it issues. */
#include "isa/verify.h"

typedef struct {
  const sdla_program *program;
  const sdla_kernel *kernel; /* NULL in the main program */
  sdla_level level;
  const sdla_registers *registers;
  const sdla_operation *code, *open[SDLA_MAX_NESTING];
  int depth;
} code_walk;

/* Since nothing within a loop changes its counter or its bound, every control program ends. */
static sdla_status verify_registers_of(const code_walk *walk, const sdla_operation *operation, sdla_error *error) {
  const sdla_registers *registers = walk->registers;
  SDLA_REQUIRE(sdla_is_index(operation->a, registers->count) &&
                   (operation->kind > SDLA_EQUAL || sdla_is_index(operation->b, registers->count)),
               error, "it reads a register that does not exist");
  if (operation->kind == SDLA_IF || operation->kind == SDLA_BREAK) return SDLA_OK;
  sdla_register result = operation->result;
  SDLA_REQUIRE(result >= sdla_first_constant(registers) + registers->constants.count && result < registers->count,
               error, "it writes a register that is not free");
  bool steers_a_loop = operation->kind == SDLA_LOOP && result == operation->a;
  for (int i = 0; i < walk->depth; i++)
    steers_a_loop |=
        walk->open[i]->kind == SDLA_LOOP && (walk->open[i]->result == result || walk->open[i]->a == result);
  SDLA_REQUIRE(!steers_a_loop, error, "it changes the counter or the bound of a loop that it is in");
  return SDLA_OK;
}

static sdla_status verify_closing(code_walk *walk, const sdla_operation *operation, sdla_error *error) {
  SDLA_REQUIRE(walk->depth > 0, error, "it closes nothing");
  const sdla_operation *opening = walk->open[--walk->depth];
  bool matches = opening->kind == SDLA_IF || (opening->kind == SDLA_ELSE && operation->kind == SDLA_END_IF);
  if (operation->kind == SDLA_END_LOOP)
    matches = opening->kind == SDLA_LOOP && operation->target == opening - walk->code &&
              operation->result == opening->result && operation->a == opening->a;
  SDLA_REQUIRE(matches && opening->target == operation - walk->code, error, "it does not match what it closes");
  return SDLA_OK;
}

static sdla_status verify_break(const code_walk *walk, const sdla_operation *operation, sdla_error *error) {
  int depth = walk->depth;
  while (depth > 0 && walk->open[depth - 1]->kind != SDLA_LOOP) depth--;
  SDLA_REQUIRE(depth > 0 && operation->target == walk->open[depth - 1] - walk->code, error,
               "a break must be in a loop, and leaves the innermost");
  return SDLA_OK;
}

static sdla_status verify_operation(code_walk *walk, const sdla_operation *operation, sdla_error *error) {
  sdla_operation_kind kind = operation->kind;
  const sdla_kernel *kernel = walk->kernel;
  SDLA_REQUIRE(sdla_is_index(kind, SDLA_OPERATION_KIND_COUNT), error, "its kind is unknown");
  if (kind <= SDLA_LOOP || kind == SDLA_IF || kind == SDLA_BREAK) SDLA_TRY(verify_registers_of(walk, operation, error));
  if (kind == SDLA_BREAK) SDLA_TRY(verify_break(walk, operation, error));
  if (kind == SDLA_END_LOOP || kind == SDLA_ELSE || kind == SDLA_END_IF)
    SDLA_TRY(verify_closing(walk, operation, error));
  if (kind == SDLA_LOOP || kind == SDLA_IF || kind == SDLA_ELSE) {
    SDLA_REQUIRE(walk->depth < SDLA_MAX_NESTING, error, "loops and branches nest at most %d deep", SDLA_MAX_NESTING);
    walk->open[walk->depth++] = operation;
  }
  SDLA_REQUIRE(kind != SDLA_ISSUE || (kernel && sdla_is_index(operation->target, kernel->instructions.count) &&
                                      kernel->instructions.items[operation->target].level == walk->level),
               error, "it must issue an instruction of its own kernel and level");
  SDLA_REQUIRE(kind != SDLA_CALL || (!kernel && sdla_is_index(operation->target, walk->program->calls.count)), error,
               "only the main program makes calls, and only those that it lists");
  const sdla_instruction *issued = kind == SDLA_ISSUE ? &kernel->instructions.items[operation->target] : NULL;
  if (!issued || issued->opcode != SDLA_LOAD) return SDLA_OK;
  return verify_registers_of(walk, &(sdla_operation){.kind = SDLA_ADD, .result = issued->scalars[0]}, error);
}

sdla_status sdla_code_verify(const sdla_program *program, const sdla_kernel *kernel, sdla_level level,
                             sdla_error *error) {
  const sdla_code *code = kernel ? &kernel->code[level] : &program->main;
  const char *name = kernel ? sdla_level_names[level] : "main";
  code_walk walk = {.program = program,
                    .kernel = kernel,
                    .level = level,
                    .registers = kernel ? &kernel->registers : &program->registers,
                    .code = code->items};
  for (int i = 0; i < code->count; i++)
    SDLA_TRY_IN(verify_operation(&walk, &code->items[i], error), error, "operation %d of the %s code", i + 1, name);
  SDLA_REQUIRE(walk.depth == 0, error, "a loop or a branch of the %s code is never closed", name);
  return SDLA_OK;
}

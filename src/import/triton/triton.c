/* Binds a launch's arguments, deals its programs out to the tiles, and lowers it with as many stages as fit. */
#include "import/triton/lowering.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STAGES = 3, MOST_STAGES = 16 };
#define MOST_ARRAY_VALUES ((int64_t)1 << 40)

/* An argument of the function, and the text of its value. */
typedef struct {
  const char *name, *text;
  sdla_ttir_type type;
  int32_t array;
  int64_t integer; /* or a pointer's offset */
} argument;

typedef struct {
  ttir_lowering lowering;
  const sdla_triton_launch *launch;
  sdla_defines *defines;
  SDLA_LIST(argument) arguments;
} importer;

static const char *given(const importer *self, const char *name) {
  const char *text = sdla_defines_take(self->defines, name);
  return text ? text : sdla_triton_assigned(&self->launch->defines, name);
}

/* Up to the end, or to a character that may follow it. */
static int64_t read_integer(ttir_lowering *self, const char *name, const char **at, const char *followers, int64_t low,
                            int64_t high) {
  char *end;
  errno = 0;
  int64_t integer = strtoll(*at, &end, 10);
  if (end == *at || errno || !strchr(followers, *end) || integer < low || integer > high)
    ttir_refuse(self, "%s is '%s', where a whole number from %lld to %lld is needed", name, *at, (long long)low,
                (long long)high);
  *at = end + (*end != 0);
  return integer;
}

static void read_grid(importer *self) {
  ttir_lowering *lowering = &self->lowering;
  const char *grid = given(self, "grid"), *stages = given(self, "num_stages");
  for (int axis = 0; axis < 3; axis++)
    lowering->grid[axis] =
        !axis || *grid ? read_integer(lowering, "grid", &grid, axis < 2 ? "," : "", 1, INT32_MAX) : 1;
  if (sdla_size_multiply(lowering->grid[0] * lowering->grid[1], lowering->grid[2]) > INT32_MAX)
    ttir_refuse(lowering, "a grid has at most 2^31 programs");
  lowering->load_stages =
      stages ? sdla_clamp(read_integer(lowering, "num_stages", &stages, "", 0, INT32_MAX), 1, MOST_STAGES)
             : DEFAULT_STAGES;
}

static bool has_array(const argument *each) { return each->type.pointer || each->type.descriptor; }

/* A pointer is given as the number of values that it reaches, or as OTHER+OFFSET. */
static void find_arrays(importer *self) {
  ttir_lowering *lowering = &self->lowering;
  SDLA_EACH (each, self->arguments) {
    if (!has_array(each) || strchr(each->text, '+')) continue;
    const char *text = each->text;
    each->array = lowering->arrays.count;
    int64_t count = read_integer(lowering, each->name, &text, "", 0, MOST_ARRAY_VALUES);
    if (each->array == SDLA_MAX_TENSORS / 2)
      ttir_refuse(lowering, "a kernel has at most %d pointers", SDLA_MAX_TENSORS / 2);
    *SDLA_PUSH(lowering->arena, lowering->arrays) = (ttir_array){each->name, each->type.format, count};
  }
  SDLA_EACH (each, self->arguments) {
    const char *offset = strchr(each->text, '+');
    if (!has_array(each) || !offset) continue;
    const char *owner = sdla_arena_format(lowering->arena, "%.*s", (int)(offset - each->text), each->text);
    while (each->array < lowering->arrays.count && strcmp(lowering->arrays.items[each->array].name, owner) != 0)
      each->array++;
    if (each->array == lowering->arrays.count)
      ttir_refuse(lowering, "%s points into %s, which is no pointer with a size of its own", each->name, owner);
    each->integer = read_integer(lowering, each->name, &offset, "", 0, MOST_ARRAY_VALUES);
  }
}

static void read_arguments(importer *self) {
  ttir_lowering *lowering = &self->lowering;
  sdla_text missing = {.arena = lowering->arena};
  if (!given(self, "grid")) sdla_text_print(&missing, " --define grid=X,Y,Z");
  SDLA_EACH (number, ttir_region(lowering, 0)->arguments) {
    const sdla_ttir_definition *definition = &lowering->module.definitions.items[*number];
    argument each = {definition->name, given(self, definition->name),
                     ttir_type(lowering, definition->type ? definition->type : "")};
    if (each.type.rank && !each.type.descriptor)
      ttir_refuse(lowering, "a kernel's argument cannot be a block, as %s is", each.name);
    if (!each.text) sdla_text_print(&missing, " --define %s=%s", each.name, has_array(&each) ? "SIZE" : "VALUE");
    *SDLA_PUSH(lowering->arena, self->arguments) = each;
  }
  if (missing.length)
    ttir_refuse(lowering, "%s does not record its launch; give%s", lowering->path, sdla_text_string(&missing));
  read_grid(self);
  find_arrays(self);
  SDLA_EACH (each, self->arguments) {
    const char *text = each->text;
    int64_t most = each->type.bits == 1 ? 1 : INT64_MAX;
    if (!has_array(each) && each->type.bits)
      each->integer = read_integer(lowering, each->name, &text, "", each->type.bits == 1 ? 0 : -most, most);
  }
}

/* A descriptor from the host is followed by its tensor's extents, and then its strides. */
static ttir_value value_of(importer *self, int32_t number) {
  ttir_lowering *lowering = &self->lowering;
  const argument *each = &self->arguments.items[number];
  ttir_value value = ttir_integer(each->type, sdla_ir_constant(lowering->ir, each->integer));
  value.array = each->array;
  int rank = each->type.rank;
  if (number + 2 * rank >= self->arguments.count)
    ttir_refuse(lowering, "descriptor %s lacks its extents and strides", each->name);
  for (int i = 0; i < rank; i++)
    value.axes[SDLA_MAX_RANK - rank + i] = (ttir_axis){sdla_ir_constant(lowering->ir, each[1 + rank + i].integer),
                                                       .high = sdla_ir_constant(lowering->ir, each[1 + i].integer)};
  if (has_array(each) || each->type.bits) return value;
  char *end;
  value.node = ttir_rounded(lowering, ttir_constant(lowering, strtof(each->text, &end)), each->type.format);
  if (end == each->text || *end) ttir_refuse(lowering, "%s is '%s', where a number is needed", each->name, each->text);
  return value;
}

static void add_parameters(ttir_lowering *self) {
  sdla_ir *ir = self->ir;
  SDLA_EACH (array, self->arrays) {
    if (array->is_scales) continue;
    sdla_tensor flat = {.format = array->format, .memory = SDLA_DRAM, .rank = 1, .shape = {1, 1, 1, array->count}};
    sdla_tensor_make_dense(&flat);
    array->tensor = sdla_ir_parameter(ir, array->name, flat);
    ir->roles.items[array->tensor] = array->written ? SDLA_STATE : SDLA_INPUT;
  }
  SDLA_EACH (window, self->windows) {
    const ttir_array *array = &self->arrays.items[window->array];
    sdla_tensor tensor = {.format = array->format,
                          .memory = SDLA_DRAM,
                          .rank = window->rank,
                          .shape = {1, 1, 1, 1},
                          .within = array->count,
                          .alias = ir->tensors.count - array->tensor};
    memcpy(tensor.shape + SDLA_MAX_RANK - window->rank, window->shape, (size_t)window->rank * sizeof *tensor.shape);
    memcpy(tensor.strides + SDLA_MAX_RANK - window->rank, window->strides,
           (size_t)window->rank * sizeof *tensor.strides);
    window->tensor = sdla_ir_parameter(ir, array->name, tensor);
    ir->roles.items[window->tensor] = ir->roles.items[array->tensor];
  }
}

/* Program p goes to cluster p % clusters, so that a small grid still has every cluster's path to DRAM. */
static void build(importer *self) {
  ttir_lowering *lowering = &self->lowering;
  const int64_t *grid = lowering->grid;
  int64_t programs = grid[0] * grid[1] * grid[2], at_once = lowering->serial ? 1 : programs;
  int64_t clusters = sdla_min(lowering->chip->clusters, at_once),
          tiles = sdla_min(lowering->chip->tiles_per_cluster, sdla_divide_up(at_once, clusters));
  sdla_ir *ir = lowering->ir = sdla_ir_create(lowering->arena, lowering->module.name, clusters, tiles);
  ir->source = lowering->module.source ? lowering->module.source : lowering->path;
  ir->source_text = lowering->module.source ? lowering->source_text : lowering->text;
  ir->line = ir->scope.line = lowering->module.function->line;
  lowering->values = SDLA_NEW(lowering->arena, const ttir_value *,
                              lowering->module.definitions.count); /* NOLINT(bugprone-sizeof-expression) */
  lowering->effort = 0;
  add_parameters(lowering);

  sdla_ir_parallel(ir, SDLA_TILE);
  sdla_integers *pool = &ir->integers;
  sdla_integer first = sdla_integer_affine(pool, ir->members[SDLA_TILE], clusters, ir->members[SDLA_CLUSTER]);
  sdla_integer left = ttir_apply(lowering, SDLA_SUBTRACT, sdla_ir_constant(ir, programs), first);
  sdla_integer round = sdla_ir_loop(ir, "round", sdla_integer_divide_up(pool, left, clusters * tiles));
  /* The minimum changes nothing but what is known of its range. */
  sdla_integer program =
      ttir_with(lowering, SDLA_MIN, sdla_integer_affine(pool, round, clusters * tiles, first), programs - 1);
  for (int axis = 0; axis < 3; axis++) {
    lowering->program_ids[axis] = ttir_with(lowering, SDLA_MODULO, program, grid[axis]);
    program = ttir_with(lowering, SDLA_DIVIDE, program, grid[axis]);
  }
  ttir_values values = {0};
  for (int32_t i = 0; i < self->arguments.count; i++) *SDLA_PUSH(lowering->arena, values) = value_of(self, i);
  ttir_run(lowering, ttir_region(lowering, 0), values);
  sdla_ir_end(ir);
  sdla_ir_end(ir);
}

static int count_joined(const ttir_lowering *self) {
  int joined = 0;
  SDLA_EACH (array, self->arrays) joined += array->scales != NULL;
  return joined;
}

static void build_fully(importer *self) {
  ttir_lowering *lowering = &self->lowering;
  do {
    int joined = count_joined(lowering);
    lowering->learnt = false;
    build(self);
    if (count_joined(lowering) != joined) lowering->windows.count = 0; /* they were on bytes */
  } while (lowering->learnt);
}

/* Where it does not fit, a semaphore for each buffer goes first, then the overlap between programs, and last the depth
 * of the loads' pipelines. */
static sdla_status lower(importer *self, const sdla_target *target, sdla_kernel *out) {
  ttir_lowering *lowering = &self->lowering;
  read_arguments(self);
  lowering->other_stages = 2;
  for (bool shares = false;; shares = true) {
    sdla_dumps dumped = target->dumps ? *target->dumps : (sdla_dumps){0};
    build_fully(self);
    lowering->ir->shares_semaphores = shares;
    sdla_status status = sdla_ir_lower(lowering->ir, target, out, lowering->error);
    int64_t *stages = lowering->other_stages > 1 ? &lowering->other_stages : &lowering->load_stages;
    if (status != SDLA_DOES_NOT_FIT || (shares && *stages == 1)) return status;
    *stages -= shares;
    if (target->dumps) *target->dumps = dumped;
  }
}

static sdla_status lower_or_refuse(importer *self, const sdla_target *target, sdla_kernel *out) {
  if (setjmp(self->lowering.refusal)) return SDLA_BAD_INPUT;
  return lower(self, target, out);
}

sdla_status sdla_triton_compile(sdla_arena *arena, const char *path, const char *text, const sdla_triton_launch *launch,
                                sdla_defines *defines, const sdla_target *target, sdla_triton_kernel *out,
                                sdla_error *error) {
  importer self = {{arena, error, .path = path, .text = text, .chip = target->chip}, launch, defines};
  ttir_lowering *lowering = &self.lowering;
  SDLA_TRY(sdla_ttir_parse(arena, path, text, &lowering->module, error));
  lowering->operation = lowering->module.function;
  lowering->source_text = sdla_ttir_read_source(arena, &lowering->module);
  *out = (sdla_triton_kernel){0};
  SDLA_TRY(lower_or_refuse(&self, target, &out->kernel));
  out->ir = lowering->ir;
  if (lowering->serial && lowering->grid[0] * lowering->grid[1] * lowering->grid[2] > 1)
    out->warning = sdla_arena_format(
        arena, "%s has atomics and the chip has none, so its programs take turns on one tile", lowering->module.name);
  SDLA_EACH (array, lowering->arrays) {
    sdla_recorded_input input = {array->name, sdla_triton_assigned(&launch->inputs, array->name)};
    if (array->scales) input.scales = sdla_triton_assigned(&launch->inputs, array->scales);
    if (input.path && !array->is_scales && (!array->scales || input.scales)) *SDLA_PUSH(arena, out->inputs) = input;
  }
  return SDLA_OK;
}

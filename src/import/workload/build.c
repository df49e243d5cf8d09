/* Takes a general workload's nodes, in order, through the table of operators. */
#include "base/text.h"
#include "import/workload/importer.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OPERATIONS = 1 << 19 };

static const char *text_of(const json_t *text) { return json_is_string(text) ? json_string_value(text) : ""; }
static const char *field_of(const json_t *node, const char *key) { return text_of(json_object_get(node, key)); }

static const char *name_at(const sdla_importer *b, const char *list, int index) {
  return text_of(json_array_get(json_object_get(b->node, list), (size_t)index));
}

void sdla_importer_refuse(sdla_importer *b, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(b->error->message, sizeof b->error->message, format, arguments);
  va_end(arguments);
  if (b->node) sdla_error_prefix(b->error, "node '%.200s' (%s)", field_of(b->node, "name"), b->row->name);
  longjmp(b->refusal, 1);
}

void sdla_importer_warn(sdla_importer *b, const char *warning) { *SDLA_PUSH(b->arena, b->out->warnings) = warning; }

static void define(sdla_importer *b, const char *name, sdla_item item) {
  if (json_object_set_new_nocheck(b->numbers, name, json_integer(b->items.count))) sdla_arena_exhausted(b->arena);
  *SDLA_PUSH(b->arena, b->items) = item;
}

sdla_item sdla_named_item(sdla_importer *b, const char *name) {
  const json_t *number = json_object_get(b->numbers, name);
  SDLA_REQUIRE(b, number, "'%.200s' is not an input, a weight or a supported output of an earlier node", name);
  return b->items.items[json_integer_value(number)];
}

bool sdla_has_operand(const sdla_importer *b, int index) { return index >= 0 && *name_at(b, "inputs", index); }

sdla_item sdla_operand_item(sdla_importer *b, int index) {
  SDLA_REQUIRE(b, sdla_has_operand(b, index), "it lacks input %d", index + 1);
  return sdla_named_item(b, name_at(b, "inputs", index));
}

void sdla_importer_give(sdla_importer *b, int index, sdla_item item) { define(b, name_at(b, "outputs", index), item); }

static const json_t *attribute_of(const sdla_importer *b, const char *name) {
  return name ? json_object_get(json_object_get(b->node, "attributes"), name) : NULL;
}

/* Files say "to the end" with the largest integer. Sums of a few of these cannot overflow. */
static int64_t whole(double value) { return (int64_t)fmax(-0x1p60, fmin(value, 0x1p60)); }

double sdla_attribute_real(const sdla_importer *b, const char *name, double fallback) {
  return json_is_number(attribute_of(b, name)) ? json_number_value(attribute_of(b, name)) : fallback;
}

int64_t sdla_attribute(const sdla_importer *b, const char *name, int64_t fallback) {
  return whole(sdla_attribute_real(b, name, (double)fallback));
}

const char *sdla_attribute_text(const sdla_importer *b, const char *name, const char *fallback) {
  return json_is_string(attribute_of(b, name)) ? json_string_value(attribute_of(b, name)) : fallback;
}

sdla_whole_list sdla_list_of(sdla_importer *b, const char *attribute, int operand) {
  const json_t *listed = attribute_of(b, attribute);
  sdla_item item = {0};
  int64_t count = (int64_t)json_array_size(listed);
  if (!listed && sdla_has_operand(b, operand)) {
    item = sdla_operand_item(b, operand);
    count = sdla_nd_count(&item.x);
    SDLA_REQUIRE(b, sdla_item_is_known(&item),
                 "input %d must follow from shapes and constants alone, since shapes are fixed at import", operand + 1);
  }
  SDLA_REQUIRE(b, count <= SDLA_LONGEST_LIST, "it has a list of %lld numbers, and the limit is %d", (long long)count,
               SDLA_LONGEST_LIST);
  sdla_importer_count_folded(b, count);
  sdla_whole_list list = {(int)count, SDLA_NEW(b->arena, int64_t, count + 1)};
  for (int i = 0; i < list.count; i++)
    list.values[i] = whole(listed ? json_number_value(json_array_get(listed, (size_t)i)) : sdla_item_at(&item, i));
  return list;
}

int sdla_axis_of(sdla_importer *b, int64_t axis, int rank) {
  SDLA_REQUIRE(b, axis >= -rank && axis < rank, "there is no axis %lld among %d", (long long)axis, rank);
  return (int)(axis < 0 ? axis + rank : axis);
}

/* All of them at once, each with its first node. */
static void check_operators(sdla_importer *b) {
  json_t *seen = sdla_json_keep(b->arena, json_object());
  sdla_text unknown = {.arena = b->arena};
  size_t index;
  const json_t *node;
  json_array_foreach (b->general->nodes, index, node) {
    const char *op = field_of(node, "op");
    if (sdla_general_operator_find(op) || json_object_get(seen, op)) continue;
    if (json_object_set_new_nocheck(seen, op, json_true())) sdla_arena_exhausted(b->arena);
    sdla_text_print(&unknown, "%s%.80s (node '%.80s')", unknown.length ? ", " : "", op, field_of(node, "name"));
  }
  SDLA_REQUIRE(b, !unknown.length, "unsupported operator%s: %.1700s; docs/workloads.md lists the supported ones",
               json_object_size(seen) > 1 ? "s" : "", sdla_text_string(&unknown));
}

static void add_node(sdla_importer *b, const json_t *node) {
  b->row = sdla_general_operator_find(field_of(node, "op"));
  b->node = node;
  b->label = *field_of(node, "label") ? field_of(node, "label") : b->row->name;
  b->input_count = (int)json_array_size(json_object_get(node, "inputs"));
  b->output_count = (int)json_array_size(json_object_get(node, "outputs"));
  SDLA_REQUIRE(b, b->input_count >= b->row->inputs && b->output_count > 0, "it needs %d inputs and an output",
               b->row->inputs);
  const char *key;
  const json_t *value;
  json_object_foreach (json_object_get(node, "attributes"), key, value)
    SDLA_REQUIRE(b, sdla_general_attribute_is_known(b->arena, key), "the attribute %.80s is not supported", key);
  sdla_item result = b->row->build(b);
  SDLA_REQUIRE(b, sdla_nd_count(&result.x) < SDLA_MAX_VALUES, "its result is too large; use smaller sizes");
  SDLA_REQUIRE(b, b->out->graph.nodes.count <= MOST_OPERATIONS,
               "the model passes the limit of %d operations on the chip", MOST_OPERATIONS);
  sdla_importer_give(b, 0, result);
  b->node = NULL;
}

static bool repeats_or_skips(const sdla_nd *x, const sdla_graph_tensor *tensor) {
  for (int axis = 0; axis < x->rank; axis++)
    if (x->shape[axis] > 1 && x->strides[axis] == 0) return true;
  return sdla_nd_count(x) != tensor->values;
}

/* A result that is a whole tensor, with its axes in any order, is written straight to DRAM. */
static void add_result(sdla_importer *b, const char *name) {
  static const char *const types[] = {[SDLA_REALS] = "float32", [SDLA_INTEGERS] = "int32", [SDLA_TRUTHS] = "int32"};
  sdla_item item = sdla_named_item(b, name);
  b->label = "output";
  sdla_nd x = sdla_item_place(b, item);
  sdla_nd_operator op = sdla_importer_operator(b, item.kind);
  const sdla_graph_tensor *held = &op.graph->tensors.items[x.tensor];
  if (held->role != SDLA_SCRATCH || repeats_or_skips(&x, held)) x = sdla_nd_dense(op, x);
  op.graph->tensors.items[x.tensor].role = SDLA_OUTPUT;
  op.graph->tensors.items[x.tensor].name = sdla_arena_format(b->arena, "output%d", b->out->results.count);
  sdla_general_array *array = SDLA_NEW(b->arena, sdla_general_array, 1);
  *array = (sdla_general_array){name, .type = sdla_host_type_named(types[item.kind]), .rank = x.rank};
  memcpy(array->shape, x.shape, sizeof array->shape);
  *SDLA_PUSH(b->arena, b->out->results) = (sdla_general_transfer){array, sdla_shape_checked(b, x.rank, x.shape), x};
}

static void add_all(sdla_importer *b) {
  const sdla_general *general = b->general;
  check_operators(b);
  SDLA_EACH (array, general->arrays) {
    sdla_item item = sdla_item_of_array(b, *array);
    bool is_input = (*array)->use == SDLA_ARRAY_INPUT;
    if (!is_input && item.kind == SDLA_REALS && item.x.rank)
      b->out->parameters = sdla_size_add(b->out->parameters, sdla_nd_count(&item.x));
    define(b, (*array)->name, item);
  }
  for (size_t i = 0; i < json_array_size(general->nodes); i++) add_node(b, json_array_get(general->nodes, i));
  SDLA_REQUIRE(b, general->outputs.count, "it has no outputs");
  SDLA_EACH (name, general->outputs) add_result(b, *name);
  for (int i = 0; i < b->formats->kept.count; i++)
    SDLA_REQUIRE(b, b->keep_used[i], "--keep %s matches no matrix", b->formats->kept.items[i].pattern);
}

sdla_status sdla_general_build(sdla_arena *arena, const sdla_general *general, const sdla_model_formats *formats,
                               sdla_general_graph *out, sdla_error *error) {
  SDLA_TRY(sdla_format_check(sdla_format_with(formats->weights, formats->sparsity), error));
  *out = (sdla_general_graph){.graph = {.arena = arena,
                                        .arithmetic = formats->arithmetic,
                                        .unrolls_convolutions = general->unrolls_convolutions}};
  sdla_importer *b = SDLA_NEW(arena, sdla_importer, 1);
  *b = (sdla_importer){arena,
                       general,
                       formats,
                       out,
                       .opset = general->opset ? general->opset : SDLA_NEWEST_OPSET,
                       .numbers = sdla_json_keep(arena, json_object()),
                       .loaded = sdla_json_keep(arena, json_object()),
                       .keep_used = SDLA_NEW(arena, bool, formats->kept.count),
                       .error = error};
  if (setjmp(b->refusal)) {
    sdla_error_prefix(error, "%s", general->name);
    return SDLA_BAD_INPUT;
  }
  add_all(b);
  return SDLA_OK;
}

/* Runs a block's operations by their rules, and gives the rules their operands, attributes and results. */
#include "import/triton/lowering.h"

#include "base/caret.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Loops are lowered several times over, so this bounds the time that any text takes. */
enum { MOST_EFFORT = 1 << 17, MOST_INTEGERS = 1 << 14 };

void ttir_refuse(ttir_lowering *self, const char *format, ...) {
  sdla_text cause = {.arena = self->arena};
  va_list arguments;
  va_start(arguments, format);
  sdla_text_print_list(&cause, format, arguments);
  va_end(arguments);
  sdla_error_set(self->error, "%s", sdla_text_string(&cause));
  if (self->source_text)
    sdla_error_point_to_line(self->error, self->module.source, self->source_text, self->operation->line);
  else
    sdla_error_point(self->error, self->path, self->text, self->operation->at);
  longjmp(self->refusal, 1);
}

ttir_value ttir_operand(ttir_lowering *self, int number) {
  const sdla_ttir_operation *operation = self->operation;
  const ttir_value *value = number < operation->operands.count ? self->values[operation->operands.items[number]] : NULL;
  if (!value) ttir_refuse(self, "%s lacks its operand %d", operation->name, number + 1);
  return *value;
}

ttir_values ttir_operands(ttir_lowering *self, int first) {
  ttir_values values = {0};
  for (int i = first; i < self->operation->operands.count; i++) *SDLA_PUSH(self->arena, values) = ttir_operand(self, i);
  return values;
}

void ttir_require_alike(ttir_lowering *self, const ttir_value *a, const ttir_value *b) {
  if (memcmp(a->type.shape, b->type.shape, sizeof a->type.shape) != 0)
    ttir_refuse(self, "the operands of %s differ in shape", self->operation->name);
}

/* Work on data that several operations need is done once. Indices are cheap enough to compute again. */
void ttir_result(ttir_lowering *self, int number, ttir_value value) {
  if (number >= self->operation->results.count) ttir_refuse(self, "%s lacks a result", self->operation->name);
  int32_t definition = self->operation->results.items[number];
  if (value.node && self->module.definitions.items[definition].uses > 1 && ttir_reads(self, value.node, -1))
    value.node = ttir_held(self, value.node);
  self->values[definition] = sdla_arena_copy(self->arena, &value, 1, sizeof value);
}

sdla_ttir_type ttir_type(ttir_lowering *self, const char *text) {
  sdla_ttir_type type;
  sdla_error cause;
  if (sdla_ttir_type_parse(text, &type, &cause) != SDLA_OK) ttir_refuse(self, "%s", cause.message);
  return type;
}

sdla_ttir_type ttir_result_type(ttir_lowering *self) {
  return ttir_type(self, sdla_ttir_last_type(self->operation->text));
}

const char *ttir_after(ttir_lowering *self, const char *word) {
  const char *at = strstr(self->operation->text, word);
  if (!at) ttir_refuse(self, "%s lacks '%s'", self->operation->name, word);
  return at + strlen(word);
}

int ttir_axis_attribute(ttir_lowering *self, int rank) {
  long axis = strtol(ttir_after(self, "axis = "), NULL, 10);
  if (axis < 0 || axis >= rank) ttir_refuse(self, "a block of %d axes has no axis %ld", rank, axis);
  return SDLA_MAX_RANK - rank + (int)axis;
}

const sdla_ttir_block *ttir_region(ttir_lowering *self, int number) {
  if (number >= self->operation->regions.count) ttir_refuse(self, "%s lacks a region", self->operation->name);
  return self->operation->regions.items[number].items;
}

void ttir_require_depth(ttir_lowering *self) {
  if (self->ir->open_count == SDLA_MAX_NESTING)
    ttir_refuse(self, "loops and branches nest at most %d deep, with the grid's two levels", SDLA_MAX_NESTING);
}

sdla_integer ttir_loop(ttir_lowering *self, sdla_integer count) {
  ttir_require_depth(self);
  return sdla_ir_loop(self->ir, "i", count);
}

const ttir_rule *ttir_rule_for(const char *name) {
  static const ttir_rule *const tables[] = {ttir_real_rules,      ttir_arithmetic_rules, ttir_shape_rules,
                                            ttir_memory_rules,    ttir_atomic_rules,     ttir_product_rules,
                                            ttir_reduction_rules, ttir_control_rules};
  for (int i = 0; i < SDLA_COUNT(tables); i++)
    for (const ttir_rule *rule = tables[i]; rule->name; rule++)
      if (strcmp(rule->name, name) == 0) return rule;
  return NULL;
}

static bool yields(const char *name) {
  static const char *const names[] = {"scf.yield", "scf.condition", "tt.return", "tt.reduce.return", "tt.scan.return"};
  for (int i = 0; i < SDLA_COUNT(names); i++)
    if (strcmp(names[i], name) == 0) return true;
  return false;
}

static void turn_to(ttir_lowering *self, const sdla_ttir_operation *operation) {
  self->operation = operation;
  self->ir->scope.line = operation->line;
  if (++self->effort > MOST_EFFORT)
    ttir_refuse(
        self,
        "lowering takes at most %d operations, and goes through a loop several times; unroll less, or nest fewer loops",
        MOST_EFFORT);
  if (self->ir->integers.nodes.count > MOST_INTEGERS)
    ttir_refuse(self, "a kernel has at most %d integers; unroll less", MOST_INTEGERS);
}

ttir_values ttir_run(ttir_lowering *self, const sdla_ttir_block *block, ttir_values arguments) {
  const sdla_ttir_operation *outer = self->operation;
  if (arguments.count != block->arguments.count)
    ttir_refuse(self, "a block of %s takes %d values, and gets %d", outer->name, block->arguments.count,
                arguments.count);
  for (int32_t i = 0; i < arguments.count; i++) self->values[block->arguments.items[i]] = &arguments.items[i];
  ttir_values yielded = {0};
  for (int32_t i = 0; i < block->operations.count; i++) {
    turn_to(self, block->operations.items[i]);
    const char *name = self->operation->name;
    const ttir_rule *rule = ttir_rule_for(name);
    if (rule)
      rule->lower(self, rule->variant);
    else if (yields(name))
      yielded = ttir_operands(self, 0);
    else
      ttir_refuse(self, "%s is not supported; docs/triton.md lists what is", name);
  }
  turn_to(self, outer);
  return yielded;
}

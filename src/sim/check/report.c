#include "sim/check/report.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_FINDINGS = 100 };

/* A finding in the making. */
typedef struct {
  const sdla_walk *walk;
  const sdla_kernel *kernel;
  sdla_text text;
  sdla_finding finding;
} draft;

static draft begin(sdla_arena *arena, const sdla_walk *walk, sdla_finding_kind kind) {
  draft self = {walk, walk->order->kernel, {.arena = arena}, {.kind = kind}};
  sdla_text_print(&self.text, "in kernel %s, ", self.kernel->name);
  return self;
}

static sdla_member member_here(const draft *self, sdla_level level, int32_t number) {
  sdla_member member = sdla_member_of(self->kernel, level, number);
  member.chip = self->walk->order->chip;
  return member;
}

static void name_stamp(draft *self, sdla_stamp stamp) {
  sdla_print_instruction(&self->text, self->kernel, &self->kernel->instructions.items[stamp.instruction]);
  sdla_text_print(&self->text, " of ");
  sdla_print_member(&self->text, sdla_order_member(self->walk->order, stamp.queue));
}

/* Names it, and makes it one of the finding's locations. */
static void cite(draft *self, sdla_stamp stamp) {
  name_stamp(self, stamp);
  *SDLA_PUSH(self->text.arena, self->finding.locations) =
      sdla_location_of(self->kernel, sdla_order_member(self->walk->order, stamp.queue),
                       &self->kernel->instructions.items[stamp.instruction]);
}

static bool repeats(const sdla_finding *a, const sdla_finding *b) {
  if (a->kind != b->kind || a->locations.count != b->locations.count) return false;
  for (int i = 0; i < a->locations.count; i++) {
    const sdla_location *here = &a->locations.items[i], *there = &b->locations.items[i];
    if (here->line != there->line || strcmp(here->file, there->file) != 0 || strcmp(here->engine, there->engine) != 0)
      return false;
  }
  return true;
}

static void add_doubt(sdla_arena *arena, sdla_verdict *verdict, const char *doubt) {
  SDLA_EACH (known, verdict->doubts)
    if (strcmp(*known, doubt) == 0) return;
  const char *kept = sdla_arena_format(arena, "%s", doubt);
  *SDLA_PUSH(arena, verdict->doubts) = kept;
}

/* Drafts are in the call's arena, so that those dropped as repeats do not pile up. */
static void finish(sdla_arena *arena, sdla_verdict *verdict, const draft *self) {
  SDLA_EACH (known, verdict->findings)
    if (repeats(known, &self->finding)) return;
  if (verdict->findings.count >= MOST_FINDINGS) {
    add_doubt(arena, verdict, "there are more findings than are shown");
    return;
  }
  sdla_finding kept = {.kind = self->finding.kind,
                       .message = sdla_arena_format(arena, "%s", sdla_text_string(&self->text))};
  SDLA_EACH (location, self->finding.locations) *SDLA_PUSH(arena, kept.locations) = *location;
  *SDLA_PUSH(arena, verdict->findings) = kept;
}

static void name_values(draft *self, const sdla_conflict *conflict) {
  sdla_text *text = &self->text;
  const sdla_tensor *tensor = &self->kernel->tensors.items[conflict->tensor];
  const sdla_region *region = &conflict->region;
  int64_t first = 0, last = 0, rows = 1;
  for (int axis = 0; axis < SDLA_MAX_RANK; axis++) {
    int64_t stride = conflict->in_buffer ? 1 : tensor->strides[axis];
    first += region->start[axis] * stride;
    last += (region->end[axis] - 1) * stride;
    if (axis < SDLA_LAST_AXIS) rows = sdla_size_multiply(rows, region->end[axis] - region->start[axis]);
  }
  if (conflict->in_buffer) {
    sdla_text_print(text, "buffer %s, through %s",
                    self->walk->program->buffers.items[self->walk->call->bindings[conflict->tensor].buffer].name,
                    tensor->name);
  } else {
    sdla_text_print(text, "%s", tensor->name);
    if (tensor->stages > 1) sdla_text_print(text, "@%" PRId64, conflict->stage);
    for (int axis = SDLA_MAX_RANK - tensor->rank; axis < SDLA_MAX_RANK; axis++)
      sdla_text_print(text, "%s%" PRId64 " +: %" PRId64 "%s", axis == SDLA_MAX_RANK - tensor->rank ? "[" : ", ",
                      region->start[axis], region->end[axis] - region->start[axis], axis == SDLA_LAST_AXIS ? "]" : "");
  }
  if (!tensor->parameter) {
    sdla_text_print(text, " of ");
    sdla_print_member(text, member_here(self, tensor->level, conflict->member));
  }
  int64_t row = sdla_format_bytes(tensor->format, region->end[SDLA_LAST_AXIS] - region->start[SDLA_LAST_AXIS]);
  sdla_text_print(text, " (%" PRId64 " B, from byte %" PRId64 " to %" PRId64 ")", sdla_size_multiply(rows, row),
                  sdla_format_bytes(tensor->format, first - first % sdla_formats[tensor->format].block_values),
                  sdla_format_bytes(tensor->format, last + 1) - 1);
}

static void name_ambiguity(draft *self, const sdla_ambiguity *ambiguity) {
  sdla_text_print(&self->text, "the pairing on semaphore %s is ambiguous: a signal from ",
                  self->kernel->semaphores.items[ambiguity->semaphore].name);
  name_stamp(self, ambiguity->signals[1]);
  sdla_text_print(&self->text, " can stand in for an earlier one, such as that from ");
  name_stamp(self, ambiguity->signals[0]);
}

static void describe_race(draft *self, const sdla_conflict *race) {
  sdla_text *text = &self->text;
  if (race->stamps[0].queue == race->stamps[1].queue) {
    cite(self, race->stamps[0]);
    sdla_text_print(text, " has an output that overlaps another of its operands in ");
    name_values(self, race);
    return;
  }
  sdla_text_print(text, "nothing orders two uses of ");
  name_values(self, race);
  /* In the order of the text, whichever came first here. */
  int first = race->stamps[1].instruction <= race->stamps[0].instruction;
  for (int i = 0; i < 2; i++) {
    sdla_text_print(text, "\n  %s by ", race->writes[first ^ i] ? "written" : "read");
    cite(self, race->stamps[first ^ i]);
  }
  if (!self->walk->order->ambiguities.count) return;
  sdla_text_print(text, "\n  ");
  name_ambiguity(self, self->walk->order->ambiguities.items);
}

/* A read that only came too early here is told as the race that it is. */
static bool is_part_of_race(const sdla_accesses *accesses, const sdla_conflict *read) {
  SDLA_EACH (race, accesses->conflicts)
    for (int i = 0; i < 2 && race->kind == SDLA_RACE && race->tensor == read->tensor; i++)
      if (race->stamps[i].instruction == read->stamps[0].instruction && race->writes[!i]) return true;
  return false;
}

void sdla_report_conflicts(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk) {
  SDLA_EACH (conflict, walk->accesses->conflicts) {
    draft self = begin(walk->order->arena, walk, conflict->kind);
    if (conflict->kind == SDLA_RACE) {
      describe_race(&self, conflict);
    } else {
      if (is_part_of_race(walk->accesses, conflict)) continue;
      cite(&self, conflict->stamps[0]);
      sdla_text_print(&self.text, " reads ");
      name_values(&self, conflict);
      sdla_text_print(&self.text, ", which nothing has written");
    }
    if (conflict->count > 1)
      sdla_text_print(&self.text, "\n  it happens %" PRId64 " times in the call", conflict->count);
    finish(arena, verdict, &self);
  }
}

static void report_balance(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk, int32_t number) {
  const sdla_kernel *kernel = walk->order->kernel;
  const sdla_semaphore *semaphore = &kernel->semaphores.items[number];
  int32_t first = 0, count = 0;
  for (int32_t member = 0; member < sdla_kernel_members(kernel, semaphore->level); member++)
    if (sdla_order_balance(walk->order, number, member).surplus && !count++) first = member;
  if (!count) return;
  sdla_balance balance = sdla_order_balance(walk->order, number, first);
  int64_t initial = (int64_t)semaphore->initial * semaphore->ring;
  draft self = begin(walk->order->arena, walk, SDLA_UNBALANCED);
  sdla_text_print(&self.text, "semaphore %s of ", semaphore->name);
  sdla_print_member(&self.text, member_here(&self, semaphore->level, first));
  if (count > 1) sdla_text_print(&self.text, " (and of %d more)", count - 1);
  sdla_text_print(&self.text, " starts at %" PRId64 " and ends at %" PRId64, initial, initial + balance.surplus);
  sdla_text_print(&self.text, balance.signal.count ? "\n  last signalled by " : "\n  nothing on this chip signals it");
  if (balance.signal.count) cite(&self, balance.signal);
  sdla_text_print(&self.text, balance.wait.count ? "\n  last waited on by " : "\n  nothing waits on it");
  if (balance.wait.count) cite(&self, balance.wait);
  finish(arena, verdict, &self);
}

/* The name of a semaphore that the instruction signals, and that ends with counts to spare; or NULL. */
static const char *unheard_signal(const sdla_order *order, sdla_stamp stamp) {
  const sdla_instruction *instruction = &order->kernel->instructions.items[stamp.instruction];
  for (int i = 0; i < instruction->signal_count; i++) {
    int32_t number = instruction->signals[i].semaphore;
    const sdla_semaphore *semaphore = &order->kernel->semaphores.items[number];
    int32_t member = sdla_member_number(order->kernel, sdla_order_member(order, stamp.queue), semaphore->level);
    if (sdla_order_balance(order, number, member).surplus > 0) return semaphore->name;
  }
  return NULL;
}

/* The end of a call awaits its results, so a store that asks for no wait needs none. */
static void report_transfer(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk, sdla_stamp stamp) {
  const sdla_kernel *kernel = walk->order->kernel;
  const sdla_tensor *to = &kernel->tensors.items[kernel->instructions.items[stamp.instruction].operands[0].tensor];
  const char *unheard = unheard_signal(walk->order, stamp);
  if ((to->parameter && !unheard) || sdla_order_is_awaited(walk->order, stamp)) return;
  draft self = begin(walk->order->arena, walk, SDLA_IN_FLIGHT);
  cite(&self, stamp);
  sdla_text_print(&self.text, " may still be writing %s when all other work has ended: nothing waits for ", to->name);
  sdla_text_print(&self.text, unheard ? "its last signal on %s" : "it%s", unheard ? unheard : "");
  finish(arena, verdict, &self);
}

void sdla_report_leftovers(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk) {
  for (int32_t queue = 0; queue < walk->order->width; queue++)
    if (walk->last_transfers[queue].count) report_transfer(arena, verdict, walk, walk->last_transfers[queue]);
  for (int32_t i = 0; i < walk->order->kernel->semaphores.count; i++) report_balance(arena, verdict, walk, i);
}

void sdla_report_gap(sdla_arena *arena, sdla_verdict *verdict, const sdla_program *program,
                     const sdla_contents *contents) {
  SDLA_EACH (buffer, program->buffers) {
    const sdla_run_set *written = &contents[buffer - program->buffers.items].written;
    sdla_run gap = sdla_run_set_gap(written, (sdla_run){0, buffer->values});
    /* One without a shape may have strides, and so gaps by design. */
    if (buffer->role != SDLA_OUTPUT || gap.start >= gap.end || (written->count && !buffer->rank)) continue;
    sdla_tensor type = sdla_buffer_type(buffer);
    sdla_text text = {.arena = arena};
    sdla_text_print(&text, "nothing writes %soutput %s", written->count ? "a part of " : "", buffer->name);
    for (int axis = SDLA_MAX_RANK - type.rank; written->count && axis < SDLA_MAX_RANK; axis++) {
      sdla_text_print(&text, "%s%" PRId64 "%s", axis == SDLA_MAX_RANK - type.rank ? ", which starts at [" : ", ",
                      gap.start / type.strides[axis], axis == SDLA_LAST_AXIS ? "]" : "");
      gap.start %= type.strides[axis];
    }
    verdict->gap = sdla_text_string(&text);
    return;
  }
}

bool sdla_report_doubts(sdla_arena *arena, sdla_verdict *verdict, const sdla_walk *walk, bool tried_all) {
  SDLA_EACH (ambiguity, walk->order->ambiguities) {
    draft self = begin(walk->order->arena, walk, SDLA_RACE);
    name_ambiguity(&self, ambiguity);
    sdla_text_print(&self.text, tried_all ? "; holding back each signaller in turn showed no race"
                                          : "; --max-instructions left no room to hold back each signaller in turn");
    add_doubt(arena, verdict, sdla_text_string(&self.text));
  }
  const sdla_stamp *scatters = walk->accesses->scatters;
  if (!scatters->count) return walk->order->ambiguities.count > 0;
  draft self = begin(walk->order->arena, walk, SDLA_RACE);
  sdla_text_print(&self.text, "nothing orders ");
  name_stamp(&self, scatters[0]);
  sdla_text_print(&self.text, " and ");
  name_stamp(&self, scatters[1]);
  sdla_text_print(&self.text, ", so they race if their lists share a row");
  add_doubt(arena, verdict, sdla_text_string(&self.text));
  return true;
}

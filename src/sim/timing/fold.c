#include "sim/timing/fold.h"

#include "sim/timing/gauge.h"

#include <string.h>

/* A program of more variety than this is better run as it is: that takes no memory, and can be interrupted. */
enum { MOST_OPERATIONS = 1 << 26, MOST_STEPS = 1 << 19 };

struct sdla_folding {
  const sdla_plan *plan;
  const int64_t *arguments;
  const sdla_take *take;
  const sdla_track *track; /* that the members share */
  int32_t loads;           /* played from it so far */
  uint32_t ranges;         /* the bits of the open loops that stand for several iterations */
  const sdla_operation *code;
  sdla_interval *registers;
  int64_t *lows, *highs; /* the registers' ends again, as gauges want them */
  sdla_script_table table;
  SDLA_LIST(sdla_script_step) steps; /* of the bodies that are open, the innermost last */
  int32_t body_start;                /* of the innermost, in `steps` */
  int64_t operations;                /* run since its last step */
  int64_t effort;
  uint32_t blame;
};

typedef struct {
  int32_t begin, end; /* the body, in the code */
  sdla_register counter;
  int64_t count;
  uint32_t bit;
} loop;

/* What a register holds that is carried from one iteration to the next. No splitting helps. */
static const sdla_interval unknown = {INT64_MIN, INT64_MAX, 1, 0};

sdla_folding *sdla_folding_create(sdla_arena *arena, const sdla_plan *plan, const int64_t *arguments,
                                  const sdla_take *take) {
  int32_t count = plan->kernel->registers.count;
  sdla_folding *folding = SDLA_NEW(arena, sdla_folding, 1);
  folding->plan = plan;
  folding->arguments = arguments;
  folding->take = take;
  folding->registers = SDLA_NEW(arena, sdla_interval, count);
  folding->lows = SDLA_NEW(arena, int64_t, count);
  folding->highs = SDLA_NEW(arena, int64_t, count);
  folding->table.arena = arena;
  return folding;
}

static void set(sdla_folding *folding, sdla_register target, sdla_interval value) {
  folding->registers[target] = value;
  folding->lows[target] = value.low;
  folding->highs[target] = value.high;
}

static void set_single(sdla_folding *folding, sdla_register target, int64_t value) {
  set(folding, target, (sdla_interval){value, value, 0, 0});
}

static bool fail(sdla_folding *folding, uint32_t blame) {
  folding->blame = blame;
  return false;
}

static bool is_single(sdla_folding *folding, sdla_register source) {
  return folding->registers[source].stride == 0 || fail(folding, folding->registers[source].loops);
}

/* Whether it is always zero, or never. */
static bool is_decided(sdla_folding *folding, sdla_register source) {
  return folding->lows[source] > 0 || folding->highs[source] < 0 || is_single(folding, source);
}

static bool has_single_sizes(sdla_folding *folding, const sdla_gauge *gauge) {
  SDLA_EACH (size, gauge->sizes)
    if (!is_single(folding, *size)) return false;
  return gauge->accumulates == SDLA_NO_REGISTER || is_decided(folding, gauge->accumulates);
}

/* Each bound concerns one register, so it holds throughout if it holds at both ends. */
static bool stays_in_bounds(sdla_folding *folding, sdla_gauge *gauge, bool within_at_highs) {
  uint32_t blame = 0;
  bool varies = false, on_blocks = true;
  SDLA_EACH (place, gauge->places) {
    const sdla_interval *values = &folding->registers[place->source];
    blame |= values->loops;
    varies |= values->stride != 0;
    on_blocks &= place->block_values == 1 || values->stride % (uint64_t)place->block_values == 0;
  }
  return (within_at_highs && on_blocks && (!varies || sdla_gauge_read(gauge, folding->lows))) || fail(folding, blame);
}

static void add_step(sdla_folding *folding, sdla_script_step step) {
  step.operations = folding->operations;
  folding->operations = 0;
  if (folding->steps.items && folding->steps.count < folding->steps.capacity) /* a push would zero it first */
    folding->steps.items[folding->steps.count++] = step;
  else
    *SDLA_PUSH(folding->table.arena, folding->steps) = step;
}

/* Each iteration loads a value of its own, so the outermost loop around a load is split first. */
static bool fold_load(sdla_folding *folding, const sdla_instruction *load) {
  if (folding->ranges) return fail(folding, folding->ranges & -folding->ranges);
  if (folding->loads == folding->track->count) return fail(folding, 0);
  set_single(folding, load->scalars[0], folding->track->items[folding->loads++]);
  return true;
}

static bool fold_instruction(sdla_folding *folding, const sdla_profile *profile) {
  const sdla_instruction *instruction = profile->instruction;
  if (sdla_opcode_has_peer(instruction->opcode) && !is_single(folding, instruction->scalars[0])) return false;
  const sdla_reading *at_highs = sdla_gauge_read(profile->gauge, folding->highs);
  sdla_script_step step = {.profile = profile};
  if (at_highs) step.demand = at_highs->demand;
  /* An instruction that is always empty is so whatever its other extents, as long as none is negative. */
  bool always_empty = at_highs && at_highs->empty && sdla_gauge_read(profile->gauge, folding->lows);
  if (!always_empty &&
      !(has_single_sizes(folding, profile->gauge) && stays_in_bounds(folding, profile->gauge, at_highs != NULL)))
    return false;
  add_step(folding, step);
  return instruction->opcode != SDLA_LOAD || fold_load(folding, instruction);
}

/* Which stage is next has no bearing on time, so a rotating register is simply any of its stages. */
static sdla_interval rotated(const sdla_folding *folding, const sdla_operation *rotation) {
  const sdla_registers *layout = &folding->plan->kernel->registers;
  const sdla_interval *stage = &folding->registers[rotation->result];
  int64_t stages = folding->lows[rotation->a];
  bool fixed =
      rotation->a >= SDLA_FIRST_ARGUMENT && rotation->a < sdla_first_constant(layout) + layout->constants.count;
  return fixed && stage->low >= 0 && stage->high < stages ? sdla_interval_make(0, stages - 1, 1, 0) : unknown;
}

/* Whatever the body writes may come from an earlier iteration. False if it changes the loop's own course. */
static bool forget_carried(sdla_folding *folding, const loop *current) {
  const sdla_operation *head = &folding->code[current->begin - 1];
  for (const sdla_operation *operation = head + 1; operation < folding->code + current->end; operation++) {
    if (operation->kind > SDLA_LOOP) continue;
    if (operation->result == head->result || operation->result == head->a) return fail(folding, 0);
    set(folding, operation->result, operation->kind == SDLA_ROTATE ? rotated(folding, operation) : unknown);
  }
  return true;
}

static bool fold_code(sdla_folding *folding, int32_t begin, int32_t end, uint32_t next_bit);

/* The script of the code between two places, or NULL. */
static const sdla_script *fold_body(sdla_folding *folding, int32_t begin, int32_t end, uint32_t next_bit) {
  int32_t outer_start = folding->body_start, start = folding->steps.count;
  int64_t outer_operations = folding->operations;
  folding->body_start = start;
  folding->operations = 0;
  const sdla_script *script = NULL;
  if (fold_code(folding, begin, end, next_bit)) {
    int32_t count = folding->steps.count - start;
    script =
        sdla_script_intern(&folding->table, count ? &folding->steps.items[start] : NULL, count, folding->operations);
  }
  folding->steps.count = start;
  folding->body_start = outer_start;
  folding->operations = outer_operations;
  return script;
}

static void add_repeats(sdla_folding *folding, const sdla_script *body, int64_t repeats) {
  sdla_script_step *last =
      folding->steps.count > folding->body_start ? &folding->steps.items[folding->steps.count - 1] : NULL;
  if (body->count == 0)
    folding->operations = sdla_size_add(folding->operations, sdla_size_multiply(body->closing_operations, repeats));
  else if (last && last->body == body && folding->operations == 0)
    last->repeats += repeats;
  else
    add_step(folding, (sdla_script_step){.body = body, .repeats = repeats});
}

static bool fold_iterations(sdla_folding *folding, const loop *current, int64_t first, int64_t last) {
  if (first > last) return true;
  folding->effort += current->end - current->begin;
  if (folding->effort > MOST_OPERATIONS || folding->table.step_count + folding->steps.count > MOST_STEPS)
    return fail(folding, 0);
  if (!forget_carried(folding, current)) return false;
  set(folding, current->counter, sdla_interval_make(first, last, 1, current->bit));
  int32_t loads = folding->loads;
  if (first < last) folding->ranges |= current->bit;
  const sdla_script *body = fold_body(folding, current->begin, current->end, current->bit << 1);
  folding->ranges &= ~current->bit;
  if (body) {
    add_repeats(folding, body, last - first + 1);
    return folding->operations <= SDLA_MAX_IDLE_OPERATIONS || fail(folding, 0);
  }
  folding->loads = loads;
  if (first == last || !(folding->blame & current->bit)) return false;
  /* Most often only the first or the last iteration differs. */
  if (first == 0 && last == current->count - 1)
    return fold_iterations(folding, current, first, first) && fold_iterations(folding, current, first + 1, last - 1) &&
           fold_iterations(folding, current, last, last);
  int64_t middle = first + (last - first) / 2;
  return fold_iterations(folding, current, first, middle) && fold_iterations(folding, current, middle + 1, last);
}

static bool fold_loop(sdla_folding *folding, int32_t at, uint32_t bit) {
  const sdla_operation *head = &folding->code[at];
  set_single(folding, head->result, 0);
  if (folding->highs[head->a] <= 0) return true;
  if (!is_single(folding, head->a)) return false;
  /* The body takes in its SDLA_END_LOOP, which costs an operation each time. */
  loop current = {at + 1, head->target + 1, head->result, folding->lows[head->a], bit};
  if (!fold_iterations(folding, &current, 0, current.count - 1)) return false;
  set_single(folding, head->result, current.count);
  return true;
}

static bool fold_arithmetic(sdla_folding *folding, const sdla_operation *operation) {
  const sdla_interval *a = &folding->registers[operation->a], *b = &folding->registers[operation->b];
  sdla_interval result;
  if (a->stride == 0 && b->stride == 0) {
    if (!sdla_operation_apply(operation->kind, a->low, b->low, &result.low)) return fail(folding, a->loops | b->loops);
    set_single(folding, operation->result, result.low);
    return true;
  }
  if (!sdla_interval_apply(operation->kind, a, b, &result)) return fail(folding, a->loops | b->loops);
  set(folding, operation->result, result);
  return true;
}

/* Counts operations just as sdla_control_step does. */
static bool fold_code(sdla_folding *folding, int32_t begin, int32_t end, uint32_t next_bit) {
  for (int32_t at = begin; at < end; at++) {
    const sdla_operation *operation = &folding->code[at];
    folding->operations = sdla_size_add(folding->operations, operation->kind != SDLA_ISSUE);
    switch (operation->kind) {
    case SDLA_ROTATE: set(folding, operation->result, rotated(folding, operation)); break;
    case SDLA_LOOP:
      if (!fold_loop(folding, at, next_bit)) return false;
      at = operation->target;
      break;
    case SDLA_IF:
      if (!is_decided(folding, operation->a)) return false;
      if (folding->lows[operation->a] == 0) at = operation->target;
      break;
    case SDLA_BREAK: return fail(folding, 0);
    case SDLA_ELSE: at = operation->target; break;
    case SDLA_END_LOOP:
    case SDLA_END_IF: break;
    case SDLA_ISSUE:
      if (!fold_instruction(folding, &folding->plan->profiles[operation->target])) return false;
      break;
    default:
      if (!fold_arithmetic(folding, operation)) return false;
    }
  }
  return true;
}

static bool same_tracks(const sdla_track *a, const sdla_track *b) {
  return a->count == b->count && (!a->count || memcmp(a->items, b->items, (size_t)a->count * sizeof *a->items) == 0);
}

/* Members are folded together only if they load the same values. */
static bool share_track(sdla_folding *folding, sdla_level level, sdla_interval clusters, sdla_interval tiles) {
  const sdla_kernel *kernel = folding->plan->kernel;
  folding->loads = 0;
  folding->track =
      sdla_take_track(folding->take, kernel, (sdla_member){level, (int32_t)clusters.low, (int32_t)tiles.low});
  for (int32_t cluster = (int32_t)clusters.low; cluster <= clusters.high; cluster++)
    for (int32_t tile = (int32_t)tiles.low; tile <= tiles.high; tile++)
      if (!same_tracks(folding->track, sdla_take_track(folding->take, kernel, (sdla_member){level, cluster, tile})))
        return fail(folding, cluster > clusters.low ? SDLA_BY_CLUSTER : SDLA_BY_TILE);
  return true;
}

const sdla_script *sdla_fold(sdla_folding *folding, sdla_level level, sdla_interval clusters, sdla_interval tiles,
                             uint32_t *blame) {
  const sdla_kernel *kernel = folding->plan->kernel;
  sdla_control control;
  sdla_control_start(&control, kernel, level, 0, 0, folding->arguments, folding->lows);
  for (sdla_register i = 0; i < kernel->registers.count; i++) set_single(folding, i, folding->lows[i]);
  set(folding, SDLA_CLUSTER_REGISTER, clusters);
  set(folding, SDLA_TILE_REGISTER, tiles);
  folding->code = control.code;
  bool alike = !folding->take || share_track(folding, level, clusters, tiles);
  const sdla_script *script = alike ? fold_body(folding, 0, control.end, SDLA_BY_TILE << 1) : NULL;
  *blame = folding->blame;
  return script;
}

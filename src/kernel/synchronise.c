/* Turns dependences into semaphores, block by block.
 *
 * Each dependence gets a semaphore that is signalled once and waited on once in every run of its block, and that
 * starts at the dependence's distance. That is all there is to multi-buffering: with three stages, a load may start
 * three runs before the product that frees its stage. */
#include "kernel/dependence.h"
#include "kernel/lower.h"

typedef struct {
  sdla_ir *ir;
  const sdla_chip *chip;
  sdla_arena *scratch;
  int32_t line; /* to blame */
  int64_t effort;
} pass;

static sdla_level outer_of(sdla_level a, sdla_level b) { return a < b ? a : b; }

static int32_t members_of(const sdla_ir *ir, sdla_level level) {
  return (level >= SDLA_CLUSTER ? ir->clusters : 1) * (level == SDLA_TILE ? ir->tiles : 1);
}

/* Members do not signal each other, so a dependence among them passes through a nop of the level above. So does one
 * between the arms of a branch, since nothing there would bound a member's lead. */
static bool needs_fence(const sdla_dependences *found, const sdla_dependence *dependence) {
  const sdla_block_step *from = &found->steps.items[dependence->from], *to = &found->steps.items[dependence->to];
  return dependence->among < outer_of(from->queue->level, to->queue->level) ||
         (from->position == to->position && from->queue->level > to->queue->level);
}

static sdla_status insert_fence(pass *self, sdla_block *block, const sdla_block_step *after,
                                const sdla_dependence *dependence, sdla_error *error) {
  sdla_instruction queue = {.level = dependence->among, .engine = SDLA_ENGINE_COUNT};
  for (sdla_engine engine = 0; engine <= SDLA_VECTOR_UNIT; engine++)
    if (sdla_engines[engine].level <= queue.level && self->chip->engines[engine].queues > 0 &&
        !sdla_engine_is_of_network(engine))
      queue.engine = engine;
  if (queue.engine == SDLA_ENGINE_COUNT)
    return SDLA_REFUSE(
        error, "members exchange data through %s, which takes a barrier, and chip %s has no %s engine to hold one",
        self->ir->tensors.items[dependence->tensor].name, self->chip->name, sdla_level_names[queue.level]);
  queue.queue = (int32_t)(SDLA_OUTBOUND_QUEUE % self->chip->engines[queue.engine].queues);
  sdla_statement *fence = sdla_statement_nop(self->ir, after->statement->scope, &queue);
  fence->tensor = dependence->tensor;
  sdla_block_insert(self->ir, block, after->position + 1, fence);
  return SDLA_OK;
}

static bool is_single_instruction(const sdla_block *block, const sdla_block_step *step) {
  return block->count == 1 && block->items[0]->kind == SDLA_STATEMENT_INSTRUCTION &&
         sdla_same_queue(&block->items[0]->instruction, step->queue);
}

static void add_sync(sdla_ir *ir, sdla_statement *statement, bool signal, sdla_sync sync) {
  sdla_syncs *syncs = signal ? &statement->signals : &statement->waits;
  *SDLA_PUSH(ir->arena, *syncs) = sync;
}

/* A loop or a branch waits through a nop before it, and signals through one after it. */
static void attach(sdla_ir *ir, sdla_block *block, const sdla_block_step *step, sdla_statement **nop, bool signal,
                   sdla_sync sync) {
  sdla_statement *statement = step->statement;
  if (statement->kind == SDLA_STATEMENT_INSTRUCTION) {
    add_sync(ir, statement, signal, sync);
  } else if (is_single_instruction(&statement->body, step) && is_single_instruction(&statement->otherwise, step)) {
    add_sync(ir, statement->body.items[0], signal, sync);
    add_sync(ir, statement->otherwise.items[0], signal, sync);
  } else {
    if (!*nop) {
      int32_t position = step->position;
      while (block->items[position] != statement) position++;
      *nop = sdla_statement_nop(ir, statement->scope, step->queue);
      sdla_block_insert(ir, block, position + signal, *nop);
    }
    add_sync(ir, *nop, signal, sync);
  }
}

/* Dependences that no others imply never cross between two queues of one member, so one count can keep them all. */
static bool can_share(const sdla_dependences *found, const sdla_dependence *a, const sdla_dependence *b) {
  const sdla_block_step *steps = found->steps.items;
  return a->among == SDLA_TILE && b->among == SDLA_TILE &&
         sdla_same_queue(steps[a->from].queue, steps[b->from].queue) &&
         sdla_same_queue(steps[a->to].queue, steps[b->to].queue);
}

static void add_semaphores(pass *self, sdla_block *block, const sdla_dependences *found) {
  sdla_ir *ir = self->ir;
  sdla_statement **before = SDLA_NEW(self->scratch, sdla_statement *, found->steps.count);
  sdla_statement **after = SDLA_NEW(self->scratch, sdla_statement *, found->steps.count);
  int32_t *numbers = SDLA_NEW(self->scratch, int32_t, found->dependences.count);
  SDLA_EACH (dependence, found->dependences) {
    const sdla_block_step *from = &found->steps.items[dependence->from], *to = &found->steps.items[dependence->to];
    int32_t number = ir->semaphores.count, place = (int32_t)(dependence - found->dependences.items);
    for (int32_t i = 0; ir->shares_semaphores && i < place; i++)
      if (can_share(found, &found->dependences.items[i], dependence)) number = numbers[i];
    numbers[place] = number;
    int32_t signallers =
        members_of(ir, from->queue->level) / members_of(ir, outer_of(from->queue->level, to->queue->level));
    sdla_semaphore semaphore = {.name =
                                    sdla_arena_format(ir->arena, "%s_%s%d", ir->tensors.items[dependence->tensor].name,
                                                      dependence->distance ? "free" : "ready", number),
                                .level = to->queue->level,
                                .ring = signallers > 1 ? dependence->lead : 1};
    semaphore.initial = signallers * dependence->distance / semaphore.ring;
    if (number < ir->semaphores.count)
      ir->semaphores.items[number].initial += semaphore.initial;
    else
      *SDLA_PUSH(ir->arena, ir->semaphores) = semaphore;
    attach(ir, block, from, &after[dependence->from], true, (sdla_sync){number, 1});
    attach(ir, block, to, &before[dependence->to], false, (sdla_sync){number, signallers});
  }
}

static sdla_status synchronise_block(pass *self, sdla_block *block, sdla_block_context context, sdla_error *error) {
  for (int32_t i = 0; i < block->count; i++) {
    sdla_statement *statement = block->items[i];
    sdla_block_context inner = {statement, context.repeats || statement->kind == SDLA_STATEMENT_LOOP};
    if (statement->body.count) SDLA_TRY(synchronise_block(self, &statement->body, inner, error));
    if (statement->otherwise.count) SDLA_TRY(synchronise_block(self, &statement->otherwise, inner, error));
  }
  for (;;) {
    sdla_dependences found = sdla_block_dependences(self->scratch, self->ir, block, context);
    self->line = context.parent ? context.parent->scope.line : self->ir->line;
    self->effort += sdla_size_multiply(found.conflict_count, found.conflict_count);
    if (self->effort > (int64_t)SDLA_MAX_CONFLICTS * SDLA_MAX_CONFLICTS)
      return SDLA_REFUSE(error,
                         "too many statements here touch the same buffers: automatic semaphores take at most %d pairs "
                         "of them; use a loop",
                         SDLA_MAX_CONFLICTS);
    const sdla_dependence *unfenced = NULL;
    SDLA_EACH (dependence, found.dependences)
      if (needs_fence(&found, dependence) && (!unfenced || dependence->distance < unfenced->distance))
        unfenced = dependence;
    if (!unfenced) {
      add_semaphores(self, block, &found);
      return SDLA_OK;
    }
    SDLA_TRY(insert_fence(self, block, &found.steps.items[unfenced->from], unfenced, error));
  }
}

static sdla_status check_count(const sdla_ir *ir, const sdla_chip *chip, sdla_error *error) {
  int64_t counters[SDLA_LEVEL_COUNT] = {0};
  SDLA_EACH (semaphore, ir->semaphores) {
    counters[semaphore->level] += semaphore->ring;
    if (semaphore->ring > SDLA_MAX_RING)
      return SDLA_REFUSE(error,
                         "semaphore %s needs %d counters; a buffer that several members share has at most %d stages",
                         semaphore->name, semaphore->ring, SDLA_MAX_RING);
  }
  for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++)
    if (counters[level] > chip->control.semaphores)
      return SDLA_FAIL(error, SDLA_DOES_NOT_FIT,
                       "its %lld %s semaphores do not fit the chip's %lld; raise control.semaphores",
                       (long long)counters[level], sdla_level_names[level], (long long)chip->control.semaphores);
  return SDLA_OK;
}

sdla_status sdla_ir_synchronise(sdla_ir *ir, const sdla_target *target, sdla_error *error) {
  pass self = {ir, target->chip, sdla_arena_child(ir->arena)};
  sdla_status status = ir->synchronised ? SDLA_OK : synchronise_block(&self, &ir->body, (sdla_block_context){0}, error);
  sdla_arena_destroy(self.scratch);
  SDLA_TRY(sdla_ir_blame(ir, self.line, status, error));
  ir->synchronised = true;
  return sdla_ir_blame(ir, ir->line, check_count(ir, target->chip, error), error);
}

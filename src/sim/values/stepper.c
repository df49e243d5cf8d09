#include "sim/values/stepper.h"

#include "sim/values/perform.h"
#include "sim/values/record.h"

#include <string.h>

struct sdla_stepper {
  sdla_values *values;
  sdla_plan_writer recorder;
  sdla_plan plan;
  sdla_bound *parameters;
};

sdla_stepper *sdla_stepper_create(sdla_arena *arena, sdla_values *values, const sdla_chip *chip,
                                  const sdla_kernel *kernel, const sdla_call *call, const int64_t *registers) {
  int32_t count = sdla_kernel_parameter_count(kernel);
  sdla_stepper *self = SDLA_NEW(arena, sdla_stepper, 1);
  self->values = values;
  self->parameters = SDLA_NEW(arena, sdla_bound, count);
  for (int32_t i = 0; i < count; i++)
    self->parameters[i] =
        (sdla_bound){sdla_values_buffer(values, call->bindings[i].buffer), registers[call->bindings[i].offset]};
  self->recorder = (sdla_plan_writer){.sram = {.arena = arena,
                                               .plan_arena = arena,
                                               .plan = &self->plan,
                                               .kernel = kernel,
                                               .unused = sdla_arena_reserve(arena, (size_t)sdla_sram_bytes(kernel))},
                                      .chip = chip,
                                      .constant = SDLA_NEW(arena, bool, count)};
  sdla_sram_start(&self->recorder.sram);
  return self;
}

bool sdla_stepper_perform(sdla_stepper *stepper, sdla_member member, const sdla_issued *issued, sdla_arena *arena,
                          sdla_findings *findings) {
  sdla_plan *plan = &stepper->plan;
  plan->actions.count = plan->places.count = 0;
  sdla_record_turn(&stepper->recorder, &(sdla_turn){member, issued, &(sdla_round){0}});
  SDLA_EACH (action, plan->actions) {
    sdla_bad_index fault;
    sdla_lost_integer lost = {0};
    bool sound =
        sdla_perform_action(sdla_values_host(stepper->values), plan, stepper->parameters, action, &fault, &lost);
    sdla_values_note_lost(stepper->values, stepper->recorder.sram.kernel, lost);
    if (sound) continue;
    sdla_findings_add_bad_index(arena, findings, stepper->recorder.sram.kernel, &fault);
    return false;
  }
  return true;
}

static sdla_view view_of(const sdla_stepper *self, sdla_place place) {
  if (place.origin != SDLA_IN_PARAMETER) return place.view;
  place.view.array = self->parameters[place.number].array;
  place.view.offset += self->parameters[place.number].offset;
  return place.view;
}

int32_t sdla_stepper_load(sdla_stepper *stepper, sdla_member member, const sdla_issued *issued) {
  sdla_view view = view_of(stepper, sdla_record_load(&stepper->recorder, &(sdla_turn){member, issued}));
  int32_t value;
  memcpy(&value, (const char *)view.array.codes + view.offset * (int64_t)sizeof value, sizeof value);
  return value;
}

sdla_view sdla_stepper_view(sdla_stepper *stepper, int32_t tensor, int32_t member, int64_t stage) {
  sdla_sram *sram = &stepper->recorder.sram;
  sdla_instruction whole = {.operands = &(sdla_operand){.tensor = tensor}};
  sdla_issued issued = {.instruction = &whole, .boxes[0].stage = stage};
  memcpy(issued.boxes->extent, sram->kernel->tensors.items[tensor].shape, sizeof issued.boxes->extent);
  memcpy(issued.boxes->shape, issued.boxes->extent, sizeof issued.boxes->shape);
  sdla_access access = sdla_sram_access(sram, &issued, 0, member);
  return view_of(stepper, sdla_sram_real(sram, &access, false));
}

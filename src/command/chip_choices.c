#include "command/chip_choices.h"

#include <string.h>

sdla_status sdla_chip_choices_add(const sdla_invocation *invocation, const char *name, sdla_chip_choices *choices,
                                  sdla_error *error) {
  const sdla_option_value *settings = sdla_given(invocation, "set");
  SDLA_EACH (earlier, *choices)
    if (strcmp(earlier->name, name) == 0) return SDLA_OK;
  sdla_chip_choice *added = SDLA_PUSH(invocation->arena, *choices);
  added->name = name;
  return sdla_chip_load(invocation->arena, name, settings->texts.items, settings->texts.count, &added->chip, error);
}

sdla_status sdla_given_among(const sdla_invocation *invocation, sdla_chip_choices *choices, sdla_error *error) {
  const char *among = sdla_given(invocation, "among")->text;
  if (!among) return SDLA_OK;
  for (const char *at = among; *(at += strspn(at, ", ")); at += strcspn(at, ",")) {
    int length = (int)strcspn(at, ",");
    while (at[length - 1] == ' ') length--;
    const char *name = sdla_arena_format(invocation->arena, "%.*s", length, at);
    SDLA_TRY_IN(sdla_chip_choices_add(invocation, name, choices, error), error, "--among");
  }
  return choices->count ? SDLA_OK : SDLA_REFUSE(error, "--among names no chip; write it as maia200,h100");
}

sdla_status sdla_given_prices(const sdla_invocation *invocation, sdla_prices *out, sdla_error *error) {
  *out = (sdla_prices){0};
  SDLA_EACH (setting, sdla_given(invocation, "price")->texts)
    SDLA_TRY_IN(sdla_prices_set(out, *setting, error), error, "--price %s", *setting);
  return SDLA_OK;
}

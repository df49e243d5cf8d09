/* The chips that `plan` and `match` choose among, and the prices that they and `serving` reckon with. */
#pragma once

#include "command/command.h"
#include "study/serving/bill.h"

typedef struct {
  const char *name; /* as --chip takes it */
  const sdla_chip *chip;
} sdla_chip_choice;

typedef SDLA_LIST(sdla_chip_choice) sdla_chip_choices;

/* Appends a chip with the invocation's --set, unless it is there already. */
sdla_status sdla_chip_choices_add(const sdla_invocation *invocation, const char *name, sdla_chip_choices *choices,
                                  sdla_error *error);
/* Appends those of --among, if it was given. */
sdla_status sdla_given_among(const sdla_invocation *invocation, sdla_chip_choices *choices, sdla_error *error);

#define SDLA_PRICE_OPTION                                                                                              \
  { "price", SDLA_OPTION_TEXTS, "KEY=VALUE", .help = "chip (USD), amortisation (years), electricity (USD/kWh) or pue" }
sdla_status sdla_given_prices(const sdla_invocation *invocation, sdla_prices *out, sdla_error *error);

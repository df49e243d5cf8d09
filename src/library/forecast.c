#include "library/forecast.h"

#include "machine/dies.h"

#include <math.h>

static void cross(sdla_path *path, const sdla_chip *chip, sdla_resource resource) {
  const sdla_resource_spec *spec = &chip->resources[resource];
  if (spec->bytes_per_s > 0) path->of_one_byte.busy_s[resource] += 1 / spec->bytes_per_s;
  path->latency_s += spec->latency_s;
}

static void follow(sdla_path *path, const sdla_chip *chip, const sdla_route *route) {
  const sdla_engine_spec *engine = &chip->engines[route->engine];
  if (engine->bytes_per_s > 0) path->of_one_byte.busy_s[SDLA_RESOURCE_COUNT + route->engine] += 1 / engine->bytes_per_s;
  path->latency_s += engine->issue_s + engine->latency_s;
  for (int end = 0; end < 2; end++) cross(path, chip, sdla_chip_port(chip, route->ends[end]));
  for (sdla_resource resource = 0; resource < SDLA_RESOURCE_COUNT; resource++)
    if (route->crosses >> resource & 1) cross(path, chip, resource);
}

sdla_path sdla_path_between(const sdla_chip *chip, sdla_level issuer, sdla_memory a, sdla_memory b) {
  sdla_path path = {.exists = true, .issuer = issuer};
  const sdla_route *direct = sdla_chip_route(chip, issuer, a, b);
  const sdla_route *first = sdla_chip_route(chip, issuer, a, SDLA_CLUSTER_SRAM);
  const sdla_route *second = sdla_chip_route(chip, issuer, SDLA_CLUSTER_SRAM, b);
  if (direct) {
    follow(&path, chip, direct);
  } else if (first && second && issuer == SDLA_TILE) {
    path.stops_over = true;
    follow(&path, chip, first);
    follow(&path, chip, second);
  } else {
    path.exists = false;
  }
  path.reaches_dies = sdla_chip_has_dies(chip) && (a == SDLA_DRAM || b == SDLA_DRAM);
  for (sdla_resource resource = SDLA_DRAM_LOCAL; path.reaches_dies && resource <= SDLA_DRAM_REMOTE; resource++) {
    cross(&path, chip, resource);
    path.of_one_byte.busy_s[resource] *= sdla_die_share(chip, resource, 0);
  }
  return path;
}

void sdla_load_copy(sdla_load *load, const sdla_path *path, const sdla_crew *crew, double bytes) {
  double bytes_at[SDLA_LEVEL_COUNT];
  for (sdla_level level = 0; level < SDLA_LEVEL_COUNT; level++)
    bytes_at[level] = level < path->issuer ? bytes * crew->members[path->issuer] / crew->members[level] : bytes;
#pragma GCC unroll SDLA_PART_COUNT
  for (int i = 0; i < SDLA_RESOURCE_COUNT; i++)
    load->busy_s[i] += path->of_one_byte.busy_s[i] * bytes_at[sdla_resources[i].level];
#pragma GCC unroll SDLA_PART_COUNT
  for (int i = 0; i < SDLA_ENGINE_COUNT; i++)
    load->busy_s[SDLA_RESOURCE_COUNT + i] +=
        path->of_one_byte.busy_s[SDLA_RESOURCE_COUNT + i] * bytes_at[sdla_engines[i].level];
}

static double load_unit(sdla_load *load, const sdla_chip *chip, sdla_engine engine, double cycles) {
  double time_s = cycles / chip->clock_hz + chip->engines[engine].issue_s;
  load->busy_s[SDLA_RESOURCE_COUNT + engine] += time_s;
  return time_s;
}

double sdla_load_product(sdla_load *load, const sdla_chip *chip, const sdla_product_size *size) {
  sdla_engine engine = sdla_product_engine(chip, size->a, size->b);
  sdla_product_work work = sdla_work_of_product(chip, engine, size);
  double port_rate = chip->resources[SDLA_TILE_PORT].bytes_per_s,
         port_s = port_rate > 0 ? work.port_bytes / port_rate : 0;
  load->busy_s[SDLA_TILE_PORT] += port_s;
  return fmax(port_s, load_unit(load, chip, engine, work.cycles));
}

double sdla_load_vector(sdla_load *load, const sdla_chip *chip, sdla_vector_work work, int64_t rows, int64_t columns) {
  return load_unit(load, chip, SDLA_VECTOR_UNIT, sdla_work_vector_cycles(chip, work, rows, columns));
}

void sdla_load_add(sdla_load *restrict sum, const sdla_load *restrict part, double times) {
#pragma GCC unroll SDLA_PART_COUNT
  for (int i = 0; i < SDLA_PART_COUNT; i++) sum->busy_s[i] += part->busy_s[i] * times;
}

double sdla_load_time_s(const sdla_load *load) {
  double longest = 0;
#pragma GCC unroll SDLA_PART_COUNT
  for (int i = 0; i < SDLA_PART_COUNT; i++) longest = load->busy_s[i] > longest ? load->busy_s[i] : longest;
  return longest;
}

double sdla_forecast_control_s(const sdla_chip *chip, double instructions) {
  const double operations_each = 4;
  return instructions * (chip->control.issue_s + operations_each * chip->control.operation_s);
}

double sdla_forecast_score(const sdla_chip *chip, double time_s, double instructions) {
  /* Twice the instructions must save these shares of the delay that every kernel has, and of the whole time. */
  const double share_of_delay = 0.04, share_of_time = 0.0005;
  double delay_s = chip->control.launch_s + chip->resources[SDLA_DRAM_PORT].latency_s;
  /* A piecewise linear logarithm, since libm's bits vary and the choice must not. */
  int exponent;
  double fraction = frexp(instructions, &exponent);
  return time_s + (share_of_delay * fmin(delay_s, 1e-6) + share_of_time * time_s) * (exponent + 2 * fraction);
}

double sdla_usable_bytes(int64_t sram_bytes) {
  const int most_tensors = 24;
  return (double)sram_bytes - most_tensors * SDLA_SRAM_ALIGNMENT;
}

int64_t sdla_next_split(int64_t count, int64_t rows) { return rows >= count ? 0 : count / (count / (rows + 1)); }

sdla_status sdla_no_schedule(const sdla_target *target, const char *kernel, sdla_error *error) {
  return SDLA_FAIL(error, SDLA_DOES_NOT_FIT,
                   "no schedule of the %s kernel can fit %lld B of tile SRAM and %lld B of cluster SRAM on the routes "
                   "of chip %s; raise tile.sram.size or cluster.sram.size",
                   kernel, (long long)target->chip->tile_sram_bytes, (long long)target->cluster_sram_bytes,
                   target->chip->name);
}

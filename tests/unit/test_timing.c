/* Times worked by hand on the toy chip, in layers: one instruction, one queue, semaphores, shared resources, whole
 * pipelines, and then faults. Every case runs with and without shortcuts. */
#include "support/timing.h"

#include <math.h>

/* Each tensor takes 4,096 bytes, or 64 cycles of a DMA, but for those of the product. */
static sdla_program program_of(sdla_arena *arena, const char *grid, const char *body) {
  return test_assemble(arena, sdla_arena_format(arena,
                                                "disa 1\n"
                                                "buffer d: scratch dram fp32[1024]\n"
                                                "kernel k %s {\n"
                                                "  parameter d: dram fp32[1024]\n"
                                                "  tensor s: cluster fp32[1024]; tensor t: tile fp32[1024]\n"
                                                "  tensor h: tile bf16[1024]; tensor c: tile fp32[16, 24]\n"
                                                "  tensor a: tile bf16[16, 32]; tensor b: tile bf16[24, 32]\n"
                                                "%s\n"
                                                "}\n"
                                                "main { call k on d }\n",
                                                grid, body));
}

static sdla_cost cost_of(sdla_arena *arena, const char *settings, const char *grid, const char *body) {
  const sdla_chip *chip = test_toy_chip(arena, settings);
  sdla_program program = program_of(arena, grid, body);
  sdla_timing quick = test_time(arena, chip, &program, NULL, false),
              exact = test_time(arena, chip, &program, NULL, true);
  assert_timings_agree(&quick, &exact, body);
  assert_int_equal(quick.total.time_ps, exact.total.time_ps);
  return exact.total;
}

#define ONE "clusters 1 tiles 1"
#define ALL "clusters 2 tiles 4"
#define assert_cycles(settings, grid, body, cycles)                                                                    \
  assert_int_equal(cost_of(*state, settings, grid, body).time_ps, (int64_t)(cycles)*TOY_CYCLE_PS)

static void one_copy_takes_issue_work_and_every_latency_on_its_route(void **state) {
  const char *copy = "cluster { cluster.dma: copy s, d }";
  assert_cycles("", ONE, copy, 64);
  assert_cycles("cluster.dma.issue=10ns", ONE, copy, 10 + 64);
  assert_cycles("dram.latency=300ns noc.latency=40ns cluster.latency=5ns cluster.sram.latency=2ns "
                "cluster.dma.latency=1ns cluster.noc.latency=1000ns tile.sram.latency=1000ns",
                ONE, copy, 64 + 348);
  assert_cycles("control.launch=500ns control.issue=7ns", ONE, copy, 500 + 7 + 64);
}

static void the_narrowest_part_of_a_route_sets_the_rate(void **state) {
  const char *copy = "cluster { cluster.dma: copy s, d }";
  assert_cycles("noc.bandwidth=16B/cycle cluster.bandwidth=32B/cycle", ONE, copy, 256);
  assert_cycles("dram.bandwidth=32B/cycle dram.efficiency=0.25", ONE, copy, 512);
  assert_cycles("cluster.noc.bandwidth=1B/cycle", ONE, copy, 64);
}

static void a_cast_happens_at_the_inner_end(void **state) {
  sdla_cost cost = cost_of(*state, "", ONE, "tile { tile.dma: copy h, s }");
  assert_int_equal(cost.time_ps, 64 * TOY_CYCLE_PS);
  assert_int_equal(cost.bytes[SDLA_CLUSTER_NOC], 4096);
  assert_int_equal(cost.bytes[SDLA_TILE_PORT], 2048);
}

static void a_product_takes_whole_blocks(void **state) {
  sdla_cost cost = cost_of(*state, "", ONE, "tile { tile.tensor: matmul c, a, b }");
  assert_int_equal(cost.time_ps, 2 * 3 * 8 * TOY_CYCLE_PS);
  assert_int_equal(cost.flop, 2 * 16 * 24 * 32);
  cost =
      cost_of(*state, "", ONE, "tile { tile.tensor: matmul c[0 +: 9, 0 +: 1], a[0 +: 9, 0 +: 5], b[0 +: 1, 0 +: 5] }");
  assert_int_equal(cost.time_ps, 2 * 1 * 2 * TOY_CYCLE_PS);
  assert_int_equal(cost.flop, 2 * 9 * 1 * 5);
  /* Three passes over a, two over b, and one over c. */
  assert_cycles("tile.sram.bandwidth=16B/cycle", ONE, "tile { tile.tensor: matmul c, a, b }",
                (3 * 1024 + 2 * 1536 + 1536) / 16);
}

static void an_expression_takes_its_operations_over_the_lanes(void **state) {
  assert_cycles("", ONE, "tile { tile.vector: vector t <- t { t = exp(in0) + in0 } }", (4 + 1) * 1024 / 16);
}

static void an_empty_instruction_costs_only_its_issue(void **state) {
  assert_cycles("tile.dma.issue=10ns tile.dma.latency=99ns", ONE,
                "tile { tile.dma: copy t[5000 +: 0], s[0 +: 0]; tile.dma: nop }", 20);
}

static void copies_on_one_queue_run_back_to_back_and_overlap_their_latency(void **state) {
  const char *copies = "tile { for i below 10 { tile.dma: copy t, s } }";
  assert_cycles("tile.dma.issue=10ns tile.dma.latency=200ns", ONE, copies, 10 * (10 + 64) + 200);
  assert_cycles("tile.dma.latency=200ns tile.dma.in_flight=1", ONE, copies, 10 * (64 + 200));
  assert_cycles("tile.dma.latency=200ns tile.dma.in_flight=2", ONE, copies, 5 * (64 + 200) + 64);
}

static void a_queue_completes_in_order(void **state) {
  /* The second copy is done at 128, but signals after the first, at 564. */
  assert_cycles(
      "dram.latency=500ns", ONE,
      "semaphore done: tile\n"
      "tile { tile.dma: copy t, d; tile.dma: copy t, s signal(done); tile.tensor: matmul c, a, b wait(done) }",
      564 + 48);
}

static void the_control_processor_runs_ahead_until_a_queue_is_full(void **state) {
  const char *code = "tile { for i below 5 { tile.dma: copy t, s }\n"
                     "       for i below 10 { tile.tensor: matmul c, a, b } }";
  assert_cycles("", ONE, code, 480);
  /* The last copy gets its place when the fourth starts. */
  assert_cycles("tile.dma.queue_depth=1", ONE, code, 3 * 64 + 480);
}

static void a_slow_control_processor_sets_the_pace(void **state) {
  /* One operation opens the loop, and each turn has a sum, a push and a branch. The last copy hides the last branch. */
  sdla_cost cost = cost_of(*state, "control.issue=100ns control.operation=10ns", ONE,
                           "tile { for i below 50 { x = i + 1; tile.dma: copy t, s } }");
  assert_int_equal(cost.time_ps, (10 + 50 * 120 - 10 + 64) * TOY_CYCLE_PS);
  assert_string_equal(sdla_cost_bound(&cost).bound, "control");
}

static void jobs_share_a_resource_equally(void **state) {
  /* Both run at half rate until the short one ends at 32, which frees the product. */
  assert_cycles("", ONE,
                "semaphore done: tile\n"
                "tile { tile.dma.0: copy t, s; tile.dma.1: copy t[0 +: 256], s[0 +: 256] signal(done)\n"
                "       for i below 1 { tile.tensor: matmul c, a, b wait(done); tile.tensor: matmul c, a, b } }",
                32 + 96);
  const char *copy = "tile { tile.dma: copy t, s }";
  assert_cycles("", ALL, copy, 64);
  assert_cycles("cluster.noc.bandwidth=128B/cycle", ALL, copy, 4 * 4096 / 128);
  assert_cycles("dram.bandwidth=128B/cycle", ALL, "tile { tile.dma: copy t, d }", 8 * 4096 / 128);
}

static void a_late_job_slows_one_that_is_under_way(void **state) {
  /* The first has 16 cycles left at 48, and so ends at 80. Then come two products. */
  assert_cycles("", ONE,
                "semaphore late: tile; semaphore done: tile\n"
                "tile { tile.dma.0: copy t, s signal(done); tile.dma.1: copy t, s wait(late)\n"
                "       tile.tensor: matmul c, a, b signal(late)\n"
                "       tile.tensor: matmul c, a, b wait(done); tile.tensor: matmul c, a, b }",
                80 + 96);
}

static void a_multicast_crosses_each_link_once(void **state) {
  sdla_cost cost = cost_of(*state, "cluster.noc.bandwidth=32B/cycle", ALL, "cluster { cluster.dma: copy t, s }");
  assert_int_equal(cost.time_ps, 128 * TOY_CYCLE_PS);
  assert_int_equal(cost.bytes[SDLA_CLUSTER_NOC], 2 * 4096);
  assert_int_equal(cost.bytes[SDLA_TILE_PORT], 8 * 4096);
  cost = cost_of(*state, "", ALL, "device { device.dma: copy s, d }");
  assert_int_equal(cost.bytes[SDLA_DRAM_PORT], 4096);
  assert_int_equal(cost.bytes[SDLA_CLUSTER_LINK], 2 * 4096);
}

static void a_ring_waits_for_the_slowest_member(void **state) {
  /* Tile 0 signals twice at once, and tile 1 at 48 and 96. */
  const char *code = "cluster { cluster.dma: copy s, d wait(free, 2) }\n"
                     "tile { for i below 2 { n = tile * 16\n"
                     "       tile.tensor: matmul c[0 +: n, :], a[0 +: n, :], b signal(free) } }";
  assert_cycles("", "clusters 1 tiles 2", sdla_arena_format(*state, "semaphore free: cluster\n%s", code), 96);
  assert_cycles("", "clusters 1 tiles 2", sdla_arena_format(*state, "semaphore free: cluster ring 2\n%s", code),
                48 + 64);
}

static const char *pipeline(sdla_arena *arena, int stages) {
  return sdla_arena_format(arena,
                           "semaphore full: tile; semaphore free: tile initial %d\n"
                           "tile { for i below 1000 { tile.dma: copy t, s wait(free) signal(full)\n"
                           "                          tile.tensor: matmul c, a, b wait(full) signal(free) } }",
                           stages);
}

static void stages_overlap_copies_with_products(void **state) {
  assert_cycles("", ALL, pipeline(*state, 1), 1000 * (64 + 48));
  assert_cycles("", ALL, pipeline(*state, 2), 1000 * 64 + 48);
  assert_cycles("tile.dma.bandwidth=128B/cycle", ALL, pipeline(*state, 2), 32 + 1000 * 48);
}

static void assert_bound(sdla_arena *arena, const char *settings, const char *bound, const char *field) {
  sdla_cost cost = cost_of(arena, settings, ALL, pipeline(arena, 2));
  assert_string_equal(sdla_cost_bound(&cost).bound, bound);
  assert_string_equal(sdla_cost_bound(&cost).field, field);
  double sum_ps = 0;
  for (int limiter = 0; limiter < SDLA_LIMITER_COUNT; limiter++) sum_ps += cost.bound_ps[limiter];
  assert_int_equal(llround(sum_ps), cost.time_ps);
}

static void time_goes_to_what_bound_it(void **state) {
  assert_bound(*state, "tile.dma.bandwidth=128B/cycle", "tensor", sdla_engines[SDLA_TENSOR_UNIT].field);
  assert_bound(*state, "cluster.noc.bandwidth=64B/cycle", sdla_resources[SDLA_CLUSTER_NOC].bound,
               "cluster.noc.bandwidth");
  assert_bound(*state, "cluster.noc.latency=1us", "latency", "cluster.noc.latency");
  assert_bound(*state, "control.launch=1ms", "latency", "control.launch");
}

static void a_stream_sustains_the_bandwidth_of_dram(void **state) {
  sdla_cost cost = cost_of(*state, "dram.bandwidth=80GB/s dram.efficiency=0.8 dram.latency=400ns", ALL,
                           "tile { for i below 2000 { tile.dma: copy t, d } }");
  assert_int_equal(cost.bytes[SDLA_DRAM_PORT], 8 * 2000 * 4096);
  assert_int_equal(cost.time_ps, (8 * 2000 * 64 + 400) * TOY_CYCLE_PS);
  assert_string_equal(sdla_cost_bound(&cost).bound, "dram");
}

static void assert_finding(sdla_arena *arena, const char *body, sdla_finding_kind kind, const char *naming, int line) {
  sdla_program program = program_of(arena, ALL, body);
  for (int exact = 0; exact < 2; exact++) {
    sdla_timing timing = test_time(arena, test_toy_chip(arena, ""), &program, NULL, exact);
    assert_int_equal(timing.findings.count, 1);
    const sdla_finding *finding = timing.findings.items;
    assert_int_equal(finding->kind, kind);
    assert_contains(finding->message, naming);
    if (line) assert_int_equal(finding->locations.items[0].line, line);
  }
}

static void faults_are_findings_that_name_the_instruction(void **state) {
  assert_finding(*state,
                 "semaphore full: tile\n"
                 "tile { for i below 999 { tile.dma: copy t, s signal(full) }\n"
                 "       for i below 1000 { tile.tensor: nop wait(full) } }",
                 SDLA_DEADLOCK, "full", 10);
  assert_finding(*state, "tile { for i below 1000 { x = i + tile; tile.dma: copy t[x +: 23], s[0 +: 23] } }",
                 SDLA_OUT_OF_BOUNDS, "t[1002 +: 23]", 8);
  assert_finding(*state, "tile { for i below 9 { x = i - 5; y = 1 / x } }", SDLA_OUT_OF_BOUNDS, "zero", 0);
}

/* The sizes repeat, so only the first iteration is resolved in full. */
static void a_later_iteration_is_held_to_blocks_and_to_a_cut(void **state) {
  static const char *const cases[][2] = {
      {"disa 1\n"
       "kernel k() clusters 1 tiles 1 {\n"
       "  tensor a: cluster mxfp8[256]; tensor b: tile mxfp8[32]\n"
       "  tile { for i below 3 { x = i * 16; tile.dma: copy b, a[x +: 32] } }\n"
       "}\n"
       "main() { call k() }\n",
       "a[16 +: 32] starts within a block"},
      {"disa 1\n"
       "buffer x: input dram fp32[100]\n"
       "kernel k() clusters 1 tiles 1 {\n"
       "  parameter p: dram fp32[100, 10] strides [1, 1] within 100; tensor t: tile fp32[10]\n"
       "  tile { for i below 95 { tile.dma: copy t, p[i, :] } }\n"
       "}\n"
       "main() { call k() on x }\n",
       "p[91, 0 +: 10] reaches outside"}};
  for (int i = 0; i < 2 * SDLA_COUNT(cases); i++) {
    sdla_program program = test_assemble(*state, cases[i / 2][0]);
    sdla_timing timing = test_time(*state, test_toy_chip(*state, ""), &program, NULL, i % 2);
    assert_int_equal(timing.findings.count, 1);
    assert_contains(timing.findings.items[0].message, cases[i / 2][1]);
  }
}

static const char calls[] =
    "disa 1\n"
    "kernel k(n) clusters 2 tiles 4 {\n"
    "  tensor c: tile fp32[16, 24]; tensor a: tile bf16[16, 32]; tensor b: tile bf16[24, 32]\n"
    "  tile { for i below n { tile.tensor: matmul c, a, b } }\n"
    "}\n"
    "main(n) { for layer below 10 { call k(n) as long; call k(1) as short useful_flop(100) } }\n";

static void repeated_work_is_simulated_once(void **state) {
  sdla_program program = test_assemble(*state, calls);
  const int64_t turns = 1000000000;
  sdla_timing timing = test_time(*state, test_toy_chip(*state, ""), &program, &turns, false);
  assert_int_equal(timing.total.time_ps, 10 * (turns + 1) * 48 * TOY_CYCLE_PS);
  assert_int_equal(timing.total.instructions, 10 * (turns + 1) * 8);
  assert_in_range(timing.simulated_instructions, 2, 100);
  assert_int_equal(timing.operators.count, 2);
  assert_string_equal(timing.operators.items[0].label, "long");
  assert_int_equal(timing.operators.items[0].cost.flop, 10 * turns * 8 * 2 * 16 * 24 * 32);
  assert_int_equal(timing.operators.items[1].cost.flop, 10 * 100);
}

static void a_time_past_the_clock_is_refused(void **state) {
  sdla_program program = test_assemble(*state, calls);
  sdla_timer *timer = sdla_timer_create(*state, test_toy_chip(*state, ""), &program, (sdla_timing_options){0});
  sdla_timing timing = {0};
  sdla_error error;
  assert_refused(sdla_timer_execute(timer, (int64_t[]){INT64_MAX}, *state, &timing, &error), &error, "13 days");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ARENA_TEST(one_copy_takes_issue_work_and_every_latency_on_its_route),
      ARENA_TEST(the_narrowest_part_of_a_route_sets_the_rate),
      ARENA_TEST(a_cast_happens_at_the_inner_end),
      ARENA_TEST(a_product_takes_whole_blocks),
      ARENA_TEST(an_expression_takes_its_operations_over_the_lanes),
      ARENA_TEST(an_empty_instruction_costs_only_its_issue),
      ARENA_TEST(copies_on_one_queue_run_back_to_back_and_overlap_their_latency),
      ARENA_TEST(a_queue_completes_in_order),
      ARENA_TEST(the_control_processor_runs_ahead_until_a_queue_is_full),
      ARENA_TEST(a_slow_control_processor_sets_the_pace),
      ARENA_TEST(jobs_share_a_resource_equally),
      ARENA_TEST(a_late_job_slows_one_that_is_under_way),
      ARENA_TEST(a_multicast_crosses_each_link_once),
      ARENA_TEST(a_ring_waits_for_the_slowest_member),
      ARENA_TEST(stages_overlap_copies_with_products),
      ARENA_TEST(time_goes_to_what_bound_it),
      ARENA_TEST(a_stream_sustains_the_bandwidth_of_dram),
      ARENA_TEST(faults_are_findings_that_name_the_instruction),
      ARENA_TEST(a_later_iteration_is_held_to_blocks_and_to_a_cut),
      ARENA_TEST(repeated_work_is_simulated_once),
      ARENA_TEST(a_time_past_the_clock_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

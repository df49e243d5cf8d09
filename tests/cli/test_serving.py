"""`serving` and `plan`, on a small model, against hand-worked cases and queueing theory."""

import csv
import json
import shlex

import pytest

# Four layers of two KV heads of 64: 2,048 bytes of cache a token.
CONFIG = {
    "model_type": "llama",
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1024,
    "max_position_embeddings": 8192,
}
TOKEN_BYTES = 2048
SHORT = ("--max-batch-tokens", 64)


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "small.json"
    path.write_text(json.dumps(CONFIG))
    return path


@pytest.fixture
def serve(sdla, model, tmp_path):
    """Gives the result, with the table of requests as `rows`. `trace` is the text of a file of requests."""

    def run(*flags, trace=None, name=model):
        if trace:
            (tmp_path / "trace").write_text(trace)
            flags = ("--requests", tmp_path / "trace", *flags)
        result = sdla("serving", name, *flags, "--csv", tmp_path / "rows.csv")
        with (tmp_path / "rows.csv").open() as file:
            return result | {"rows": list(csv.DictReader(file))}

    return run


def load(count, prompt, answer, *flags):
    return ("--count", count, "--input-len", prompt, "--output-len", answer, *flags)


def column(served, name):
    return [float(row[name]) for row in served["rows"]]


def vidur(*rows):
    return "arrived_at,num_prefill_tokens,num_decode_tokens\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)


def mooncake(*rows):
    keys = ("timestamp", "input_length", "hash_ids")
    return "".join(json.dumps(dict(zip(keys, row, strict=True), output_length=2)) + "\n" for row in rows)


def room_for(serve, tokens, *flags):
    """The flags that leave a cache of so many tokens."""
    probe = serve(*load(1, 1, 1, "--rate", 1), *flags, "--set", "dram.capacity=64MiB", "--memory-share", 1)
    spare = probe["pools"][0]["longest_request_tokens"] - tokens
    return (*flags, "--set", f"dram.capacity={2**26 - spare * TOKEN_BYTES}", "--memory-share", 1)


def test_one_request_costs_its_steps(sdla, serve, model):
    served = serve(*load(1, 64, 2, "--rate", 1))
    assert served["ttft_s"]["mean"] == pytest.approx(sdla("estimate", model, "--sequence", "0+64")["time_s"], rel=0.03)
    assert served["tpot_s"]["mean"] == pytest.approx(sdla("estimate", model, "--sequence", "1x64")["time_s"], rel=0.03)
    assert served["e2e_s"]["mean"] == pytest.approx(served["ttft_s"]["mean"] + served["tpot_s"]["mean"])
    slower = serve(*load(1, 64, 2, "--rate", 1), "--set", "host.overhead=1ms")
    assert slower["e2e_s"]["mean"] == pytest.approx(served["e2e_s"]["mean"] + 2e-3)


@pytest.mark.parametrize("chip", ["maia200", "h100"])
def test_interpolated_steps_are_within_3_percent_of_simulated_ones(serve, chip):
    trace = vidur(*((i / 100, 40 + i * 7919 % 700, 5 + i * 104729 % 60) for i in range(40)))
    served = serve("--chip", chip, "--max-batch-tokens", 256, trace=trace, name="llama-3.2-1b")
    assert served["steps"]["checked"] == 8
    assert 0 < served["steps"]["worst_error"] < 0.03


def test_like_prompts_share_a_launch(serve):
    served = serve("--chip", "h100", *load(48, 20, 1, "--concurrency", 12), "--max-batch-tokens", 256)
    assert served["steps"]["worst_error"] < 0.03


def test_exact_simulates_every_step(serve):
    quick, exact = (serve(*load(3, 50, 4, "--concurrency", 2), *SHORT, *flags) for flags in ((), ("--exact",)))
    assert exact["steps"]["simulated"] == exact["steps"]["count"]
    assert quick["duration_s"] == pytest.approx(exact["duration_s"], rel=0.03)


@pytest.mark.parametrize("utilisation", [0.3, 0.7])
def test_one_at_a_time_is_an_m_d_1_queue(sdla, model, utilisation):
    flags = ("--max-batch", 1, *SHORT)
    service = sdla("serving", model, *load(1, 64, 1, "--rate", 1), *flags)["e2e_s"]["mean"]
    served = sdla("serving", model, *load(100_000, 64, 1, "--rate", utilisation / service), *flags)
    wait = service * utilisation / (2 * (1 - utilisation))  # Pollaczek and Khinchine
    assert served["e2e_s"]["mean"] - service == pytest.approx(wait, rel=0.05)
    assert served["pools"][0]["busy_share"] == pytest.approx(utilisation, rel=0.02)


def test_a_closed_loop_obeys_littles_law(sdla, model):
    served = sdla("serving", model, *load(2000, 40, 10, "--concurrency", 6), *SHORT)
    assert 2000 / served["duration_s"] * served["e2e_s"]["mean"] == pytest.approx(6, rel=0.01)


@pytest.mark.parametrize("shape", [0.25, 1, 4])
def test_gaps_have_the_rate_and_the_burstiness(serve, shape):
    times = column(serve(*load(8000, 8, 1, "--rate", 5, "--speed-up", 2, "--burstiness", shape), *SHORT), "arrived_at")
    gaps = [b - a for a, b in zip(times, times[1:], strict=False)]
    mean = sum(gaps) / len(gaps)
    assert mean == pytest.approx(0.1, rel=0.07)
    assert sum((gap / mean - 1) ** 2 for gap in gaps) / len(gaps) == pytest.approx(1 / shape, rel=0.15)


DIALECTS = [
    vidur((0, 10, 3), (1.0000001, 20, 4), (3, 30, 5)),
    "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-12-31 23:59:59,10,3\n2024-01-01T00:00:02Z,30,5\n"
    "2024-01-01T05:30:00.0000001+05:30,20,4\n",
    "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
    "1700000005,A,10,3,13,API log\n1700000006.0000001,B,20,4,24,API log\n1700000008,A,30,5,35,API log\n",
    '{"timestamp": 0, "input_length": 10, "output_length": 3}\n\n'
    '{"timestamp": 1000.0001, "input_length": 20, "output_length": 4}\r\n'
    '{"timestamp": 3000, "input_length": 30, "output_length": 5}',
    '{"arrival_time_ns": 7, "input_toks": 10, "output_toks": 3}\n'
    '{"arrival_time_ns": 1000000107, "input_toks": 20, "output_toks": 4}\n'
    '{"arrival_time_ns": 3000000007, "input_toks": 30, "output_toks": 5}\n',
]


@pytest.mark.parametrize("trace", DIALECTS)
def test_dialects_keep_every_digit_and_are_sorted(serve, trace):
    served = serve(*SHORT, trace=trace)
    assert column(served, "arrived_at") == pytest.approx([0, 1.0000001, 3], abs=1e-11)
    assert (column(served, "input_tokens"), column(served, "output_tokens")) == ([10, 20, 30], [3, 4, 5])


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (vidur((0, 10, 3), ("2023-02-30 10:00:00", 1, 1)), ":3: column 1 (arrived_at): '2023-02-30 10:00:00' is not"),
        (vidur((0, -1, 3)), ":2: column 2 (num_prefill_tokens)"),
        (vidur((0, 1, 3), ("", 1, 1)), "only some requests have a time"),
        (vidur((0, 1, 3), (1e9, 1, 1)), "--speed-up"),
        ("num_prefill_tokens,num_decode_tokens\n1,1\n", "--rate"),
        ('{"input_length": 1, "output_length": 1}\n{"input_length": 1}\n', ":2: output_length must be"),
        (mooncake((0, 100, [1, 2])), ":1: hash_ids names 2 blocks"),
    ],
)
def test_bad_traces_are_refused_by_place(sdla, model, tmp_path, trace, cause):
    (tmp_path / "trace").write_text(trace)
    assert cause in sdla.refused("serving", model, "--requests", tmp_path / "trace", *SHORT)


def test_requests_that_cannot_fit_or_have_no_output_are_counted(serve):
    served = serve(*SHORT, trace=vidur((0, 10, 5), (1, 90_000_000, 5), (2, 10, 0), (4, 10, 1)))
    assert served["requests"] == {"arrived": 4, "finished": 3, "rejected": 1}
    assert (served["requests_without_output"], served["output_tokens"], served["offered_requests_per_s"]) == (
        1,
        6,
        0.75,
    )
    assert [row["tpot_s"] != "" for row in served["rows"]] == [True, False, False, False]


def test_idle_replicas_and_uneven_stages_finish(sdla, serve, model):
    assert serve(*load(2, 20, 5, "--rate", 1), *SHORT, "--pp", 3, "--dp", 4)["requests"]["finished"] == 2
    assert "each stage needs a layer" in sdla.refused("serving", model, *load(2, 20, 5, "--rate", 1), "--pp", 5)


def test_stages_overlap(serve):
    one, two = (serve(*load(40, 64, 1, "--concurrency", 40), *SHORT, "--pp", pp, name="llama-3.2-1b") for pp in (1, 2))
    assert 0.5 < two["duration_s"] / one["duration_s"] < 0.7


@pytest.mark.parametrize("flags", [(), ("--offload", "1GB"), ("--shared-prefix-len", 32), ("--turns", 2)])
def test_preemption_loses_and_repeats_nothing(serve, flags):
    served = serve(*load(12, 40, 60, "--concurrency", 6), *room_for(serve, 320, *SHORT), *flags)
    assert served["preemptions"] > 0 and served["pools"][0]["peak_cache_share"] <= 1
    assert served["output_tokens"] == 60 * served["requests"]["arrived"] == 60 * served["requests"]["finished"]
    assert served["itl_s"]["mean"] == pytest.approx(served["tpot_s"]["mean"])
    assert served["e2e_s"]["mean"] == pytest.approx(served["ttft_s"]["mean"] + 59 * served["tpot_s"]["mean"])
    assert served["offloaded_bytes"] == served["reloaded_bytes"]
    assert (served["reloaded_bytes"] > 0) == ("--offload" in flags)


def test_a_block_matches_only_under_the_same_parent(serve):
    trace = mooncake((0, 1100, [1, 2, 3]), (1000, 1100, [9, 2, 3]), (2000, 1300, [1, 2, 4]), (3000, 1100, [1, 2, 3]))
    assert column(serve(*SHORT, trace=trace), "cached_tokens") == [0, 0, 1024, 1099]
    assert serve(*SHORT, "--no-prefix-cache", trace=trace)["prefix_hit_rate"] == 0


def test_evicted_blocks_come_back_over_the_host_link(serve):
    trace, flags = mooncake((0, 512, [1]), (1000, 512, [2]), (2000, 600, [1, 3])), room_for(serve, 800, *SHORT)
    assert column(serve(*flags, trace=trace), "cached_tokens") == [0, 0, 0]
    served = serve(*flags, "--offload", "1GB", "--set", "host.bandwidth=10MB/s", trace=trace)
    assert (column(served, "cached_tokens"), served["reloaded_bytes"]) == ([0, 0, 512], 512 * TOKEN_BYTES)
    assert column(served, "ttft_s")[2] == pytest.approx(512 * TOKEN_BYTES / 1e7, rel=0.01)


def test_conversations_grow_pause_and_follow_their_cache(serve):
    turns = ("--turns", 3, "--turn-input-len", 15, "--tool-time", "2s", "--dp", 2, *SHORT)
    served = serve(*load(1, 64, 17, "--rate", 1), *turns, "--router", "prefix-aware")
    assert (column(served, "input_tokens"), column(served, "cached_tokens")) == ([64, 96, 128], [0, 80, 112])
    assert column(served, "arrived_at")[1] == pytest.approx(column(served, "e2e_s")[0] + 2)
    assert column(serve(*load(1, 64, 17, "--rate", 1), *turns, "--router", "round-robin"), "replica") == [0, 1, 0]


def test_the_least_loaded_replica_is_chosen(serve):
    served = serve("--dp", 2, *SHORT, trace=vidur((0, 8, 400), (0, 8, 1), (0.002, 8, 1), (0.004, 8, 1)))
    assert column(served, "replica") == [0, 1, 1, 1]


def test_speculation_makes_a_geometric_number_of_tokens_a_step(serve, model):
    flags = (*load(50, 8, 400, "--concurrency", 1), *SHORT, "--speculative-tokens", 3, "--acceptance", 0.6)
    served = serve(*flags)
    assert served["output_tokens"] / served["steps"]["count"] == pytest.approx((1 - 0.6**4) / (1 - 0.6), rel=0.03)
    assert serve(*flags, "--draft", model)["duration_s"] > 3 * served["duration_s"]


def test_only_keys_and_values_move_between_pools(serve):
    pools = ("--chips", 2, "--prefill-chips", 1, "--max-batch-tokens", 8)
    served = serve(*pools, trace=vidur((0, 8, 2), (30 * 86400, 8, 2), (30 * 86400, 8, 1)), name="llama-3.1-8b")
    assert served["kv_transfer_bytes"] == 2 * 8 * 131_072


def test_transfers_share_the_fabric(serve):
    slow = ("--set", "network.port_rate=1MB/s", "--chips", 2, "--prefill-chips", 1, *SHORT)
    alone, both = (serve(*load(count, 32, 2, "--concurrency", count), *slow) for count in (1, 2))
    assert alone["tpot_s"]["mean"] > alone["kv_transfer_mean_s"] > 32 * TOKEN_BYTES / 28e6
    assert both["kv_transfer_mean_s"] == pytest.approx(2 * alone["kv_transfer_mean_s"], rel=0.02)


def test_a_steps_collectives_hold_a_transfer_up(serve):
    # All six chips hang on one switch by one port each, so the second prompt's sums share the first cache's links.
    star = ("network.tray.chips=1", "network.tray.links=0", "network.switch.ports=1", "network.switch.planes=1")
    flags = [word for setting in (*star, "network.port_rate=10MB/s") for word in ("--set", setting)]
    flags += ["--chips", 6, "--tp", 2, "--prefill-chips", 2, *SHORT]
    alone, both = (serve(*flags, trace=vidur((0, 64, 2), (start, 64, 1))) for start in (100, 0))
    assert alone["kv_transfer_bytes"] == both["kv_transfer_bytes"]
    assert both["kv_transfer_mean_s"] == pytest.approx(2 * alone["kv_transfer_mean_s"], rel=0.05)
    assert column(both, "ttft_s")[1] > 2 * column(alone, "ttft_s")[1] + 0.9 * alone["kv_transfer_mean_s"]


def test_pools_have_their_own_chips_and_splits(serve):
    pools = ("--chips", 6, "--tp", 2, "--prefill-chips", 2, "--prefill-chip", "maia300", "--prefill-pp", 2)
    served = serve(*load(30, 60, 9, "--concurrency", 8), *pools, *SHORT)
    assert [(p["chip"], p["tp"], p["pp"], p["dp"]) for p in served["pools"]] == [
        ("maia200", 2, 1, 2),
        ("maia300", 1, 2, 1),
    ]
    assert served["output_tokens"] == 270


@pytest.mark.parametrize(("family", "flags"), [("mixtral", ("--dp", 2, "--ep", 2)), ("mamba", ()), ("gpt2", ())])
def test_other_families_are_served(serve, fixtures, family, flags):
    served = serve(
        *load(5, 9, 4, "--concurrency", 3), "--max-batch-tokens", 16, *flags, name=fixtures / "models" / family
    )
    assert served["output_tokens"] == 20


def test_a_split_that_cannot_work_names_its_pool(sdla, model):
    flags = (*load(1, 8, 2, "--rate", 1), "--chips", 4, "--prefill-chips", 3)
    assert "--prefill-tp" in sdla.refused("serving", model, *flags)


def test_a_plan_warns_of_a_target_that_nothing_tests(sdla, model):
    for output, warns in [(1, True), (2, False)]:
        plan = sdla("plan", model, *load(2, 8, output, "--rate", 1), *SHORT, "--tpot", "1s", "--max-chips", 1)
        assert any("second token" in each for each in plan["warnings"]) == warns


def test_cost_follows_the_prices(serve):
    prices = ("--price", "chip=8766", "--price", "amortisation=1", "--price", "electricity=0.5")
    served = serve(*load(5, 8, 2, "--rate", 1), *SHORT, *prices, "--set", "host.power=100W", "--dp", 2)
    kilowatts = (served["energy_j"] / served["duration_s"] + 200) / 1000
    assert served["dollars_per_hour"] == pytest.approx(2 + kilowatts * 1.2 * 0.5)
    assert [price["basis"] for price in served["prices"]] == ["user", "user", "user", "assumed"]
    assert (served["provisioned_power_w"], served["tokens_per_rack_per_s"]) == (
        1700,
        pytest.approx(24 * served["tokens_per_s"]),
    )


PLANNED = load(300, 32, 4, "--rate", 1500)
HOST_BOUND = ("--set", "host.overhead=1ms", "--max-batch", 2, *SHORT)


def test_a_plan_is_the_least_and_repeats(sdla, model):
    plan = sdla("plan", model, *PLANNED, *HOST_BOUND, "--ttft", "10ms", "--tpot", "5ms", "--max-chips", 8)
    best = plan["best"]
    again = sdla("serving", model, *PLANNED, *best["arguments"])
    assert (again["ttft_s"], again["dollars_per_hour"]) == (best["ttft_s"], best["dollars_per_hour"])
    assert (
        best["ttft_s"]["p90"]
        <= 0.01
        < sdla("serving", model, *PLANNED, *HOST_BOUND, "--dp", best["chips"] - 1)["ttft_s"]["p90"]
    )
    costs, ratios = (
        [entry[key] for entry in plan["frontier"]] for key in ("dollars_per_million_tokens", "latency_over_target")
    )
    assert len(costs) > 1 and costs == sorted(costs) and ratios == sorted(ratios, reverse=True)


def test_a_plan_that_nothing_meets_shows_the_nearest(sdla, model):
    done = sdla.call(
        "plan",
        model,
        *PLANNED,
        *HOST_BOUND,
        "--tpot",
        "1us",
        "--max-power",
        "3kW",
        "--among",
        "maia200,maia300",
        "--json",
    )
    plan = json.loads(done.stdout)
    assert (done.returncode, plan["best"], plan["nearest"]["meets_targets"]) == (1, None, False)
    assert [entry["chip"] for entry in plan["by_chip"]] == ["maia200", "maia300"]
    assert all(entry["provisioned_power_w"] <= 3000 for entry in plan["frontier"] + plan["by_chip"])


@pytest.mark.parametrize(
    "flags",
    [
        ("--trace", "mine.csv", *load(1, 8, 1, "--rate", 1)),
        ("--requests", "mine.csv", "--csv", "./mine.csv"),
        ("--requests", "mine.csv", "--report", "mine.csv"),
    ],
)
def test_no_output_replaces_a_file_of_requests(sdla, model, tmp_path, flags):
    (tmp_path / "mine.csv").write_text(vidur((0, 8, 1)))
    assert "--requests" in sdla.refused("serving", model, *flags, cwd=tmp_path)
    assert (tmp_path / "mine.csv").read_text() == vidur((0, 8, 1))


def test_a_target_that_looks_like_milliseconds_is_pointed_out(sdla, model):
    served = sdla("serving", model, *load(1, 8, 2, "--rate", 1), *SHORT, "--ttft", 500, "--tpot", "20s")
    assert served["warnings"] == ["--ttft 500 is in seconds; for milliseconds, write 500ms"]


def test_a_plan_tunes_the_step_between_two_targets(sdla, model):
    """The targets are what one chip just reaches with steps of 1,024 tokens. Longer ones miss the time per token, and
    shorter ones the first token."""
    model.write_text(json.dumps(CONFIG | {"num_hidden_layers": 1}))
    given = (*load(6, 3000, 3, "--concurrency", 3), "--set", "host.overhead=200us")
    runs = {tokens: sdla("serving", model, *given, "--max-batch-tokens", tokens) for tokens in (512, 1024, 2048)}
    ttft, tpot = (runs[1024][key]["p90"] * 1.001 for key in ("ttft_s", "tpot_s"))
    assert runs[512]["ttft_s"]["p90"] > ttft and runs[2048]["tpot_s"]["p90"] > tpot
    best = sdla("plan", model, *given, "--ttft", ttft, "--tpot", tpot, "--max-chips", 1)["best"]
    assert best["max_batch_tokens"] == 1024


def test_a_plan_takes_three_chips_where_two_are_too_small(sdla, model):
    """With one KV head tp saves no cache. A third of the six layers holds a request, and half of them do not."""
    model.write_text(json.dumps(CONFIG | {"num_hidden_layers": 6, "num_attention_heads": 1, "num_key_value_heads": 1}))
    given = (*load(1, 4000, 2, "--rate", 1), *SHORT, "--set", "dram.capacity=16MB", "--ttft", "1s")
    (pool,) = sdla("plan", model, *given, "--objective", "chips")["best"]["pools"]
    assert (pool["chips"], pool["pp"]) == (3, 3)


def test_a_plan_explains_its_winner_and_prints_its_command(sdla, tmp_path):
    model = tmp_path / "it's small.json"
    model.write_text(json.dumps(CONFIG | {"num_hidden_layers": 1}))
    given = (model, *load(1, 1, 1, "--rate", 1), "--max-batch-tokens", 8, "--tpot", "1s", "--max-chips", 1)
    plan = sdla("plan", *given, "--profile", "--sensitivity")
    words = shlex.split(sdla.text("plan", *given).split("to repeat it:\n")[1].splitlines()[0])
    assert words == ["sdla", "serving", *plan["load_arguments"], *plan["best"]["arguments"]]
    again = sdla(*words[1:], "--profile", "--sensitivity")
    assert (plan["profile"], plan["sensitivity"]) == (again["profile"], again["sensitivity"])
    assert plan["sensitivity"] and plan["best"]["pools"] == again["pools"]


def test_a_plan_that_cannot_run_advises_only_its_own_flags(sdla, model):
    given = (*load(1, 8, 2, "--rate", 1), *SHORT, "--ttft", "1s", "--set", "dram.capacity=1MB", "--max-chips", 1)
    message = sdla.refused("plan", model, *given)
    assert "no room for a cache" in message and "--max-chips" in message and "--tp" not in message

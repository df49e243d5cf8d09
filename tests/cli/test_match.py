"""`match`, and the chips of every class."""

import pytest

DECODE = ("qwen2.5-7b", "--batch", 16, "--context", 4096)
POWER = ("--equal-power", "1kW", "--set", "host.power=100W")
SMALL = ("smollm2-135m", "--context", 128)


def by(rows, key="chip"):
    return {row[key]: row for row in rows}


@pytest.fixture(scope="module")
def three(sdla):
    return sdla(
        "match", *DECODE, "--among", "a100, b200,h100", *POWER, "--price", "electricity=0.1", "--price", "pue=1"
    )


def test_the_ranking_is_estimates_figures_with_their_reasons(sdla, three):
    assert [row["chip"] for row in three["ranking"]] == ["b200", "h100", "a100"]
    row = three["ranking"][1]
    alone = sdla("estimate", *row["arguments"])
    assert alone["inputs"]["chip"] == "h100"
    assert (row["time_s"], row["energy_j"], row["bound"]) == (alone["time_s"], alone["energy_j"], "dram")
    assert "dram.bandwidth is 3.35 TB/s" in row["reason"] and "of peak compute" in row["reason"]
    dollars = 28000 * row["time_s"] / (4 * 8766 * 3600) + (row["energy_j"] + 100 * row["time_s"]) / 3.6e7
    assert row["dollars_per_million_runs"] == pytest.approx(1e6 * dollars)


@pytest.mark.parametrize(("objective", "key"), [("energy", "energy_j"), ("cost", "dollars_per_million_runs")])
def test_an_objective_orders_the_ranking(sdla, objective, key):
    rows = sdla("match", *SMALL, "--among", "b200,systolic,blackhole", "--objective", objective)["ranking"]
    assert [row[key] for row in rows] == sorted(row[key] for row in rows)
    assert [row["rank"][objective] for row in rows] == [1, 2, 3] != [row["rank"]["time"] for row in rows]


def test_compression_runs_on_the_chips_that_have_an_engine(sdla):
    work = ("smollm2-135m", "--context", 1024, "--kv-compression", 4)
    with_engine, without = sdla("match", *work, "--among", "h100,fmct")["ranking"]
    assert with_engine["energy_j"] == sdla("estimate", *work, "--chip", "fmct")["energy_j"]
    assert without["time_s"] is None and "no KV compression engine" in without["reason"]


def test_equal_power_counts_whole_replicas(three):
    rows, times = by(three["equal_power"]), by(three["ranking"])
    assert [(name, row["replicas"]) for name, row in rows.items()] == [("a100", 2), ("h100", 1), ("b200", 0)]
    assert rows["a100"]["tokens_per_s"] == pytest.approx(2 * 16 / times["a100"]["time_s"])
    assert rows["b200"]["reason"] == "one replica needs 1.1 kW"


def test_decode_attention_by_hand(three):
    attention = by(three["primitives"], "name")["decode attention"]
    assert attention["flop"] == 28 * 16 * 28 * 4097 * 128 * 4
    assert attention["bytes"] == 28 * 16 * 128 * 2 * (2 * 4 * 4097 + 2 * 28)
    assert (attention["parallelism"], attention["access_pattern"]) == (16 * 28, "streaming")
    assert attention["arithmetic_intensity"] == pytest.approx(7, rel=0.02)


WORKLOADS = [
    (("gemma-3-1b", "--phase", "prefill", "--context", 700), "attention"),
    (("deepseek-v2-lite", "--batch", 4), "expert product"),
    (("mamba-2.8b",), "scan"),
    (("dit-xl",), "attention"),
    (("mobilenet-v1",), "depthwise convolution"),
    (("gcn", "--dim", "nodes=2000"), "gather"),
    (("smollm2-135m", "--sequence", "3x100", "--sequence", "20+30"), "scatter"),
]


@pytest.mark.parametrize(("workload", "primitive"), WORKLOADS)
def test_primitives_add_up_to_what_the_program_executes(sdla, workload, primitive):
    primitives = by(sdla("match", *workload, "--among", "maia200")["primitives"], "name")
    assert primitive in primitives
    assert sum(each["flop"] for each in primitives.values()) == pytest.approx(sdla("estimate", *workload)["flop"])


def test_each_takes_the_fewest_chips_that_hold_the_model(sdla):
    rows = by(sdla("match", "llama-3.1-70b", "--among", "blackhole,rtx5090,b200")["ranking"])
    assert (rows["b200"]["chips"], rows["rtx5090"]["chips"]) == (1, 5)  # 141 GB, in chips of 32
    assert "takes 5 chips" in rows["rtx5090"]["reason"]
    assert list(rows)[-1] == "blackhole" and rows["blackhole"]["time_s"] is None
    assert "weights 141.1 GB" in rows["blackhole"]["reason"] and "no network" in rows["blackhole"]["reason"]
    assert sdla("match", "llama-3.1-70b", "--among", "b200", "--tp", 4)["ranking"][0]["chips"] == 4


def test_the_bound_moves_as_formats_narrow(sdla):
    rows = sdla("match", "qwen3-4b", "--among", "h200")["formats"]
    assert [row["format"] for row in rows] == ["bf16", "fp8", "mxfp4"]
    assert (rows[0]["bound"], rows[2]["bound"]) == ("dram", "latency")
    assert rows[2]["time_s"] == sdla("estimate", "qwen3-4b", "--chip", "h200", "--dtype", "mxfp4")["time_s"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("gpt2", "--among", " ,"), "names no chip"),
        (("gpt2", "--among", "h1000"), "did you mean 'h100'"),
        (("gpt2", "--dim", "n=1"), "has no --dim"),
        (("mixtral-8x7b", "--routing", "missing.json"), "missing.json"),
        (("gpt2", "--context", 5000), "shorter --context"),
        (("llama-3.1-405b", "--among", "blackhole"), "no chip runs the work"),
    ],
)
def test_mistakes_are_refused(sdla, words, message):
    assert message in sdla.refused("match", *words)


def test_every_chip_has_a_class_and_runs_a_model(sdla):
    rows = sdla("match", *SMALL)["ranking"]
    assert len(rows) == len(sdla("show")["chips"])
    assert all(row["time_s"] > 0 and row["sdla_class"] and row["architecture"] for row in rows)
    assert [row["chip"] for row in rows if row["method"] != "simulated"] == ["loihi2"]


@pytest.mark.parametrize(
    ("chip", "peaks"),
    [
        ("tpu-v7", {"bf16": 2307, "fp8": 4614}),
        ("corsair", {"mxint8": 2400, "int4": 9600}),
        ("groq", {"int8": 750, "fp16": 188}),
        ("wse3", {"fp16": 12500}),
        ("trainium3", {"fp8": 2520}),
        ("rubin", {"mxfp4": 50000}),
        ("mi450", {"mxfp4": 40000}),
    ],
)
def test_peaks_are_the_datasheets(sdla, chip, peaks):
    shown = sdla("show", "chip", chip)["peak_flop_per_s"]
    assert {name: shown[name] / 1e12 for name in peaks} == pytest.approx(peaks, rel=0.005)


def test_a_class_is_checked_and_survives_writing(sdla, tmp_path):
    path = tmp_path / "mine.yaml"
    sdla("show", "chip", "wse3", "-o", path)
    assert [sdla("show", "chip", path)[key] for key in ("architecture", "sdla_class")] == ["wafer-scale", "LSLA"]
    path.write_text("base: h100\nsdla_class: SIMD\n")
    assert "mine.yaml:2" in sdla.refused("show", "chip", path)


def test_the_neuromorphic_estimate_is_labelled_wherever_it_appears(sdla):
    text = sdla.text("match", *SMALL, "--among", "loihi2,h100", "--equal-power", "1kW")
    lines = [line for line in text.splitlines() if "loihi2" in line]
    assert len(lines) == 4 and all("analytic" in line for line in lines)
    assert "analytic" in sdla.text("estimate", *SMALL, "--chip", "loihi2").splitlines()[0]
    assert "analytic" in sdla.text("sweep", "--vary", "spikes.steps=4,8", "--", "estimate", *SMALL, "--chip", "loihi2")
    assert "runs no programs" in sdla.refused("op", "gemm", "--m", 8, "--n", 8, "--k", 8, "--chip", "loihi2")


@pytest.mark.parametrize(("flag", "value"), [("--tile-mode", "fused"), ("--kv-compression", 2)])
def test_the_neuromorphic_chip_refuses_what_it_lacks(sdla, flag, value):
    assert f"no unit for {flag}" in sdla.refused("estimate", *SMALL, "--chip", "loihi2", flag, value)


def test_the_neuromorphic_estimate_by_hand(sdla, tmp_path):
    """Two layers of 2,000 x 2,000 synapses on 1,000 rows: 4 million neurons, so 4 chips of 128 tiles."""
    table = tmp_path / "layers.csv"
    table.write_text("Layer,M,N,K\na,1000,2000,2000\nb,1000,2000,2000\n")
    result = sdla("estimate", table, "--chip", "loihi2")
    events, updates = 8e9 * 0.05 * 16, 4e6 * 16
    time_s = (16 + 1) * (events + updates) / 16 / 512 * 2e-9
    assert (result["method"], result["inputs"]["chips"], result["time_s"]) == ("analytic", 4, pytest.approx(time_s))
    assert result["energy_j"] == pytest.approx((events + updates) * 10e-12 + 4 * 0.1 * time_s)


def test_the_winner_is_explained_as_estimate_would(sdla, tmp_path):
    flags = ("--profile", "--sensitivity", "--trace")
    matched = sdla("match", "gpt2", "--among", "a100, maia200 ,", *flags, tmp_path / "match.json")
    alone = sdla("estimate", *matched["ranking"][0]["arguments"], *flags, tmp_path / "estimate.json")
    assert matched["sensitivity"] and matched["inputs"]["among"] == ["a100", "maia200"]
    assert (matched["profile"], matched["sensitivity"]) == (alone["profile"], alone["sensitivity"])
    assert (tmp_path / "match.json").read_text() == (tmp_path / "estimate.json").read_text()

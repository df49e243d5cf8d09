"""Models in narrow formats against transformers with gfloat's rounding, and what the formats do to time."""

import json
import pathlib

import numpy
import pytest

QUANTIZED = pathlib.Path(__file__).parents[1] / "fixtures/quantized"
BASE = QUANTIZED / "base"
EXPECTED = json.loads((QUANTIZED / "expected.json").read_text())
PROMPT = ("--input-ids", EXPECTED["input_ids"][: EXPECTED["prompt"]], "--max-tokens", 4)
TEXT = ("--input-ids", EXPECTED["input_ids"])
CASES = [pytest.param(case, id="-".join(case["flags"].values())) for case in EXPECTED["cases"]]
SMALL_CHIP = ("--set", "clusters=1", "--set", "cluster.tiles=2", "--set", "tile.sram.size=32KiB")


def flags_of(case):
    return ["--dtype=fp32", *(f"--{key}={value}" for key, value in case["flags"].items())]


@pytest.fixture
def logits(sdla, tmp_path):
    def run(model, *flags):
        sdla("run", model, *PROMPT, "--logits", tmp_path / "logits.npy", *flags)
        return numpy.load(tmp_path / "logits.npy")

    return run


@pytest.mark.parametrize("case", CASES)
def test_narrow_weights_activations_and_caches_match_fake_quantisation(logits, case):
    numpy.testing.assert_allclose(logits(BASE, *flags_of(case)), case["logits"], rtol=0, atol=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_accuracy_matches_pytorch(sdla, case):
    result = sdla("accuracy", BASE, *TEXT, *flags_of(case))
    for key in ("perplexity", "reference_perplexity", "kl", "top1_agreement"):
        assert result[key] == pytest.approx(case[key], rel=1e-3)
    for key in ("error", "update_error"):
        assert [layer[key] for layer in result["layers"]] == pytest.approx(case[key], rel=1e-3)


@pytest.mark.parametrize("name", EXPECTED["checkpoints"])
def test_quantised_checkpoints_are_read_exactly(logits, name):
    expected = EXPECTED["checkpoints"][name]["logits"]
    numpy.testing.assert_allclose(logits(QUANTIZED / name, "--dtype=fp32"), expected, rtol=0, atol=1e-4)
    if name != "fp8_small_blocks":  # whose scales no format holds
        own = "mxfp4" if name == "mxfp4_blocks" else "fp8_block"
        narrow = logits(QUANTIZED / name, "--dtype=fp32", "--weights", own)
        numpy.testing.assert_allclose(narrow, expected, rtol=0, atol=1e-4)


def test_a_config_chooses_formats_and_flags_override_it(sdla):
    def formats(*flags):
        inputs = sdla("estimate", QUANTIZED / "fp8_blocks", *flags)["inputs"]
        return inputs["weights"], inputs["activations"], inputs["kv"], "lm_head" in inputs["keep"]

    assert formats() == ("fp8_block", "fp8_block", "bf16", True)
    assert formats("--activations=bf16") == ("fp8_block", "bf16", "bf16", True)
    assert formats("--dtype=mxfp4") == ("mxfp4", "mxfp4", "mxfp4", False)
    # Three matrices of the MLP in MXFP4; the rest, and three gains, in BF16.
    wide = 2 * 48 * 64 + 2 * 64 * 64 + 2 * 32 * 64 + 3 * 64
    assert sdla("show", "model", QUANTIZED / "mxfp4_blocks")["weights_bytes"] == 3 * 160 * 64 * 17 // 32 + 2 * wide


@pytest.mark.parametrize(
    "flags",
    [
        "--dtype=mxfp4 --rounding=stochastic --scale-rule=rceil",
        "--dtype=fp8 --overflow=unsaturated --accumulate=fp16",
        "--dtype=mxfp6 --sparsity=4:16 --accumulate=bf16",
        "--sparsity=8:16",
        "--weights=ternary --sparsity=8:16 --kv=int4",
        "--dtype=nvfp4 --keep=down_proj=mxfp8",
    ],
)
@pytest.mark.parametrize("model", [BASE, BASE.parents[1] / "models/llama_odd"], ids=["base", "odd"])
def test_shortcuts_and_threads_change_no_bit(logits, model, flags):
    assert (logits(model, *flags.split(), "--threads=3") == logits(model, *flags.split(), "--exact")).all()


def test_stochastic_draws_follow_the_seed_and_not_the_tiling(logits):
    flags = ("--dtype=fp32", "--activations=mxfp4", "--rounding=stochastic")
    drawn = logits(BASE, *flags)
    numpy.testing.assert_allclose(logits(BASE, *flags, *SMALL_CHIP), drawn, rtol=0, atol=1e-4)
    assert abs(logits(BASE, *flags, "--seed=1") - drawn).max() > 0.1
    assert abs(logits(BASE, *flags[:2]) - drawn).max() > 0.1


def test_narrower_sums_lose_more(sdla):
    flags = ("--dtype=fp32", "--weights=fp16", "--activations=fp16")
    kl = [sdla("accuracy", BASE, *TEXT, *flags, "--accumulate", f)["kl"] for f in ("fp32", "fp16", "bf16")]
    assert 0 < kl[0] < kl[1] < kl[2] / 10


def test_lists_of_formats_give_a_table_of_the_single_results(sdla):
    flags = (BASE, *TEXT, "--context=5", "--kv=fp8")
    lists = ("--weights=mxfp8,mxfp4", "--activations=bf16,mxfp8")
    rows = sdla("accuracy", *flags, *lists)["results"]
    single = sdla("accuracy", *flags, "--weights=mxfp4", "--activations=mxfp8")
    assert [row["inputs"]["weights"] for row in rows] == ["mxfp8", "mxfp4"]
    assert all(rows[1][key] == single[key] for key in rows[1] if key != "inputs")
    assert single["predictions"] == 4 + 4 + 3
    timed = sdla("estimate", BASE, "--context=4", "--kv=fp8", "--weights=mxfp4", "--activations=mxfp8")
    assert (single["tokens_per_s"], single["energy_per_token_j"]) == (
        timed["tokens_per_s"],
        timed["energy_per_token_j"],
    )
    prefill = sdla(
        "estimate", BASE, "--context=5", "--phase=prefill", "--kv=fp8", "--weights=mxfp4", "--activations=mxfp8"
    )
    assert single["prefill_energy_per_token_j"] == prefill["energy_per_token_j"]
    assert single["kv_bytes"] == prefill["memory"]["kv_bytes"]
    table = sdla.text("accuracy", *flags, *lists, "--sparsity=8:16", "--keep=lm_head")
    assert table.count("tokens/s") == 2
    assert "; sparsity 8:16; keeping lm_head" in table


def test_formats_may_be_spelled_as_other_tools_do(sdla):
    def formats(*flags):
        inputs = sdla("estimate", QUANTIZED / "fp8_blocks", *flags)["inputs"]
        return [inputs[key] for key in ("dtype", "weights", "activations", "kv")]

    flags = ("--dtype=bfloat16", "--weights=half", "--kv-cache-dtype=fp8_e4m3")
    assert formats(*flags) == ["bf16", "fp16", "bf16", "fp8"]
    assert formats("--dtype=auto", "--kv-cache-dtype=auto") == formats()
    assert formats("--dtype=float32", "--kv-cache-dtype=auto") == ["fp32"] * 4


def gemm(sdla, *flags, m=8192):
    return sdla("op", "gemm", "--m", m, "--n=8192", "--k=8192", *flags)


@pytest.mark.parametrize(
    ("weights", "activations", "rate", "warning"),
    [
        ("fp8", "fp8", 4, None),
        ("mxfp6", "mxfp6", 4, None),
        ("mxfp4", "mxfp4", 8, None),
        ("mxfp4", "mxfp8", 4, None),
        ("mxfp4", "bf16", 1, "widens mxfp4 to bf16"),
        ("ternary", "fp8", 1, "lacks ternary"),
    ],
)
def test_products_run_at_the_rate_of_their_operands(sdla, weights, activations, rate, warning):
    result = gemm(sdla, "--weights", weights, "--activations", activations)
    assert 0.8 < result["flop"] / result["time_s"] / (rate * 1268e12) < 1
    assert [warning in each for each in result["warnings"] if "reshaper" in each] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("weights", "sparsity", "bits"),
    [("mxfp4", "dense", 4.25), ("ternary", "dense", 1.875), ("bf16", "8:16", 9), ("mxfp4", "4:16", 2.25)],
)
def test_scales_and_masks_count_as_traffic(sdla, weights, sparsity, bits):
    moved = gemm(sdla, "--weights", weights, "--sparsity", sparsity, m=1)["dram_bytes"]
    assert 0 < moved - 8192 * 8192 * bits / 8 <= 5 * 8192 * 2


def test_quantising_activations_takes_time(sdla):
    operators = sdla("estimate", BASE, "--dtype=mxfp8", "--no-fuse")["operators"]
    (quantize,) = (each for each in operators if each["name"] == "quantize")
    assert quantize["calls"] == 2 * 5 + 1
    assert quantize["time_s"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("estimate --weights=fp5", "the formats are fp32, fp16"),
        ("estimate --keep=lm", "--keep lm matches no matrix"),
        ("estimate --keep=lm_head=fp5", "--keep: unknown format"),
        ("estimate --weights=int2 --sparsity=8:16", "no code for zero"),
        ("accuracy", "either --text"),
        ("accuracy --input-ids=1", "needs two"),
        ("accuracy --input-ids=1,48", "token 2 of the text has the id 48"),
        ("accuracy --input-ids=1,2 --weights=fp8,fp5", "--weights: unknown format 'fp5'"),
        ("accuracy --input-ids=1,2 --weights=fp8,fp8 --kv=fp8,fp8,fp8", "lists go in step"),
    ],
)
def test_bad_choices_are_refused(sdla, words, message):
    assert message in sdla.refused(*words.split(), BASE)

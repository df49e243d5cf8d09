"""Experts: routing in the program, what is read, skew, records, and spreading them over chips."""

import json

import numpy
import pytest
from test_run import MODELS, generate


def of_experts(result, key):
    return sum(operator[key] for operator in result["operators"] if operator["name"].startswith("experts_"))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("mixtral", "--chip h100"),
        ("mixtral", "--set tile.sram.size=8KiB --set clusters=3 --set cluster.tiles=2"),
        ("deepseek_v3", "--set tile.sram.size=12KiB --set cluster.sram.size=256KiB --set control.waits=1"),
        ("gpt_oss", "--no-fuse --exact"),
        ("gpt_oss", "--tp 2"),
        ("gpt_oss", "--tp 2 --ep 2"),
        ("gpt_oss", "--tp 6 --ep 3"),
        ("gpt_oss", "--tp 2 --dp 3 --ep 3"),
        ("mixtral", "--dp 4 --ep 4 --pp 2"),
        ("qwen3_moe", "--tp 2 --dp 3 --ep 6 --exact"),
        ("deepseek_v3", "--tp 2 --ep 2 --step-tokens 7"),
        ("deepseek_v2", "--dp 12 --ep 12"),
    ],
)
def test_other_chips_and_splits_match_transformers(sdla, tmp_path, name, flags):
    logits = generate(sdla, tmp_path, name, "--dtype", "fp32", *flags.split())[1]
    numpy.testing.assert_allclose(logits, numpy.load(MODELS / name / "logits.npy"), rtol=0, atol=1e-4)


@pytest.mark.parametrize("formats", ["--dtype bf16", "--dtype mxfp8", "--dtype fp8"])
def test_spreading_and_threads_change_no_bit(sdla, tmp_path, formats):
    alone = generate(sdla, tmp_path, "gpt_oss", *formats.split(), "--threads", 1, "--exact")[1]
    spread = generate(sdla, tmp_path, "gpt_oss", *formats.split(), "--threads", 3, "--dp", 3, "--ep", 3)[1]
    assert alone.tobytes() == spread.tobytes()


@pytest.mark.parametrize("batch", [1, 4, 16, 64])
def test_only_chosen_experts_are_read(sdla, batch):
    result = sdla("estimate", "qwen3-30b-a3b", "--batch", batch, "--context", 16)
    chosen, expert_bytes = result["experts"]["chosen_per_layer"], 3 * 2048 * 768 * 2
    assert chosen == pytest.approx(128 * (1 - (1 - 8 / 128) ** batch), rel=0.03)
    assert of_experts(result, "dram_bytes") == pytest.approx(48 * chosen * expert_bytes, rel=1e-9)
    assert of_experts(result, "flop") == 48 * batch * 8 * expert_bytes


def test_draws_follow_the_seed_and_the_skew(sdla):
    def estimate(*flags):
        return sdla("estimate", "deepseek-v2-lite", "--phase", "prefill", "--context", 1024, *flags)

    even, skewed = estimate(), estimate("--skew", 1.5)
    assert estimate()["time_s"] == even["time_s"] != estimate("--seed", 1)["time_s"]
    assert 1 < even["experts"]["imbalance"] < 1.5 and skewed["experts"]["imbalance"] > 8
    assert skewed["experts"]["imbalance_cost_s"] > 2 * abs(even["experts"]["imbalance_cost_s"])
    assert skewed["flop"] == even["flop"]
    assert "the busiest expert has" in sdla.text("estimate", "deepseek-v2-lite")


@pytest.mark.parametrize("flags", ["--batch 24", "--batch 24 --chip h100", "--batch 24 --dp 4 --ep 4 --skew 1"])
def test_shortcuts_are_invisible(sdla, tmp_path, root, flags):
    config = json.loads((root / "models/deepseek-v2-lite.json").read_text()) | {"num_hidden_layers": 4}
    (tmp_path / "short.json").write_text(json.dumps(config))
    quick, exact = (sdla("estimate", tmp_path / "short.json", *flags.split(), *more) for more in ([], ["--exact"]))
    assert quick["time_s"] == pytest.approx(exact["time_s"], rel=0.01)
    assert [quick[key] for key in ("flop", "instructions")] == [exact[key] for key in ("flop", "instructions")]


def test_spread_experts_take_their_share_of_memory_and_wait_for_the_busiest_chip(sdla):
    step = ("estimate", "mixtral-8x7b", "--phase", "prefill", "--context", 1024, "--batch", 8, "--dp", 8)
    copied, spread, skewed = sdla(*step), sdla(*step, "--ep", 8), sdla(*step, "--ep", 8, "--skew", 1)
    saved_bytes = 32 * 7 * 3 * 4096 * 14336 * 2
    assert spread["memory"]["weights_bytes"] == copied["memory"]["weights_bytes"] - saved_bytes
    assert spread["flop"] == copied["flop"] == skewed["flop"]
    assert {"dispatch", "return"} <= {operator["name"] for operator in spread["operators"]}
    ratio = skewed["experts"]["chip_imbalance"] / spread["experts"]["chip_imbalance"]
    assert ratio > 2
    assert of_experts(skewed, "time_s") / of_experts(spread, "time_s") == pytest.approx(ratio, rel=0.2)


@pytest.mark.parametrize(
    ("name", "parameters", "kv_bytes"),
    [
        ("mixtral-8x7b", 46702792704, 8192 * 131072),
        ("qwen3-30b-a3b", 30532122624, 8192 * 98304),
        ("qwen3-235b-a22b", 235093634560, 8192 * 192512),
        ("gpt-oss-20b", 20914757184, (8192 + 128) * 24576),
        ("gpt-oss-120b", 116829156672, 306708480),
        ("deepseek-v2-lite", 15706484224, 8192 * 31104),
        ("deepseek-v3", 671026419200, 8192 * 70272),
        ("kimi-k2", 1026408232448, 8192 * 70272),
    ],
)
def test_built_in_shapes_have_their_published_sizes(sdla, name, parameters, kv_bytes):
    model = sdla("show", "model", name, "--context", 8192)
    assert (model["parameters"], model["kv_bytes"], model["warnings"]) == (parameters, kv_bytes, [])


@pytest.mark.parametrize("batch", [1, 16, 64])
def test_experts_are_read_as_fast_as_a_dense_layer(sdla, batch):
    result = sdla("estimate", "qwen3-30b-a3b", "--batch", batch)
    head = result["operators"][-1]
    assert of_experts(result, "dram_bytes") / of_experts(result, "time_s") > 0.85 * head["dram_bytes"] / head["time_s"]


def test_shards_beyond_the_kv_heads_hold_copies(sdla):
    result = sdla("estimate", "qwen3-30b-a3b", "--tp", 8, "--ep", 8, "--context", 999)
    assert result["memory"]["kv_bytes"] == 1000 * 24576


def test_the_latent_cache_is_not_divided_by_shards(sdla):
    result = sdla("estimate", "deepseek-v3", "--tp", 8, "--ep", 8, "--context", 999, "--kv", "bf16")
    assert result["memory"]["kv_bytes"] == 1000 * 70272


def test_a_record_replays_what_a_run_did(sdla, tmp_path):
    path = tmp_path / "routing.json"
    ran = generate(sdla, tmp_path, "deepseek_v3", "--save-routing", path)[0]
    record = json.loads(path.read_text())
    choices = numpy.array(record["tokens"])
    assert choices.shape == (45 + 5, record["layers"], record["experts_per_token"]) == (50, 2, 3)
    assert max(len(set(groups)) for groups in (choices // 3).reshape(-1, 3)) == 2
    replayed = sdla("estimate", MODELS / "deepseek_v3", "--phase", "prefill", "--context", 45, "--routing", path)
    for key in ("time_s", "dram_bytes", "instructions"):
        assert of_experts(replayed, key) == of_experts(ran["prefill"], key)
    counts = [numpy.unique(choices[:45, layer], return_counts=True)[1] for layer in range(2)]
    assert replayed["experts"]["imbalance"] == pytest.approx(numpy.mean([each.max() / each.mean() for each in counts]))


RECORD = {
    "format": "sdla-routing",
    "format_version": 1,
    "experts": 6,
    "experts_per_token": 2,
    "layers": 1,
    "tokens": [[[0, 5]]],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": None}, "not a record of routing"),
        ({"format_version": 2}, "format_version must be 1"),
        ({"experts": 8}, "experts must be 6"),
        ({"tokens": []}, "one or more"),
        ({"tokens": [[[0, 1]], []]}, "tokens[1]: expected a list of 1 layers"),
        ({"tokens": [[[0, 6]]]}, "tokens[0][0]: an expert is a whole number from 0 to 5"),
        ({"tokens": [[[3, 3]]]}, "chosen twice"),
    ],
)
def test_bad_records_are_explained(sdla, tmp_path, change, message):
    (tmp_path / "routing.json").write_text(json.dumps(RECORD | change))
    assert message in sdla.refused(
        "estimate", MODELS / "qwen3_moe", "--context", 9, "--routing", tmp_path / "routing.json"
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gpt2 --skew 1", "has none"),
        ("gpt2 --dp 2 --ep 2", "has none"),
        ("mixtral-8x7b --ep 4", "try --tp 1 --dp 4"),
        ("mixtral-8x7b --chips 2 --ep 8", "try --tp 2 --dp 4, which makes 8 chips"),
        ("mixtral-8x7b --dp 3 --ep 3", "does not divide the 8 experts"),
        ("mixtral-8x7b --skew 1 --routing x.json", "give only one"),
    ],
)
def test_bad_flags_are_explained(sdla, words, message):
    assert message in sdla.refused("estimate", *words.split())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_experts_per_tok": 13}, "more than n_routed_experts"),
        ({"n_group": 5}, "cannot form 5 equal groups"),
        ({"topk_group": 1, "num_experts_per_tok": 4}, "hold fewer experts"),
        ({"scoring_func": "softmax"}, "scoring_func"),
        ({"moe_layer_freq": 2}, "moe_layer_freq"),
        ({"n_routed_experts": 16}, "mlp.gate.weight has the shape"),
        (
            {"moe_intermediate_size": 6},
            "experts.0.gate_proj.weight has the shape [5, 18], where the config gives [6, 18]",
        ),
    ],
)
def test_bad_configs_are_explained(sdla, tmp_path, change, message):
    source = MODELS / "deepseek_v3"
    (tmp_path / "config.json").write_text(json.dumps(json.loads((source / "config.json").read_text()) | change))
    (tmp_path / "model.safetensors").symlink_to(source / "model.safetensors")
    assert message in sdla.refused("run", tmp_path, "--input-ids", 1)


def test_the_layer_for_speculation_is_passed_over(sdla, tmp_path):
    source = MODELS / "deepseek_v3"
    config = json.loads((source / "config.json").read_text()) | {"num_hidden_layers": 2}
    (tmp_path / "model.safetensors").symlink_to(source / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_nextn_predict_layers": 0}))
    assert "no place for tensor model.layers.2." in sdla.refused("run", tmp_path, "--input-ids", 1)
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_nextn_predict_layers": 1}))
    assert len(sdla("run", tmp_path, "--input-ids", 1, "--max-tokens", 2)["output_ids"]) == 2

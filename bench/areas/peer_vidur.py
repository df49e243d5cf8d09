"""A trace on four H100s with Llama 3.1 8B, beside Vidur. Its package has no profiles, so it trains on sdla's."""

import itertools
import json
import random
from collections.abc import Iterator
from typing import Any

from harness import ROOT, Figure, peer, peer_python, speed_ratio, table, timed

SHAPE = json.loads((ROOT / "models/llama-3.1-8b.json").read_text())
HIDDEN, INNER = SHAPE["hidden_size"], SHAPE["intermediate_size"]
HEADS, KV_HEADS, HEAD_DIM = SHAPE["num_attention_heads"], SHAPE["num_key_value_heads"], SHAPE["head_dim"]
REQUESTS, RATE, REPLICAS = 4000, 40, 4
MAX_BATCH, MAX_BATCH_TOKENS, MAX_REQUEST_TOKENS = 128, 512, 4096
PRODUCTS = {
    "attn_pre_proj": ((HEADS + 2 * KV_HEADS) * HEAD_DIM, HIDDEN),
    "attn_post_proj": (HIDDEN, HEADS * HEAD_DIM),
    "mlp_up_proj": (2 * INNER, HIDDEN),
    "mlp_down_proj": (HIDDEN, INNER),
}

Row = dict[str, Any]


def write_rows(name: str, rows: list[Row]) -> object:
    return table(f"vidur/{name}", [",".join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)]])


def times_ms(operator: str, shapes: list[Row]) -> list[float]:
    run = timed("op", operator, "--chip", "h100", "--shapes", write_rows("shapes.csv", shapes), repeats=1)
    return [1e3 * cost["time_s"] for cost in run.result["results"]]


def write_products() -> None:
    """Norms, activations and the rotary embedding count as fused into the products."""
    model = {"n_head": HEADS, "n_kv_head": KV_HEADS, "n_embd": HIDDEN, "n_expanded_embd": INNER}
    model |= {"use_gated_mlp": True, "vocab_size": SHAPE["vocab_size"], "num_tensor_parallel_workers": 1}
    model |= {"time_stats.mlp_act.median": 0, "time_stats.attn_rope.median": 0}
    rows = [model | {"num_tokens": tokens} for tokens in (1, 2, 4, *range(8, MAX_BATCH_TOKENS + 1, 8))]
    for name, (n, k) in PRODUCTS.items():
        shapes = [{"m": row["num_tokens"], "n": n, "k": k} for row in rows]
        for row, time_ms in zip(rows, times_ms("gemm", shapes), strict=True):
            row[f"time_stats.{name}.median"] = time_ms
    write_rows("mlp.csv", rows)


def write_attention() -> None:
    steps = [(batch, 0) for batch in (1, 2, 4, 8, 12, 16, 24, 32, 64, MAX_BATCH)]
    steps += [(1, chunk) for chunk in range(64, MAX_BATCH_TOKENS + 1, 64)]
    model = {"n_embd": HIDDEN, "n_q_head": HEADS, "n_kv_head": KV_HEADS, "block_size": 16}
    model |= {"num_tensor_parallel_workers": 1}
    heads = {"heads": HEADS, "kv_heads": KV_HEADS, "head_dim": HEAD_DIM}
    rows, shapes = [], []
    for (batch, chunk), cached in itertools.product(steps, range(0, MAX_REQUEST_TOKENS + 1, 256)):
        rows.append(model | {"batch_size": batch, "prefill_chunk_size": chunk, "kv_cache_size": cached})
        shapes.append(heads | {"batch": batch, "q_len": chunk or 1, "kv_len": cached + (chunk or 1)})
    for row, time_ms in zip(rows, times_ms("attention", shapes), strict=True):
        row["time_stats.attn_prefill.median"] = row["time_stats.attn_decode.median"] = time_ms
    write_rows("attention.csv", rows)


def draw_requests() -> list[tuple[float, int, int]]:
    draw = random.Random(0)
    arrivals_s = itertools.accumulate(draw.expovariate(RATE) for _ in range(REQUESTS))
    return [(round(time_s, 6), draw.randint(100, 1900), draw.randint(20, 380)) for time_s in arrivals_s]


def figures() -> Iterator[Figure]:
    peer_python("vidur")
    write_products()
    write_attention()
    lines = [",".join(map(str, request)) for request in draw_requests()]
    folder = table(
        "vidur/trace.csv", ["Date,Time,PromptTokenCount,CompletionTokenCount", *(f"today,{line}" for line in lines)]
    ).parent
    trace = table("requests.csv", ["arrived_at,num_prefill_tokens,num_decode_tokens", *lines])
    theirs = peer("vidur", "vidur_replay.py", folder, REPLICAS, MAX_BATCH, MAX_BATCH_TOKENS, MAX_REQUEST_TOKENS)
    deployment = ("--chip", "h100", "--dp", REPLICAS, "--router", "round-robin", "--no-prefix-cache")
    limits = ("--max-batch", MAX_BATCH, "--max-batch-tokens", MAX_BATCH_TOKENS)
    ours = timed("serving", "llama-3.1-8b", "--requests", trace, *deployment, *limits)
    assert theirs.result["finished"] == ours.result["requests"]["finished"] == REQUESTS
    yield speed_ratio("Vidur's replay alone, over sdla's whole time", theirs.result["replay_s"], ours.cpu_s)
    yield Figure("  its predictor's training", theirs.result["training_s"], "s")
    yield speed_ratio("  from a cold start, training included", theirs.cpu_s, ours.cpu_s)
    for key, name in ("ttft_s", "to the first token"), ("tpot_s", "per output token"):
        theirs_s, ours_s = theirs.result[key], ours.result[key]["mean"]
        detail = f"{theirs_s * 1e3:.1f} ms against {ours_s * 1e3:.1f} ms"
        yield Figure(f"mean time {name}, Vidur's over sdla's", theirs_s / ours_s, "x", detail=detail)

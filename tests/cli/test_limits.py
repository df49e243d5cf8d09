"""Tables, traces, configs, chip files and counts past the limits of docs/limits.md are refused at once, by the limit's
name. Those just inside are read in time that goes with their size."""

import gzip
import json

import pytest

FILE = object()
SHAPES = ("op", "gemm", "--shapes", FILE)
TRACE = ("serving", "gpt2", "--requests", FILE)
CONFIG = ("show", "model", FILE)
CHIP = ("show", "chip", FILE)
GEMM = ("--", "op", "gemm", "--m", 1, "--n", 1, "--k", 1)
POINTS = ("sweep", "--points", FILE, "--max-points", 1, *GEMM)
ROUTING = ("estimate", "mixtral-8x7b", "--routing", FILE)


def config(**keys):
    return json.dumps({"model_type": "mixtral"} | keys)


def with_file(command, path):
    return [path if word is FILE else word for word in command]


@pytest.mark.parametrize(
    ("command", "limit", "limit_bytes"),
    [
        (SHAPES, "1 GiB", 1 << 30),
        (TRACE, "1 GiB", 1 << 30),
        (ROUTING, "256 MiB", 256 << 20),
        (CONFIG, "16 MiB", 16 << 20),
        (CHIP, "1 MiB", 1 << 20),
        (("validate", "--claims", FILE), "1 MiB", 1 << 20),
    ],
)
def test_a_large_file_is_refused_unread(sdla, tmp_path, command, limit, limit_bytes):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(limit_bytes + 1)
    assert f"limit of {limit}" in sdla.capped(*with_file(command, tmp_path / "large"), memory_mb=128)


def test_an_endless_stream_is_refused(sdla):
    assert "limit of 16 MiB" in sdla.capped("show", "model", "/dev/zero", memory_mb=128)


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
CASES = {
    "gzip ratio": (SHAPES, lambda: gzip.compress(bytes(1 << 20)) * 900, "limit of 100 times"),
    "gzip size": (CHIP, lambda: gzip.compress(bytes(1 << 21)), "limit of 1 MiB"),
    "row": (SHAPES, lambda: "x" * (1 << 24) + "x", "limit of 16 MiB"),
    "cells": (SHAPES, lambda: "m,n,k\n" + "," * 65536, "limit of 65536"),
    "header": (SHAPES, lambda: "title\n" * 101 + "m,n,k\n1,1,1\n", "within 100 rows"),
    "shapes": (SHAPES, lambda: "m,n,k\n" + "1,1,1\n" * 100_001, "more than 100000 rows"),
    "layers": (("estimate", FILE), lambda: "M,N,K\n" + "1,1,1\n" * 10_001, "more than 10000 layers"),
    "points": (POINTS, lambda: "m\n" + "1\n" * 1_000_001, "limit of 1000000"),
    "object": (TRACE, lambda: '{"a": "' + "x" * (1 << 24) + '"}', "limit of 16 MiB"),
    "blocks": (
        TRACE,
        lambda: '{"input_length": 2e9, "output_length": 1, "hash_ids": [0]}\n' * 999,
        "limit of 16777216",
    ),
    "trace depth": (TRACE, lambda: '{"a":' * 3000, "limit of 2048"),
    "config depth": (CONFIG, lambda: "[" * 1_000_000, "limit of 2048"),
    "keys": (CONFIG, lambda: config(**{f"k{i}": 1 for i in range(65536)}), "limit of 65536"),
    "model layers": (CONFIG, lambda: config(num_hidden_layers=2049), "from 1 to 2048"),
    "experts": (CONFIG, lambda: config(num_local_experts=4097), "to 4096"),
    "heads": (CONFIG, lambda: config(num_attention_heads=4097), "from 1 to 4096"),
    "width": (CONFIG, lambda: config(hidden_size=2**22 + 1), "from 1 to 4194304"),
    "vocabulary": (CONFIG, lambda: config(vocab_size=2**24 + 1), "from 1 to 16777216"),
    "yaml depth": (CHIP, lambda: "[" * 1_000_000, "more than 16 deep"),
    "aliases": (CHIP, lambda: ALIASES, "more than 8192 keys and values"),
    "aliased text": (CHIP, lambda: f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 4000}]", "limit of 4 MiB"),
    "directives": (CHIP, lambda: "".join(f"%TAG !{i}! x\n" for i in range(60_000)), "limit of 64"),
    "tiles": (CHIP, lambda: "base: maia200\nclusters: 1025\ncluster.tiles: 1024", "1048576 tiles at most"),
    # Each of these is inside the limits, and has its fault at the very end.
    "wide table": (POINTS, lambda: ("ab," * 65_000 + "\n") * 10 + "m\n1\n2\n", "has 2 points"),
    "unknown columns": (POINTS, lambda: "".join(f"c{i}," for i in range(65_000)) + "m\n1\n2\n", "has 2 points"),
    "long heading": (POINTS, lambda: "-" * 4_000_000 + "\nm\n1\n2\n", "has 2 points"),
    "long date": (TRACE, lambda: f"timestamp,input_tokens,output_tokens\n{'at' * 500_000},1,1", "is not a time"),
    "many dates": (
        TRACE,
        lambda: "timestamp,input_tokens,output_tokens\n" + "1/2/24,1,1\n" * 99_999 + "x,1,1",
        ":100001:",
    ),
    "open comments": (CONFIG, lambda: "/* " * 1_000_000, "not valid JSON"),
    "gzip members": (SHAPES, lambda: gzip.compress(b"") * 100_000, "the file is empty"),
    "long keys": (CHIP, lambda: "".join(f"{'a' * 200}{i}: 1\n" for i in range(2000)), "unknown chip field"),
}


@pytest.mark.parametrize("case", CASES)
def test_files_are_refused_at_once(sdla, tmp_path, case):
    command, make, cause = CASES[case]
    content = make()
    path = tmp_path / ("layers.csv" if case == "layers" else "input")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert cause in sdla.capped(*with_file(command, path))


@pytest.mark.parametrize("memory_mb", [20, 24, 32])
def test_a_long_string_may_exhaust_the_json_parser(sdla, tmp_path, memory_mb):
    if sdla.sanitized:
        pytest.skip("memory cannot be capped under ASan")
    (tmp_path / "config.json").write_text(config(_note="x" * (15 << 20)))
    assert "out of memory" in sdla.refused("show", "model", tmp_path / "config.json", **sdla.caps(memory_mb))


def test_a_long_chain_of_bases_is_refused(sdla, tmp_path):
    for link in range(18):
        (tmp_path / f"{link}.yaml").write_text(f"base: {link - 1}.yaml" if link else "base: maia200")
    assert sdla("show", "chip", tmp_path / "15.yaml")["name"] == "15"
    assert "more than 16 bases" in sdla.capped("show", "chip", tmp_path / "16.yaml")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("estimate", "gpt2", "--context", 2**63 - 1), "the most is"),
        (("estimate", "gpt2", "--batch", 2**63), "too large for 64 bits"),
        (("estimate", "gpt2", "--threads", 1025), "the most is 1024"),
        (("estimate", "gpt2", "--tp", 2**40), "the most is"),
        (("serving", "gpt2", "--count", 10**9 + 1), "the most is 1000000000"),
        (("sweep", "--vary", "m=1..1e9:100001", *GEMM), "from 2 to 100000 values"),
        (("sweep", "--vary", "m=1..1e9:1000", "--vary", "n=1..1e9:1000", *GEMM), "the limit is 100000"),
        (("sweep", "--vary", "m=" + ",".join(["1..1:100000"] * 5000), *GEMM), "limit of 1000000"),
    ],
    ids=range(8),
)
def test_counts_are_refused_at_once(sdla, command, cause):
    assert cause in sdla.capped(*command)

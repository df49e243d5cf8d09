"""The manual's commands run as they are typed, its flags exist, and its links lead somewhere."""

import json
import re
import shutil

import numpy
import pytest
from manual import PAGES, ROOT, commands_of, listings_of, run_commands

HUB_MODELS = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")
NEEDS_TRITON = "triton.md"  # tests/python/test_manual.py runs it


def bring_files(folder, page, fixtures):
    """Small stand-ins for what the page expects its reader to have."""
    texts = {
        "double.npl": listings_of("npl.md")[0],
        "scale.disa": listings_of("isa.md")[0],
        "commands.txt": "step\ncontinue\n",
        "notes.txt": "The capital of France is Paris. The capital of Italy is Rome.\n",
        "mine.yaml": "base: h100\nname: mine\n",
        "gemm.csv": "m,n,k,latency_us\n" + "".join(f"{64 * n},512,512,{5 + n / 10}\n" for n in range(1, 13)),
        "trace.csv": "timestamp,input_tokens,output_tokens\n0,500,20\n0.1,900,30\n0.3,200,10\n",
        "designs.csv": "clock\n1GHz\n2GHz\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    links = {
        "examples": ROOT / "examples",
        "tests": ROOT / "tests",
        "MODEL": fixtures / "models/llama",
        "gemm.npl": ROOT / "examples/gemm.npl",
        "layers.csv": fixtures / "systolic/gemms.csv",
        "model.onnx": fixtures / "onnx/images.onnx",
        "bert.onnx": fixtures / "onnx/projection.onnx",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    shutil.copytree(fixtures / "models/qwen3_moe", folder / "my-checkpoint")
    one_token = {"model": {"type": "BPE", "vocab": {"?": 0}, "merges": [], "unk_token": "?"}}
    (folder / "my-checkpoint/tokenizer.json").write_text(json.dumps(one_token))
    arrays = {
        "npl.md": numpy.ones(1000000, "float32"),
        "workloads.md": numpy.load(fixtures / "onnx/images.input.x.npy"),
    }
    numpy.save(folder / "x.npy", arrays.get(page, numpy.ones((4, 64), "float32")))


def cache_models(cache, fixtures):
    commit = "0" * 40
    for model in HUB_MODELS:
        folder = cache / f"models--{model.replace('/', '--')}"
        shutil.copytree(fixtures / "models/llama", folder / "snapshots" / commit)
        (folder / "refs").mkdir()
        (folder / "refs/main").write_text(commit)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page) and page != NEEDS_TRITON])
def test_the_commands_of_a_page_run_in_order(sdla, fixtures, tmp_path, page):
    if sdla.sanitized:
        pytest.skip("the examples are of full size, and take many minutes under the sanitizers")
    bring_files(tmp_path, page, fixtures)
    cache_models(tmp_path / "hub", fixtures)
    run_commands(page, sdla.path, tmp_path, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")


def test_commands_are_found_in_each_kind_of_block():
    assert "sdla show network maia200" in commands_of("network.md")
    assert any(" -- estimate " in command for command in commands_of("sweeps.md"))
    assert sum(len(commands_of(page)) for page in PAGES) > 60


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`|\n    [^\n]*", "", PAGES[page].read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", PAGES["README.md"].read_text())) == set(PAGES) - {"README.md"}


def test_the_flags_that_the_manual_names_exist(sdla):
    helps = [sdla.text(*command["name"].split(), "--help") for command in sdla("help")["commands"]]
    known = set(re.findall(r"--([a-z0-9-]+)", sdla.text("--help") + "".join(helps)))
    named = {(name, flag) for name, page in PAGES.items() for flag in re.findall(r"`--([a-z0-9-]+)", page.read_text())}
    assert len(named) > 100
    assert {(name, flag) for name, flag in named if flag not in known} == set()

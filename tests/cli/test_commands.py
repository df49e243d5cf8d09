"""What every command has in common: help, options, JSON and exit statuses."""

import re

import pytest


def command_names(sdla):
    listing = sdla.text("--help").split("Commands:\n")[1].split("\n\n")[0]
    return [re.split(r"\s{2,}", line.strip())[0] for line in listing.splitlines()]


def test_every_command_has_help_with_examples(sdla):
    names = command_names(sdla)
    assert "show chip" in names
    for name in names:
        page = sdla.text(*name.split(), "--help")
        assert page.startswith(f"Usage: sdla {name} ")
        assert page == sdla.text("help", *name.split())
        assert f"Examples:\n  sdla {name}" in page


def test_json_has_the_common_keys_and_resolved_inputs(sdla):
    result = sdla("show", "chip")
    assert result["schema_version"] == 1
    assert f"sdla {result['sdla_version']}\n" == sdla.text("--version")
    assert result["inputs"] == {"command": "show chip", "chip": "maia200", "set": [], "output": None}
    assert result["warnings"] == []
    assert list(result["known_error"]) == ["published figures"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("shwo", "did you mean 'show'"),
        ("show chp", "did you mean 'show chip'"),
        ("--json show", "the command comes first"),
        ("show chip --sett clock=1GHz", "did you mean '--set'"),
        ("show chip --set", "--set needs a value (KEY=VALUE)"),
        ("show chip --set --json", "--set needs a value"),
        ("show chip maia200 extra", "does not expect the word 'extra'"),
        ("serve gpt2", "did you mean 'serving'"),
        ("serving gpt2 --request-rate 1", "did you mean '--rate'"),
        ("serving gpt2 --gpu h100", "did you mean '--chip'"),
        ("serving gpt2 --enable-prefix-caching", "is on unless"),
        ("serving gpt2 --xy 1", "`serving`; see `sdla serving --help`"),
        ("plan gpt2 --tensor-parallel-size 2", "searches for the split itself"),
        ("estimate gpt2 --quantization fp8", "did you mean '--weights'"),
        ("estimate gpt2 --temperature 1", "not an option of `estimate`, but of `run`"),
        ("estimate gpt2 --dtype bf16,fp8", "sdla sweep --vary dtype=bf16,fp8 --"),
        ("estimate /nowhere/Llama-3.1-8B-Instruct", "built-in shape llama-3.1-8b"),
        ("show chip --json=maybe", "'maybe' is not one of"),
    ],
)
def test_bad_usage_is_explained(sdla, words, message):
    assert message in sdla.refused(*words.split())


def test_the_help_lists_each_option_once_within_its_width(sdla):
    for command in sdla("help")["commands"]:
        options = sdla.text("help", *command["name"].split()).split("\n\nExamples:")[0].splitlines()[3:]
        assert max(map(len, options)) <= 100
        listed = [line.split()[0][2:] for line in options if line.startswith("  --")]
        own = [option["name"] for option in command["options"] if not option["positional"]]
        assert sorted(listed) == sorted([*own, "json", "help"])


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("estimate gpt2 --chip loihi2", "--kernel=head=mine.npl"),
        ("estimate gpt2 --chip loihi2", "--no-fuse"),
        ("estimate gpt2", "--network=packet"),
        ("estimate gpt2", "--scale-rule=ceil"),
        ("estimate gcn", "--rounding=stochastic"),
        ("op gemm --m 8 --n 64 --k 64", "--overflow=saturated"),
        ("show model gpt2", "--activations=fp8"),
    ],
)
def test_a_flag_without_effect_is_pointed_out(sdla, words, flag):
    plain, flagged = sdla(*words.split()), sdla(*words.split(), flag)
    (added,) = set(flagged["warnings"]) - set(plain["warnings"])
    assert added.startswith(f"{flag.split('=')[0]} has no effect")
    assert flagged | {"inputs": 0, "warnings": 0} == plain | {"inputs": 0, "warnings": 0}


def test_a_flag_with_an_effect_is_not(sdla):
    result = sdla("estimate", "gpt2", "--weights", "mxfp4", "--scale-rule", "ceil")
    assert not any("no effect" in warning for warning in result["warnings"])


def test_values_may_follow_an_equals_sign(sdla):
    assert sdla("show", "chip", "--set=clusters=2")["tiles"] == 18


def test_control_characters_never_reach_the_terminal(sdla, tmp_path):
    assert "\\x1b[2J" in sdla.refused("show", "chip", "\x1b[2J")
    chip = tmp_path / "odd.yaml"
    chip.write_text('base: maia200\ndescription: "a\\e[31mb"\n')
    assert "a\\x1b[31mb" in sdla.text("show", "chip", chip)
    assert sdla("show", "chip", chip)["description"] == "a\x1b[31mb"


def test_a_full_output_is_an_error(sdla):
    with open("/dev/full", "w") as full:
        done = sdla.call("show", "chip", stdout=full)
    assert done.returncode == 2
    assert "cannot write to standard output" in done.stderr


def test_a_program_has_its_chips_known_error(sdla, root):
    program = root / "examples/vector_add.npl"
    assert sdla("exec", program)["known_error"] == sdla("show", "chip")["known_error"]
    text = sdla.text("exec", program, "--chip", "maia300")
    assert "error of maia300: unknown" in text and "no matrix products" in text


@pytest.mark.parametrize(
    "command",
    [
        "validate --measurements mine.csv --measurements other.csv --report mine.csv",
        "sweep --vary clock=1GHz --csv ./mine.csv -- op gemm --shapes mine.csv",
        "sweep --vary clock=1GHz --report mine.csv -- estimate mine.csv",
        "exec {root}/examples/vector_add.npl --input a=mine.csv --report mine.csv",
    ],
)
def test_an_output_never_replaces_an_input(sdla, root, tmp_path, command):
    (tmp_path / "mine.csv").write_text(table := "layer,m,n,k,latency_us\nup,64,64,64,5\n")
    assert "both name" in sdla.refused(*(word.format(root=root) for word in command.split()), cwd=tmp_path)
    assert (tmp_path / "mine.csv").read_text() == table


def test_a_report_may_be_named_after_a_built_in_chip(sdla, tmp_path):
    sdla("op", "gemm", "--m", 64, "--n", 64, "--k", 64, "--chip", "h100", "--report", "h100", cwd=tmp_path)
    assert (tmp_path / "h100").read_text().startswith("<!doctype html>")

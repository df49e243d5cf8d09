"""Programs and scripts mean the same however an editor saved them."""

import re

import pytest

SAVINGS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16 with crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: text.encode("utf-16-be"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: re.sub(" +", "\t", text).encode(),
    "empty line first, none last": lambda text: ("\n" + text.rstrip()).encode(),
}
PROGRAMS = [
    "examples/softmax.npl",
    "tests/fixtures/programs/semaphores.disa",
    "tests/fixtures/triton/launches/atomics.ttir",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program(sdla, root, tmp_path, program):
    path = tmp_path / program.split("/")[-1]
    sdla("compile", root / program, "-o", tmp_path / "expected.disa")
    for name, save in SAVINGS.items():
        path.write_bytes(save((root / program).read_text()))
        sdla("compile", path, "-o", tmp_path / "found.disa")
        assert (tmp_path / "found.disa").read_text() == (tmp_path / "expected.disa").read_text(), name


def test_a_script(sdla, root, tmp_path):
    outputs = []
    for save in [str.encode, *SAVINGS.values()]:
        (tmp_path / "script").write_bytes(save("# note\nbreak tile.dma\ncontinue\nprint a[0 +: 4]\n"))
        session = sdla("debug", root / "examples/vector_add.npl", "--script", tmp_path / "script")["session"]
        outputs.append([entry["output"] for entry in session])
    assert len(outputs[0]) == 3 and all(each == outputs[0] for each in outputs)

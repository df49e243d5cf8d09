"""What earlier releases stored still opens, and what was written against them still works."""

import json
import pathlib
import shutil
import sqlite3

import pytest
from fixtures.make_release import flags_of, functions_of, key_paths, words_of

RELEASES = sorted((pathlib.Path(__file__).parents[1] / "fixtures/releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, fixtures, tmp_path):
    (tmp_path / "models").symlink_to(fixtures / "models")
    return shutil.copytree(request.param, tmp_path / "releases/copy")


@pytest.fixture
def interface(stored):
    return json.loads((stored / "interface.json").read_text())


def test_flags_and_c_functions_remain(sdla, root, interface):
    flags = flags_of(sdla("help"))
    for command, released in interface["flags"].items():
        assert set(released.split()) <= set(flags[command].split()), command
    assert interface["functions"] and set(interface["functions"]) <= set(functions_of(root))


def test_stored_files_open_and_results_keep_their_keys(sdla, stored, interface):
    for command, keys in interface["keys"].items():
        result = json.loads(sdla.text(*words_of(command), cwd=stored))
        assert set(keys.split("|")) - key_paths(result) == set(), command
        assert interface["values"][command].items() <= result.items(), command


def test_a_sweep_database_keeps_its_rows(sdla, stored):
    def rows():
        return set(sqlite3.connect(stored / "sweep.db").execute("SELECT key, point, result FROM results"))

    before = rows()
    sdla.text(*words_of("sweep --vary clock=3GHz --db sweep.db -- op gemm --m 64 --n 64 --k 64"), cwd=stored)
    assert len(before) == 2 and before < rows()

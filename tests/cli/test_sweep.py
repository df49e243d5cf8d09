"""`sweep`: its points, its database, its front, and MPI."""

import contextlib
import csv
import itertools
import json
import random
import signal
import sqlite3
import subprocess
import time

import pytest

GEMM = ("op", "gemm", "--m", 256, "--n", 512, "--k", 512)
GRID = ("--vary", "cluster.tiles=2,9", "--vary", "clock=1GHz,2GHz,3GHz")


def rows_of(database, query):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


def test_a_point_is_the_command_run_alone(sdla):
    swept = sdla("sweep", "--vary", "m=1,300", "--vary", "dram.bandwidth=1TB/s,2TB/s", "--", "op", "gemm", *GEMM[4:])
    points = [{"m": m, "dram.bandwidth": rate} for m, rate in itertools.product(("1", "300"), ("1TB/s", "2TB/s"))]
    assert [each["point"] for each in swept["results"]] == points
    assert swept["results"][2]["result"] == sdla("op", "gemm", *GEMM[4:], "--m", 300, "--set", "dram.bandwidth=1TB/s")


def test_a_failed_point_does_not_fail_the_sweep(sdla):
    swept = sdla("sweep", "--vary", "dram.capacity=1kB,1GB,many", "--", *GEMM)
    assert "does not fit" in swept["results"][0]["error"]
    assert "many" in swept["results"][2]["error"]
    assert (swept["failed_points"], [each["index"] for each in swept["pareto"]["front"]]) == (2, [1])
    assert "the first error, at point 1" in sdla.text("sweep", "--vary", "dram.capacity=1kB", "--", *GEMM)


def test_ranges_and_samples(sdla):
    grid = ("--vary", "clock=1GHz..2GHz:5", "--vary", "cluster.tiles=1..4:9")
    whole = [each["point"] for each in sdla("sweep", *grid, "--", *GEMM)["results"]]
    assert [point["clock"] for point in whole[::4]] == ["1 GHz", "1.25 GHz", "1.5 GHz", "1.75 GHz", "2 GHz"]
    assert [point["cluster.tiles"] for point in whole[:4]] == ["1", "2", "3", "4"]
    draws = [sdla("sweep", *grid, "--sample", 7, "--seed", seed, "--", *GEMM)["results"] for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert len({whole.index(each["point"]) for each in draws[0]}) == 7


def test_a_table_as_a_spreadsheet_saves_it(sdla, tmp_path):
    table = tmp_path / "points.csv"
    table.write_text("Designs\r\nM;dram.efficiency;Note\r\n16;0,5;slow\r\n32;;as it is\r\n", encoding="utf-16")
    swept = sdla("sweep", "--points", table, "--vary", "no_fuse=true,false", "--", *GEMM)
    assert [tuple(each["point"].values()) for each in swept["results"]] == [
        ("16", "0.5", "true"),
        ("16", "0.5", "false"),
        ("32", None, "true"),
        ("32", None, "false"),
    ]
    assert swept["results"][3]["result"]["flop"] == 2 * 32 * 512 * 512
    assert "column 'Note'" in swept["warnings"][0]


def test_the_front_is_what_nothing_beats(sdla):
    grid = (*GRID, "--vary", "tile.sram.size=1MiB,3MiB")
    swept = sdla("sweep", *grid, "--pareto", "time_s,power_limit_w,max:peak_fraction.compute", "--", *GEMM)
    scores = [
        (each["result"]["time_s"], each["power_limit_w"], -each["result"]["peak_fraction"]["compute"])
        for each in swept["results"]
    ]
    unbeaten = [not any(b != a and all(map(float.__le__, b, a)) for b in scores) for a in scores]
    assert [each["on_front"] for each in swept["results"]] == unbeaten
    assert 1 < sum(unbeaten) < len(scores)


def test_area_power_and_price_follow_the_fields(sdla):
    same, larger = sdla("sweep", "--vary", "tile.sram.size=3MiB,4MiB", "--", *GEMM)["results"]
    assert (same["area_mm2"], same["power_limit_w"], same["price_dollars"]) == (820, 750, 15000)
    # By the table of docs/sweeps.md. Of the formats, MXFP8 needs the largest tensor unit.
    depth = 32 * (8.25 / 16) ** 2
    tile = 1 + 0.0006 * 1024 * depth + 0.002 * 384 + 0.5 * 3 * 1.048576
    path = next(field for field in sdla("show", "chip", "maia200")["fields"] if field["key"] == "cluster.bandwidth")
    modelled = 150 + 12 * 7 + 4 * (9 * tile + 0.5 * 35 * 1.048576 + 2 * path["value"] / 1e12)
    ratio = 1 + 36 * 0.5 * 1.048576 / modelled
    assert larger["area_mm2"] == pytest.approx(820 * ratio)
    assert larger["power_limit_w"] == pytest.approx(750 * (0.75 * ratio + 0.25))
    assert larger["price_dollars"] == pytest.approx(15000 * (0.55 * ratio + 0.45))
    scaled = sdla("sweep", "--vary", "tile.sram.size=4MiB", "--scale-costs", "--", *GEMM)["results"][0]["result"]
    assert scaled["time_s"] == larger["result"]["time_s"]
    assert scaled["energy_j"] > larger["result"]["energy_j"]


def test_results_are_reused_only_for_the_same_inputs(sdla, tmp_path):
    chip = tmp_path / "mine.yaml"
    chip.write_text("format_version: 1\nbase: maia200\n")
    sweep = ("sweep", *GRID, "--db", tmp_path / "sweep.db", "--", *GEMM, "--chip", chip)
    first, again = sdla(*sweep), sdla(*sweep)
    assert (first["reused_points"], again["reused_points"]) == (0, 6)
    assert first["results"] == again["results"]
    assert sdla(*sweep[:-2], "--chip", chip, "--dtype", "fp8", "--threads", 1)["reused_points"] == 0
    chip.write_text("format_version: 1\nbase: maia200\nclusters: {value: 2, basis: assumed}\n")
    assert sdla(*sweep)["reused_points"] == 0
    query = "SELECT count(*) FROM results WHERE point ->> '$.\"cluster.tiles\"' = '9' AND result ->> '$.time_s' > 0"
    assert rows_of(tmp_path / "sweep.db", query) == [(9,)]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_resumes_to_the_same_results(sdla, tmp_path, ending):
    database = tmp_path / "sweep.db"
    log = tmp_path / "sweep.db-wal"
    points = ("--vary", "m=100..400:150", "--vary", "clusters=2,4")
    command = ("--", "op", "gemm", *GEMM[4:])
    words = [sdla.path, "sweep", *points, "--db", database, *map(str, command)]
    moment = random.Random(ending).randrange(200_000, 600_000)  # in bytes of the database's log
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and (not log.exists() or log.stat().st_size < moment):
            time.sleep(0.001)
        process.send_signal(ending)
    resumed = sdla("sweep", *points, "--db", database, *command)
    assert process.returncode == -ending
    assert 0 < resumed["reused_points"] < 300
    assert resumed["results"] == sdla("sweep", *points, "--threads", 1, *command)["results"]


def test_three_mpi_ranks_give_the_same_results(sdla, tmp_path, monkeypatch):
    # The plug-ins that MPICH loads keep memory to the end, which a sanitized build would report.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    words = ["sweep", *GRID, "--vary", "dram.capacity=1kB,1GB", "--db", tmp_path / "sweep.db", "--", *GEMM]

    def on_ranks():
        command = ["mpirun.mpich", "-n", "3", sdla.path, "sweep", "--json", *map(str, words[1:])]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300).stdout)

    first, again = on_ranks(), on_ranks()
    assert (first["reused_points"], again["reused_points"]) == (0, 6)
    assert first["results"] == again["results"] == sdla(*words[:7], "--", *GEMM)["results"]
    mistaken = ["mpirun.mpich", "-n", "3", sdla.path, "sweep", *GRID, "--pareto", "speed", "--", *map(str, GEMM)]
    assert subprocess.run(mistaken, check=False, capture_output=True, timeout=300).returncode == 2


def test_the_table_has_every_point_and_no_formula(sdla, tmp_path):
    table, report = tmp_path / "out.csv", tmp_path / "out.html"
    varied = ("--vary", 'chip==HYPERLINK("<b>x"),maia200', "--vary", "m=1..60:60")
    summary = sdla.text("sweep", *varied, "--csv", table, "--report", report, "--", *GEMM)
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert "120 points: 0 from the database, 60 failed" in summary
    assert rows[0]["chip"] == '\'=HYPERLINK("<b>x")'
    assert [int(row["flop"]) for row in rows[60:]] == [2 * m * 512 * 512 for m in range(1, 61)]
    assert "time_s against area_mm2" in report.read_text()
    assert "<b>x" not in report.read_text()


def test_other_files_are_left_alone(sdla, tmp_path):
    text, other, later = tmp_path / "notes.txt", tmp_path / "other.db", tmp_path / "later.db"
    text.write_text("not a database, and long enough to be told from one\n" * 9)
    rows_of(other, "CREATE TABLE mine (a)")
    sdla("sweep", *GRID, "--db", later, "--", *GEMM)
    rows_of(later, "PRAGMA user_version = 2")
    for path, cause in ((text, "not a database"), (other, "not a sweep's"), (later, "format version 2")):
        before = path.read_bytes()
        assert cause in sdla.refused("sweep", *GRID, "--db", path, "--", *GEMM)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "naming"),
    [
        (("--vary", "dram.bandwith=1TB/s", "--", *GEMM), "dram.bandwidth"),
        (("--vary", "m=1", "--vary", "m=2", "--", *GEMM), "varied twice"),
        (("--vary", "m=1,,2", "--", *GEMM), "empty"),
        (("--vary", "m=1..9", "--", *GEMM), "1..9:5"),
        (("--", *GEMM), "--vary"),
        (("--vary", "m=1", *GEMM), "belongs to `op`, put `--` before"),
        (("--vary", "m=1", "--", *GEMM, "--db", "a.db"), "--db is the sweep's own, so it goes before the `--`"),
        (("--vary", "m=1", "--", *GEMM, "--sample=1"), "--sample is the sweep's own"),
        (("--vary", "m=1", "--", *GEMM, "--report", "a.html"), "--report is the sweep's own"),
        (("--vary", "m=1", "--", *GEMM, "--colour"), "--colour"),
        (("--vary", "m=1", "--", *GEMM, "--trace", "t.json"), "same file"),
        (("--vary", "m=1", "--pareto", "speed", "--", *GEMM), "no number 'speed'"),
        (("--vary", "m=1", "--csv", "/no/such/folder/a.csv", "--", *GEMM), "/no/such/folder"),
        (("--vary", "m=1..999:999", "--vary", "n=1..999:999", "--", *GEMM), "998001 points (of a grid of 999 x 999)"),
    ],
)
def test_mistakes_are_named(sdla, words, naming):
    assert naming in sdla.refused("sweep", *words)


def test_a_mistaken_objective_stops_the_sweep_at_its_first_point(sdla, tmp_path):
    options = ["--pareto", "speed", "--threads", 1, "--db", tmp_path / "a.db"]
    assert "no number 'speed'" in sdla.refused("sweep", *GRID, *options, "--", *GEMM)
    assert rows_of(tmp_path / "a.db", "SELECT count(*) FROM results") == [(1,)]


def test_one_file_under_two_spellings_is_not_overwritten(sdla, tmp_path):
    (tmp_path / "points.csv").write_text("m\n1\n")
    for options in (["--csv", "./points.csv"], ["--db", "new", "--csv", tmp_path / "new"]):
        assert "both name" in sdla.refused("sweep", "--points", "points.csv", *options, "--", *GEMM, cwd=tmp_path)
    assert (tmp_path / "points.csv").read_text() == "m\n1\n"


def test_a_point_with_findings_says_so_under_distinct_headings(sdla, root, tmp_path):
    swept = ["exec", root / "examples/faulty/limit.npl", "--max-instructions", 9]
    assert "limit of 9 " in sdla.text("sweep", "--vary", "clock=1GHz", "--csv", tmp_path / "a.csv", "--", *swept)
    assert "limit of 9 " in next(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))["error"]
    sdla("sweep", "--vary", "m=1", "--csv", tmp_path / "a.csv", "--", *GEMM)
    headings = next(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert len(set(headings)) == len(headings) and "result.power_limit_w" in headings


def test_a_flag_is_varied_by_its_alias_too(sdla, fixtures):
    swept = sdla("sweep", "--vary", "tensor-parallel-size=2", "--", "estimate", fixtures / "models/llama")
    assert swept["results"][0]["result"]["inputs"]["tp"] == 2


def test_several_parameters_of_a_kernel_make_a_grid(sdla, root):
    kernel = ("exec", root / "examples/gemm.npl")
    results = sdla("sweep", "--vary", "define.BK=64,128", "--vary", "define.STAGES=2..3:2", "--", *kernel)["results"]
    assert len({each["result"]["time_s"] for each in results}) > 2
    assert results[2]["point"] == {"define.BK": "128", "define.STAGES": "2"}
    alone = sdla(*kernel, "--define", "BK=128", "--define", "STAGES=2")["time_s"]
    spelled_out = sdla("sweep", "--vary", "define=BK=128", "--vary", "define.STAGES=2", "--", *kernel)["results"]
    assert results[2]["result"]["time_s"] == spelled_out[0]["result"]["time_s"] == alone
    assert "define.BK=4,8" in sdla.refused("sweep", "--vary", "BK=64", "--", *kernel)
    assert "neither a flag" in sdla.refused("sweep", "--vary", "define.BK=64", "--", *GEMM)


def test_plans_are_ranked_by_the_cost_of_their_winner(sdla, fixtures):
    load = ("--count", 3, "--input-len", 8, "--output-len", 3, "--tpot", "1s", "--max-chips", 1)
    pareto = sdla("sweep", "--vary", "rate=5,50", "--", "plan", fixtures / "models/llama", *load)["pareto"]
    assert [each["point"] for each in pareto["front"]] == [{"rate": "50"}]

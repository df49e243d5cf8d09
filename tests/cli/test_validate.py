"""`validate`: published figures, tables of measurements, fits, and the known error that results carry."""

import json
import random
import re
import statistics

import pytest

CLAIMS = """
experiments:
  - chip: maia200
    command: op gemm --n 512 --k 512
    over: [--m 1, --m 64, --m 4096]
    claims:
      - {name: most, published: 1e9, role: predicted, value: flop}
      - {name: least, published: 1e9, role: fitted, value: flop / 2, take: lowest, where: [inputs.m >= 2]}
      - {name: floor, published: 1e9, role: predicted, value: flop, at_least: true}
      - {name: first, published: 1e6, role: unresolved, value: flop, take: first_reaching}
  - chip: h100
    command: op gemm --m 8 --n 8 --k 8
    baseline: op gemm --m 2 --n 8 --k 8
    claims: [{name: ratio, published: 5, role: predicted, value: flop / baseline.flop}]
"""


def write(path, text):
    path.write_text(text)
    return path


def test_claims_read_their_runs(sdla, tmp_path):
    path = write(tmp_path / "claims.yaml", CLAIMS)
    most, least, floor, first, ratio = sdla("validate", "--claims", path)["claims"]
    assert most["simulated"] == 2 * 4096 * 512 * 512
    assert most["error"] == pytest.approx(1.147483648)
    assert sdla(*most["command"].split())["flop"] == most["simulated"]
    assert (least["simulated"], least["role"]) == (64 * 512 * 512, "fitted")
    assert floor["error"] == 0
    assert first["error"] is None
    assert [point["first_reaching"] for point in first["sweep"]] == [False, True, False]
    assert (ratio["simulated"], ratio["error"]) == (4, pytest.approx(-0.2))
    assert [claim["name"] for claim in sdla("validate", "--claims", path, "--chip", "h100")["claims"]] == ["ratio"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("role: fitted", "role: tuned", "claims.yaml:8:45: role is 'tuned'"),
        ("flop / 2", "flop/2", "no number 'flop/2'"),
        ("flop / 2", "flop + 2", "joined by * and /"),
        ("inputs.m >= 2", "inputs.m > 2", "compares with <= or >="),
        ("inputs.m >= 2", "inputs.m >= 9999", "no run meets"),
        ("published: 5, ", "", "'published' is missing"),
        ("--m 64", "--m 0", "--m: '0' is too small"),
        ("--m 64", "--m 64 --trace t.json", "may not write files"),
        ("--m 64", "--m 64 --report=r.html", "may not write files"),
        ("op gemm --n 512 --k 512", "validate", "a claim's command is op"),
        ("experiments:", "format_version: 2\nexperiments:", "a later version needs a later sdla"),
    ],
)
def test_bad_claims_are_named(sdla, tmp_path, old, new, message):
    path = write(tmp_path / "claims.yaml", CLAIMS.replace(old, new))
    assert message in sdla.refused("validate", "--claims", path, cwd=tmp_path)


def test_maia_meets_its_published_figures(sdla, root, tmp_path):
    """The whole sweep takes too long for a test, so a few of its shapes stand in."""
    shapes = "[--m 1 --n 152064 --k 3584, --m 65536 --n 53248 --k 16384]"
    path = write(tmp_path / "few.yaml", (root / "claims/maia200.yaml").read_text().replace("model_gemms", shapes))
    claims = {claim["name"]: claim for claim in sdla("validate", "--claims", path)["claims"]}
    assert claims["BF16 GEMM, best share of peak"]["simulated"] >= 0.98
    assert claims["BF16 GEMM, best share of bandwidth"]["simulated"] == pytest.approx(0.514, abs=0.03)
    assert abs(claims["FP8 attention, 4 query heads to a KV head"]["error"]) <= 0.25
    assert [claim["role"] for name, claim in claims.items() if "GEMM" in name].count("fitted") == 1
    assert claims["Qwen 2.5 7B decode at 16,384 tokens, unfused"]["sweep"][0]["simulated"] < 464


def test_the_manuals_claim_runs(sdla, root, tmp_path):
    example = re.search(r"(?s)```yaml\n(.*?)```", (root / "docs/validation.md").read_text())[1]
    assert abs(sdla("validate", "--claims", write(tmp_path / "a.yaml", example))["claims"][0]["error"]) < 0.1


def measure(sdla, path, count, *chip):
    """Writes a table of GEMMs whose latencies are simulated on a chip."""
    draw = random.Random(count)
    rows = [",".join(str(2 ** draw.randint(low, 13)) for low in (0, 6, 6)) for _ in range(count)]
    costs = sdla("op", "gemm", "--shapes", write(path, "\n".join(["m,n,k", *rows])), *chip)["results"]
    timed = [f"{row},{cost['time_s'] * 1e6:.6f}" for row, cost in zip(rows, costs, strict=True)]
    return write(path, "\n".join(["m,n,k,latency_us", *timed]))


def test_errors_are_those_of_op_on_each_row(sdla, tmp_path):
    table = measure(sdla, tmp_path / "gemm.csv", 21, "--chip", "a100")
    result = sdla("validate", "--chip", "h100", "--measurements", table)
    times = [cost["time_s"] for cost in sdla("op", "gemm", "--chip", "h100", "--shapes", table)["results"]]
    measured = [float(line.split(",")[3]) / 1e6 for line in table.read_text().splitlines()[1:]]
    errors = [abs(time / real - 1) for time, real in zip(times, measured, strict=True)]
    assert [row["simulated_s"] for row in result["results"]] == times
    assert result["mean_error"] == pytest.approx(statistics.mean(errors))
    assert result["median_error"] == pytest.approx(statistics.median(errors))
    assert result["p90_error"] == pytest.approx(statistics.quantiles(errors, n=10, method="inclusive")[8])


def test_attention_tables_are_told_by_their_columns(sdla, tmp_path):
    table = write(tmp_path / "a.csv", "Batch;Q Len;KV Len;heads;kv_heads;head_dim;latency_us\n2;64;64;8;2;64;12,5\n")
    [row] = sdla("validate", "--chip", "h100", "--dtype", "fp8", "--measurements", table)["results"]
    flags = ("--batch=2", "--q-len=64", "--kv-len=64", "--heads=8", "--kv-heads=2", "--head-dim=64", "--dtype=fp8")
    assert row["measured_s"] == 12.5e-6
    assert row["simulated_s"] == sdla("op", "attention", "--chip", "h100", *flags)["time_s"]


def test_the_roofline_recovers_its_own_formula(sdla, tmp_path):
    peak = sdla("show", "chip", "h100")["peak_flop_per_s"]["bf16"]
    lines = ["m,n,k,latency_us"]
    for m, n, k in ((m, n, 4096) for m in (1, 16, 2048, 8192) for n in (64, 1024, 16384)):
        time_s = 3e-6 + max(2 * m * n * k / (0.6 * peak), 2 * (m * k + n * k + m * n) / (0.9 * 3.35e12))
        lines.append(f"{m},{n},{k},{time_s * 1e6}")
    [table] = sdla("validate", "--chip", "h100", "--measurements", write(tmp_path / "r.csv", "\n".join(lines)))[
        "tables"
    ]
    found = [table["roofline"][key] for key in ("launch_s", "compute_efficiency", "dram_efficiency")]
    assert found == pytest.approx([3e-6, 0.6, 0.9], rel=0.01)


TRUTH = {"dram.efficiency": 0.6, "control.launch": 4e-6, "power.clock_share": 0.7}
FREE = [f"--free={key}" for key in TRUTH]


def test_a_fit_recovers_the_chip_that_made_the_rows(sdla, tmp_path):
    table = measure(sdla, tmp_path / "gemm.csv", 60, "--chip=h100", *(f"--set={k}={v}" for k, v in TRUTH.items()))
    result = sdla("validate", "--chip=h100", "--measurements", table, "--fit", *FREE, "-o", tmp_path / "mine.yaml")
    assert result["mean_error"] < 0.02 < 0.2 < result["fit"]["mean_error_before"]
    chip = sdla("show", "chip", tmp_path / "mine.yaml")
    fields = {field["key"]: field for field in chip["fields"]}
    assert {key: fields[key]["value"] for key in TRUTH} == pytest.approx(TRUTH, rel=0.03)
    assert {(fields[key]["basis"], fields[key]["note"]) for key in TRUTH} == {("fitted", "on gemm")}
    assert chip["known_error"]["gemm"]["mean_error"] == pytest.approx(result["mean_error"], rel=0.01)
    again = sdla("validate", "--chip", tmp_path / "mine.yaml", "--measurements", table)
    assert [row["simulated_s"] for row in again["results"]] == [row["simulated_s"] for row in result["results"]]


def test_a_fit_never_sees_the_rows_that_judge_it(sdla, tmp_path):
    table = measure(sdla, tmp_path / "gemm.csv", 12, "--chip=a100")
    command = ("validate", "--chip=h100", "--measurements", table, "--fit", *FREE)
    first = sdla(*command)
    header, *lines = table.read_text().splitlines()
    spoilt = [
        line if row["fitted_on"] else line.rsplit(",", 1)[0] + ",1e9"
        for line, row in zip(lines, first["results"], strict=True)
    ]
    write(table, "\n".join([header, *spoilt]))
    second = sdla(*command)
    assert second["fit"]["fields"] == first["fit"]["fields"]
    assert (second["rows"], second["median_error"]) == (6, pytest.approx(1, abs=1e-4))


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("m,n,k,latency_us\n1,2,3,4\n1,2,3,fast\n", "", "t.csv:3: column 4"),
        ("m,n,k,latency_us\n1,2,3,0\n", "", "too small"),
        ("m,n,k,latency_us\n1,2,3,\n", "", "t.csv:2"),
        ("m,n,k\n1,2,3\n", "", "latency_us"),
        ("size,latency_us\n1,2\n", "", "no operator's"),
        ("m,n,k,latency_us\n1,2,3,4\n", "--fit", "two rows at least"),
        ("m,n,k,latency_us\n1,2,3,4\n", "-o out.yaml", "--output needs --fit"),
        ("m,n,k,latency_us\n1,2,3,4\n1,2,3,4\n", "--fit --free clusters", "clusters cannot be fitted"),
        ("m,n,k,latency_us\n1,2,3,4\n1,2,3,4\n", "--fit --free price", "no row's time depends"),
        ("m,n,k,latency_us\n1,2,3,4\n1,2,3,4\n", "--fit --free dram.latnecy", "did you mean 'dram.latency'"),
        ("m,n,k,latency_us\n1,2,3,4\n1,2,3,4\n", "--fit --free dram.latency --free clock", "give more rows"),
    ],
)
def test_bad_tables_and_fits_are_explained(sdla, tmp_path, text, flags, message):
    table = write(tmp_path / "t.csv", text)
    assert message in sdla.refused("validate", "--measurements", table, *flags.split(), cwd=tmp_path)


def test_a_table_may_come_through_a_pipe(sdla):
    result = sdla("validate", "--measurements", "/dev/stdin", input="m,n,k,latency_us\n64,32,16,2\n")
    (row,) = result["results"]
    assert row["measured_s"] == 2e-6
    assert row["simulated_s"] == sdla("op", "gemm", "--m=64", "--n=32", "--k=16")["time_s"]


def test_results_say_what_error_is_known(sdla):
    gemm = ("op", "gemm", "--m=8", "--n=8", "--k=8", "--chip")
    assert 0 < sdla(*gemm, "h100")["known_error"]["GEMM"]["mean_error"] <= 0.08
    assert "known error of h100: " in sdla.text(*gemm, "h100")
    assert "before --set" in sdla(*gemm, "h100", "--set=clock=1GHz")["known_error"]["GEMM"]["note"]
    assert sdla(*gemm, "h200")["known_error"] is None
    assert "error of h200: unknown" in sdla.text(*gemm, "h200")


@pytest.mark.parametrize(
    ("chip", "tflops", "bandwidth"),
    [("a100", 312, 2.039e12), ("h100", 989, 3.35e12), ("b200", 2250, 8e12), ("blackhole", 359.4, 512e9)],
)
def test_chips_have_their_datasheets_peaks_and_few_fitted_numbers(sdla, chip, tflops, bandwidth):
    shown = sdla("show", "chip", chip)
    assert shown["peak_flop_per_s"]["bf16"] == pytest.approx(tflops * 1e12, rel=0.001)
    assert shown["dram_bytes_per_s"] == bandwidth
    assert 1 <= sum(field["basis"] == "fitted" for field in shown["fields"]) <= 16


def test_h200_is_h100_with_other_memory(sdla):
    h100, h200 = ({json.dumps(f): f["key"] for f in sdla("show", "chip", chip)["fields"]} for chip in ("h100", "h200"))
    assert {h200[field] for field in h200.keys() - h100.keys()} == {"dram.bandwidth", "dram.capacity"}


def test_the_manual_quotes_each_chips_known_error(sdla, root):
    rows = re.findall(
        r"(?m)^\|(?: `(\w+)`)? \| ([\w ]+) \| \d+ \| ([\d.]+)% \|", (root / "docs/validation.md").read_text()
    )
    assert len(rows) >= 10
    chip = ""
    for named, table, percent in rows:
        chip = named or chip
        assert sdla("show", "chip", chip)["known_error"][table]["mean_error"] == pytest.approx(float(percent) / 100)

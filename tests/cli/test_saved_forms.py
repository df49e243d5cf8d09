"""Tables, traces, configs and chip files as people save them give the right values, or a message with the cause."""

import csv
import gzip
import io
import json
import zipfile

import pytest

SHAPES = "name,m,n,k\nup,1,2048,64\ndown,3,64,4096\n"
HEADER = "timestamp,input_tokens,output_tokens\n"
LINES = [
    {"timestamp": 0, "input_length": 600, "output_length": 2, "hash_ids": [7, 8]},
    {"timestamp": 1500, "input_length": 700, "output_length": 3, "hash_ids": [7, 9]},
]
JSON_LINES = "".join(json.dumps(line) + "\n" for line in LINES)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="saved.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def serving(saved, tmp_path):
    """The command that serves a trace, and writes rows.csv."""
    shape = {"model_type": "llama", "hidden_size": 64, "intermediate_size": 64, "vocab_size": 64}
    model = saved(json.dumps(shape | {"num_hidden_layers": 1, "num_attention_heads": 1}), "model.json")
    return lambda trace: ("serving", model, "--requests", saved(trace), "--csv", tmp_path / "rows.csv")


def column(tmp_path, name):
    return [float(row[name]) for row in csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())]


def times(*moments):
    return HEADER + "".join(f'"{moment}",8,1\n' for moment in moments)


def workbook():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


TABLES = {
    "gzip": gzip.compress(SHAPES.encode()),
    "joined gzip": gzip.compress(SHAPES[:24].encode()) + gzip.compress(SHAPES[24:].encode()) + bytes(9),
    "utf-32": SHAPES.encode("utf-32"),
    "windows-1252": "sep=;\r\nname;m;n;k\r\nmontée;1;2\xa0048;64\r\nbas;3;64;4\u2019096\r\n".encode("cp1252"),
    "stray byte": "name;m;n;k\né;1;2\xa0048;64\n".encode() + b"\xe9;3;64;4096\n",
    "shift-jis": SHAPES.replace("up", "上、").encode("shift-jis"),
    "joined with marks": "\ufeffm,n,k\n1,2048,64\n\ufeffm,n,k\n3,64,4096\n",
    "markdown": "| m | n | k |\n|--:|--:|--:|\n| 1 | 2048 | 64 |\n| 3 | 64 | 4096 |\n",
    "psql": " m |  n   |  k\n---+------+----\n 1 | 2048 | 64\n 3 | 64 | 4096\n(2 rows)\n",
    "units": "m,n,k\n[tokens],-,count\n1,2048,64\n3,64,4096\n",
    "numbers": 'm,n,k,\n"1",2.048E+03,64.0,\n3.0E+00,"64","4,096.00",\n',
    "sum and footer": SHAPES + "Summe,4,2112,4160\nAverage,2,1056,2080\n,,,\nSource: our own runs,,,\n",
    "total last": "k,n,m,name\n64,2048,1,up\n4096,64,3,down\n4160,2112,4,Total\n",
    "total in a text column": "dtype,m,n,k\nbf16,1,2048,64\nbf16,3,64,4096\nTotal,,,4160\n",
}


@pytest.mark.parametrize("form", TABLES)
def test_tables_give_the_same_shapes(sdla, saved, form):
    results = sdla("op", "gemm", "--shapes", saved(TABLES[form]))["results"]
    assert [[each["shape"][key] for key in "mnk"] for each in results] == [[1, 2048, 64], [3, 64, 4096]]


def test_a_row_named_sum_is_kept_unless_it_is_one(sdla, saved):
    assert sdla("op", "gemm", "--shapes", saved(SHAPES + "sum,4,64,64\n"))["results"][2]["shape"]["n"] == 64


@pytest.mark.parametrize(
    ("table", "rows", "warning"),
    [
        ("name,m,n,k\na,8,8,8\nb,8,8,8\nmean,8,8,8\nc,1,8,8\n", [8, 8, 8, 1], None),
        ("m,n,k,note\n4,8,8,small\n12,8,8,large\n8,8,8,average\n", [4, 12, 8], None),
        ("m,n,k,id\n8,8,128,001\n", [8], None),
        ("name,m,n,k\nmin,4,8,8\nmax,12,8,8\nmean,8,8,8\n", [4, 12], ":4: this row is left out: it sums up"),
        ("name,m,n,k\na,4,8,8\nup 5 8 8\nup 6 8 8\n", [4], ":3: this row is left out, with 1 more: it has one cell"),
        ("m,n,k\n1,8,8\nm,n,k,dtype\n2,8,8,fp8\n", [2], ":2: this row is left out: it is above the header"),
        ("name,m,n,k\na,1,8,8\ntotal,2,8,8\nb,4,8,8\n", [1, 4], ":3: this row is left out: it is labelled as a total"),
        ("name,m,n,k\na,1,8,8\nSubtotal,1,8,8\nGrand total,1,8,8\n", [1], None),
    ],
    ids=range(8),
)
def test_no_row_of_data_is_lost_in_silence(sdla, saved, table, rows, warning):
    result = sdla("op", "gemm", "--shapes", saved(table))
    assert [each["shape"]["m"] for each in result["results"]] == rows
    assert [warning in each for each in result["warnings"]] == [True] * bool(warning)


def test_every_reader_of_tables_says_what_it_left_out(sdla, saved, serving):
    layers = "Layer,M,N,K\na,8,8,8\nb;8;8;8\n"
    assert ":3: this row" in sdla("estimate", saved(layers))["warnings"][0]
    assert ":3: this row" in sdla(*serving(HEADER + "0,8,1\nNov 16 2023 18:00:05\n"))["warnings"][0]
    assert (
        ":3: this row" in sdla("sweep", "--points", saved("m,n,k\n8,8,8\nor 4 4\n"), "--", "op", "gemm")["warnings"][0]
    )


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("name,m,n,k,latency_us\na,1,1,1,5\nup proj;1;1;1;5\n", ":3: column 2 (m): the cell is empty"),
        (workbook(), "save the sheet as CSV"),
        (gzip.compress(SHAPES.encode())[:-9], "cut short"),
        (gzip.compress(SHAPES.encode())[:-8] + bytes(8), "damaged"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("m,n,k,latency_us,\n1,1,024,64,5\n", ":2: column 2 (n): '1,024' may be one number or two"),
        ("m,n,k,latency_us\n-,-,-,ms\n1,1,1,5\n", ":2: column 1 (m): '-' is not a number"),
        ("dtype,m,n,k,latency_us\nbf16,1,1,1,5\nbf16\n", ":3: column 2 (m): the cell is empty"),
    ],
    ids=range(8),
)
def test_tables_in_doubt_are_refused_with_the_cause(sdla, saved, table, cause):
    assert cause in sdla.refused("validate", "--measurements", saved(table))


@pytest.mark.parametrize(
    ("heading", "meant"),
    [("Strides", "stride"), ("pad", "padding"), ("dtpye", "dtype"), ("Data Type", "dtype"), ("note", None)],
)
def test_an_ignored_column_that_resembles_an_absent_one_gets_a_warning(sdla, saved, heading, meant):
    path = saved(f"height,width,channels,filters,kernel,{heading}\n8,8,8,8,3,2\n")
    warning = f"{path}: the column '{heading}' is ignored; if it gives --{meant}, name it {meant}"
    assert sdla("op", "conv", "--shapes", path)["warnings"] == [warning] * bool(meant)


def test_a_layer_table_says_which_cells_it_cannot_follow(sdla, saved):
    path = saved("Layer,M,N,K,Groups,Batch\na,8,8,8,1,1\nb,8,8,8,1,4\nc,8,8,8,1,4\n")
    assert sdla("estimate", path)["warnings"] == [f"{path}:3: a layer table's Batch is ignored; use --batch"]
    assert "a layer table's name ends in .csv" in sdla.refused("estimate", saved(path.read_text(), "layers.txt"))


@pytest.mark.parametrize(
    "table", ["Layer,M,N,K,Data Type,Precision\na,8,8,8,,\n", "M,N,K,Padding\ncount,count,count,px\n8,8,8,0\n"]
)
def test_columns_that_are_only_warned_of_spoil_no_layer_table(sdla, saved, table):
    assert sdla("estimate", saved(table))["flop"] == 2 * 8**3


@pytest.mark.parametrize("heading", ["latency_ms", "Time"])
def test_measurements_without_the_latency_are_told_what_they_have(sdla, saved, heading):
    message = sdla.refused("validate", "--measurements", saved(f"m,n,k,{heading}\n8,8,8,2\n"))
    assert f":1: the header has no column 'latency_us', but one named '{heading}'" in message


def test_measurements_take_their_own_unit(sdla, saved):
    table = "m;n;k;Latency (µs)\n-;-;-;µs\n8;8;8;5,5\n".encode("cp1252")
    assert sdla("validate", "--measurements", saved(table))["results"][0]["measured_s"] == pytest.approx(5.5e-6)


@pytest.mark.parametrize(
    "header",
    [
        "name,input_height,input_width,kernel_h,kernel_w,in_channels,out_channels,stride,,",
        "Layer name,IFMAP Height,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides,Filters,Stride",
    ],
)
def test_layer_tables_take_other_names_but_prefer_their_own(sdla, saved, header):
    table = gzip.compress(f"{header}\nentrée,9,9,3,3,4,8,2,99,99\n".encode("cp1252"))
    result = sdla("estimate", saved(table, "layers.csv.gz"), "--profile")
    assert result["flop"] == 2 * (4 * 4) * (3 * 3 * 4) * 8
    assert "entrée" in json.dumps(result, ensure_ascii=False)


@pytest.mark.parametrize(
    ("moments", "gaps_s"),
    [
        (("12/11/2023 23:59:59", "13/11/2023 00:00:01"), [0, 2]),
        (("11/12/2023 11:59:59 PM", "11/13/2023 12:00:01 AM"), [0, 2]),
        (("01/02/2024 10:00:00", "01/02/2024 10:00:02"), [0, 2]),
        (("01/02/2024 10:00:00", "01/03/2024 10:00:00", "01/13/2024 10:00:00"), [0, 86400, 11 * 86400]),
        (("01.02.2024 23:59:59", "02.02.2024 00:00:01"), [0, 2]),
        (("1700158623000", "1700158625000"), [0, 2]),
        (("10:00:59", "10:01:01"), [0, 2]),
        (("20231116180059500", "20231116180100000"), [0, 0.5]),
    ],
)
def test_the_whole_column_decides_what_dates_mean(sdla, serving, tmp_path, moments, gaps_s):
    assert not sdla(*serving(times(*moments)))["warnings"]
    assert column(tmp_path, "arrived_at") == gaps_s


def test_a_date_may_have_a_column_of_its_own(sdla, serving, tmp_path):
    sdla(*serving(f"Date,{HEADER}2023-11-16,18:17:03,8,1\n2023-11-17,18:17:04,8,1\n"))
    assert column(tmp_path, "arrived_at") == [0, 86401]


@pytest.mark.parametrize("heading", ["time", "arrived_at (ms)", "Arrival Time"])
def test_a_column_that_may_hold_the_times_is_named(sdla, serving, heading):
    assert f"if the column '{heading}' has them" in sdla.refused(*serving(times(0, 5).replace("timestamp", heading)))


def test_unix_times_that_a_spreadsheet_rounded_get_a_warning(sdla, serving):
    assert "arrive in bunches" in sdla(*serving(times("1.70016E+12", "1.70017E+12")))["warnings"][0]
    assert sdla(*serving(times("1.700160001E+09", "1.700160002E+09")))["warnings"] == []


def test_times_without_seconds_get_a_warning(sdla, serving):
    assert "no seconds" in sdla(*serving(times("11/16/2023 18:17", "11/16/2023 18:18")))["warnings"][0]
    assert "no seconds" in sdla(*serving(times("202311161859", "202311161900")))["warnings"][0]


def test_a_spreadsheets_count_of_days_gets_a_warning_whose_remedy_works(sdla, serving, tmp_path):
    words = serving(times("45246.75", "45246.7501"))
    sdla(*words, "--speed-up", sdla(*words)["warnings"][0].split("--speed-up ")[1])
    assert column(tmp_path, "arrived_at") == pytest.approx([0, 8.64], rel=1e-4)
    assert not sdla(*serving(times("45246.75", "45300")))["warnings"]


def test_unix_seconds_among_milliseconds_get_a_warning(sdla, serving):
    trace = JSON_LINES.replace(": 0,", ": 1700000000,").replace("1500", "1700000002")
    assert "--speed-up 0.001" in sdla(*serving(trace))["warnings"][0]


@pytest.mark.parametrize(
    ("trace", "cause"),
    [
        (times("01/02/2024 23:59:59", "02/02/2024 0:00:01"), ":3: '02/02/2024 0:00:01' is ambiguous"),
        (times("13/01/2024", "01/14/2024"), "'01/14/2024' starts with its month, but '13/01/2024' on line 2"),
        (times("23:59:59", "00:00:01"), "on the next day"),
        (times("15:46.7"), "as a spreadsheet shows"),
        (json.dumps(LINES)[:-1], "cut short"),
        (JSON_LINES + JSON_LINES[:30], "saved.csv:3:30: not valid JSON"),
    ],
    ids=range(6),
)
def test_traces_in_doubt_are_refused_with_the_cause(sdla, serving, trace, cause):
    assert cause in sdla.refused(*serving(trace))


TRACES = {
    "array": json.dumps(LINES, indent=2),
    "edited": f"```jsonl\n// by hand\n{JSON_LINES.replace(']}', ',], }, /* }} */')}```\n",
    "keys": JSON_LINES.replace("timestamp", "Timestamp").replace("hash_ids", "hashIds").replace("input_l", "INPUT_L"),
    "numbers": JSON_LINES.replace("600", '"600"').replace("7,", "7.0,").replace("1500", '"1.5e3", "score": NaN'),
    "dates": JSON_LINES.replace(": 0,", ': "2024-01-01T00:00:00Z",').replace("1500", '"1 Jan 2024 0:00:01.5"'),
    "our names": JSON_LINES.replace("timestamp", "arrived_at").replace("1500", "1.5").replace("_length", "_tokens"),
    "windows": gzip.compress(JSON_LINES.replace("\n", "\r\n").encode("utf-16")),
}


@pytest.mark.parametrize("form", TRACES)
def test_json_traces_give_the_same_requests(sdla, serving, tmp_path, form):
    sdla(*serving(TRACES[form]))
    assert (column(tmp_path, "arrived_at"), column(tmp_path, "input_tokens")) == ([0, 1.5], [600, 700])
    assert column(tmp_path, "cached_tokens") == [0, 512]


def test_an_edited_config_reads_as_meant(sdla, saved):
    text = '// ours\n{"Model_Type": "Llama", "HIDDEN_SIZE": 1.024e3, # was 4096\n "_note": "é // , ]",\n}'
    shown = sdla("show", "model", saved(text.encode("cp1252"), "config.json"))
    assert (shown["shape"]["hidden"], shown["warnings"]) == (1024, [])
    assert "double quotes" in sdla.refused("show", "model", saved("{'model_type': 'llama'}", "config.json"))


def test_an_edited_routing_record_replays_the_same(sdla, saved, fixtures):
    record = (fixtures / "tables/routing.json").read_text()
    edited = "// by hand\r\n" + record.replace("[2, 3]", '[2.0, "3",]').replace(": 4,", ": 4.0,")
    shape = {"model_type": "mixtral", "num_hidden_layers": 2, "num_local_experts": 4}
    step = ("estimate", saved(json.dumps(shape), "config.json"), "--batch", 2, "--routing")
    # The two tokens choose three experts in each layer.
    assert sdla(*step, saved(edited.encode("utf-16"), "routing.json"))["experts"]["chosen_per_layer"] == 3


CHIPS = {
    "tabs": "base: maia200\nclock: 2.5GHz\nprice: 15000\ndram:\n\tefficiency: 0.85\n\tcapacity: 192GB\n",
    "pasted": "```yaml\nbase:\xa0maia200\nclock\xa0: 2.5\xa0GHz\nprice: 15\xa0000\ndram:\n\xa0\xa0efficiency: 0.85\n"
    "\xa0\xa0capacity: 192 GB\n```\n",
    "typed": "Base: Maia200\nCLOCK: 2,5 ghz # größer\nprice: $15.000,00\nDRAM: {Efficiency: 85%, capacity: 192 gb}\n",
}


@pytest.mark.parametrize("form", CHIPS)
def test_chip_files_give_the_same_fields(sdla, saved, form):
    shown = sdla("show", "chip", saved(CHIPS[form].encode("cp1252"), "mine.yaml"))
    fields = {field["key"]: field["value"] for field in shown["fields"]}
    values = [fields[key] for key in ("clock", "price", "dram.efficiency", "dram.capacity")]
    assert values == [2.5e9, 15000, 0.85, 192e9]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("price: 15,000", ":2:8: price: '15,000' is ambiguous"),
        ("price: 15.000\ndram.efficiency: 0,85", ":2:8: beside the decimal comma of '0,85': '15.000' is ambiguous"),
        ("clock:2GHz\n\nprice: 3", ":2:1: not valid YAML: write `key: value`, with a colon and a space"),
        ("clock: {value: 2,5 GHz}", "here before '5 GHz'; put the value in quotes"),
        ("dram.bandwidth: 900 gb/s", "'900 gb/s' is not a bandwidth"),
        ("dram.capacity: 16 Gb", "'16 Gb' is not a size"),
        ("dram:\n  local:\n\tlatency: 1ns", "not tabs"),
    ],
)
def test_chip_files_in_doubt_are_refused_with_the_cause(sdla, saved, lines, cause):
    assert cause in sdla.refused("show", "chip", saved(f"base: maia200\n{lines}\n", "mine.yaml"))


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("dram.bandwidth", "7 TBps", "7TB/s"),
        ("dram.bandwidth", "512 b/cycle", "64B/cycle"),
        ("energy.cim.load", "4 pJ/b", "32pJ/B"),
    ],
)
def test_bits_are_not_taken_for_bytes(sdla, key, typed, meant):
    fields = [sdla("show", "chip", "--set", f"{key}={text}")["fields"] for text in (typed, meant)]
    assert [each["value"] for each in fields[0]] == [each["value"] for each in fields[1]]
    assert "is not" in sdla.refused("show", "chip", "--set", "dram.bandwidth=7 tbps")

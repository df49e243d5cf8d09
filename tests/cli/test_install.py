"""What `cmake --install` and the Debian package give."""

import json
import os
import re
import subprocess

import pytest


@pytest.fixture(scope="module")
def prefix(sdla, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", sdla.path.parent, "--prefix", folder], check=True, capture_output=True)
    return folder


def test_the_library_exports_what_its_headers_declare_and_no_more(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/sdla").iterdir())
    declared = set(re.findall(r"SDLA_API [^;(#]*\b(sdla_\w+)\(", headers))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", next(prefix.rglob("libsdla.so"))], text=True)
    assert {line.split()[-1] for line in listing.splitlines()} == declared


@pytest.mark.parametrize(
    "build",
    [
        'cc "$0/block_sparse.c" $(pkg-config --cflags --libs sdla) -o block_sparse',
        'cmake -G Ninja -S "$0" -B . && ninja',
    ],
    ids=["pkg-config", "find_package"],
)
def test_a_control_program_builds_against_the_installed_library(prefix, tmp_path, build):
    lib = next(prefix.rglob("libsdla.so")).parent
    paths = {"PKG_CONFIG_PATH": lib / "pkgconfig", "CMAKE_PREFIX_PATH": prefix, "LD_LIBRARY_PATH": lib}
    words = ["sh", "-c", f"{build} && ./block_sparse", prefix / "share/sdla/examples/control"]
    assert "512 of 512 values are right" in subprocess.check_output(
        words, cwd=tmp_path, env=os.environ | paths, text=True
    )


def test_the_debian_package_runs_outside_the_checkout(sdla, tmp_path):
    if sdla.sanitized:
        pytest.skip("a sanitized build is never packaged")

    def output(*words):
        return subprocess.check_output(words, cwd=tmp_path, text=True)

    output("cpack", "--config", sdla.path.parent / "CPackConfig.cmake")
    (package,) = tmp_path.glob("sdla_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("libjansson4", "libsqlite3-0", "libcurl4", "libedit2"))
    output("dpkg-deb", "--extract", package, "root")
    step = ("estimate", "qwen2.5-7b", "--json")
    assert json.loads(output("root/usr/bin/sdla", *step, "--report", "r.html"))["time_s"] == sdla(*step)["time_s"]
    assert "cluster.bandwidth" in (tmp_path / "r.html").read_text()
    assert "bound by" in output("root/usr/bin/sdla", "exec", "root/usr/share/sdla/examples/gemm.npl")
    assert (tmp_path / "root/usr/share/doc/sdla/docs/install.md").exists()


def test_the_man_page_has_each_command_and_its_options(prefix):
    page = (prefix / "share/man/man1/sdla.1").read_text().replace("\\&", "").replace("\\-", "-")
    section = page.split(".SS op gemm\n")[1].split(".SS ")[0]
    assert "\\fB--shapes\\fR \\fIFILE.csv" in section
    assert "sdla op gemm --m " in section


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("est", {"estimate"}),
        ("show ch", {"chip"}),
        ("op gemm --sha", {"--shapes"}),
        ("show chip --outp", {"--output"}),
        ("estimate gpt2 --phase ", {"decode", "prefill"}),
        ("exec exam", set()),
        ("estimate qwen2.5-7", {"qwen2.5-7b", "qwen2.5-72b"}),
        ("show chip maia1", {"maia100"}),
        ("plan gpt2 --chip s", {"sohu", "systolic", "share"}),
        ("accuracy gpt2 --dtype nv", {"nvfp4"}),
        ("collective bro", {"broadcast"}),
        ("sweep --db x -- est", {"estimate"}),
        ("sweep --db x -- op gemm --sha", {"--shapes"}),
    ],
)
def test_bash_completes_commands_flags_and_choices(prefix, typed, offered):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sdla; echo "${COMPREPLY[@]}"'
    words = ["bash", "-c", script, prefix / "share/bash-completion/completions/sdla", "sdla", *typed.split(" ")]
    assert set(subprocess.check_output(words, text=True, cwd=prefix).split()) == offered

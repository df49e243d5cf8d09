"""The manual's pages, and a way to run their commands as a reader would."""

import os
import pathlib
import re
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def listings_of(page: str, language: str = "") -> list[str]:
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[page].read_text())
    return [text for named, text in blocks if named == language]


def commands_of(page: str) -> list[str]:
    """The lines of its code blocks that run sdla. test_examples.py holds those after a prompt to their output."""
    listed = "".join(listings_of(page) + listings_of(page, "sh"))
    text = re.sub(r"\\\n\s*", "", PAGES[page].read_text())
    found = re.findall(r"(?m)^( {4})?((?:mpirun (?:-n \d+ )?|build/)?sdla [a-z].*)", text)
    return [command for indent, command in found if indent or command[:40] in listed]


def run_commands(page: str, sdla: pathlib.Path, folder: pathlib.Path, **settings: str) -> None:
    (folder / "build").mkdir()
    (folder / "build/sdla").symlink_to(sdla)
    environment = os.environ | settings | {"PATH": f"{folder}/build:{os.environ['PATH']}"}
    for command in commands_of(page):
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, input="", text=True, capture_output=True, timeout=600
        )
        assert done.returncode == 0, f"{command}\n{done.stderr or done.stdout}"

"""What the black-box tests share: the built command, which $SDLA names or else is build/sdla."""

import functools
import json
import os
import pathlib
import resource
import subprocess
from typing import Any

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[1]


class Command:
    """Runs sdla. Arguments may be numbers or paths; keyword arguments go to subprocess.run."""

    path = pathlib.Path(os.environ.get("SDLA", ROOT / "build/sdla")).resolve()

    def call(self, *arguments: object, **options: Any) -> "subprocess.CompletedProcess[str]":
        streams = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "timeout": 600,
        }
        return subprocess.run([self.path, *map(str, arguments)], check=False, **(streams | options))

    def text(self, *arguments: object, **options: Any) -> str:
        """The standard output of a run that must succeed."""
        done = self.call(*arguments, **options)
        assert done.returncode == 0, done.stderr or done.stdout
        return done.stdout

    def __call__(self, *arguments: object, **options: Any) -> Any:
        """The JSON result of a run that must succeed."""
        return json.loads(self.text(*arguments, "--json", **options))

    def refused(self, *arguments: object, **options: Any) -> str:
        """The message of a run that must end with exit status 2 and print nothing else."""
        done = self.call(*arguments, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        return done.stderr

    @functools.cached_property
    def sanitized(self) -> bool:
        return b"__asan_init" in self.path.read_bytes()

    def caps(self, memory_mb: int = 512, cpu_s: int = 5) -> dict[str, Any]:
        """Options for a run that is killed beyond this much CPU time, and has only this much memory to allocate."""

        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_s * (10 if self.sanitized else 1),) * 2)
            # ASan reserves terabytes at its start.
            if not self.sanitized:
                resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20,) * 2)

        return {"preexec_fn": limit}

    def capped(self, *arguments: object, memory_mb: int = 512, cpu_s: int = 5, **options: Any) -> str:
        """The message of a run that must be refused under those caps, and not for having met them."""
        message = self.refused(*arguments, **self.caps(memory_mb, cpu_s), **options)
        assert "out of memory" not in message
        return message


@pytest.fixture(scope="session")
def sdla() -> Command:
    return Command()


@pytest.fixture(scope="session")
def root() -> pathlib.Path:
    return ROOT


@pytest.fixture(scope="session")
def fixtures() -> pathlib.Path:
    return ROOT / "tests/fixtures"

"""One launch: it is saved as Triton IR and arrays, which the library's commands then take as a program."""

import dataclasses
import itertools
import pathlib
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
import torch

from .._commands import execute
from .._errors import InputError
from .._profile import unprofiled
from .._results import Result, failure

_LARGEST = (1 << 31) - 1  # memory holds integers in 32 bits
_SIGNED = {torch.uint8: torch.int8, torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}


@dataclasses.dataclass(frozen=True)
class Settings:
    chip: str
    fields: tuple[str, ...]
    check: bool
    dump_dir: pathlib.Path | None


def _flatten(kind: Any, value: Any) -> Iterator[Any]:
    """The arguments that Triton IR has for one of Python's. It has none for a constant, which an integer 1 becomes."""
    if isinstance(kind, tuple):
        for each in zip(kind, value, strict=True):
            yield from _flatten(*each)
    elif kind.startswith("tensordesc"):
        if value.padding != "zero":
            raise InputError("a descriptor pads with zeros here")
        yield from (value.base, *value.shape, *value.strides)
    elif kind != "constexpr":
        yield value


def _reach(tensor: torch.Tensor) -> tuple[int, int]:
    """The values of its storage from its first to its last."""
    start = int(tensor.storage_offset())
    last = sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return start, start + (last + 1 if tensor.numel() else 0)


def _group(tensors: dict[str, torch.Tensor]) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """Flat arrays, each named after its first tensor; and where each tensor points. Those that overlap share one."""
    arrays: dict[str, torch.Tensor] = {}
    places = {}
    for name, tensor in sorted(tensors.items(), key=lambda item: _reach(item[1])[0] * item[1].element_size()):
        start, end = _reach(tensor)
        owner, first = name, start
        for other, array in arrays.items():
            shares = array.untyped_storage()._cdata == tensor.untyped_storage()._cdata
            if shares and start < end and start * tensor.element_size() < _reach(array)[1] * array.element_size():
                if array.dtype != tensor.dtype:
                    raise InputError(f"{name} and {other} share memory as different types; pass a copy of one")
                owner, first, end = other, _reach(array)[0], max(end, _reach(array)[1])
                places[name] = f"{other}+{start - first}"
        arrays[owner] = tensor.detach().as_strided((end - first,), (1,), first)
    return arrays, places | {name: str(array.numel()) for name, array in arrays.items()}


def _with_sign(array: torch.Tensor) -> torch.Tensor:
    """Triton IR's integers have no sign, and the library keeps them with one."""
    return array.view(_SIGNED.get(array.dtype, array.dtype))


def _as_held(array: torch.Tensor) -> torch.Tensor:
    """As the library takes an array and gives it back. An empty output may hold anything, so integers saturate."""
    if array.is_floating_point():
        return array.float()
    return _with_sign(array).long().clamp(-_LARGEST - 1, _LARGEST).int()


def _warn_if_saturated(name: str, array: torch.Tensor, held: torch.Tensor) -> None:
    if array.element_size() > held.element_size() and (held.long().abs() >= _LARGEST).any():
        message = f"{name} has integers of more than 32 bits, which saturate in the chip's memory"
        warnings.warn(message, RuntimeWarning, stacklevel=2)


def _write_back(name: str, array: torch.Tensor, values: torch.Tensor) -> None:
    if array.is_floating_point():
        array.copy_(values)
        return
    changed = values != _as_held(array)
    _warn_if_saturated(name, array, values[changed])
    _with_sign(array)[changed] = values[changed].to(_with_sign(array).dtype)


class Launch:
    def __init__(
        self, settings: Settings, metadata: Any, text: str, grid: Sequence[int], kinds: list[Any], arguments: list[Any]
    ) -> None:
        self._settings, self._name, self._text = settings, metadata.name, text
        heading = next(line for line in text.splitlines() if "tt.func public" in line)
        flat = _flatten(tuple(kinds), arguments)
        values = dict(zip(re.findall(r"%([\w$.-]+): ", heading), flat, strict=True))
        scalars = {name: value for name, value in values.items() if isinstance(value, int | float)}
        tensors = {name: value for name, value in values.items() if name not in scalars}
        for name, tensor in tensors.items():
            if not isinstance(tensor, torch.Tensor) or tensor.device.type not in ("cpu", "meta"):
                raise InputError(f"{self._name}: {name} must be a torch tensor on the CPU, or on the meta device")
        for name in {"grid", "num_stages"} & values.keys():
            raise InputError(f"{self._name}: a launch has its own {name}, so give that argument another name")
        self._arrays, places = _group(tensors)
        self._has_values = not any(tensor.is_meta for tensor in tensors.values())
        self._defines = {"grid": ",".join(map(str, grid)), "num_stages": metadata.num_stages}
        self._defines |= places | {name: +value for name, value in scalars.items()}

    def _save(self, folder: pathlib.Path, with_arrays: bool) -> pathlib.Path:
        lines = ["sdla launch 1", f"chip {self._settings.chip}", *(f"set {each}" for each in self._settings.fields)]
        lines += [f"define {name}={value}" for name, value in self._defines.items()]
        for name, array in self._arrays.items() if with_arrays else ():
            numpy.save(folder / f"{name}.npy", _as_held(array).numpy())
            lines.append(f"input {name}={name}.npy")
        path = folder / f"{self._name}.ttir"
        path.write_text("".join(f"// {line}\n" for line in lines) + "\n" + self._text, encoding="utf-8")
        return path

    @staticmethod
    def _command(name: str, path: pathlib.Path, *words: str) -> Result:
        result, failed = execute([name, str(path), *words])
        if failed:
            raise failure(result)
        return result

    def _compile(self, path: pathlib.Path, scratch: str) -> Result:
        compiled = self._command("compile", path, f"--output={scratch}/program.disa")
        if compiled.steered_by_data and not self._has_values:
            raise InputError(f"data steers {self._name}, so its time needs tensors with values, not meta ones")
        return compiled

    def _dump(self, parent: pathlib.Path) -> pathlib.Path:
        """The folder takes its name only once it is whole."""
        parent.mkdir(parents=True, exist_ok=True)
        folders = (parent / f"{number:04}-{self._name}" for number in itertools.count(len(list(parent.iterdir()))))
        with tempfile.TemporaryDirectory(prefix=".sdla-", dir=parent) as scratch:
            draft = pathlib.Path(scratch, "launch")
            draft.mkdir()
            path = self._save(draft, self._has_values)
            return draft.rename(next(folder for folder in folders if not folder.exists())) / path.name

    def time_s(self) -> float:
        """For the autotuner: it changes no tensor, and no profile sees it."""
        with tempfile.TemporaryDirectory(prefix="sdla-") as scratch, unprofiled():
            path = self._save(pathlib.Path(scratch), with_arrays=False)
            if self._compile(path, scratch).steered_by_data:
                self._save(pathlib.Path(scratch), with_arrays=True)
            return self._command("exec", path).time_s

    def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="sdla-") as scratch:
            dump_dir = self._settings.dump_dir
            path = self._dump(dump_dir) if dump_dir else self._save(pathlib.Path(scratch), self._has_values)
            written = self._compile(path, scratch).outputs
            if self._settings.check:
                self._command("check", path)
            outputs = {name: f"{scratch}/output-{name}.npy" for name in written if self._has_values}
            result = self._command("exec", path, *(f"--output={name}={file}" for name, file in outputs.items()))
            for warning in result.warnings:
                if "atomics" in warning or "exact only up to" in warning:
                    warnings.warn(warning, RuntimeWarning, stacklevel=2)
            for name, array in self._arrays.items():
                if name in outputs:
                    _write_back(name, array, torch.from_numpy(numpy.load(outputs[name])))
                elif self._has_values and not array.is_floating_point():
                    _warn_if_saturated(name, array, _as_held(array))

"""Makes a function of each row of the library's table of commands."""

import functools
import inspect
import keyword
import os
import pathlib
import shlex
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy

from ._errors import InputError
from ._library import c_string, ffi, interruptibly, lib
from ._profile import gathering, unprofiled
from ._results import Record, Result, failure, take_result

_TYPES: dict[str, Any] = {
    "switch": bool,
    "text": str | os.PathLike,
    "texts": Mapping[str, Any] | Sequence[str] | str,
    "count": int | str,
    "counts": Sequence[int] | str,
    "quantity": float | str,
}


def execute(words: Sequence[str], prepare: Callable[[Any], None] | None = None) -> tuple[Result, bool]:
    """Runs a command line. The flag says that a check or a target failed."""
    strings = [ffi.new("char[]", c_string(word)) for word in words]
    with ffi.gc(lib.sdla_request_from_words(len(strings), strings), lib.sdla_request_destroy) as request:
        if prepare:
            prepare(request)

        def work(on_progress: Any, context: Any) -> Any:
            lib.sdla_request_on_progress(request, on_progress, context)
            return take_result(lib.sdla_request_execute(request))

        with gathering() as profile:
            if profile is not None:
                lib.sdla_request_gather(request, profile)
            return interruptibly(work)


def _python_name(name: str) -> str:
    name = name.lstrip("-").replace("-", "_").replace(" ", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _spell(value: Any) -> str:
    if isinstance(value, bool | numpy.bool_):
        return str(value).lower()
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    return ",".join(map(_spell, value)) if _is_list(value) else str(value)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _storable(value: Any) -> "numpy.ndarray[Any, Any]":
    """In one of the types that the library reads. Narrow floats, as those of ml_dtypes, widen exactly."""
    array = numpy.asarray(value)
    if array.dtype.kind in "biu":
        return array.astype(numpy.int64, casting="same_kind")
    if numpy.can_cast(array.dtype, numpy.float64):
        return array.astype(numpy.float32, copy=False)
    raise InputError(f"an array of {array.dtype} cannot be a kernel's input; give real numbers")


class _Call:
    """The words of one call. Arrays reach the library, and come back, as files in a temporary folder."""

    def __init__(self, folder: str) -> None:
        self._folder = pathlib.Path(folder)
        self._files = 0
        self.wanted: dict[str, tuple[pathlib.Path, Any]] = {}  # by name: the file, and an array to fill or None

    def _file_for(self, option: Record, name: str, value: Any) -> str:
        if _is_path(value):
            return _spell(value)
        self._files += 1
        path = self._folder / f"{self._files}.npy"
        if option.writes:
            self.wanted[name] = (path, value if isinstance(value, numpy.ndarray) else None)
        else:
            numpy.save(path, _storable(value))
        return os.fspath(path)

    def values_of(self, option: Record, value: Any) -> list[str]:
        takes_arrays = ".npy" in (option.value or "")
        if option.repeatable and _is_list(value):
            return [_spell(each) for each in value]
        if option.kind != "texts":
            return [self._file_for(option, option.name, value) if takes_arrays else _spell(value)]
        if not isinstance(value, Mapping):
            texts = [_spell(each) for each in value] if _is_list(value) else [_spell(value)]
            if not (takes_arrays and option.writes) or any("=" in text for text in texts):
                return texts
            value = dict.fromkeys(texts)
        if takes_arrays:
            return [f"{name}={self._file_for(option, name, each)}" for name, each in value.items()]
        return [f"{name}={_spell(each)}" for name, each in value.items()]

    def arrays(self) -> dict[str, Any]:
        arrays = {}
        for name, (path, given) in self.wanted.items():
            arrays[name] = numpy.load(path)
            if given is not None:
                if given.size != arrays[name].size:
                    raise InputError(f"{name} has {arrays[name].size} values, and the array for it holds {given.size}")
                given[...] = arrays[name].reshape(given.shape)
                arrays[name] = given
        return arrays


def _run(command: Record, given: dict[str, Any]) -> tuple[Result, bool]:
    with tempfile.TemporaryDirectory(prefix="sdla-") as folder:
        call, words, last = _Call(folder), [*command.name.split(), *given.get("arguments", ())], []
        for option in command.options:
            value = given.get(option.name)
            if value is None or (value is False and option.kind != "switch"):
                continue
            if option.positional and option.kind == "texts":
                last = ["--", *call.values_of(option, value)]
            else:
                words += [f"--{option.name}={text}" for text in call.values_of(option, value)]
        result, failed = execute(words + last)
        if not failed:
            result.arrays = call.arrays()
    return result, failed


def option_words(command_name: str, named: Mapping[str, Any]) -> list[str]:
    """Keyword arguments, other than arrays, as words of a command."""
    command = next(each for each in execute(["help", "--json"])[0].commands if each.name == command_name)
    options = {_python_name(option.name): option for option in command.options if not option.positional}
    if unknown := [key for key in named if key not in options]:
        raise InputError(f"unknown option {unknown[0]!r}; the options are {', '.join(options)}")
    given = [(options[key], value) for key, value in named.items() if value is not None]
    return [f"--{option.name}={text}" for option, value in given for text in _Call("").values_of(option, value)]


def _report(command: Record, given: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Runs the command again, without writing its other files."""
    written = {option.name for option in command.options if option.writes or option.name.startswith("trace")}
    with unprofiled():
        _run(command, {name: value for name, value in given.items() if name not in written} | {"report": path})


def _parameter(option: Record) -> inspect.Parameter:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if option.positional else inspect.Parameter.KEYWORD_ONLY
    default = inspect.Parameter.empty if option.required else False if option.kind == "switch" else option.default
    return inspect.Parameter(_python_name(option.name), kind, default=default, annotation=_TYPES.get(option.kind, str))


def _function(command: Record) -> Callable[..., Result]:
    options = sorted(command.options, key=lambda option: not option.positional)
    signature = inspect.Signature([_parameter(option) for option in options], return_annotation=Result)
    names = {_python_name(option.name): option.name for option in options}
    aliases = {_python_name(option.alias): _python_name(option.name) for option in options if option.alias}

    def function(*positional: Any, **named: Any) -> Result:
        # The words with which an entry of `plan` or `match` is repeated. Other options override them.
        words = named.pop("arguments", None) or ()
        named = {key if key in names else aliases.get(key, key): value for key, value in named.items()}
        try:
            given = {names[key]: value for key, value in signature.bind(*positional, **named).arguments.items()}
        except TypeError as error:
            raise TypeError(f"sdla.{function.__name__}(): {error}; see help(sdla.{function.__name__})") from None
        given["arguments"] = shlex.split(words) if isinstance(words, str) else list(map(_spell, words))
        result, failed = _run(command, given)
        if "report" in names:
            result._reporter = functools.partial(_report, command, given)
        # Findings are what `check` is asked for.
        if failed and command.name != "check":
            raise failure(result)
        return result

    function.__name__ = function.__qualname__ = _python_name(command.name)
    function.__module__ = "sdla"
    paragraphs = [f"{command.summary[0].upper()}{command.summary[1:]}.", command.details]
    paragraphs.append("\n".join(f"{_python_name(option.name)}: {option.help}" for option in options))
    function.__doc__ = "\n\n".join(filter(None, paragraphs))
    vars(function)["__signature__"] = signature
    return function


def functions() -> dict[str, Callable[..., Result]]:
    """By their names in Python: `op gemm` is `op_gemm`."""
    return {_python_name(command.name): _function(command) for command in execute(["help", "--json"])[0].commands}

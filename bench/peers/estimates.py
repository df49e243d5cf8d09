"""Estimates a step of Qwen 2.5 7B on one H100, and prints the answer and the least CPU time of a call.

Usage: estimates.py genz|sdla PHASE BATCH CONTEXT CALLS
"""

import importlib
import json
import pathlib
import sys
import time

# The figures of chips/h100.yaml. GenZ counts bytes in powers of two.
H100 = {"Flops": 989.4, "Memory_size": 80e9 / 2**30, "Memory_BW": 3.35e12 / 2**30, "real_values": True}


def genz_s(phase: str, batch: int, context: int) -> float:
    genz = importlib.import_module("GenZ")
    work = {"model": "Qwen/Qwen2.5-7B", "batch_size": batch, "input_tokens": context, "system_name": H100}
    step = genz.decode_moddeling(**work, Bb=1) if phase == "decode" else genz.prefill_moddeling(**work)
    return float(step["Latency"]) / 1e3


def sdla_s(phase: str, batch: int, context: int) -> float:
    sdla = importlib.import_module("sdla")
    return float(sdla.estimate("qwen2.5-7b", chip="h100", phase=phase, batch=batch, context=context, threads=1).time_s)


def main(who: str, phase: str, batch: int, context: int, calls: int) -> None:
    sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "python"))
    calls_s = []
    for _ in range(calls):
        start = time.process_time()
        time_s = {"genz": genz_s, "sdla": sdla_s}[who](phase, batch, context)
        calls_s.append(time.process_time() - start)
    print(json.dumps({"time_s": time_s, "call_s": min(calls_s)}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))

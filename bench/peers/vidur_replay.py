"""Replays a trace in Vidur, on replicas of Llama 3 8B with one H100 each. Prints its CPU times and its latencies.

Usage: vidur_replay.py FOLDER REPLICAS MAX_BATCH MAX_BATCH_TOKENS MAX_REQUEST_TOKENS
The folder holds trace.csv, and the profiles mlp.csv and attention.csv, which stand in for those on the hub.
"""

import contextlib
import importlib
import json
import os
import statistics
import sys
import tempfile
import time
from typing import Any


def configure(folder: str, scratch: str, replicas: int, batch: int, batch_tokens: int, request_tokens: int) -> Any:
    """The quickest Vidur that does the work: one forest for each operator, its C++ predictor, and no metrics."""
    config = importlib.import_module("vidur.config")
    cluster = config.ClusterConfig(
        num_replicas=replicas,
        replica_config=config.ReplicaConfig(num_pipeline_stages=1, tensor_parallel_size=1, gpu_memory_utilization=0.9),
        replica_scheduler_config=config.SarathiSchedulerConfig(batch_size_cap=batch, chunk_size=batch_tokens),
    )
    trace = config.TraceRequestGeneratorConfig(
        trace_file=f"{folder}/trace.csv",
        date="today",
        prefill_scale_factor=1,
        time_scale_factor=1,
        max_tokens=request_tokens,
    )
    predictor = config.RandomForrestExecutionTimePredictorConfig(
        num_estimators=[250],
        max_depth=[16],
        min_samples_split=[2],
        k_fold_cv_splits=2,
        num_training_job_threads=1,
        prediction_max_batch_size=batch,
        prediction_max_prefill_chunk_size=batch_tokens,
        prediction_max_tokens_per_request=request_tokens,
        use_native_execution_time_predictor=True,
        cache_dir=f"{scratch}/cache",
    )
    return config.SimulationConfig(
        cluster_config=cluster,
        request_generator_config=trace,
        execution_time_predictor_config=predictor,
        metrics_config=config.MetricsConfig(write_metrics=False, enable_chrome_trace=False, output_dir=scratch),
    )


def replay(folder: str, scratch: str, *sizes: int) -> dict[str, float]:
    simulators = importlib.import_module("vidur.simulator")
    predictors = importlib.import_module("vidur.execution_time_predictor.sklearn_execution_time_predictor")
    profiles = (f"{folder}/mlp.csv", f"{folder}/attention.csv", None, None)  # one chip needs none of the network
    predictors.SklearnExecutionTimePredictor._get_input_files = lambda _: profiles
    config = configure(folder, scratch, *sizes)
    start = time.process_time()
    simulator = simulators.Simulator(config)
    requests = [event._request for _, event in simulator._event_queue]
    trained = time.process_time()
    simulator.run()
    replay_s = time.process_time() - trained
    tpots_s = ((each.completed_at - each.prefill_completed_at) / (each.num_decode_tokens - 1) for each in requests)
    return {
        "training_s": trained - start,
        "replay_s": replay_s,
        "finished": sum(each.completed for each in requests),
        "ttft_s": statistics.fmean(each.prefill_completed_at - each.arrived_at for each in requests),
        "tpot_s": statistics.fmean(tpots_s),
    }


if __name__ == "__main__":
    os.environ |= {"HF_HUB_OFFLINE": "1", "WANDB_MODE": "disabled"}  # read as Vidur is imported
    with (
        tempfile.TemporaryDirectory() as scratch,
        open(f"{sys.argv[1]}/vidur.log", "w") as log,
        contextlib.redirect_stdout(log),
    ):
        result = replay(sys.argv[1], scratch, *map(int, sys.argv[2:]))
    print(json.dumps(result))

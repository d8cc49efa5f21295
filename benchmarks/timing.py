"""Seconds for a Python call, and for a peer in R."""

import statistics
import subprocess
import time
from pathlib import Path


def seconds(work, repeats):
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_r(script, *arguments):
    """The numbers that a script of this folder prints."""
    printed = subprocess.check_output(["Rscript", Path(__file__).with_name(script), *map(str, arguments)])
    return [float(number) for number in printed.split()]


def print_row(job, ours, peer, theirs):
    print(f"| {job} | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.3g} |", flush=True)


def print_header():
    print("| Job | agesift, s | Peer | Peer, s | Ratio |\n|---|--:|---|--:|--:|")

"""Seconds for a Python call, for a command, and for a peer in R."""

import compileall
import statistics
import subprocess
import sys
import time
from pathlib import Path

import agesift


def seconds(work, repeats):
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


# A child's peak memory starts from its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9)
"""


def command(*words, env=None):
    """The seconds and peak gigabytes of one run of agesift, on Linux."""
    # As pip does when it installs a wheel.
    compileall.compile_dir(Path(agesift.__file__).parent, quiet=1)
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "agesift", *map(str, words)]
    taken, peak = map(float, subprocess.check_output(line, env=env).split())
    return taken, peak


def in_r(script, *arguments):
    """The numbers that a script of this folder prints."""
    printed = subprocess.check_output(["Rscript", Path(__file__).with_name(script), *map(str, arguments)])
    return [float(number) for number in printed.split()]


def print_row(job, ours, peer, theirs):
    print(f"| {job} | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.3g} |", flush=True)


def print_header():
    print("| Job | agesift, s | Peer | Peer, s | Ratio |\n|---|--:|---|--:|--:|")

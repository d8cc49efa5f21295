"""Tells aging researchers whether the signal in their cohort is real."""

from typing import TYPE_CHECKING

from agesift.errors import InputError
from agesift.lazy import exports
from agesift.version import __version__

if TYPE_CHECKING:
    from agesift import clocks, simulate
    from agesift.clocks.audit import audit_clocks
    from agesift.clocks.fitting import fit_clock
    from agesift.clocks.model import Clock
    from agesift.clocks.result import AuditResult
    from agesift.clocks.storage import load_clock
    from agesift.clusters import ClustersResult, cluster_trajectories
    from agesift.cohort import Cohort
    from agesift.io import read
    from agesift.io.conversion import convert
    from agesift.io.gmt import read_gmt
    from agesift.longitudinal import PaceResult, pace
    from agesift.simulate.demo import demo
    from agesift.simulate.method_check import MethodCheck, check_method
    from agesift.simulate.papers.reproduction import Reproduction, reproduce
    from agesift.simulate.power import PowerResult, power
    from agesift.smoothing import LoessResult, loess
    from agesift.stats.cluster import on_cluster
    from agesift.waves import WavesResult, find_waves
    from agesift.windows import DeswanResult, deswan

__all__ = [
    "AuditResult",
    "Clock",
    "ClustersResult",
    "Cohort",
    "DeswanResult",
    "InputError",
    "LoessResult",
    "MethodCheck",
    "PaceResult",
    "PowerResult",
    "Reproduction",
    "WavesResult",
    "__version__",
    "audit_clocks",
    "check_method",
    "clocks",
    "cluster_trajectories",
    "convert",
    "demo",
    "deswan",
    "find_waves",
    "fit_clock",
    "load_clock",
    "loess",
    "on_cluster",
    "pace",
    "power",
    "read",
    "read_gmt",
    "reproduce",
    "simulate",
]

# Loaded on first use, so that `agesift --help` does not wait for NumPy and pandas.
_HOMES = {
    "Cohort": "cohort",
    "read": "io",
    "on_cluster": "stats.cluster",
    "read_gmt": "io.gmt",
    "pace": "longitudinal",
    "PaceResult": "longitudinal",
    "convert": "io.conversion",
    "demo": "simulate.demo",
    "WavesResult": "waves",
    "find_waves": "waves",
    "LoessResult": "smoothing",
    "loess": "smoothing",
    "DeswanResult": "windows",
    "deswan": "windows",
    "ClustersResult": "clusters",
    "cluster_trajectories": "clusters",
    "clocks": "clocks",
    "AuditResult": "clocks.result",
    "audit_clocks": "clocks.audit",
    "Clock": "clocks.model",
    "fit_clock": "clocks.fitting",
    "load_clock": "clocks.storage",
    "simulate": "simulate",
    "PowerResult": "simulate.power",
    "power": "simulate.power",
    "Reproduction": "simulate.papers.reproduction",
    "reproduce": "simulate.papers.reproduction",
    "MethodCheck": "simulate.method_check",
    "check_method": "simulate.method_check",
}
__getattr__, __dir__ = exports(__name__, _HOMES, __all__)

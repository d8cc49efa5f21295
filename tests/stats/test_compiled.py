from pathlib import Path

from numba.core.caching import CacheImpl

import agesift
from agesift.stats._compiled import compiled


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    doubled = compiled()(lambda number: 2 * number)
    assert doubled(4) == 8
    assert doubled.stats.cache_path is None


def test_every_kernel_is_compiled_this_way():
    files = Path(agesift.__file__).parent.rglob("*.py")
    assert [path.name for path in files if "from numba" in path.read_text("utf-8")] == ["_compiled.py"]

"""The cache of kernels, in fresh processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kingpost

CALLED = "from kingpost.kernels.jit import part\n@part\ndef called(x):\n    return x + {}\n"
CALLER = """from kingpost.called import called
from kingpost.kernels.jit import kernel
@kernel
def caller(x):
    return called(x)
"""
RUN = "from kingpost.caller import caller as f; print(f(1), sum(f.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    home = tmp_path / "kingpost"
    shutil.copytree(Path(kingpost.__file__).parent, home, ignore=lambda *_: ["__pycache__"])
    (home / "called.py").write_text(CALLED.format(1))
    (home / "caller.py").write_text(CALLER)
    return home


def run(package, **variables):
    """The kernel's answer, and whether it came from the cache."""
    variables = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": "1"} | variables
    output = subprocess.check_output([sys.executable, "-c", RUN], cwd=package.parent, env=variables)
    return tuple(map(int, output.split()))


def test_a_kernel_is_compiled_again_when_what_it_calls_has_changed(package):
    assert [run(package), run(package)] == [(2, 0), (2, 1)]
    (package / "called.py").write_text(CALLED.format(5))
    assert run(package) == (6, 0)


@pytest.mark.parametrize(("suffix", "rest"), [("nbi", 10**9), ("nbc", 10**9), ("nbc", 340)])
def test_a_damaged_cache_is_made_again(package, suffix, rest):
    run(package)
    [path] = package.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:140] + bytes(200) + path.read_bytes()[rest:])
    assert [run(package), run(package)] == [(2, 0), (2, 1)]


def test_kernels_run_where_no_cache_can_be_written(package):
    (blocked := package / "__pycache__").touch()
    assert run(package, XDG_CACHE_HOME=str(blocked), HOME=str(blocked)) == (2, 0)


def test_the_sampler_passes_its_tests_without_mask_registers(tmp_path):
    """As on most laptops. Numba's generic target has none, on any machine."""
    tests = Path(__file__).with_name("test_rowsets.py")
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", tests], env=variables, check=False)
    assert done.returncode == 0

"""The second process that compiles kernels when Numba's cache is empty."""

import json
import os
import subprocess
import sys

import pytest

_SIGNATURES = """
import json, sys
import numpy as np, pandas as pd, treec
from treec.learn import rehearsal

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("treec.learn.")]
    things = [thing for module in modules for thing in vars(module).values()]
    return {f"{thing}{types}" for thing in things for types in getattr(thing, "signatures", ())}

x = np.random.default_rng(0).normal(size=(2, 200))
treec.train(pd.DataFrame({"x": x[0], "y": x[0] > x[1]}), "y", sys.argv[1])
trained = compiled()
rehearsal.rehearse(sys.argv[1])
print(json.dumps([len(trained), sorted(compiled() - trained)]))
"""
_ONE_KERNEL = """
import numpy as np
from treec.learn import criteria
criteria.worth(0, criteria.scratch(1), 0, criteria.scratch(1))
"""
_HELPERS = """
import subprocess
from treec.learn.rehearsal import compiling_aside

started, start = [], subprocess.Popen
subprocess.Popen = lambda *given, **options: started.append(start(*given, **options)) or started[-1]
for threads in (1, 2):
    with compiling_aside("cart", threads):
        print([helper.poll() is None for helper in started])
print([helper.poll() is None for helper in started])
"""


def python(*arguments, **variables):
    command = [sys.executable, "-c", *arguments]
    return subprocess.run(
        command, env=os.environ | variables, check=True, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_it_compiles_only_what_training_will_use(algorithm):
    n_used, unused = json.loads(python(_SIGNATURES, algorithm))
    assert n_used > 10
    assert unused == []


def test_it_runs_only_on_an_empty_cache_and_ends_with_training(tmp_path):
    assert python(_HELPERS, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["[]", "[True]", "[False]"]
    python(_ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path))
    assert python(_HELPERS, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["[]"] * 3

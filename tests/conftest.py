from contextlib import ExitStack
from functools import cache

import pytest
from engines import ENGINES, absent, parameters, started


def pytest_collection_modifyitems(config, items):
    """Tests that need .ci/engines are left out and not skipped, since there are hundreds."""
    names = set(absent())
    left_out = {item for item in items if any(mark.name in names for mark in item.iter_markers())}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter, config):
    if absent() and not config.option.markexpr:
        terminalreporter.write_line(f"For the tests that were left out, run .ci/engines {' '.join(absent())}")


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    """Starts each engine when a test first asks for it, and stops them all at the end."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(started(name, tmp_path_factory.mktemp(name))))


@pytest.fixture(params=parameters(ENGINES))
def engine(request, _running):
    return _running(request.param)

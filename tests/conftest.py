from contextlib import ExitStack
from functools import cache

import pytest
from engines import ENGINES, parameters, started


@pytest.fixture(scope="session")
def _running(tmp_path_factory):
    """Starts each engine when a test first asks for it, and stops them all at the end."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(started(name, tmp_path_factory.mktemp(name))))


@pytest.fixture(params=parameters(ENGINES))
def engine(request, _running):
    return _running(request.param)

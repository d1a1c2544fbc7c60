"""A table's rows as codes of a byte or two, in a temporary file, counted a chunk at a time."""

from collections.abc import Iterable, Iterator
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from treec.arrays import Array, Threads, offsets, owners, ranges
from treec.learn import tasks as task_fields
from treec.learn.counting.histogram import Histogram
from treec.learn.counting.kernels import follow
from treec.learn.counting.paths import Paths
from treec.learn.counting.source import MOST_LINES, Layout, Lines, Powers, too_many_lines
from treec.learn.frontier import Frontier
from treec.learn.tally import Rows, batches
from treec.learn.targets import NO_VALUES

_MOST_ITEMS = 2**21  # fractions of rows, followed at once
_FIELDS = {(1, 0): "weight", (1, 1): "amount", (1, 2): "square", (0, 0): "size"}


class Chunk(NamedTuple):
    codes: Array  # by column and row
    targets: Array  # classes or numbers
    weights: Array  # empty if all are 1
    folds: Array  # empty without folds


class Items(NamedTuple):
    """Rows, or fractions of them. Stops are those of `Paths` plus 1, so that a dropped row has 0."""

    rows: Array
    stops: Array
    weights: Array

    def take(self, which: Array | slice) -> "Items":
        return Items(
            self.rows[which], self.stops[which], self.weights[which] if len(self.weights) else NO_VALUES
        )


class Spool:
    def __init__(
        self, name: str, file: IO[bytes], layout: Layout, chunks: Iterable[Chunk], threads: Threads
    ) -> None:
        self._name, self._file, self._threads, self._lock = name, file, threads, Lock()
        self._n_codes = np.array([field.n_codes for field in layout.inputs])
        self._shape = len(self._n_codes), int(self._n_codes.max()), len(layout.output.labels) or 1
        self._regresses = not layout.output.labels
        self._chunks = []
        for chunk in chunks:
            self._chunks.append((file.tell(), [(array.shape, array.dtype) for array in chunk]))
            file.writelines(array.data.cast("B") for array in chunk if array.size)

    def _read(self, place: int) -> Chunk:
        start, shapes = self._chunks[place]
        chunk = Chunk(*(np.empty(*shape) for shape in shapes))
        with self._lock:
            self._file.seek(start)
            for array in chunk:
                self._file.readinto(array.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
        return chunk

    def scan(self, paths: Paths, powers: Powers, by_code: bool) -> Lines:
        """Chunks are added up in their order, whatever the number of threads."""
        router, count = _Router(paths), self._count if by_code else self._total
        total = Histogram(self._shape, np.empty(0, np.int64), np.empty((len(powers), 0)))

        def count_chunk(place: int) -> list[Histogram]:
            chunk = self._read(place)
            return [count(chunk, items, paths, powers) for items in router.arrivals(chunk)]

        for start in range(0, len(self._chunks), self._threads.count):
            places = range(start, len(self._chunks))[: self._threads.count]
            for parts in self._threads.each(count_chunk, places):
                total = sum(parts, total)
            if len(total.keys) > MOST_LINES:
                raise too_many_lines(self._name)
        return Lines(*total.parts(), total.figures)  # type: ignore[call-arg]

    def _count(self, chunk: Chunk, items: Items, paths: Paths, powers: Powers) -> Histogram:
        items = items.take(np.argsort(items.stops.astype(np.min_scalar_type(paths.n_slots)), kind="stable"))
        ends, targets = (
            offsets(np.bincount(items.stops, minlength=paths.n_slots + 1)[1:]),
            chunk.targets[items.rows],
        )
        slots = np.flatnonzero(np.diff(ends))
        channels = np.zeros(len(targets), np.uint32) if self._regresses else targets.astype(np.uint32)
        values = targets if self._regresses else NO_VALUES
        frontier = Frontier(slots, ends[slots], ends[slots + 1], items.rows, channels, values, items.weights)
        rows = Rows(chunk.codes, frontier, paths.centres[:, None].copy(), np.ones((2, self._shape[2])))
        tasks = task_fields.posed(task_fields.by_column(self._n_codes), frontier).ravel()
        counted = [rows.tally(tasks[batch]) for batch in batches(tasks, self._shape[2])]
        task_of = owners(np.concatenate([np.diff(first) for first, _ in counted]))

        def field(name: str) -> Array:
            return np.concatenate([entries[name][: first[-1]] for first, entries in counted])

        parts = tasks["node"][task_of], tasks["column"][task_of], field("code"), field("channel")
        return Histogram.of(self._shape, parts, np.array([field(_FIELDS[power]) for power in powers]))

    def _total(self, chunk: Chunk, items: Items, paths: Paths, powers: Powers) -> Histogram:
        slots, targets = items.stops.astype(np.int64) - 1, chunk.targets[items.rows]
        weights = items.weights if len(items.weights) else np.ones(len(slots))
        distances = targets - paths.centres[slots] if self._regresses else weights
        figures = np.array([weights**a * distances**b for a, b in powers])
        nothing = np.zeros(len(slots), np.int64)
        return Histogram.of(
            self._shape, (slots, nothing, nothing, nothing if self._regresses else targets), figures
        )


class _Router:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        n_stops = 1 + paths.first_fork + len(paths.forks)
        # A stop that is no step has one way, which leads to itself.
        self._steps = np.zeros((n_stops, 3), np.uint32)
        self._steps[:, 1] = np.arange(n_stops)
        own = self._steps[1 + paths.n_slots : 1 + paths.first_fork]
        own[:, 0], own[:, 2] = [step.column for step in paths.steps], 2**32 - 1
        own[:, 1] = n_stops + offsets(np.array([len(step.stops) for step in paths.steps], int))[:-1]
        self._ways = np.concatenate([np.arange(n_stops), *(step.stops + 1 for step in paths.steps)]).astype(
            np.uint32
        )
        self._widths = np.array(list(map(len, paths.forks)), int)
        self._fork_stops = np.array([stop + 1 for fork in paths.forks for stop, _ in fork], np.uint32)
        self._fork_shares = np.array([share for fork in paths.forks for _, share in fork])

    def arrivals(self, chunk: Chunk) -> Iterator[Items]:
        """The items that reach a slot, in parts of bounded size."""
        paths, waiting = self._paths, []
        for tree, start in enumerate(paths.starts):
            rows = np.arange(len(chunk.targets), dtype=np.uint32)
            rows = rows[(chunk.folds == tree - 1) == paths.held_out] if tree else rows
            weights = chunk.weights[rows] if len(chunk.weights) else NO_VALUES
            waiting += [Items(rows, np.full(len(rows), start + 1, np.uint32), weights)] * (start >= 0)
            while waiting:
                items = waiting.pop()
                follow(chunk.codes, items.rows, self._steps, self._ways, items.stops)
                if len(arrived := np.flatnonzero((items.stops > 0) & (items.stops <= paths.n_slots))):
                    yield items.take(arrived)
                if paths.forks:
                    waiting += self._spread(items.take(np.flatnonzero(items.stops > paths.first_fork)))

    def _spread(self, items: Items) -> Iterator[Items]:
        firsts, size = offsets(self._widths), _MOST_ITEMS // self._widths.max() + 1
        for start in range(0, len(items.rows), size):
            some = items.take(slice(start, start + size))
            forks = some.stops - (self._paths.first_fork + 1)
            ways, sources = ranges(firsts[forks], self._widths[forks]), owners(self._widths[forks])
            weights = self._fork_shares[ways] * (some.weights[sources] if len(some.weights) else 1)
            yield Items(some.rows[sources], self._fork_stops[ways], weights)

"""Where the boxes of one level stand beside each other, after Reingold and Tilford.

Subtrees are pushed together until their outlines touch, and a parent sits midway between its first and
last child. The time is linear in the number of boxes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from treec.backends.pictures.boxes import Box

Extent = tuple[float, float]  # the room that a box needs before and after its own position


@dataclass(slots=True)
class _Edge:
    """One side of a subtree, deepest level first. `shift` is still to be added to each value."""

    values: list[float]
    shift: float = 0

    def at(self, level: int) -> float:
        return self.values[-1 - level] + self.shift

    def over(self, other: "_Edge") -> "_Edge":
        """This edge, continued by the other where that goes deeper."""
        if len(self.values) >= len(other.values):
            return self
        other.values[-len(self.values) :] = [value + self.shift - other.shift for value in self.values]
        return other


def positions(boxes: Sequence[Box], extents: Mapping[Box, Extent], gap: float) -> dict[Box, float]:
    """`boxes` has parents first. The room taken starts at 0."""
    edges: dict[Box, tuple[_Edge, _Edge]] = {}
    found = {boxes[0]: 0.0}  # at first, from the parent
    for box in reversed(boxes):
        near, far = edges.pop(box.children[0]) if box.children else (_Edge([]), _Edge([]))
        offsets = [0.0]
        for child in box.children[1:]:
            start, end = edges.pop(child)
            shared = range(min(len(far.values), len(start.values)))
            offsets.append(gap + max(far.at(level) - start.at(level) for level in shared))
            start.shift += offsets[-1]
            end.shift += offsets[-1]
            near, far = near.over(start), end.over(far)
        middle = offsets[-1] / 2
        found.update((child, offset - middle) for child, offset in zip(box.children, offsets, strict=False))
        for edge, reach in ((near, -extents[box][0]), (far, extents[box][1])):
            edge.shift -= middle
            edge.values.append(reach - edge.shift)
        edges[box] = near, far
    found[boxes[0]] = -(min(near.values) + near.shift)
    for box in boxes:
        for child in box.children:
            found[child] += found[box]
    return found

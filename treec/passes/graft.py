"""Put a new subtree in place of a rule or a block, and leave the rest as it is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from treec import ir
from treec.ir.validate import lookup, make_join
from treec.passes.faults import DeadArm, DecidedTest, Inspector
from treec.trampoline import Recursive, run


class Site(NamedTuple):
    """A node; or, with `start` above 0, the arms of a block from that one on."""

    node: ir.Node
    start: int = 0

    @property
    def part(self) -> ir.Node:
        if isinstance(self.node, ir.Choice) and self.start:
            return ir.Choice(self.node.arms[self.start :])
        return self.node


def find_site(model: ir.Model, rules: Sequence[str]) -> Site:
    """The smallest part that holds the rules. Arms run to the end of their block, as an `otherwise` does."""
    leaves = {leaf.id: leaf for leaf in model.leaves}
    parents = {
        id(arm.child): Site(choice, place)
        for choice in model.choices
        for place, arm in enumerate(choice.arms)
    }
    paths = []
    for rule in dict.fromkeys(rules):
        path = [Site(lookup(rule, leaves, "a rule's id"))]
        while id(path[-1].node) in parents:
            path.append(parents[id(path[-1].node)])
        paths.append(path[::-1])
    for steps in zip(*paths, strict=False):
        if len(starts := {step.start for step in steps}) > 1:
            return Site(steps[0].node, min(starts))
    return paths[0][-1]


def rebuild(root: ir.Node, change: Callable[[ir.Node, ir.Node], ir.Node]) -> ir.Node:
    """Bottom up: `change` gets each node as it was, and with its children already changed."""

    def visit(node: ir.Node) -> Recursive[ir.Node]:
        if isinstance(node, ir.Leaf):
            return change(node, node)
        arms = []
        for arm in node.arms:
            arms.append(replace(arm, child=(yield visit(arm.child))))
        return change(node, replace(node, arms=tuple(arms)))

    return run(visit(root))


def graft(model: ir.Model, site: Site, grown: ir.Model) -> tuple[ir.Model, list[str]]:
    """The new model and the ids of its new rules. Comments in the old part move to the top of the new."""
    declared = {known.name for known in model.inputs}
    inputs = (*model.inputs, *(new for new in grown.inputs if new.name not in declared))
    nested = _tidy(replace(model, inputs=inputs, body=_planted(model.root, site, grown.root)), grown.root)
    numbers = count(
        1
        + max(
            int(found[1]) if (found := re.fullmatch(r"R(\d{1,18})", leaf.id)) else 0 for leaf in model.leaves
        )
    )
    old = ir.leaves(site.part)
    reasons = {leaf.decisions[0].value: leaf.reason for leaf in old} if len(old) == 1 else {}

    def name(_: ir.Node, node: ir.Node) -> ir.Node:
        if isinstance(node, ir.Choice):
            return node
        return replace(node, id=f"R{next(numbers)}", reason=reasons.get(node.decisions[0].value))

    final = rebuild(nested, name)
    head = final if isinstance(final, ir.Leaf) else final.statistics or final.blend or final.arms[0]
    head.notes = ir.Notes(_comments(site.part))
    gone = {leaf.id: leaf for leaf in old}
    expectations = tuple(
        replace(
            line,
            rule=None,
            values={o.name: d.value for o, d in zip(model.outputs, gone[line.rule].decisions, strict=True)},
        )
        if line.rule in gone
        else line
        for line in model.expectations
    )
    result = replace(
        model, inputs=inputs, body=_planted(model.root, site, final, splice=True), expectations=expectations
    )
    used = {known.name for known in result.used_inputs} | declared
    result = replace(result, inputs=tuple(known for known in inputs if known.name in used))
    return result, [leaf.id for leaf in ir.leaves(final)]


def _planted(root: ir.Node, site: Site, new: ir.Node, splice: bool = False) -> ir.Node:
    """With `splice`, new arms that fill an `otherwise` continue its list, as trained files have them."""
    plain = splice and isinstance(new, ir.Choice) and not (new.blend or new.statistics)

    def change(old: ir.Node, node: ir.Node) -> ir.Node:
        if old is site.node:
            if not site.start or isinstance(node, ir.Leaf):
                return new
            node = replace(node, arms=(*node.arms[: site.start], ir.Arm(None, new)))
        if plain and isinstance(node, ir.Choice) and isinstance(new, ir.Choice):
            last = node.arms[-1]
            if last.child is new and last.notes == ir.NO_NOTES and not (node.blend or node.statistics):
                return replace(node, arms=(*node.arms[:-1], *new.arms))
        return node

    return rebuild(root, change)


def _tidy(model: ir.Model, part: ir.Node) -> ir.Node:
    """The part, less what its place in the model decides: the learner knew only the rows that reach it."""
    faults = Inspector(model).faults()
    dead = {id(fault.arm) for fault in faults if isinstance(fault, DeadArm)}
    decided = {id(fault.condition): fault.answer for fault in faults if isinstance(fault, DecidedTest)}

    def needed(condition: ir.Condition | None) -> ir.Condition | None:
        if not isinstance(condition, ir.All | ir.AnyOf):
            return condition
        every = isinstance(condition, ir.All)
        parts = [needed(inner) or inner for inner in condition.parts if decided.get(id(inner)) is not every]
        return make_join(every, parts or condition.parts)

    def change(old: ir.Node, node: ir.Node) -> ir.Node:
        if isinstance(old, ir.Leaf) or isinstance(node, ir.Leaf):
            return node
        *arms, last = (new for arm, new in zip(old.arms, node.arms, strict=True) if id(arm) not in dead)
        kept = [replace(arm, condition=needed(arm.condition)) for arm in arms]
        return replace(node, arms=(*kept, replace(last, condition=None))) if kept else last.child

    return rebuild(part, change)


def _comments(part: ir.Node) -> tuple[str, ...]:
    found: list[str] = []
    stack: list[ir.Node | ir.Arm | ir.Blend | ir.SplitStatistics | None] = [part]
    while stack:
        if isinstance(item := stack.pop(), ir.Choice):
            stack += [*reversed(item.arms), item.blend, item.statistics]
        elif item:
            found += [*item.notes.above, *([] if item.notes.beside is None else [item.notes.beside])]
            stack += [item.child] if isinstance(item, ir.Arm) else []
    return tuple(found)

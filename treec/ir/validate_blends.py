"""The check that needs the whole tree: that blends can be computed and agree with their labels."""

from treec.errors import TreecError, show
from treec.ir import counts as counting
from treec.ir.model import Model
from treec.ir.schema import Output
from treec.ir.tree import Leaf, Node
from treec.trampoline import Recursive, run


class RuleError(TreecError):
    """A fault of one rule that shows only in the whole tree."""

    def __init__(self, rule: str, message: str) -> None:
        super().__init__(message)
        self.rule = rule


def check_favoured(output: Output, leaf: Leaf, counts: counting.Counts, place: str, remedy: str) -> None:
    scores = counting.merits(output, counting.probabilities(output, counts))
    if scores[output.codes[leaf.decisions[0].value]] < max(scores):  # type: ignore[index]
        raise RuleError(
            leaf.id,
            f"Rule {leaf.id} is {place}, where counts decide, and its counts favour "
            f"{show(counting.best_label(output, counts))}. Write that label, change the counts, {remedy}.",
        )


def check_blends(model: Model) -> None:
    """Under a blend the counts decide, so every rule there needs counts that support its label."""
    if not model.blends:
        return
    output = model.outputs[0]
    effective = counting.effective_counts(model.root, 0)

    def check(leaf: Leaf) -> float:
        decision = leaf.decisions[0]
        if len(model.outputs) > 1:
            raise RuleError(leaf.id, "A model with several outputs cannot blend. Remove the blend lines.")
        if not decision.is_counted:
            raise RuleError(
                leaf.id,
                f"Rule {leaf.id} is under a blend and has no {'counts' if output.labels else 'rows'}. "
                "Give it some, or move it above the blend.",
            )
        if leaf.id in effective:
            check_favoured(output, leaf, effective[leaf.id], "under a blend", "or put a rule above the blend")
        return counting.weight(output, decision)

    def visit(node: Node, blended: bool) -> Recursive[tuple[float, str]]:
        if isinstance(node, Leaf):
            return check(node) if blended else 0, node.id
        total = 0.0
        for arm in node.arms:
            weight, rule = yield visit(arm.child, blended or node.blend is not None)
            total += weight
        if node.blend and not total:
            raise RuleError(rule, f"The blend around rule {rule} has no counts to share out. Remove it.")
        return total, rule

    run(visit(model.root, False))

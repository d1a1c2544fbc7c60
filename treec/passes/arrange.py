"""Shape a tree for targets that limit nesting."""

from treec.passes.lowered import Branch, Guard, Test, Tree, chain, negate
from treec.trampoline import Recursive, run


def arrange(tree: Tree) -> Tree:
    """Nest the shallower side of each test and chain the other: nesting stays under 1.45 log2(rules)."""

    def visit(node: Branch) -> Recursive[tuple[Tree, int]]:
        arms, last = chain(node)
        rest: Tree = last
        depth = 0
        for guard, child in reversed(arms):
            child_depth = 0
            if isinstance(child, Branch):
                child, child_depth = yield visit(child)
            if child_depth > depth + _slack(guard):
                guard, child, rest, child_depth, depth = negate(guard), rest, child, depth, child_depth
            rest, depth = Branch([(guard, child)], rest), max(depth, child_depth + 1)
        return rest, depth

    return run(visit(tree))[0] if isinstance(tree, Branch) else tree


def _slack(guard: Guard) -> int:
    """A level of nesting is worth a test that missing values fail, which is shorter and faster.

    With a slack of one, the smallest tree that nests d deep has Fibonacci(d + 2) rules.
    """
    if not isinstance(guard, Test):
        return 1
    return 0 if not guard.can_be_missing else -1 if guard.region.missing and guard.region.cuts else 1

"""Shape a tree for targets that limit nesting."""

from treec.passes.lowered import Branch, Guard, Test, Tree, chain, negate
from treec.trampoline import Recursive, run


def arrange(tree: Tree) -> Tree:
    """Nest the shallower side of each test and chain the other, so that nesting grows as log(rules)."""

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
    """The levels of nesting that it is worth to keep a test the way round that missing values fail.

    That way is shorter. It also tends to nest the side with fewer rows, which engines run faster.
    """
    if not isinstance(guard, Test):
        return 1
    return 0 if not guard.can_be_missing else -2 if guard.region.missing and guard.region.cuts else 2

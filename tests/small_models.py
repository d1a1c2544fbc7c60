"""Hand-written-looking models on domains small enough to try every row."""

import random
from datetime import date, timedelta
from itertools import count, product

import treec

DAY = date(2024, 1, 1)
DECLARATIONS = {
    "n": "integer",
    "x": "number",
    "c": 'category ["a", "b", "c"]',
    "g": 'ordered ["lo", "mid", "hi"]',
    "b": "boolean",
    "d": "date",
}
# Other declarations of the same columns, which a second model may have.
VARIANTS = {
    "n": ["integer missing [3]", "number"],
    "x": ["number missing [2]", "integer"],
    "c": ['category ["c", "z", "a", "b"]', 'category ["a", "b", "c"] missing ["z"]'],
    "g": ['ordered ["hi", "lo", "mid"]'],
}
NAMED = {
    "n": ["2", "3", "4"],
    "x": ["1", "2"],
    "c": ['"a"', '"b"', '"c"'],
    "g": ['"lo"', '"mid"', '"hi"'],
    "b": ["true", "false"],
    "d": ["2024-01-01", "2024-01-02"],
}
# A value in every cell that the named values can cut out.
VALUES = {
    "n": [None, 1, 2, 3, 4, 5],
    "x": [None, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0],
    "c": [None, "a", "b", "c", "z", "unseen"],
    "g": [None, "lo", "mid", "hi", "unseen"],
    "b": [None, False, True],
    "d": [None, *(DAY + timedelta(days) for days in (-1, 0, 1, 2))],
}


def every_row(names, fractions=False):
    values = VALUES | ({"n": [*VALUES["n"], 1.5, 2.5, 3.5]} if fractions else {})
    return [dict(zip(names, row, strict=True)) for row in product(*map(values.get, names))]


class Writer:
    """A tree is a rule's decision or a list of [condition, tree], the last condition being None."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.names = self.rng.sample(list(DECLARATIONS), 3)

    def test(self):
        rng = self.rng
        name = rng.choice(self.names)
        value, some = rng.choice(NAMED[name]), ", ".join(rng.sample(NAMED[name], 2))
        forms = [
            f"= {value}",
            f"!= {value}",
            f"in [{some}]",
            f"not in [{some}]",
            "is missing",
            "is not missing",
        ]
        forms += ["is unknown"] * (name in "cg")
        forms += [f"{op} {value}" for op in ("<", "<=", ">", ">=")] * 2 * (name not in "cb")
        return f"{name} {rng.choice(forms)}"

    def condition(self, depth=2):
        draw = self.rng.random()
        if draw < 0.05:
            tests = [f"{name} = {self.rng.choice(NAMED[name])}" for name in self.names[:2]]
            return f"first known ({', '.join(tests)}, else {self.rng.choice(['true', 'false'])})"
        if draw < 0.5 and depth:
            word = self.rng.choice([" and ", " and ", " or "])
            return word.join(f"({self.condition(depth - 1)})" for _ in range(2))
        return self.test()

    def tree(self, depth=3):
        if not depth or (depth < 3 and self.rng.random() < 0.55):
            return self.rng.choice("pq")
        conditions = [self.condition() for _ in range(self.rng.randint(1, 4))]
        return [[condition, self.tree(depth - 1)] for condition in [*conditions, None]]

    def edit(self, tree):
        """Change the tree in place, as a person might. Often that changes no decision."""
        rng = self.rng
        while rng.random() < 0.5 and (inner := [child for _, child in tree if isinstance(child, list)]):
            tree = rng.choice(inner)
        place, kind = rng.randrange(max(len(tree) - 1, 1)), rng.randrange(6)
        if kind == 0 or len(tree) == 1:
            tree.insert(place, [self.condition(), self.tree(1)])
        elif kind == 1:
            tree[place][0] = self.condition()
        elif kind == 2:
            tree.insert(rng.randrange(len(tree) - 1), tree.pop(place))
        elif kind == 3:
            del tree[place]
        elif kind == 4:
            tree[place + 1 :] = [[None, tree[place + 1 :]]]
        else:
            tree[place][1] = self.tree(2)

    def model(self, tree, declarations=DECLARATIONS, blends=False):
        lines = ["treec 1", "model small", *(f"input {name}: {declarations[name]}" for name in self.names)]
        lines.append('output y: category ["p", "q"]')
        numbers = count(1)

        def write(node, indent):
            if isinstance(node, str):
                weight = len(indent) // 2 + 1
                lines.append(f'{indent}R{next(numbers)}: y = "{node}" counts {{"{node}": {weight}}}')
                return
            if blends and len(node) % 2:
                lines.append(f"{indent}blend when {self.names[len(indent) // 2 % 3]} is missing")
            for condition, child in node:
                lines.append(f"{indent}when {condition}:" if condition else f"{indent}otherwise:")
                write(child, indent + "  ")

        write(tree, "")
        return treec.parse("\n".join(lines))


def policy_list(n_rules, seed=0, *, n_inputs=12, tests=3, narrow=True):
    """The arms of a flat list of overlapping rules, as lines, and the lines around them."""
    rng = random.Random(seed)
    head = ["treec 1", "model policy", *(f"input x{index}: number" for index in range(n_inputs))]
    head.append('output y: category ["p", "q"]')

    def test(index):
        bound = rng.randrange(100)
        if narrow:
            return f"x{index} between {bound} and {bound + rng.randint(1, 30)}"
        return f"x{index} {rng.choice(['<=', '>'])} {bound}" + f" or x{index} is missing" * (bound % 3 == 0)

    conditions = (
        " and ".join(f"({test(i)})" for i in rng.sample(range(n_inputs), tests)) for _ in range(n_rules)
    )
    arms = [f'when {when}:\n  R{number}: y = "{rng.choice("pq")}"' for number, when in enumerate(conditions)]
    return "\n".join(head), arms, 'otherwise:\n  rest: y = "p"\n'


def joined(head, arms, tail):
    return "\n".join([head, *arms, tail])


def pigeonholes(holes):
    """Rules that cover every row only because there are more pigeons than holes: hard for any search."""
    pigeons = range(holes + 1)
    head = [
        "treec 1",
        "model hard",
        *(f"input p{p}: integer" for p in pigeons),
        'output y: category ["p", "q"]',
    ]
    conditions = [f"p{p} is missing or p{p} < 0 or p{p} >= {holes}" for p in pigeons]
    conditions += [f"p{a} = {h} and p{b} = {h}" for a in pigeons for b in range(a) for h in range(holes)]
    arms = [f'when {when}:\n  R{number}: y = "p"' for number, when in enumerate(conditions)]
    return "\n".join(head), arms, 'otherwise:\n  rest: y = "q"\n'

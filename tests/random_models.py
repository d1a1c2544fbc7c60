"""Seeded random models, and rows for them, for tests that compare targets."""

import math
import random
from datetime import date, datetime, timedelta
from itertools import count

from treec import ir
from treec.ir import Kind, Op, counts
from treec.passes.probes import unseen_labels

PLAIN_NAMES = ["income", "age", "grade", "housing", "opened", "seen_at", "flag", "region", "debt", "score"]
AWKWARD_NAMES = [
    "Annual Income", "select", "order", "class", 'say "hi"', "it's", "a.b", "100%", "back`tick", "größe",
    "[x]", "1st", "row", "t", "leaf", "a\\b", "{{x}}", "--", "年龄", "float", "two\nlines", "a${x}b",
]  # fmt: skip
PLAIN_LABELS = ["own", "rent", "family", "north", "south", "low", "mid", "high"]
AWKWARD_LABELS = [
    "parent's", 'a"b', "back\\slash", "end\\", "a${x}b", "a", "A", "a ", "é", "e", "ß", "ss", "😀", "😁", "",
    "NULL", "01234", "two\nlines", "tab\t", "50%", "%s", ":x", "?", "{{ x }}", "{% y", "*/ --", "<&>",
    "'); --",
]  # fmt: skip
NUMBERS = [0.0, 0.1, -0.1, 0.3, 1.0, 2.5, -7.0, 37.826708, 32000.0, 0.7200500071048737, 1e-7, 1e22, 2.0**53]
INTEGERS = [-3, 0, 1, 2, 3, 4, 10, 1000, 2**31]
HUGE_INTEGERS = [2**53, 2**53 + 1, -(2**62) - 1]
DATES = [date(1969, 12, 31), date(2020, 2, 29), date(2024, 1, 1), date(2024, 1, 2), date(2031, 7, 15)]
TIMESTAMPS = [
    datetime(1969, 12, 31, 23, 59, 59, 500_000),
    datetime(2024, 1, 1),
    datetime(2024, 3, 10, 2, 30),  # an hour that New York skips
    datetime(2024, 6, 30, 23, 59, 59, 999_999),
    datetime(2024, 11, 3, 5, 30, 0, 1),
]
ORDER_OPS = [Op.LT, Op.LE, Op.GT, Op.GE]


def random_model(
    seed, *, leaves=12, awkward=True, surrogates=True, blends=None, outputs=None, kinds=tuple(Kind), huge=True
):
    """A valid model with about `leaves` rules.

    `blends` (a bool) and `outputs` (a list of "class" and "number") are drawn when left as None.
    `awkward` allows names and labels that need quoting, and `huge` integers above 2^53.
    """
    rng = random.Random(seed)
    if blends is None:
        blends = rng.random() < 0.3 and len(outputs or "1") == 1
    if outputs is None:
        n_outputs = 1 if blends or rng.random() < 0.75 else rng.randint(2, 3)
        outputs = rng.choices(["class", "number"], [3, 1], k=n_outputs)
    return _Builder(rng, awkward, surrogates, blends, huge).model(leaves, outputs, kinds)


def random_rows(model, n, seed=0, *, fractions=False):
    """Dicts over all inputs: values near those the rules name, None, markers and unseen labels.

    `fractions` also puts values such as 2.5 in integer inputs.
    """
    rng = random.Random(seed)
    named = {declared.name: [] for declared in model.inputs}
    for choice in model.choices:
        for arm in choice.arms[:-1]:
            for part in ir.comparisons(arm.condition):
                named[part.input] += part.values

    def value(declared):
        if rng.random() < 0.15:
            return rng.choice([None, None, *declared.markers])
        if declared.labels:
            return rng.choice([*declared.labels, *declared.labels, *unseen_labels(declared)])
        near = rng.choice(named[declared.name] or _POOLS[declared.kind])
        step = rng.choice([-1, 0, 0, 1])
        if declared.kind is Kind.NUMBER:
            if rng.random() < 0.3:
                return near + rng.gauss(0, 3)
            return math.nextafter(near, step * math.inf) if step else near
        if declared.kind is Kind.INTEGER:
            stray = fractions and abs(near) < 2**40 and rng.random() < 0.3
            return math.floor(near) + step + (0.5 if stray else 0)
        return near + step * (timedelta(days=1) if declared.kind is Kind.DATE else timedelta(microseconds=1))

    return [{declared.name: value(declared) for declared in model.inputs} for _ in range(n)]


def chain_model(depth):
    """Each block nests in the first arm of the one before."""
    node = _rule("R0", 0)
    for level in range(1, depth + 1):
        test = ir.Comparison("xy"[level % 2], Op.LE, (float(level),))
        node = ir.Choice((ir.Arm(test, node), ir.Arm(None, _rule(f"R{level}", level))))
    return _numeric_model("chain", "xy", node)


def bushy_model(leaves, seed=0):
    """A tree as a learner grows it: binary splits on six numbers, every rule within reach."""
    rng = random.Random(seed)
    numbers = count(1)

    def grow(size, box):
        if size == 1:
            return _rule(f"R{next(numbers)}", rng.randrange(1000))
        name = max(box, key=lambda name: (box[name][1] - box[name][0]) * rng.uniform(0.5, 1))
        low, high = box[name]
        cut = round(low + (high - low) * rng.uniform(0.4, 0.6), 3)
        left = min(max(round(size * rng.uniform(0.25, 0.75)), 1), size - 1)
        test = ir.Comparison(name, Op.LE, (cut,))
        if rng.random() < 0.5:
            test = ir.AnyOf((test, ir.Comparison(name, Op.MISSING)))
        below, above = grow(left, box | {name: (low, cut)}), grow(size - left, box | {name: (cut, high)})
        return ir.Choice((ir.Arm(test, below), ir.Arm(None, above)))

    return _numeric_model("bushy", "abcdef", grow(leaves, dict.fromkeys("abcdef", (0.0, 1000.0))))


def lopsided_model(levels):
    """The fewest rules that nest so deep: at every split the first arm is one level deeper than the rest."""
    numbers = count(1)

    def grow(level):
        if level <= 0:
            return _rule(f"R{(number := next(numbers))}", number)
        test = ir.Comparison(f"x{level}", Op.LE, (0.0,))
        return ir.Choice((ir.Arm(test, grow(level - 1)), ir.Arm(None, grow(level - 2))))

    return _numeric_model("lopsided", [f"x{level + 1}" for level in range(levels)], grow(levels))


def _rule(rule_id, number):
    label, other = ("no", "yes") if number % 2 else ("yes", "no")
    return ir.Leaf(rule_id, (ir.Decision(label, {label: 5 + number % 7, other: 1 + number % 3}),))


def _numeric_model(name, inputs, root):
    declared = tuple(ir.Input(letter, Kind.NUMBER) for letter in inputs)
    return ir.Model(name, declared, (ir.Output("answer", Kind.CATEGORY, ("no", "yes")),), root)


_POOLS = {Kind.NUMBER: NUMBERS, Kind.INTEGER: INTEGERS, Kind.DATE: DATES, Kind.TIMESTAMP: TIMESTAMPS}


class _Builder:
    def __init__(self, rng, awkward, surrogates, blends, huge):
        self.rng, self.awkward, self.surrogates, self.blends, self.huge = (
            rng,
            awkward,
            surrogates,
            blends,
            huge,
        )
        self.numbers = count(1)

    def model(self, leaves, outputs, kinds):
        rng = self.rng
        names = rng.sample(PLAIN_NAMES + AWKWARD_NAMES * self.awkward, rng.randint(3, 7))
        self.inputs = tuple(self.input(name, rng.choice(kinds)) for name in names)
        self.outputs = tuple(self.output(f"y{slot}", sort) for slot, sort in enumerate(outputs))
        return ir.Model("random", self.inputs, self.outputs, self.node(leaves, self.blends))

    def labels(self, sort):
        pool = {str: PLAIN_LABELS + AWKWARD_LABELS * self.awkward, int: INTEGERS + HUGE_INTEGERS * self.huge}
        return self.rng.sample(pool[sort], self.rng.randint(3, 6))

    def input(self, name, kind):
        marked = self.rng.random() < 0.25
        if kind is Kind.BOOLEAN:
            return ir.Input(name, kind, (False, True))
        if kind.has_labels:
            marker, *labels = self.labels(self.rng.choice([str, str, str, int]))
            return ir.Input(name, kind, tuple(labels), markers=(marker,) * marked)
        return ir.Input(name, kind, markers=tuple(self.rng.sample(_POOLS[kind], 2)) * marked)

    def output(self, name, sort):
        rng = self.rng
        if sort == "number":
            return ir.Output(name, Kind.NUMBER)
        if rng.random() < 0.15:
            return ir.Output(name, Kind.BOOLEAN, (False, True))
        drawn = self.labels(rng.choice([str, str, str, int]))[: rng.randint(2, 4)]
        # Columns of probabilities are named after the labels, and must differ in more than case.
        labels = tuple({str(label).casefold().strip(): label for label in drawn}.values())
        output = ir.Output(name, Kind.CATEGORY, labels, smoothing=rng.choice([0, 0, 0, 1]))
        if rng.random() < 0.3 and len(labels) > 1:
            output.costs = {labels[0]: {labels[1]: rng.choice([0.5, 3, 5])}}
        if rng.random() < 0.2:
            output.class_weights = {labels[-1]: 2.5}
        return output

    def node(self, leaves, blend):
        rng = self.rng
        if leaves == 1:
            reason = rng.choice([None, None, None, "Too low", 'It\'s "odd"' if self.awkward else "Odd"])
            return ir.Leaf(f"R{next(self.numbers)}", tuple(map(self.decision, self.outputs)), reason)
        n_arms = min(leaves, rng.choice([2, 2, 2, 3, 5]))
        ends = [0, *sorted(rng.sample(range(1, leaves), n_arms - 1)), leaves]
        lookup = rng.choice(self.inputs) if rng.random() < 0.3 else None
        conditions = [self.comparison(lookup) if lookup else self.condition(2) for _ in range(n_arms - 1)]
        arms = [
            ir.Arm(condition, self.node(ends[place + 1] - ends[place], self.blends and rng.random() < 0.7))
            for place, condition in enumerate([*conditions, None])
        ]
        when = ir.Comparison(next(ir.comparisons(conditions[0])).input, Op.MISSING)
        if blend and rng.random() < 0.2:
            when = self.condition(1)
        return ir.Choice(tuple(arms), ir.Blend(when) if blend else None)

    def decision(self, output):
        rng = self.rng
        counted = self.blends or rng.random() < 0.8
        if not output.labels:
            value = rng.choice([*NUMBERS, rng.uniform(-100, 100), 0.00012345678901234567])
            return ir.Decision(value, rows=rng.randint(1, 50) if counted else None)
        if not counted:
            return ir.Decision(rng.choice(output.labels))
        seen = rng.sample(output.labels, rng.randint(1, len(output.labels)))
        found = {label: rng.choice([1, 1, 2, 3, 10, 0.25, 7.125]) for label in seen}
        follows_counts = self.blends or rng.random() < 0.8
        return ir.Decision(counts.best_label(output, found) if follows_counts else seen[0], found)

    def condition(self, depth):
        rng = self.rng
        draw = rng.random()
        if draw < 0.15 and self.surrogates and depth == 2:
            parts = [self.surrogate(declared) for declared in rng.sample(self.inputs, rng.randint(1, 3))]
            return ir.FirstKnown(tuple(parts), rng.random() < 0.5)
        if draw < 0.4 and depth:
            kind = rng.choice([ir.All, ir.AnyOf])
            parts = [self.condition(depth - 1) for _ in range(rng.randint(2, 3))]
            return kind(tuple(p for part in parts for p in (part.parts if type(part) is kind else [part])))
        return self.comparison(rng.choice(self.inputs))

    def surrogate(self, declared):
        if declared.labels:
            labels = self.rng.sample(declared.labels, len(declared.labels))
            return ir.Comparison(
                declared.name, Op.IN, (labels[0],), tuple(labels[1 : self.rng.randint(1, 3)])
            )
        return ir.Comparison(declared.name, self.rng.choice(ORDER_OPS), (self.value(declared),))

    def value(self, declared):
        rng = self.rng
        if declared.kind is Kind.NUMBER and rng.random() < 0.4:
            return round(rng.uniform(-50, 50), rng.choice([0, 2, 6, 17])) + 0.0
        if declared.kind is Kind.INTEGER and self.huge and rng.random() < 0.05:
            return rng.choice(HUGE_INTEGERS)
        return rng.choice(declared.labels or _POOLS[declared.kind])

    def comparison(self, declared):
        rng = self.rng
        ops = [Op.EQ, Op.NE, Op.IN, Op.IN, Op.NOT_IN, Op.MISSING, Op.NOT_MISSING]
        ops += [Op.UNKNOWN] * bool(declared.labels)
        if declared.kind not in (Kind.CATEGORY, Kind.BOOLEAN):
            ops += [*ORDER_OPS * 3, Op.BETWEEN, Op.BETWEEN]
        op = rng.choice(ops)
        if op in (Op.MISSING, Op.NOT_MISSING, Op.UNKNOWN):
            return ir.Comparison(declared.name, op)
        if op in (Op.IN, Op.NOT_IN):
            values = list(dict.fromkeys(self.value(declared) for _ in range(rng.randint(1, 3))))
        elif op is Op.BETWEEN:
            values = sorted([self.value(declared), self.value(declared)], key=declared.position)
        elif declared.kind is Kind.INTEGER and op in ORDER_OPS and rng.random() < 0.15:
            values = [2.5]
        else:
            values = [self.value(declared)]
        return ir.Comparison(declared.name, op, tuple(values))

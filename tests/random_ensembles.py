"""Seeded random ensembles, of every method."""

import random

from random_models import _Builder

from treec import ir
from treec.ir import Kind, Method, counts


def random_ensemble(seed, *, trees=None, leaves=6, awkward=True, kinds=tuple(Kind), huge=True):
    """Scores come from a few short decimals, so that many rows are near ties which only rounding decides."""
    rng, method = random.Random(seed), list(Method)[seed % len(Method)]
    builder = _Builder(rng, awkward, surrogates=True, blends=False, huge=huge)
    sorts = {Method.SUM: ["number"], Method.EXP: ["number"], Method.SOFTMAX: ["class"]}
    model = builder.model(1, [rng.choice(sorts.get(method, ["class", "class", "number"]))], kinds)
    output = model.outputs[0]
    if method is not Method.AVERAGE:
        output = ir.Output(
            output.name, output.kind, output.labels[: 2 if method is Method.LOGISTIC else None]
        )

    def score():
        return rng.choice([0.1, -0.1, 0.2, -0.2, 0.3, -0.3, 0.0] * 8 + [900.0, -900.0])

    members = []
    for number in range(1, (trees or rng.randint(1, 13)) + 1):
        root = builder.node(rng.randint(1, leaves), blend=False)
        for place, leaf in enumerate(ir.leaves(root), 1):
            leaf.id, decision = f"R{place}", leaf.decisions[0]
            if method is not Method.AVERAGE:
                leaf.decisions = (ir.Decision(score(), rows=rng.choice([None, 7])),)
            elif decision.counts:
                decision.value = counts.best_label(output, decision.counts)
        label = rng.choice(output.labels) if method is Method.SOFTMAX else None
        members.append(ir.Member(f"T{number}", root, rng.choice([1, 1, 1, 0.1, 2.5]), label))
    base = {Method.AVERAGE: 0, Method.SOFTMAX: dict.fromkeys(output.labels[:1], score())}.get(method, score())
    return ir.Model("random", model.inputs, (output,), ir.Ensemble(method, tuple(members), base))

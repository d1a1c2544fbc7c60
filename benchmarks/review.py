"""treec check and treec diff on 1,000 rules, as whole processes, against a budget of 2 s."""

import random
import re
import tempfile
from pathlib import Path

from benchmarks.compile_command import process_time
from benchmarks.harness import report
from benchmarks.parsing import HEAD, list_text, tree_text

_BUDGET = 2.0


def run():
    tree, flat = tree_text(1000), list_text(1000)
    *arms, last = re.split("^(?=when|otherwise)", flat.removeprefix(HEAD), flags=re.M)
    declining = [arm.replace('"approve"', '"decline"') for arm in arms]
    policy = 'when age < 21 and debt > 5000:\n  young: decision = "decline"\n'
    jobs = {
        "check, a trained tree": [tree],
        "check, overlapping rules": [flat],
        "diff, a policy rule on a tree": [tree, tree.replace(HEAD, HEAD + policy)],
        "diff, two unrelated trees": [tree, tree_text(1000, seed=1)],
        "diff, one overlapping rule removed": [flat, flat.replace(arms[100], "")],
        "diff, the same rules shuffled": [
            HEAD + "".join(order) + last
            for order in (declining, random.Random(0).sample(declining, len(arms)))
        ],
    }
    with tempfile.TemporaryDirectory() as name:
        for job, texts in jobs.items():
            paths = [Path(name) / f"{number}.rules" for number in range(len(texts))]
            for path, text in zip(paths, texts, strict=True):
                path.write_text(text)
            ours = process_time(Path(name), "-m", "treec", job.partition(",")[0], *paths)
            report(job, ours, "budget", _BUDGET, 1)

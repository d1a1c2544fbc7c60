"""Seeded tables to train on."""

from pathlib import Path

import numpy as np
import pandas as pd

CREDIT = Path(__file__).parents[1] / "examples" / "credit" / "credit_g.csv"


def credit():
    return pd.read_csv(CREDIT)


def every_kind(seed=0, n_rows=400, gaps=0.1):
    """A column of each input kind, all of which matter to the class `y` and the number `amount`."""
    random = np.random.default_rng(seed)
    day, grade, region = (
        random.integers(0, 700, n_rows),
        random.integers(0, 4, n_rows),
        random.integers(0, 6, n_rows),
    )
    hour = random.integers(0, 24 * 60, n_rows)
    inputs = pd.DataFrame(
        {
            "ratio": random.normal(size=n_rows).round(4),
            "single": random.normal(size=n_rows).astype(np.float32),
            "late": pd.array(random.integers(0, 8, n_rows), "Int64"),
            "owner": pd.array(random.random(n_rows) < 0.4, "boolean"),
            "region": np.array(["north", "parent's", "NA", "01234", "é", "x y"])[region],
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "high", "top"], ordered=True),
            "opened": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "seen at": pd.Timestamp("2024-03-01", tz="Europe/Oslo") + pd.to_timedelta(hour * 60 + 7, "min"),
        }
    )
    effects = [
        inputs.ratio > 0,
        inputs.single > 0.3,
        inputs.late > 3,
        inputs.owner,
        region % 2,
        grade > 1,
        day > 300,
    ]
    amount = (
        sum(np.asarray(effect, float) for effect in effects) + (hour > 700) + random.normal(0, 0.3, n_rows)
    )
    inputs = inputs.mask(random.random(inputs.shape) < gaps)
    return inputs.assign(y=np.array(["no", "maybe", "yes"])[np.digitize(amount, [3.4, 4.5])], amount=amount)

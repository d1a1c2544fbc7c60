"""Writing SQL and Python from a trained tree."""

from functools import cache

import m2cgen
import orbital
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

import treec
from benchmarks import workloads
from benchmarks.harness import best_time, report

SQL_LEAVES = 542
PYTHON_LEAVES = 980
_LEAST_AGREEMENT = 0.98  # the two learners break ties differently


@cache
def scored_rows():
    return workloads.numeric(2_000_000)


@cache
def twins(n_leaves):
    """The trees that treec and scikit-learn grow on the same rows."""
    sample = scored_rows().head(100_000)
    inputs = sample.drop(columns="y")
    model = treec.train(sample, "y", max_leaves=n_leaves, prune="none", min_leaf=1)
    peer = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0).fit(inputs, sample.y)
    assert model.n_leaves == peer.get_n_leaves()
    assert (model.predict(inputs) == peer.predict(inputs)).mean() > _LEAST_AGREEMENT
    return model, peer


def orbital_sql(peer, dialect, **options):
    """It always gives the label and the probabilities."""
    features = {name: orbital.types.FloatColumnType() for name in peer.feature_names_in_}
    pipeline = orbital.parse_pipeline(Pipeline([("model", peer)]), features)
    return orbital.export_sql("data", pipeline, dialect, **options)


def _emitting_time(model, target, **options):
    """Each run gets a model of its own, so that it finds nothing cached by the one before."""
    copies = [treec.parse(model.compile("json")) for _ in range(15)]
    return best_time(lambda: copies.pop().compile(target, **options), len(copies))


def run():
    model, peer = twins(SQL_LEAVES)
    theirs = best_time(lambda: orbital_sql(peer, "duckdb"))
    report(f"SQL, {SQL_LEAVES} leaves", _emitting_time(model, "sql"), "orbital", theirs, 50)
    with_probabilities = _emitting_time(model, "sql", outputs="prediction,proba")
    report(f"SQL, {SQL_LEAVES} leaves, with probabilities", with_probabilities, "orbital", theirs, 50)
    model, peer = twins(PYTHON_LEAVES)
    theirs = best_time(lambda: m2cgen.export_to_python(peer), 15)
    report(f"Python, {PYTHON_LEAVES} leaves", _emitting_time(model, "python"), "m2cgen", theirs, 2)

"""Generated SQL on DuckDB, for ensembles imported from scikit-learn."""

from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import treec
from benchmarks import workloads
from benchmarks.emitting import orbital_sql
from benchmarks.generated_sql import compare, duckdb_with

_PEERS = {
    "100 boosted trees of depth 3": GradientBoostingClassifier(random_state=0),
    "forest, 100 trees of 32 leaves": RandomForestClassifier(max_leaf_nodes=32, random_state=0),
}


def run():
    frame = workloads.numeric(300_000)
    inputs = frame.drop(columns="y")
    with duckdb_with(inputs) as execute:
        for title, peer in _PEERS.items():
            peer.fit(inputs.head(5_000), frame.y.head(5_000))
            rivals = [orbital_sql(peer, "duckdb", separate_trees=apart) for apart in (False, True)]
            compare(title, execute, "duckdb", treec.from_model(peer), rivals, 2)

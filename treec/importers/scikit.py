"""scikit-learn's trees, forests and boosters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treec.errors import TreecError, show
from treec.importers.assembly import Fitted
from treec.importers.features import Feature, Matrix, as_float32
from treec.importers.preprocessing import class_name, transform
from treec.importers.request import Request
from treec.importers.trees import BinaryTree, set_bits
from treec.ir import Method

_TIE_BREAK = 1e-30
_LINKS = {"IdentityLink": Method.SUM, "LogLink": Method.EXP}


def _classes(estimator: Any) -> list[Sequence[Any]]:
    n_outputs = getattr(estimator, "n_outputs_", 1)
    if not hasattr(estimator, "classes_"):
        return [()] * n_outputs
    return list(estimator.classes_) if n_outputs > 1 else [estimator.classes_]


def _in_float32(matrix: Matrix) -> list[Feature]:
    return [feature.then(as_float32) for feature in matrix.features]


def _tree(estimator: Any) -> BinaryTree:
    tree, counts = estimator.tree_, hasattr(estimator, "classes_")
    weights = tree.weighted_n_node_samples
    return BinaryTree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        tree.value * weights[:, None, None] if counts else tree.value,
        weights,
    )


def _single(estimator: Any, matrix: Matrix, request: Request) -> Fitted:
    request.refuse("a single tree", "iterations")
    return Fitted(_origin(estimator), _in_float32(matrix), [_tree(estimator)], _classes(estimator), None)


def _forest(estimator: Any, matrix: Matrix, request: Request) -> Fitted:
    if estimator.n_outputs_ > 1:
        raise TreecError("An ensemble has one output, and this forest has several. Fit one for each target.")
    trees = list(map(_tree, estimator.estimators_[: request.kept_iterations(len(estimator.estimators_))]))
    return Fitted(_origin(estimator), _in_float32(matrix), trees, _classes(estimator), Method.AVERAGE)


def _gradient_boosting(estimator: Any, matrix: Matrix, request: Request) -> Fitted:
    start = estimator.init_
    is_constant = (
        class_name(start) in ("DummyClassifier", "DummyRegressor") and start.strategy != "stratified"
    )
    if not (isinstance(start, str) or is_constant):
        raise TreecError(
            f'Its "init" is a {show(class_name(start))}, which is no tree. Fit it without "init".'
        )
    doubling = 2 if estimator.loss == "exponential" else 1  # that loss scores half the log-odds
    bases = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0] * doubling
    trees = [
        replace(tree, values=estimator.learning_rate * tree.values * doubling, group=group)
        for stage in estimator.estimators_[: request.kept_iterations(len(estimator.estimators_))]
        for group, tree in enumerate(map(_tree, stage))
    ]
    method = _class_method(estimator) or Method.SUM
    fitted = Fitted(_origin(estimator), _in_float32(matrix), trees, _classes(estimator), method, bases)
    if method is Method.LOGISTIC and not bases[0]:
        fitted.bases = [_TIE_BREAK]
        fitted.remarks.append("The tiny base gives a score of zero to the second label, as the source does.")
    return fitted


def _histogram_boosting(estimator: Any, matrix: Matrix, request: Request) -> Fitted:
    features = matrix.features
    if estimator._preprocessor is not None:  # it encodes the categories, and moves them to the front
        flagged = list(zip(features, estimator.is_categorical_, strict=True))
        categories = Matrix([feature for feature, is_category in flagged if is_category])
        features = transform(estimator._preprocessor.named_transformers_["encoder"], categories).features
        features += [feature for feature, is_category in flagged if not is_category]
    trees = [
        _histogram_tree(predictor, group)
        for stage in estimator._predictors[: request.kept_iterations(len(estimator._predictors))]
        for group, predictor in enumerate(stage)
    ]
    link = class_name(estimator._loss.link)
    method = _class_method(estimator) or _LINKS.get(link)
    if method is None:
        raise TreecError(
            f"Its loss has the link {show(link)}, which rules cannot apply. Use a built-in loss."
        )
    bases = estimator._baseline_prediction.ravel()
    return Fitted(_origin(estimator), features, trees, _classes(estimator), method, bases)


def _histogram_tree(predictor: Any, group: int) -> BinaryTree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"].astype(bool)
    return BinaryTree(
        np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        nodes["right"],
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"],
        nodes["count"],
        {
            node: set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
            for node in np.flatnonzero(nodes["is_categorical"] & ~is_leaf).tolist()
        },
        group=group,
    )


def _class_method(estimator: Any) -> Method | None:
    n_classes = len(getattr(estimator, "classes_", ()))
    if n_classes == 1:
        raise TreecError("The model was fitted on one class, so it decides nothing. Fit it on two or more.")
    return None if not n_classes else Method.LOGISTIC if n_classes == 2 else Method.SOFTMAX


def _origin(estimator: Any) -> str:
    return f"scikit-learn's {class_name(estimator)}"


READERS: dict[str, Callable[[Any, Matrix, Request], Fitted]] = {
    family + task: reader
    for family, reader in {
        "DecisionTree": _single,
        "ExtraTree": _single,
        "RandomForest": _forest,
        "ExtraTrees": _forest,
        "GradientBoosting": _gradient_boosting,
        "HistGradientBoosting": _histogram_boosting,
    }.items()
    for task in ("Classifier", "Regressor")
}

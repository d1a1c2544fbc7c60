"""The columns that scoring adds to a table, and their names."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from treec import ir
from treec.errors import TreecError, show, suggest
from treec.ir.validate_ensembles import NO_SINGLE_RULE
from treec.passes.outcomes import class_slots

OUTPUTS = ("prediction", "rule", "proba", "fingerprint")


class OutputColumn(NamedTuple):
    name: str
    kind: str  # one of OUTPUTS
    slot: int = 0  # which of the model's outputs
    code: int = 0  # which of its labels, for a probability


def output_columns(
    model: ir.Model,
    outputs: str | Iterable[str] = ("prediction",),
    rename: Mapping[str, str] | None = None,
    taken: Iterable[str] = (),
) -> list[OutputColumn]:
    """In the order of `outputs`. `taken` names the columns that will stand beside them."""
    kinds = [kind.strip() for kind in outputs.split(",")] if isinstance(outputs, str) else list(outputs)
    if not kinds:
        raise TreecError('Ask for at least one output, such as "prediction".')
    columns = [column for kind in dict.fromkeys(kinds) for column in _columns_of(model, kind)]
    defaults = [column.name for column in columns]
    for old, new in (rename or {}).items():
        if old not in defaults:
            raise TreecError(f"Cannot rename {show(old)}: no output has that name. {suggest(old, defaults)}")
        if not new:
            raise TreecError(f"The new name of {show(old)} is empty. Give it one.")
    columns = [column._replace(name=(rename or {}).get(column.name, column.name)) for column in columns]
    seen = {str(name).lower(): str(name) for name in taken}
    for default, column in zip(defaults, columns, strict=True):
        if (other := seen.get(column.name.lower())) is not None:
            raise TreecError(
                f"The output {show(column.name)} clashes with the column {show(other)}. Give it another name "
                f"with the option rename, as in --rename {show(f'{default}=model_{default}')}."
            )
        seen[column.name.lower()] = column.name
    return columns


def every_column(model: ir.Model) -> list[OutputColumn]:
    """All that the model can give, under the default names, which may clash."""
    lacks = {"proba": not any(output.labels for output in model.outputs), "rule": bool(model.ensemble)}
    return [column for kind in OUTPUTS if not lacks.get(kind) for column in _columns_of(model, kind)]


def _columns_of(model: ir.Model, kind: str) -> list[OutputColumn]:
    if kind not in OUTPUTS:
        raise TreecError(f"{show(kind)} is not an output. {suggest(kind, OUTPUTS)}")
    if kind == "rule" and model.ensemble:
        raise TreecError(
            f'{NO_SINGLE_RULE} Leave "rule" out of the outputs. In Python, apply gives each tree\'s.'
        )
    targets = [f"_{output.name}" if len(model.outputs) > 1 else "" for output in model.outputs]
    if kind == "prediction":
        return [OutputColumn(f"prediction{target}", kind, slot) for slot, target in enumerate(targets)]
    if kind != "proba":
        return [OutputColumn(kind, kind)]
    return [
        OutputColumn(
            f"p{targets[slot]}_{show(label) if isinstance(label, bool) else label}", kind, slot, code
        )
        for slot in class_slots(model)
        for code, label in enumerate(model.outputs[slot].labels)
    ]

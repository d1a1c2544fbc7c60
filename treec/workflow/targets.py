"""The targets that a model compiles to."""

from importlib import import_module
from inspect import signature
from typing import Any

from treec import ir
from treec.errors import TreecError, show, suggest

# Each function takes the model, then its options by keyword. Only the one asked for is imported.
TARGETS = {
    "sql": ("treec.backends.sql", "emit"),
    "python": ("treec.backends.python", "emit"),
    "rules": ("treec.dsl.printer", "print_rules"),
    "json": ("treec.dsl.json_printer", "print_json"),
    "jdm": ("treec.backends.jdm", "emit"),
    "dmn": ("treec.backends.dmn", "emit"),
    "pmml": ("treec.backends.pmml", "emit"),
    "csv": ("treec.backends.table", "emit_csv"),
    "markdown": ("treec.backends.table", "emit_markdown"),
}


def compile_model(model: ir.Model, target: str, /, **options: Any) -> str:
    if target not in TARGETS:
        raise TreecError(f"{show(target)} is not a target. {suggest(target, TARGETS)}")
    module, function = TARGETS[target]
    emit = getattr(import_module(module), function)
    allowed = list(signature(emit).parameters)[1:]
    for name in options:
        if name not in allowed:
            remedy = suggest(name, allowed) if allowed else "It has none."
            raise TreecError(f"{show(name)} is not an option of the {target} target. {remedy}")
    text: str = emit(model, **options)
    return text

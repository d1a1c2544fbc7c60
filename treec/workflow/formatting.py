"""The one layout of a model file."""

from treec.errors import TreecError
from treec.workflow.model_files import is_json, parse_model
from treec.workflow.targets import compile_model


def format_text(text: str, name: str = "<model>") -> str:
    model = parse_model(text, name)
    formatted = compile_model(model, "json" if is_json(text) else "rules")
    if formatted != text and parse_model(formatted, name) != model:
        raise TreecError(f"{name}: formatting would change this model, so it is left as it is.")
    return formatted

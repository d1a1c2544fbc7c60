"""The model as programs use it."""

from typing import Any

from treec import ir
from treec.files import PathLike
from treec.workflow.model_files import load_model, parse_model, save_model
from treec.workflow.targets import compile_model


class Model:
    def __init__(self, rules: ir.Model) -> None:
        self.ir = rules

    def compile(self, target: str, **options: Any) -> str:
        return compile_model(self.ir, target, **options)

    def save(self, path: PathLike) -> None:
        save_model(self.ir, path)


def load(path: PathLike) -> Model:
    return Model(load_model(path))


def parse(text: str) -> Model:
    return Model(parse_model(text))

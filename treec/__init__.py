"""Learn decision trees as editable rules, and compile them to SQL and Python."""

from treec.api.editing import build, check, diff, explain, fmt, refit
from treec.api.evaluating import cross_validate, evaluate, with_cutoff
from treec.api.importing import from_model
from treec.api.model import Model, load, parse
from treec.api.presenting import report, show
from treec.api.train import train
from treec.api.verify import verify
from treec.errors import TreecError

__all__ = [
    "Model",
    "TreecError",
    "build",
    "check",
    "cross_validate",
    "diff",
    "evaluate",
    "explain",
    "fmt",
    "from_model",
    "load",
    "parse",
    "refit",
    "report",
    "show",
    "train",
    "verify",
    "with_cutoff",
]

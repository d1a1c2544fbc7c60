"""Labels that differ only in what the eye misses: outer spaces, or another code for a letter or a quote.

SQL tells them apart, so a reader must not quietly mend them. Nor should one quietly pass for a new label.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treec.data.column import CellError, Column
from treec.data.text import TextFormat
from treec.errors import show
from treec.ir import Label

_PLAIN = str.maketrans("\xa0\u202f\u2018\u2019\u201c\u201d\u2013\u2014", "  ''\"\"--", "\0\u200b\ufeff")


def _composed(label: Label) -> str:
    """macOS can store a letter and its accent as two characters, which the usual spelling does not equal."""
    return unicodedata.normalize("NFC", str(label))


def _looks(label: Label) -> str:
    return _composed(label).translate(_PLAIN).strip()


def settle_lookalikes(
    column: Column, form: TextFormat | None, known: Sequence[Label] | None = None
) -> Column:
    """A label is compared with the `known` ones, or else with the column's commoner labels."""
    if form is None or form.lookalikes == "keep" or not column.labels or type(column.labels[0]) is not str:
        return column
    if known is None:
        odd = pc.match_substring_regex(pa.array(column.labels), "[^ -~]|^ | $")
        if not pc.any(odd).as_py():
            return column
        sizes = np.bincount(column.known(), minlength=len(column.labels))
        strangers = set(column.labels)
        known = [_composed(column.labels[code]) for code in np.argsort(-sizes, stable=True)]
    elif not (strangers := set(column.labels) - set(known)):
        return column
    originals = {_looks(label): label for label in reversed(known)}
    labels = [originals.get(_looks(label), label) if label in strangers else label for label in column.labels]
    changed = [code for code, label in enumerate(labels) if label != column.labels[code]]
    if not changed:
        return column
    if form.lookalikes == "merge":
        return replace(column, labels=tuple(labels)).recoded(column.kind, tuple(sorted(set(labels))))
    row = int((np.isin(column.values, changed) & ~column.missing()).argmax())
    typed, original = column.labels[column.values[row]], labels[column.values[row]]
    if str(typed).strip() != str(original).strip():
        typed, original = (ascii(label)[1:-1] for label in (typed, original))
    raise CellError(
        f"{show(typed)} looks like the label {show(original)}, but is not. Correct the cell, or give the "
        '"lookalikes" option: --lookalikes merge reads them as one, and keep tells them apart as SQL does.',
        row,
    )

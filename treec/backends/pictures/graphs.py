"""The tree for programs that lay out graphs: Graphviz and Mermaid."""

import re
from collections.abc import Iterable

from treec.backends.pictures.boxes import Box
from treec.backends.pictures.captions import GREY, Caption, Captions
from treec.backends.pictures.lettering import wrap
from treec.backends.pictures.outline import Outline
from treec.errors import TreecError

# Mermaid draws an error in place of a diagram past these.
_MERMAID_EDGES, _MERMAID_CHARACTERS = 500, 50_000
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
# Mermaid reads a label as Markdown and HTML.
_MERMAID_SYNTAX = re.compile(r"[!\"#$&*+:;<>@\[\\\]^`{|}~-]|%(?=%)|(?<![^\W_])_|_(?![^\W_])|[.)](?= |$)")
# It finds formulas and icons even when they are escaped, so a zero-width space must break them up.
_MERMAID_EMBEDS = re.compile(r"(?<=\$)(?=\$)|(?=:fa-)")
_LINE_EMS = 16


def draw_dot(outline: Outline, direction: str | None = None) -> str:
    captions, numbers = Captions(outline.model), _numbers(outline)
    lines = [
        "digraph tree {",
        f"  graph [rankdir={'LR' if direction == 'right' else 'TB'}, ordering=out]",
        f'  node [shape=box, style="rounded,filled", color="{GREY}", fontname=Helvetica, fontsize=11]',
        f'  edge [color="{GREY}", arrowsize=0.6, fontname=Helvetica, fontsize=10]',
    ]
    for box in outline.boxes:
        caption = captions(box)
        look = f'color="{caption.colour}", ' if caption.colour else 'style="rounded,dashed", ' * box.is_folded
        label = _dot_text(_box_lines(caption))
        lines.append(f'  n{numbers[box]} [{look}fillcolor="{caption.fill}", label={label}]')
        if box.parent:
            lines.append(
                f"  n{numbers[box.parent]} -> n{numbers[box]} [label={_dot_text(_branch_lines(box))}]"
            )
    return "\n".join([*lines, "}\n"])


def draw_mermaid(outline: Outline, direction: str | None = None) -> str:
    captions, numbers = Captions(outline.model), _numbers(outline)
    lines = [f"flowchart {'LR' if direction == 'right' else 'TD'}"]
    looks: dict[str, list[str]] = {}
    for box in outline.boxes:
        caption, name = captions(box), f"n{numbers[box]}"
        way = f"n{numbers[box.parent]} -->|{_mermaid_text(_branch_lines(box))}| " if box.parent else ""
        lines.append(f"  {way}{name}({_mermaid_text(_box_lines(caption))})")
        look = f"fill:{caption.fill},stroke:{caption.colour or GREY},color:#1f2328"
        looks.setdefault(look + ",stroke-dasharray:4" * box.is_folded, []).append(name)
    for number, (look, names) in enumerate(looks.items()):
        lines += [f"  classDef look{number} {look}", f"  class {','.join(names)} look{number}"]
    text = "\n".join(lines) + "\n"
    if len(outline.boxes) > _MERMAID_EDGES or len(text) > _MERMAID_CHARACTERS:
        raise TreecError(
            f"Mermaid draws up to {_MERMAID_EDGES} boxes and {_MERMAID_CHARACTERS:,} characters. This has "
            f"{len(outline.boxes):,} and {len(text):,}. Give a smaller depth, or draw it as SVG."
        )
    return text


def _numbers(outline: Outline) -> dict[Box, int]:
    return {box: number for number, box in enumerate(outline.boxes)}


def _box_lines(caption: Caption) -> list[str]:
    return [line for text in (*caption.titles, *caption.lines) for line in wrap([text], 1.5 * _LINE_EMS, 1)]


def _branch_lines(box: Box) -> list[str]:
    assert box.branch
    return wrap(box.branch.pieces, _LINE_EMS, 1, most=8) + [f"({box.branch.aside})"] * bool(box.branch.aside)


def _dot_text(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(line.translate(_DOT_ESCAPES) for line in lines) + '"'


def _mermaid_text(lines: Iterable[str]) -> str:
    parted = (_MERMAID_EMBEDS.sub("\u200b", line) for line in lines)
    escaped = (_MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line) for line in parted)
    return f'"{"<br>".join(escaped)}"'

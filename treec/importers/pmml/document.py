"""A PMML file as elements that know their line."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from xml.parsers import expat

from treec.errors import TreecError, show


class PlacedError(TreecError):
    """A fault whose message already has its line."""


@dataclass(slots=True, eq=False, repr=False)
class Element:
    tag: str  # without its namespace, which names the version
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def first(self, *tags: str) -> "Element":
        if found := self.all(*tags):
            return found[0]
        raise self.fault(f"This {show(self.tag)} has no {show(tags[0])}. Export the model again.")

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def __getitem__(self, name: str) -> str:
        if name not in self.attributes:
            raise self.fault(f"This {show(self.tag)} has no {show(name)}. Export the model again.")
        return self.attributes[name]

    def number(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.fault(f"{show(text)} is not a finite number. Export the model again.")
        return number + 0.0

    def fault(self, message: str) -> TreecError:
        return PlacedError(f"line {self.line:,}: {message}")

    def unsupported(self, attribute: str, remedy: str) -> TreecError:
        return self.fault(f"Rules cannot repeat {attribute}={show(self[attribute])}. {remedy}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Give the IR's own checks this element's line."""
        try:
            yield
        except PlacedError:
            raise
        except TreecError as error:
            raise self.fault(str(error)) from None


def parse(content: bytes) -> Element:
    parser = expat.ParserCreate(namespace_separator=" ")
    open_elements = [Element("", {}, 1)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.rpartition(" ")[2], attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def keep_text(text: str) -> None:
        if open_elements[-1].tag == "Array":
            open_elements[-1].texts.append(text)

    def refuse_definitions(*_: object) -> None:
        # Entities can expand without bound, and can name other files.
        raise TreecError(f"line {parser.CurrentLineNumber:,}: PMML has no DOCTYPE. Remove it.")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: open_elements.pop()
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = keep_text, refuse_definitions
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:  # the last two are of its encoding
        raise TreecError(
            f"This XML cannot be read: {show(error)}. Export the model again, as UTF-8."
        ) from None
    root = open_elements[0].children[0]
    if root.tag != "PMML":
        raise root.fault(f"This XML holds {show(root.tag)}, and only PMML can be imported.")
    return root

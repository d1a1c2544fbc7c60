"""Split rule text into the grammar's terminals, a whole line in one call."""

import re
from collections.abc import Collection

from lark.lexer import TerminalDef


class Vocabulary:
    def __init__(self, terminals: Collection[TerminalDef], ignored: Collection[str]) -> None:
        in_order = sorted(terminals, key=lambda each: (-each.priority, each.pattern.type != "re"))
        fixed = {each.pattern.value: each.name for each in terminals if each.pattern.type == "str"}
        patterns = {
            each.name: each.pattern.to_regexp()
            for each in in_order
            if not each.pattern.value.isidentifier()  # a keyword is found as a name
        }
        blank = "|".join([patterns.pop(name) for name in ignored])
        patterns["UNKNOWN"] = ".+"  # trying again within the line could take quadratic time
        self.word = re.compile(f"(?:{blank})?+({'|'.join(patterns.values())})")
        self.kind = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items()))
        self.fixed = fixed


class Kinds(dict[str, str]):
    """The terminal that each word of a file is."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary.fixed)
        self._match = vocabulary.kind.match

    def __missing__(self, word: str) -> str:
        kind: str = self._match(word).lastgroup  # type: ignore[union-attr, assignment]
        self[word] = kind
        return kind

"""A reader of words, quoted text and signs, for the formats that are not XML."""

import re
from collections.abc import Container, Iterator, Sequence

from xlbn.formats.declared import NOT_TEXT, NOT_UTF8
from xlbn.model.errors import InputError
from xlbn.model.labels import shortened

C_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_ESCAPE = re.compile(r"\\(\r?\n\s*|.)", re.DOTALL)
_CLOSING = {"(": ")", "{": "}", "[": "]"}


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(token: str) -> str:
    if not token.startswith('"'):
        return token
    return _ESCAPE.sub(
        lambda m: "" if "\n" in m[1] else " " if m[1] in "nrt" else m[1], token[1:-1]
    )


def label_of(tokens: Sequence[str]) -> str:
    """The one label that these tokens from `Tokens.until` spell."""
    if len(tokens) == 3 and (tokens[0].strip(), tokens[2].strip()) == ("(", ")"):
        tokens = tokens[1:2]  # recorded fingerprints know R's level (Other) as Other
    text = "".join(tokens).strip()
    return unquoted(text) if len(tokens) == 1 and text != '"' else text


class Tokens:
    def __init__(self, data: bytes, comment: str, signs: str) -> None:
        # Comments in files in use are in any encoding, so only the words that are read must decode.
        self.text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig", "surrogateescape"))
        word = rf'(?:(?!{comment})[^\s"{re.escape(signs)}])++'
        self._pattern = re.compile(
            rf'(?:\s++|{comment})*+("(?:[^"\\]|\\.)*+"|{word}|.|\Z)', re.DOTALL
        )
        self._signs = {*signs, ""}
        self._position = 0
        self.next = ""
        self._is_spaced = False  # whether anything stands between the last token and `next`
        self._advance()
        if self.next.startswith("<"):
            raise InputError("it holds XML; end its name in .xmlbif, or in .xdsl if it is GeNIe's.")

    def _advance(self) -> str:
        match = self._pattern.match(self.text, self._position)
        assert match
        self._is_spaced = match.start(1) > self._position
        taken, self.next, self._position = self.next, match[1], match.end()
        return taken

    def _checked(self) -> str:
        if NOT_TEXT.search(self.next):
            raise self.error("text")
        return self._advance()

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self._position) + 1

    def repeated(self, key: str) -> InputError:
        return InputError(f"line {self.line} gives '{key}' a second time; remove one.")

    def error(self, wanted: str) -> InputError:
        if NOT_TEXT.search(self.next):
            return InputError(f"line {self.line} {NOT_UTF8}")
        found = f"'{shortened(self.next)}'" if self.next else "the end of the file"
        return InputError(
            f"line {self.line} has {found} where {wanted} should be; check the file there."
        )

    def take(self, sign: str) -> bool:
        return self.next == sign and bool(self._advance())

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            raise self.error(f"'{sign}'")

    def word(self) -> str:
        if self.next in self._signs or self.next == '"':
            raise self.error("a name or a number")
        return unquoted(self._checked())

    def words_until(self, *ends: str) -> list[str]:
        """The words up to a sign, which is left unread. Commas and inner brackets are dropped."""
        words, depth = [], 0
        while depth or self.next not in ends:
            if self.next == "(" or (depth and self.next == ")"):
                depth += 1 if self._advance() == "(" else -1
            elif not self.take(","):
                words.append(self.word())
        return words

    def titles_until(self, end: str) -> list[str]:
        """As `words_until`, for text that may go unused, and so need not decode."""
        titles = []
        while self.next != end:
            if len(self.next) > 1 and self.next.startswith('"'):
                titles.append(unquoted(self._advance()))
            elif not any(map(self.take, "(),")):
                titles.append(self.word())
        return titles

    def until(self, end: str) -> list[str]:
        """The tokens up to a sign, which is left unread, each with any space before it."""
        tokens = []
        while self.next != end:
            if not self.next:
                raise self.error(f"'{end}'")
            tokens.append(" " * self._is_spaced + self._checked())
        return tokens

    def skip_to(self, end: str, needed: Container[str] = ()) -> None:
        """Past the next `end` that is outside any brackets. No `needed` word may be skipped."""
        ends = [end]
        while ends:
            if not self.next:
                raise self.error(f"'{ends[-1]}'")
            token = self._advance()
            if token in needed and self.next == "=":
                raise InputError(
                    f"'{token}' on line {self.line} is out of place; look for a missing ; or a "
                    "misspelt word before it."
                )
            if token == ends[-1]:
                ends.pop()
            elif token in _CLOSING:
                ends.append(_CLOSING[token])

    def block(self) -> Iterator[None]:
        """Yields once for each item between braces."""
        self.expect("{")
        while not self.take("}"):
            if not self.take(";"):
                yield

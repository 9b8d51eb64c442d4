"""The kinds of value that a key may hold, each with the words that describe it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter


@dataclass(frozen=True, eq=False)
class Kind:
    annotation: Any
    words: str
    choices: tuple[str, ...] = ()  # names, which may be written in any letter case

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation)

    def check(self, value: Any) -> Any:
        """The value in its standard form. Raises ValueError if it is of another kind."""
        if isinstance(value, str) and value.lower() in self.choices:
            value = value.lower()
        return self._adapter.validate_python(value, strict=True)

    def __or__(self, other: "Kind") -> "Kind":
        words = f"{self.words}, or {other.words}"
        return Kind(self.annotation | other.annotation, words, self.choices + other.choices)


def one_of(*names: str) -> Kind:
    return Kind(Literal[names], " | ".join(names), names)


def number(words: str, **limits: Any) -> Kind:
    return Kind(Annotated[float, Field(**{"allow_inf_nan": False, **limits})], words)


def whole(least: int, most: int | None = None) -> Kind:
    words = f"a whole number from {least}" + (f" to {most:,}" if most else "")
    return Kind(Annotated[int, Field(ge=least, le=most or 2**63 - 1)], words)


def many(kind: Kind, words: str) -> Kind:
    return Kind(list[kind.annotation], words)  # type: ignore[name-defined]


ANY_NUMBER = number("a number")
POSITIVE = number("a number above 0", gt=0)
NOT_NEGATIVE = number("a number from 0", ge=0)
SHARE = number("a number above 0 and at most 1", gt=0, le=1)
FRACTION = number("a number from 0 to 1", ge=0, le=1)
FLAG = Kind(bool, "true or false")
TEXT = Kind(Annotated[str, Field(min_length=1)], "text")
WEIGHTS = Kind(dict[str, NOT_NEGATIVE.annotation], "{label: weight, ...}")  # type: ignore[name-defined]

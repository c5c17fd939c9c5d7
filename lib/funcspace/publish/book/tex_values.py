"""The value of an expression in TeX, read as TeX sets it."""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_LAYOUT = re.compile(
    r"\\(?:left|right|[bB]igg?[lrm]?|q?quad|displaystyle)(?![a-zA-Z])|\\[,;:! \\]|\{\}|[&~]"
)
_ALIASES = {r"\tfrac": r"\frac", r"\dfrac": r"\frac", r"\times": r"\cdot", r"\ln": r"\log"}
_ALIASES |= {"[": "(", "]": ")", r"\{": "(", r"\}": ")"}
_GROUPS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "{": ("}", np.positive),
    "(": (")", np.positive),
    "|": ("|", np.abs),
    r"\lvert": (r"\rvert", np.abs),
    r"\lfloor": (r"\rfloor", np.floor),
    r"\lceil": (r"\rceil", np.ceil),
}
_FUNCTIONS = {
    rf"\{name}": getattr(np, name)
    for name in ["log", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
}
_EXTREMES = {r"\min": np.minimum, r"\max": np.maximum}
_CONSTANTS = {r"\pi": np.pi, "e": np.e, r"\mathrm e": np.e}
_END = "the end"
_STOPS = {"+", "-", ",", _END, *(closer for closer, _ in _GROUPS.values())} - {"|"}
_MALFORMED = "it must be one expression, with matching brackets."


def evaluate(tex: str, symbols: Mapping[str, ArrayLike]) -> Any:
    r"""`symbols` gives the values of any pieces of TeX, such as a letter or a whole norm.

    >>> evaluate(r"\frac12x^23-\lVert w\rVert", {"x": [1, 2], r"\lVert w\rVert": 1})
    array([0.5, 5. ])
    """
    spelled = {" ".join(_tokens(name)): value for name, value in {**_CONSTANTS, **symbols}.items()}
    choices = "|".join(map(re.escape, sorted(spelled, key=len, reverse=True)))
    tokens = re.findall(rf"(?:{choices})(?!\S)|\S+", " ".join(_tokens(tex)))
    with np.errstate(all="ignore"):
        return _Reader([*tokens, _END], spelled).until(_END)


def _tokens(tex: str) -> list[str]:
    tokens = re.findall(r"\\[a-zA-Z]+|\\.|\S", _LAYOUT.sub(" ", " ".join(tex.split())))
    return [_ALIASES.get(token, token) for token in tokens]


class _Reader:
    """Recursive descent: each method takes its part off the front of the tokens."""

    def __init__(self, tokens: list[str], symbols: Mapping[str, ArrayLike]) -> None:
        self.tokens, self.symbols = tokens, symbols

    def takes(self, token: str) -> bool:
        return self.tokens[0] == token and bool(self.tokens.pop(0))

    def until(self, closer: str) -> Any:
        value = self.sum(closer)
        if not self.takes(closer):
            raise ValueError(_MALFORMED)
        return value

    def sum(self, closer: str) -> Any:
        total = self.product(closer)
        while self.tokens[0] in {"+", "-"}:
            total = total + self.product(closer)
        return total

    def product(self, closer: str) -> Any:
        value = self.signed()
        while self.tokens[0] not in {closer, *_STOPS}:
            if self.takes("/"):
                value = value / self.signed()
            else:
                self.takes(r"\cdot")
                value = value * self.signed()
        return value

    def signed(self) -> Any:
        if self.takes("-"):
            return -self.signed()
        if self.takes("+"):
            return self.signed()
        base = self.factor()
        return base ** self.argument() if self.takes("^") else base

    def argument(self) -> Any:
        """Without braces it is one digit, not a whole number."""
        return np.float64(self.tokens.pop(0)) if self.tokens[0].isdecimal() else self.factor()

    def factor(self) -> Any:
        token = self.tokens.pop(0)
        if token in self.symbols:
            return np.asarray(self.symbols[token], dtype=np.float64)
        if token.isdecimal():
            while self.tokens[0].isdecimal() or self.tokens[0] == ".":
                token += self.tokens.pop(0)
            return np.float64(token)
        if token in _GROUPS:
            closer, function = _GROUPS[token]
            return function(self.until(closer))
        if token == r"\frac":
            return self.argument() / self.argument()
        if token == r"\sqrt" and self.tokens[0] != "(":  # which was the [ of another root
            return np.sqrt(self.argument())
        if token in _FUNCTIONS:
            power = self.argument() if self.takes("^") else 1
            if np.any(power < 0):
                raise ValueError(f"`{token}^{{-1}}` may be an inverse. Write a fraction.")
            # \log n^2 is the logarithm of a square, and \log(n)^2 the square of a logarithm.
            operand = self.factor() if self.tokens[0] == "(" else self.signed()
            return _FUNCTIONS[token](operand) ** power
        if token in _EXTREMES and self.takes("("):
            values = [self.sum(")")]
            while self.takes(","):
                values.append(self.sum(")"))
            if self.takes(")"):
                return reduce(_EXTREMES[token], values)
        if token in {*_STOPS, *_EXTREMES, "/", "^", r"\cdot", r"\sqrt"}:
            raise ValueError(_MALFORMED)
        raise ValueError(f"`{token}` is not among its symbols. Give formula() each one's TeX.")

"""Numbers as people write them, and which of them a text claims to be true."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

_NUMBER = re.compile(
    r"""(?P<minus>(?<![\w)\]}%.])[-−])?        # not the hyphen of a range, nor of a-b
        (?<![\d.])(?P<digits>\d{1,3}(?:,\d{3})+\.\d+ | \d+\.\d+ | (?<![\w:])\.\d+
            | \d{1,3}(?:,\d{3})+(?!\d) | \d+)
        (?!\.?\d)                              # not part of a version such as 1.0.4
        (?:[eE](?P<e>[-+−]?\d{1,3})(?!\d) | \s*(?:\\times|×)\s*10\^\{?(?P<ten>[-−]?\d+)\}?)?
        (?P<percent>\s?\\?%)?""",
    re.VERBOSE,
)
QUOTED = re.compile(
    r'<(span|div) class="quoted" title="(?P<source>\s*[^"\s][^"]*)">(?P<words>.*?)</\1>', re.DOTALL
)
_NOT_TEXT = re.compile(
    r"\]\([^)\s]*\)|https?://[^\s)>]+|</?[a-z]+(?:\s+[\w-]+=\"[^\"]*\")+\s*/?>"
    r"|(?s:```python\n.*?```)"  # code, which a test runs
    r"|Python\s3\.\d+(?:\sto\s3\.\d+)?"
)


@dataclass(frozen=True)
class Number:
    value: Decimal
    step: Decimal  # the worth of its last digit; 0 if it is exact

    def backs(self, claim: "Number") -> bool:
        return self.step <= claim.step and abs(self.value - claim.value) <= claim.step / 2


def numbers(text: str) -> Iterator[re.Match[str]]:
    return _NUMBER.finditer(text)


def readings(match: re.Match[str]) -> list[Number]:
    """What a written number may stand for: 65.9% may come from 65.9 or from 0.659."""
    power = (match["e"] or match["ten"] or "0").replace("−", "-")
    value = Decimal(f"{'-' if match['minus'] else ''}{match['digits'].replace(',', '')}e{power}")
    step = Decimal(1).scaleb(int(value.as_tuple().exponent))
    return [Number(value / scale, step / scale) for scale in (1, 100)[: 1 + bool(match["percent"])]]


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])


def claims(markdown: str, whole: bool = False) -> list[re.Match[str]]:
    """The decimals that are not quoted from a source, and perhaps the whole numbers too."""
    text = _NOT_TEXT.sub(_blank, QUOTED.sub(_blank, markdown))
    return [match for match in numbers(text) if whole or "." in match["digits"] or match["e"]]


def around(markdown: str, match: re.Match[str]) -> str:
    return f"'...{' '.join(markdown[max(match.start() - 40, 0) : match.end() + 40].split())}...'"

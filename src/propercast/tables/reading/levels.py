"""The quantile levels and the members that names such as q10, lo-80 and draw_3 spell."""

import re

from propercast._core.levels import spelt_levels
from propercast.tables.reading.errors import advice

NAME = re.compile(
    r"""(?:(?P<model>.+?)[\s/_-]+)??
    (?: (?P<side>lo|low|lower|hi|high|upper)(?:[\s_.-](?:bound|limit|ci|pi))?
        [\s_.-]*(?P<width>\d+(?:[.,]\d+)?)\s?%?
      | (?:quantile|ql|q|p)[\s_-]*(?P<level>0_\d+|\d+(?:[.,]\d+)?)(?:_d\d+\.\d+)?
      | x?(?P<fraction>0[.,]\d+|1[.,]0+) | (?P<percent>\d+(?:[.,]\d+)?)\s?%
      | (?P<median>median) | (?P<mean>mean)
      | (?P<word>member|mbr|sample|draw|path|ens|sim|simulation|boot)[\s_.-]*(?P<member>\d+) )""",
    re.IGNORECASE | re.VERBOSE,
)
#: The tidy name of one end of an interval that does not say its coverage, such as yhat_lower or
#: statsmodels' "lower sales".
END = re.compile(
    r"(?![\d.]+%_)(?:(?P<model>.+)[_.](?=lower|upper|lwr|upr))?"
    r"(?:(?P<low>lower|lwr|low|lo)|upper|upr|high|hi)"
    r"(?:[_.](?:bound|limit|ci)|(?<=er)_(?!(?:bound|limit|ci|pi)_?\d)(?P<of>[a-z].*))?"
)
#: The tidy name of one that does, as fable writes it: 80%_lower.
FABLE_END = re.compile(r"(?P<width>[\d.]+)%_(?P<side>lower|upper)")
#: The tidy name of a column of an array that was put in a frame: 0 in pandas, column_0 in Polars,
#: and "sales / 0" under a header of two rows.
NUMBERED = re.compile(r"(?:column_|(?P<variable>[^/]+)_/_)?(?P<number>\d+)")


def in_forecast(name: str) -> bool:
    """Whether a tidy name is that of a level, a member, a bound or a step: part of a forecast."""
    if match := NAME.fullmatch(name):
        return not (match["mean"] or match["median"])
    end = END.fullmatch(name) or FABLE_END.fullmatch(name)
    return bool(end or re.fullmatch(r"yhat_?\d+|.+/_0\.\d+_/.+", name, re.DOTALL))


def exact(level: float) -> float:
    """A level without the error that arithmetic, or a spell as float32, left in it."""
    return round(level, 6 if abs(round(level, 6) - level) < 5e-8 else 10)


def of_columns(matches: dict[str, re.Match[str]]) -> dict[float, str]:
    """The column at each level, rising."""
    spelt = _spelt([match for match in matches.values() if match["level"]])
    per_width = _width_per([match for match in matches.values() if match["side"]])
    levels: dict[float, str] = {}
    for name, match in sorted(matches.items(), key=lambda item: bool(item[1]["median"])):
        if match["level"]:
            level = spelt[match["level"]]
        elif match["side"]:
            half = _number(match["width"]) / per_width / 2
            level = 0.5 - half if match["side"][0] in "lL" else 0.5 + half
        elif match["percent"]:
            level = _number(match["percent"]) / 100
        else:
            level = _number(match["fraction"] or "0.5")
        if not 0 <= level <= 1:
            raise ValueError(f"column {match[0]!r} names a level outside 0 to 1")
        if levels.setdefault(exact(level), name) != name and not match["median"]:
            raise ValueError(f"two columns, one of them {match[0]!r}, hold the level {level:g}")
    return dict(sorted(levels.items()))


def of_cell(label: str) -> float | None:
    """The level in a cell of a long table, such as 0.1, q10 or 10%, if it holds one."""
    try:
        return level if 0 <= (level := exact(float(label.replace(",", ".")))) <= 1 else None
    except ValueError:
        match = NAME.fullmatch(label)
    if not match or any(match[group] for group in ("model", "member", "mean")):
        return None
    if match["level"] and re.fullmatch(r"\d|0\d\d", match["level"]):  # is q5 5% or a median?
        return 0.025 if match["level"] == "025" else None
    if match["side"]:
        return exact(0.5 + _number(match["width"]) / (-200 if match["side"][0] in "lL" else 200))
    return next(iter(of_columns({label: match})))


def _number(digits: str) -> float:
    return float(re.sub("[,_]", ".", digits))


def _spelt(matches: list[re.Match[str]]) -> dict[str, float]:
    """The level that the number in each name such as q10 spells."""
    digits = [match["level"] for match in matches]
    levels, unclear = spelt_levels(digits), sorted(digits, key=lambda n: (n[0] != "0", len(n)))
    if levels and all(re.search(r"-q-\d+$", match[0]) for match in matches):
        # TimeGPT cuts a percentage down to a whole number, so only q-97 shows that q-2 is 2.5%.
        cut = [n for n in digits if int(n) % 5 and str(100 - int(n)) not in digits]
        unclear = [n for n in cut if str(99 - int(n)) not in digits]
        levels = None if unclear else levels | {n: (int(n) + 0.5) / 100 for n in cut}
    if levels is None:
        match = matches[digits.index(unclear[0])]
        plain = f"{match['model']}_q0.05" if match["model"] else "q0.05"
        raise ValueError(
            f"{match[0]!r} could be in thousandths, a percentile, a decile or a quartile; give "
            f"each level as a fraction, as in {advice(rename={match[0]: plain})}"
        )
    return levels


def _width_per(ends: list[re.Match[str]]) -> int:
    """Ends come in pairs that name their interval's width, in percent or as a fraction."""
    if all(re.search(r".-(lo|hi)-[\d.]+$", end[0]) for end in ends):  # as Nixtla spells them
        return 100
    lower, upper = ({_number(m["width"]) for m in ends if (m["side"][0] in "lL") == side}
                    for side in (True, False))  # fmt: skip
    per = 1 if max(lower, default=0) < 1 else 100
    if lower != upper or max(lower) < per / 2:
        raise ValueError(
            f"the number in {ends[0][0]!r} could be a level or the width of an interval; give "
            f"each end its level, as in {advice(rename={ends[0][0]: 'q0.05'})}"
        )
    return per

"""The numbers that Word gives to clauses, which its files do not hold."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

_ROMAN = [" m mm mmm", " c cc ccc cd d dc dcc dccc cm", " x xx xxx xl l lx lxx lxxx xc"]
_ROMAN += [" i ii iii iv v vi vii viii ix"]


def properties(element: Element | None, name: str = ".") -> dict[str, str]:
    """Its attributes, and the value of each child."""
    found = None if element is None else element.find(name)
    if found is None:
        return {}
    return found.attrib | {child.tag: child.get("val", "1") for child in found}


class Numbering:
    def __init__(self, part: Element) -> None:
        self._lists = {each.get("numId"): each for each in part.findall("num")}
        self._kinds = {each.get("abstractNumId"): each for each in part.findall("abstractNum")}
        self._styled = {properties(kind).get("styleLink"): kind for kind in self._kinds.values()}
        # Lists of one kind count on from each other, by level.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._restarted: set[tuple[Element, int]] = set()

    def next(self, paragraph: dict[str, str]) -> str:
        """The number of the next paragraph, which has these properties. A bullet is none."""
        own = self._lists.get(paragraph.get("numId"))
        kind = self._kinds.get(properties(own).get("abstractNumId"))
        kind = self._styled.get(properties(kind).get("numStyleLink", ""), kind)
        if own is None or kind is None:
            return ""
        levels = [
            properties(kind, f"lvl[@ilvl='{n}']") | properties(own, f"*/lvl[@ilvl='{n}']")
            for n in range(9)
        ]
        style = paragraph.get("pStyle", "")
        styled = (n for n, each in enumerate(levels) if each.get("pStyle") == style)
        level, counts = int(paragraph.get("ilvl") or next(styled, 0)) % 9, self._counts[kind]
        for n in range(9):
            restart = properties(own, f"lvlOverride[@ilvl='{n}']").get("startOverride")
            start = int(restart or levels[n].get("start", "0"))
            if n > level and levels[n].get("lvlRestart") != "0":
                counts.pop(n, None)
            elif n == level and restart and (own, n) not in self._restarted:
                self._restarted.add((own, n))
                counts[n] = start
            elif n <= level:
                counts[n] = counts[n] + (n == level) if n in counts else start

        def spelled(place: re.Match[str]) -> str:
            n = int(place[1]) - 1
            form = "decimal" if "isLgl" in levels[level] else levels[n].get("numFmt", "")
            return _spelled(counts.get(n, 1), form)

        if levels[level].get("numFmt") == "bullet":
            return ""
        return re.sub("%([1-9])", spelled, levels[level].get("lvlText", "")[:100])


def _spelled(number: int, form: str) -> str:
    text = "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = "".join(s.split(" ")[int(d)] for s, d in zip(_ROMAN, f"{number:04}", strict=True))
    return text.upper() if form.startswith("upper") else text

"""A table of `|` as sentences: tidy Markdown, or ragged as it is copied from accounts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dream.text.evidence import table_row

# Accounts give a currency's sign, a closing bracket and a percent sign each a cell of its own.
_STRAY = re.compile(r"(?<=\| [$€£]) \|(?= \(? ?[\d—–-])|(?<=[\d)]) \| (?=(?:\)|%|\)%) \|)")
_SPACER = re.compile(r"\| ?[\u200b\ufeff]+ ?(?=\|)")
_FIGURE = re.compile(r"[$€£]? ?\(? ?-?[\d.,]*\d ?\)?%?|[$€£]? ?[—–-]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_RULE = re.compile(r"[|:\s-]*-[|:\s-]*")


def is_pipe_row(line: str) -> bool:
    return line.startswith("|") and line.endswith("|") and len(line) > 2


def row_texts(lines: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """For each line its text, empty for a header, and the group of rows that it stands in."""
    is_tidy = len(lines) > 1 and bool(_RULE.fullmatch(lines[1]))
    lines = [_SPACER.sub("| " * is_tidy, line) for line in lines]
    header: list[str] = []
    group, in_header = None, True
    labels = Counter(line.split("|")[1].strip() for line in lines)
    for line in lines:
        cells = [cell.strip() for cell in _STRAY.sub("", line)[1:-1].split("|")]
        has_figures = any(_FIGURE.fullmatch(c) and not _YEAR.fullmatch(c) for c in cells[1:])
        is_banner = not is_tidy or cells[0].endswith((":", "**"))
        if not any(map(str.isalnum, line)):
            yield "", None
        elif not any(cells[1:]) and (len(cells) == 1 or (header and is_banner)):
            group = cells[0].strip("*:") if header else None
            yield cells[0], None
        elif not header or (in_header and not is_tidy and not has_figures and _is_ragged(lines)):
            is_note = not is_tidy and cells[0].startswith("(") and cells[0].endswith(")")
            header = _joined(header, cells[is_note:])
            yield cells[0] * is_note, None
        else:
            in_header = False
            if group and labels[cells[0]] > 1:
                cells[0] = f"{group}, {cells[0]}"
            names = header if is_tidy else [""] * (len(cells) - len(header)) + header
            yield table_row(names, cells), group


def _is_ragged(lines: Sequence[str]) -> bool:
    return len({line.count("|") for line in lines[:20]}) > 1


def _joined(above: list[str], names: list[str]) -> list[str]:
    """Each name of a header's upper row goes with an equal share of the names under it."""
    if not above or len(names) < len(above):
        return names
    spare, share = len(names) % len(above), len(names) // len(above)
    spread = [""] * spare + [name for name in above for _ in range(share)]
    return [f"{upper} {name}".strip() for upper, name in zip(spread, names, strict=True)]

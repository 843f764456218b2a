"""Finding the header of a table that may start with a title, notes or empty rows."""

import itertools
from collections import Counter
from collections.abc import Sequence

from mscspark.corpus.items import key

HEADER_ROWS = 30
"""The header is within this many rows of the top."""


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, tuple[bool, bool, int]]:
    """The header's index, and a measure by which to compare different ways of splitting the same lines.

    It is the first row that holds a wanted name among others, or else the first that is as full as most.
    """
    keys = {key(name) for name in wanted}
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    widths = Counter(count for count in filled if count)
    usual = max(widths, key=lambda count: (widths[count], count), default=0)
    full = next((at for at, count in enumerate(filled) if count >= usual), 0)
    named = [at for at, row in enumerate(rows) if keys & {key(cell) for cell in row}]
    for at in named:
        # Below a row as full as its own, "text" is a value, as in a column of the kinds of messages.
        # With only two cells, that row may as well be a title with a comma in it.
        below_full = any(count >= filled[at] for count in itertools.takewhile(bool, reversed(filled[:at])))
        is_value = below_full and (filled[at] > 2 or (filled[at] == 2 and len(named) > 1))
        if not is_value and filled[at] >= min(2, usual) and 2 * filled[at] >= usual:
            return at, (True, filled[at] > 1, filled[at])
    # A title alone on its line is never the header of the wider rows below it.
    return full, (False, usual > 1, filled[full] if rows else 0)


def distinct(names: Sequence[str]) -> list[str]:
    """The header's names, with `column_N` for an empty one and a number after a repeated one."""
    found: list[str] = []
    for place, given in enumerate(names, 1):
        base = name = given.strip() or f"column_{place}"
        copy = 1
        while name in found:
            copy += 1
            name = f"{base}_{copy}"
        found.append(name)
    return found

"""Match the names that a user types to the columns that a table has."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from kingpost.runtime.errors import InputError
from kingpost.runtime.text import in_words


def fold(name: object) -> str:
    """A name without its letter case and blanks."""
    return re.sub(r"[\s\u200b\ufeff]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


def match(name: str, names: Iterable[str]) -> str | None:
    """The one that is spelled so, or else the only one that differs in case and blanks alone."""
    names = list(names)
    if name in names:
        return name
    alike = [other for other in names if fold(other) == fold(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be {listing(alike, 'or')}. Spell it exactly.")
    return alike[0] if alike else None


def finder(names: Iterable[str]) -> Callable[[str], str | None]:
    """`match` for many look-ups. Where several would fit and none exactly, it finds none."""
    exact = dict.fromkeys(names)
    counts = Counter(map(fold, exact))
    alike = {fold(name): name for name in exact if counts[fold(name)] == 1}
    return lambda name: name if name in exact else alike.get(fold(name))


def find(
    name: str, names: Iterable[str], option: str, noun: str = "column", where: str = ""
) -> str:
    """As `match`, but a name that is not there is refused, with the nearest as a suggestion."""
    names = list(names)
    if (found := match(str(name), names)) is not None:
        return found
    folded = {fold(other): other for other in names}
    near = difflib.get_close_matches(fold(name), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"There are {listing(names)}."
    raise InputError(f"{option}: there is no {noun} {name!r}{where}. {hint}")


def find_all(
    wanted: object, names: Iterable[str], option: str, noun: str = "column", where: str = ""
) -> list[str]:
    """As `find`, for one name or several, in which `*` stands for any text."""
    names, found = list(names), []
    for name in map(str, as_list(wanted)):
        found += matching(name, names) or [find(name, names, option, noun, where)]
    return list(dict.fromkeys(found))


def matching(wanted: object, names: Iterable[str]) -> list[str]:
    """As `find_all`, but a name that is not there is passed over."""
    names, found = list(names), []
    for name in map(str, as_list(wanted)):
        if (exact := match(name, names)) is not None:
            found.append(exact)
        elif "*" in name:
            pattern = fold(name).replace("[", "[[]")
            found += [other for other in names if fnmatchcase(fold(other), pattern)]
    return list(dict.fromkeys(found))


def check_roles(columns: dict[str, list[str]]) -> None:
    """Refuse a column that is named for two options."""
    roles: dict[str, str] = {}
    for option, names in columns.items():
        for name in names:
            if roles.setdefault(name, option) != option:
                raise InputError(f"{name!r} cannot be both {roles[name]} and {option}.")


def unique(names: list[str]) -> list[str]:
    """A name for every column. Namesakes all get their position, so none is taken by chance."""
    names = [name or f"column {position}" for position, name in enumerate(names, 1)]
    while len(counts := Counter(names)) < len(names):
        names = [
            name if counts[name] == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)
        ]
    return names


def words(name: str) -> set[str]:
    """The words in a name such as "pumpID" or "time_on"."""
    return set(words_in_order(name))


def words_in_order(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def listing(items: Iterable[object], last: str = "and") -> str:
    """A few items in a sentence, in quotes and cut short: 'a', 'b' and 'c'."""
    return in_words((repr(str(item)[:60]) for item in items), last)


def as_list(values: object) -> list[Any]:
    """What may be given as one or as several. A text is one, and None is none."""
    if values is None:
        return []
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )

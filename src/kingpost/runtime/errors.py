"""The error that a user can put right.

Messages are written with the command's flags, as `--failed-when`, and with values as
`--encoding=cp1252`. In Python they name the keywords instead.
"""

import re

_QUOTED = r"""(?<![^\s(])(?:'[^']*'|"[^"]*"|`[^`]*`)"""  # users' text, or another program's
_FLAG = re.compile(_QUOTED + r"|(?<![^\s(])--([a-z][a-z-]*)(?:=([^\s,]*[^\s,.]))?")
_OF_READ_TABLE = {"sheet", "encoding", "separator", "header_row", "names", "decimal", "missing"}
_OF_READ_TABLE |= {"categorical", "time_zone", "duplicates"}
_IN_PYTHON = {
    "day-first": "`read_table(day_first=True)`",
    "month-first": "`read_table(day_first=False)`",
    "lower-is-better": "`lower_is_better=True`",
    "higher-is-better": "`lower_is_better=False`",
    "held": "`held=True`",
    "joined": "`held=False`",
    "from": "`since`",
    "effort": "`efforts`",
    "limit": "`limits`",
    "sign": "`signs`",
    "role": "`roles`",
    "for": "`for_event`",
    "where": "`tables.choose_rows`",
    "labels": "`tables.add_labels`",
    "covariates": "`tables.add_covariates`",
}


class InputError(ValueError):
    """A fault in the data or the settings. The message names the cause and the remedy.

    Parameters
    ----------
    with_flags
        The message as the command shows it, which is kept under this name. `str(error)` has
        Python's keywords in place of its flags.

    Examples
    --------
    >>> import kingpost
    >>> print(kingpost.InputError("Give --failed-when, or --method=published."))
    Give `failed_when`, or `method='published'`.
    """

    def __init__(self, with_flags: str) -> None:
        super().__init__(_FLAG.sub(_as_keyword, with_flags))
        self.with_flags = with_flags


def _as_keyword(flag: re.Match[str]) -> str:
    name, value = flag.groups()
    if name is None:
        return flag[0]
    value = value and (value if re.fullmatch(r"'.*'|-?[\d.]*\d", value) else repr(value))
    keyword = name.replace("-", "_")
    if keyword in _OF_READ_TABLE:
        return f"`read_table({keyword}={value or '...'})`"
    return _IN_PYTHON.get(name) or (f"`{keyword}={value}`" if value else f"`{keyword}`")

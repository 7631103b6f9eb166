"""Write a study file, or add a question to one without disturbing what its author wrote."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from kingpost.runtime import writing
from kingpost.runtime.errors import InputError
from kingpost.runtime.secrets import hidden, is_url
from kingpost.study.commands import COMMANDS
from kingpost.study.options import Option, options_of
from kingpost.study.questions import ALL_OPTIONS, by_key, given_options
from kingpost.study.reading import VERSION, read_study, text_of
from kingpost.study.study import Study, commands_of, files_of

_OF_FILES = {one.key for one in ALL_OPTIONS if "FILE" in one.shown} | {"planned"}
_SQLITE = re.compile(r"(sqlite[+\w]*:///)([^?\s]+)(.*)", re.DOTALL)


def write(study: Study, path: Path) -> None:
    """Write a study, in place of any earlier one."""
    _publish(to_toml(_moved(study, path.parent)), path)


def to_toml(study: Study) -> str:
    document = {"version": VERSION, "title": study.title or None, "sources": study.sources}
    document = {key: value for key, value in document.items() if value is not None}
    questions = [_written(question) for question in study.questions]
    return tomlkit.dumps(document | {"schema": _written(study.schema), "questions": questions})


def check_addition(study: Study, path: Path) -> None:
    """Refuse, before a study of one question is run, what `add` would refuse."""
    _moved(study, path.parent)
    if path.exists() and path.suffix != ".toml" and not _is_study(path):
        raise InputError(f"{path} exists, and is not a study. Choose another name.")
    if path.exists() and _identities(earlier := read_study(path)) != _identities(study):
        raise InputError(
            f"{path} is a study of other records: {', '.join(earlier.sources)}. Save this one under"
            " another name."
        )
    writing.check_marked(path, _is_study)


def add(study: Study, path: Path) -> None:
    """Write a study of one question, or add the question to the study of its records at `path`.

    Every question, old or new, keeps the options that it had.
    """
    check_addition(study, path)
    if not path.exists():
        write(study, path)
        return
    earlier, (command,) = read_study(path), commands_of(_moved(study, path.parent)).values()
    if command in commands_of(earlier).values():
        return
    document: Any = tomlkit.parse(text_of(path))
    options, given = options_of(type(command)), given_options(command)
    for name, value in document.get("schema", {}).copy().unwrap().items() if earlier.schema else ():
        ((key, value),) = by_key({name: value}, ALL_OPTIONS, (), "").items()
        if key in given:
            if _is_same(options[key], value, given[key]):
                del given[key]
        # The new question lacks this option, so move it from the schema to the old questions.
        elif key in options:
            del document["schema"][name]
            for table, question in zip(
                document.get("questions", ()), earlier.questions, strict=True
            ):
                if key in options_of(COMMANDS[question["command"]]) and key not in question:
                    table[key] = value
    if not earlier.questions:
        document["questions"] = tomlkit.aot()
    document["questions"].append(_written({"command": study.questions[0]["command"], **given}))
    # tomlkit runs a new table on from the last line of the one before.
    _publish(re.sub(r"(?<=[^\n])\n(?=\[\[questions]])", "\n\n", tomlkit.dumps(document)), path)


def _is_same(option: Option, written: object, given: object) -> bool:
    try:
        return bool(option.value_of(written) == given)
    except TypeError:
        return False


def _written(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options as a person would write them: a list of one is that one, and SQL keeps its lines."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return plain(value[0]) if len(value) == 1 else [plain(one) for one in value]
        if isinstance(value, str) and "\n" in value:
            return tomlkit.string(value, multiline=True) if value == value.strip() else value
        return value

    return {key: plain(value) for key, value in options.items()}


def _moved(study: Study, folder: Path) -> Study:
    """The same study with its paths starting at another folder, and with no password."""

    def moved(path: str) -> str:
        place, home = Path(os.path.abspath(study.folder / path)), folder.absolute()  # noqa: PTH100
        if Path(path).is_absolute() and not place.is_relative_to(os.path.normpath(home)):
            return path
        if home.resolve() == study.folder.resolve() and not Path(path).is_absolute():
            return path
        try:
            return Path(
                os.path.relpath(place.parent.resolve() / place.name, home.resolve())
            ).as_posix()
        except ValueError:  # It is on another drive.
            return str(place)

    def source(text: str) -> str:
        if found := _SQLITE.fullmatch(text):
            return found[1] + moved(found[2]) + found[3]
        return hidden(text) if is_url(text) else moved(text)

    def value(key: str, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [value(key, one) for one in given]
        if not isinstance(given, str | os.PathLike):
            return given
        text = os.fspath(given)
        is_file = key == "save" or is_url(text) or os.path.exists(study.folder / text)  # noqa: PTH110
        return source(text) if key in _OF_FILES and is_file else text

    def options(given: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value(key, one) for key, one in given.items()}

    if not all(isinstance(one, str) and one != "-" for one in study.sources):
        raise InputError("A study file names its sources, so they must be files or URLs.")
    return replace(
        study,
        sources=[source(one) for one in study.sources],
        schema=options(study.schema),
        questions=[options(question) for question in study.questions],
        folder=folder,
    )


def _identities(study: Study) -> list[object]:
    """The sources, in a form that is the same however they are spelled."""

    def identity(text: str) -> object:
        if found := _SQLITE.fullmatch(text):
            return (study.folder / found[2]).resolve()
        return hidden(text) if is_url(text) else (study.folder / text).resolve()

    return [identity(one) for one in files_of(study)]


def _is_study(path: Path) -> bool:
    try:
        read_study(path)
    except InputError:
        return False
    return True


def _publish(text: str, path: Path) -> None:
    with writing.marked_file(path, _is_study) as stand_in:
        stand_in.write_text(text, "utf-8")

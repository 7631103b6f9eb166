"""Set up Kingpost in .venv, beside this file, and run it. Needs only Python 3.11+ and pip.

python3 run.py demo     or any other kingpost command
python3 run.py test     the tests; further arguments go to pytest
python3 run.py lint     ruff, mypy and the import rules
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
BIN = HOME / ("Scripts" if os.name == "nt" else "bin")
PINNED_UNTIL = 3, 14  # On a later Python, the pinned releases would have to be compiled.
LINTS = ["ruff check .", "ruff format --check .", "mypy", "lint-imports"]


def call(*command: object, cwd: Path = Path()) -> None:
    if status := subprocess.call(list(map(str, command)), cwd=cwd):
        sys.exit(status)


def install(extra: str) -> None:
    """Once for each state of the requirements."""
    pins = ROOT / "constraints.txt"
    files = ROOT / "pyproject.toml", pins, ROOT / "src" / "kingpost" / "_version.py"
    state = b"".join(own.read_bytes() for own in files) + extra.encode()
    done = HOME / f"installed-{hashlib.sha256(state).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {HOME}. This takes a minute or two, once.", file=sys.stderr)
    # The caller's pip does the work, since Debian's Python cannot put one into a new environment.
    venv.create(HOME, symlinks=os.name != "nt")
    pip = [sys.executable, "-m", "pip", "--python", HOME, "--disable-pip-version-check"]
    project = f".[{extra}]" if extra else "."
    versions = ["-c", pins.name] if sys.version_info[:2] <= PINNED_UNTIL else ["--prefer-binary"]
    call(*pip, "install", "--quiet", *versions, "--editable", project, cwd=ROOT)
    done.touch()


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Kingpost needs Python 3.11 or later.")
    task = arguments[0] if arguments else ""
    install(task if task in ("test", "lint") else "")
    if task == "test":
        call(
            BIN / "python",
            "-m",
            "pytest",
            "-n",
            "auto",
            "--dist",
            "worksteal",
            *arguments[1:],
            cwd=ROOT,
        )
    elif task == "lint":
        for tool, *options in map(str.split, LINTS):
            call(BIN / tool, *options, cwd=ROOT)
    else:
        call(BIN / "kingpost", *arguments)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

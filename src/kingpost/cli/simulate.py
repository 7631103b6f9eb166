"""`kingpost simulate`"""

import inspect
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from kingpost.cli import terminal
from kingpost.runtime import writing
from kingpost.runtime.errors import InputError

_HELP = (
    "A plant: paper, joint, wide, victims, unlinked, logic, storms, noisy, ageing, standby, "
    "delayed, analogue, daily or degraded. Or curves: recovery, or recovery- and one of v, u, l, "
    "w, triage and futile."
)


def simulate(
    scenario: Annotated[str, typer.Argument(help=_HELP, metavar="SCENARIO")],
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.", metavar="FILE")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    components: Annotated[int | None, typer.Option(help="Of a plant.")] = None,
    rows: Annotated[int | None, typer.Option(help="Of a plant.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change a size or rate. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print nothing.")] = False,
) -> None:
    """Write a plant log or recovery curves, with the truth beside it as FILE.truth.json.

    Example: kingpost simulate logic --out log.csv
    """
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, which {out} does not.")
    paths = out, out.with_suffix(".truth.json")
    writing.check_files(*paths)
    sizes = {"components": components, "rows": rows}
    parameters = {name: size for name, size in sizes.items() if size is not None}
    simulated = _run(scenario, seed, parameters | dict(map(_setting, settings or ())))
    with writing.files(*paths) as (table, truth):
        write = simulated.data.to_csv if out.suffix.lower() == ".csv" else simulated.data.to_parquet
        write(table, index=False)
        truth.write_text(json.dumps(simulated.truth, indent=1), encoding="utf-8")
    if not quiet:
        terminal.say(f"Wrote {len(simulated.data):,} rows to {out}, and the truth to {paths[1]}.")


def _run(scenario: str, seed: int, parameters: dict[str, Any]) -> Any:
    from kingpost.files.names import find
    from kingpost.simulate.plants import PLANTS, simulate_plant
    from kingpost.simulate.recoveries import SCENARIOS, simulate_recoveries

    scenario = find(scenario, [*PLANTS, *SCENARIOS], "simulate", "scenario")
    if scenario in PLANTS:
        if clash := parameters.keys() & inspect.signature(simulate_plant).parameters.keys():
            raise InputError(f"--set: {min(clash)} is not a size or a rate.")
        return simulate_plant(scenario, seed=seed, **parameters)
    sizes = {
        find(name, ["events", "days"], "--set", "size"): int(v) for name, v in parameters.items()
    }
    return simulate_recoveries(scenario, seed=seed, **sizes)


def _setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        if 0 <= (number := float(value)) < float("inf"):
            return name.strip().replace("-", "_"), number
    except ValueError:
        pass
    raise InputError(
        f"--set takes a name and a number, zero or more, as in chance=0.01, not {text!r}."
    )

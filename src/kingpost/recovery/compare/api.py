"""`compare_models`: select covariates, fit the grid, and choose."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from math import inf
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.files.names import as_list
from kingpost.files.sources import Source
from kingpost.records.curves import as_curves
from kingpost.records.schema import CurveOptions
from kingpost.recovery.compare import choice, mlri
from kingpost.recovery.compare.grid import MODELS, Candidate, Contest, Grid, evaluate
from kingpost.recovery.compare.merit import Subset, forward_search
from kingpost.recovery.compare.protocol import TRAIN_SHARES, Protocol
from kingpost.recovery.compare.result import Comparison
from kingpost.recovery.compare.scores import NAIVE, naive_curve, score
from kingpost.recovery.compare.series import Series, as_series
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks
from kingpost.runtime.result import Provenance


@analysis
def compare_models(
    data: Source,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    total: float | str | None = None,
    baseline: float | str | None = None,
    lower_is_better: bool | None = None,
    bounds: tuple[float, float] | None = None,
    method: Literal["default", "published"] = "default",
    models: str | Iterable[str] = MODELS,
    neurons: int | Iterable[int] = range(1, 16),
    max_covariates: int = 12,
    repeats: int = 50,
    learning_rate: float = 0.01,
    memory: int = 1,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[CurveOptions],
) -> Comparison:
    """Compare regression and four kinds of network at predicting one curve from its covariates.

    Curves are held within `bounds`. Errors do not depend on `baseline` or `lower_is_better`.

    Parameters
    ----------
    data
        A file, a pandas or Polars frame, or a table from `tables`, with a row for each time.
    performance, time, event
        The columns of the values, of their times, and of the names that tell curves apart.
    ignore
        Numeric columns that are not to be covariates: one name or several.
    total
        Customers served: a number, or a column.
    baseline
        Normal performance: a number, or a column for one that moves. Estimated unless given.
    lower_is_better
        As for customers out.
    bounds
        The least and the most that performance can be.
    keep
        Covariates to use although they resemble the performance.
    method
        By default covariates are chosen and scaled on the training rows, sizes on the validation
        rows, and the test rows influence nothing. In the ``"published"`` protocol they do.
    models
        Any of ``"mlri"``, ``"ann"``, ``"rnn"``, ``"lstm"`` and ``"gru"``.
    neurons
        The sizes of network to try.
    max_covariates
        The largest subset of covariates to try.
    repeats
        The networks, from different random starts, that are averaged in each result.
    learning_rate
        Adam's. The paper tried 0.01, 0.001 and 0.0001.
    memory
        The rows that a recurrent network sees at once.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        `where`, `use`, `gaps`; the table `covariates`; `on`, `off`, `until`, `step` and `time_unit`
        for tickets whose size is `performance`; and those of `tables.open_table`, such as `sheet`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import kingpost
    >>> storms = kingpost.simulate_recoveries(events=1).data
    >>> columns = {"performance": "performance", "time": "date", "event": "event"}
    >>> result = kingpost.compare_models(storms, **columns, models=["mlri", "lstm"], neurons=3)
    >>> sorted(set(result.best.model))
    ['lstm', 'mlri']
    """
    if method not in ("default", "published"):
        raise InputError(f"--method must be default or published, not {method!r}.")
    published = method == "published"
    grid = Grid(
        _distinct(models), _distinct(neurons), max_covariates, repeats, learning_rate, memory
    )
    curves = as_curves(
        data,
        performance,
        time,
        event,
        ignore,
        total,
        baseline,
        bool(lower_is_better),
        bounds,
        keep_repeats=published,
        **keywords,
    )
    scale = Scale.of(curves, baseline, bounds)
    series = as_series(curves, published, _distinct(keep))
    protocol = Protocol(published, len(series.time), bounds or (-inf, inf))

    subsets = {share: _search(series, protocol, share, grid) for share in TRAIN_SHARES}
    candidates = list(grid.candidates(subsets))
    grid.check_size(candidates, protocol)
    contest = Contest(series, protocol, grid, seed)
    evaluated = run_tasks(evaluate, contest, candidates, label="Fitting models")
    rows, fitted = zip(*evaluated, strict=True)
    table = pd.DataFrame(rows).astype({"neurons": "Int64"})
    best = choice.as_published(table) if published else choice.by_validation(table)
    naive_rows, naive_curves = zip(*_naive(series, protocol), strict=True)

    settings = asdict(scale) | asdict(grid)
    return Comparison(
        provenance=Provenance(settings, seed, curves.checksum),
        reading=replace(curves.reading, lower_is_better=lower_is_better),
        notes=(*_caveats(contest, subsets, candidates), *series.notes),
        method=method,
        performance=curves.performance_name,
        subsets=_subset_table(series, subsets, published),
        models=table,
        naive=pd.DataFrame(naive_rows),
        best=best.reset_index(drop=True),
        splits=_split_table(series, protocol),
        set_aside=series.set_aside,
        observed=pd.DataFrame({"time": series.time, "value": series.performance}),
        best_curves=np.array([fitted[row] for row in best.index]),
        naive_curves=np.array(naive_curves),
    )


def _distinct(values: Any) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(as_list(values)))


def _search(series: Series, protocol: Protocol, share: float, grid: Grid) -> list[Subset]:
    # The paper's merits count the first row, whose change is unknown, as a change of zero.
    rows = protocol.seen(share) if protocol.published else protocol.split(share).train
    subsets = forward_search(series.covariates[rows], series.rate[rows], most=grid.max_covariates)
    if not subsets:
        raise InputError("No covariate changes in the training rows. Add one that does.")
    return subsets


def _naive(series: Series, protocol: Protocol) -> Iterator[tuple[dict[str, Any], Floats]]:
    for share in TRAIN_SHARES:
        split = protocol.split(share)
        for model in NAIVE:
            curve = naive_curve(model, series, protocol, split)
            scores = score(series.performance, curve, split, protocol.scored(split), 0)
            yield {"model": model, "train_share": share, **scores}, curve


def _subset_table(
    series: Series, subsets: dict[float, list[Subset]], published: bool
) -> pd.DataFrame:
    searches = {None: subsets[TRAIN_SHARES[0]]}.items() if published else subsets.items()
    return pd.DataFrame(
        {
            "covariates": tuple(series.names[column] for column in subset.columns),
            "merit": subset.merit,
            "trained": subset.accepted,
            "train_share": share,
        }
        for share, found in searches
        for subset in found
    )


def _split_table(series: Series, protocol: Protocol) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "train_share": share,
            "train_rows": train.stop - train.start,
            "test_rows": test.stop - test.start,
            "validation_from": series.time[validation.start],
            "test_from": series.time[test.start],
        }
        for share in TRAIN_SHARES
        for train, validation, test in [protocol.split(share)]
    )


def _caveats(
    contest: Contest, subsets: dict[float, list[Subset]], candidates: list[Candidate]
) -> Iterator[str]:
    protocol, grid = contest.protocol, contest.grid
    if protocol.published:
        yield (
            "The published protocol scales, selects covariates and chooses sizes on all rows, test "
            "rows included, and its adjusted R² counts the training rows. Its scores flatter the "
            "models. Leave out --method for a fair test."
        )
    else:
        yield (
            "The models were given the covariates of the rows that they predicted, so --ignore any "
            "that is an outcome and not a cause."
        )
        yield (
            "The two splits share the end of one curve, so they are not independent tests, and "
            "another --seed may choose otherwise. `kingpost backtest` tries many starting points."
        )
    if any(
        mlri.count_terms(len(columns)) >= protocol.split(share, model).train.stop - 1
        for model, columns, _, share in candidates
        if model == "mlri"
    ):
        yield "With the largest subsets MLRI has a term for every training row, and fits noise."
    if len(contest.series.names) > grid.max_covariates and any(
        len(found) == grid.max_covariates and found[-1].accepted for found in subsets.values()
    ):
        yield f"The search for covariates stopped at --max-covariates {grid.max_covariates}."

"""Storms by the hour, in which crews come by day and in step with the damage."""

import numpy as np
import pandas as pd
import pytest

from kingpost import allocate_effort, forecast
from kingpost.runtime.errors import InputError

ROLES = {"performance": "out", "time": "time", "event": "storm", "lower_is_better": True}
SEEN = 24


def run(size, crews, power):
    """Repair is faster by day, and goes as the crews to a `power`."""
    hour = np.arange(len(crews))
    rate = (
        0.04
        * (1 + 0.6 * np.cos((hour - 15) * np.pi / 12))
        * (np.r_[crews[0], crews[:-1]] / 50) ** power
    )
    return size * ((hour - 10) / 4).clip(0, 1) * np.exp(-np.cumsum(rate * (hour > 14)))


def record(storms, power, seed=0):
    """What is seen, the last storm's plan, and that storm's size."""
    rng, tables, hour = np.random.default_rng(seed), [], np.arange(120)
    for number in range(storms):
        size = 1e4 * 10 ** rng.random()
        shifts = rng.lognormal(0, 0.4, 15).repeat(8) * np.where(hour > 10, 1, 0.1)
        crews = (
            0.3 * size**0.5 * shifts * (1.2 + np.cos((hour - 15) * np.pi / 12) / 2)
        ).round() + 1
        out = run(size, crews, power) * rng.normal(1, 0.01, 120) + rng.uniform(20, 60, 120)
        time = pd.Timestamp("2031-01-01") + pd.to_timedelta(720 * number + hour, unit="h")
        tables.append(
            pd.DataFrame({"storm": f"s{number}", "time": time, "out": out, "crews": crews})
        )
    last = tables.pop()
    return pd.concat([*tables, last[:SEEN]]), last, size


def doubled(seen, last, **options):
    plan = last[SEEN:].drop(columns="out")
    future = {"plan": plan, "twice": plan.assign(crews=2 * plan.crews)}
    return forecast(seen, **ROLES, future=future, **options)


def test_more_crews_save_about_what_they_truly_would():
    seen, last, size = record(14, power=0.6)
    crews = last.crews.to_numpy()
    twice = np.r_[crews[:SEEN], 2 * crews[SEEN:]]
    true = np.sum(run(size, twice, 0.6) - run(size, crews, 0.6))
    found = doubled(seen, last)
    assert found.scenarios.extra_loss[1] == pytest.approx(true, rel=0.35)
    assert found.scenarios.later_by[1] < 0
    assert found.drivers.covariate.tolist() == ["crews"]


@pytest.mark.parametrize(("storms", "power"), [(14, 0), (3, 0.6)])
def test_crews_change_nothing_where_the_record_cannot_show_an_effect(storms, power):
    seen, last, _ = record(storms, power)
    found = doubled(seen, last)
    assert found.scenarios.extra_loss[1] == 0
    assert any("cannot show an effect of 'crews'" in note for note in found.notes)
    assert allocate_effort(seen, **ROLES, efforts="crews", budget=80).plan is None


def test_an_idle_column_does_not_hide_what_crews_do():
    seen, last, _ = record(14, power=0.6)
    seen, last = (one.assign(drill=1.0 * (one.index % 120 == 3)) for one in (seen, last))
    assert doubled(seen, last).scenarios.extra_loss[1] < 0


def test_a_column_may_be_declared_no_effort():
    seen, last, _ = record(3, 0.6)
    assert not any("effect of" in note for note in doubled(seen, last, efforts=[]).notes)


def test_an_effort_needs_a_plan_and_a_column():
    seen, last, _ = record(3, 0.6)
    with pytest.raises(InputError, match="future"):
        forecast(seen, **ROLES, efforts="crews")
    with pytest.raises(InputError, match="trucks"):
        doubled(seen, last, efforts="trucks")

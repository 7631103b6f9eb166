"""The accounts of a whole fleet, of each cause and of each unit, with their limits and tests."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.accounts import Account, Lengths
from kingpost.failures.downtime import rates
from kingpost.failures.downtime.charges import Charges
from kingpost.failures.downtime.limits import with_limits
from kingpost.kernels.groups import Sums
from kingpost.records.ledger import Ledger
from kingpost.records.part import intervals_of
from kingpost.records.time.calendar import Time
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import BLOCK, Array, Floats, blocks
from kingpost.runtime.errors import InputError

_RELAPSE = 0.05  # of the mean time between outages: so soon after one, another is the same trouble
_OF_TIME = "^(mtbf|availability|trend_p|first_half|second_half)"


@dataclass(frozen=True, eq=False)
class Books:
    """A ledger's failures, and the tables that are drawn from them."""

    ledger: Ledger
    events: pd.DataFrame
    """Those of the ledger that are failures."""
    charges: Charges | None
    exposure: Floats | None
    """Of each unit; NaN where it is not known."""

    @property
    def hour(self) -> float:
        return self.ledger.clock.hour

    @property
    def times(self) -> Intervals:
        return intervals_of(self.events)

    @property
    def cause(self) -> Array:
        return self.events.cause.cat.codes.to_numpy()

    @cached_property
    def lengths(self) -> Lengths:
        return Lengths.of(self.times, self.ledger.windows, self.hour)

    @cached_property
    def observed(self) -> Floats:
        """Each unit's hours under observation."""
        windows = self.ledger.windows
        return np.bincount(windows.unit, windows.lengths, self.ledger.fleet.size) / self.hour

    def totals(self, plain: bool) -> dict[str, Any]:
        """The result's figures for the whole fleet. A `plain` list has no availability or MTBF."""
        ledger, whole, observed = self.ledger, self._whole, float(self.observed.sum())
        dispersion = np.maximum(
            rates.trends(self._by_period.sum(0, keepdims=True))[1],
            rates.unit_dispersion(self._everyone, self.times.unit, self.observed, whole.down.size),
        )
        limits = self._with_limits(whole, self._everyone, dispersion).iloc[0]
        is_up, is_dated = ledger.lasting and not plain, not ledger.reading.is_tally
        mttr = self.lengths.whole.mean() if plain else whole.mttr.item()
        found = {
            "availability": whole.availability.item() if is_up else None,
            "availability_low": float(1 - limits.hours_high / observed) if is_up else None,
            "availability_high": float(1 - limits.hours_low / observed) if is_up else None,
            "hours": whole.hours.item() if ledger.lasting else None,
            "summed_hours": float(self.lengths.whole.sum()) if ledger.lasting else None,
            "mtbf": None if plain else whole.mtbf.item(),
            "mttr": float(mttr) if ledger.lasting else None,
            "count": len(self.events),
            "outages": whole.count.item(),
            "cost": float(limits.cost) if ledger.schema.cost else None,
            "unit_count": ledger.fleet.size,
            "observed": observed if is_dated else None,
            "span": tuple(ledger.clock.times(ledger.span)) if is_dated else (),
            "time_unit": "hour" if ledger.clock.length("hour") else "time unit",
        }
        if self.exposure is not None:
            found["rate"] = float(self._rates(self._everyone)[0])
        return found

    @cached_property
    def causes(self) -> pd.DataFrame:
        causes = self._by_kind(self.events.cause, self._by_period)
        if self.ledger.lasting:
            opener = self.cause[self.lengths.opens]
            causes["opened_hours"] = Sums.of(opener, self.lengths.outages(), len(causes)).total
            causes["share"] = causes.hours / (self._whole.hours.item() or np.nan)
        if self.ledger.categories:
            causes["category"] = causes.name.map(self.ledger.categories)
        return causes

    @property
    def categories(self) -> pd.DataFrame:
        """The figures of `causes` for each column, if causes are spread over several."""
        if not self.ledger.categories:
            return pd.DataFrame()
        kinds = self.events.cause.map(self.ledger.categories).astype("category")
        return self._by_kind(kinds, self._counts_by_period(kinds))

    @property
    def units(self) -> pd.DataFrame:
        """The figures of each unit that has a name."""
        names, unit = self.ledger.fleet.named, self.times.unit
        account = self._by_unit
        units = self._with_limits(account, unit, np.ones(len(names)))
        units.insert(0, "name", names)
        units = units.assign(availability=account.availability, outages=account.count)
        units["summed_hours"] = Sums.of(unit, self.lengths.whole, len(names)).total
        if not self.ledger.lasting:
            units[["availability", "summed_hours"]] = np.nan
        if self.exposure is not None:
            exposure = self.exposure[: len(names)]
            units = units.assign(exposure=exposure, rate=units["count"] / exposure)
        return self._completed(units, unit, of_units=True)

    def outliers(self, exposure_name: str, plain: bool) -> pd.DataFrame:
        """Units and kinds of unit that fail more than their time, exposure or customers explain."""
        fleet = self.ledger.fleet
        counts = np.bincount(self.times.unit, minlength=fleet.size) if plain else self._separate()
        down = np.pad(self._by_unit.hours, (0, fleet.size - len(fleet.named)))
        exposure = self.exposure
        if exposure is None and self.charges and isinstance(self.charges.served, np.ndarray):
            exposure = np.where(self.charges.served > 0, self.charges.served, np.nan)
        if exposure is None:
            running = self.observed if plain else self.observed - down
            return rates.outliers(fleet, counts, running)
        others = fleet.attributes.drop(columns=exposure_name, errors="ignore")
        fleet = replace(fleet, attributes=others)
        return rates.outliers_by_exposure(fleet, counts, self.observed, exposure)

    def changes(self, changed: Time, order: pd.Index) -> pd.DataFrame:
        """Each cause's rate after a time over that before, for the rows of `causes` in `order`."""
        moment = self.ledger.clock.moment(changed, "--changed")
        if not 0 < (at := float(self._in_service.share(moment))) < 1:
            raise InputError("--changed must lie within the time under observation.")
        share = self._in_service.share(self.times.start)
        table = rates.changes(self.cause, share, len(self.causes), at)
        return pd.concat([self.causes.name, table], axis=1).loc[order].reset_index(drop=True)

    @property
    def _everyone(self) -> Array:
        return np.zeros(len(self.events), np.int32)

    @cached_property
    def _in_service(self) -> rates.Exposure:
        return rates.Exposure.of(self.ledger.windows)

    @cached_property
    def _by_period(self) -> Floats:
        return self._counts_by_period(self.events.cause)

    def _counts_by_period(self, kinds: pd.Series) -> Floats:
        """(kinds, periods) The events in equal parts of the fleet's time in service."""
        codes, count = kinds.cat.codes.to_numpy(), len(kinds.cat.categories)
        return self._in_service.counts(codes, self.times.start, count)

    @cached_property
    def _whole(self) -> Account:
        units = self._by_unit
        return Account(
            units.repairs.pooled(), units.down.pooled(), self.observed.sum(keepdims=True)
        )

    @cached_property
    def _by_unit(self) -> Account:
        """Of the units that have a name. The others have no events."""
        observed = self.observed[: len(self.ledger.fleet.named)]
        return Account.of_outages(self.lengths, self.times.unit, observed)

    def _with_limits(self, account: Account, group: Array, dispersion: Floats) -> pd.DataFrame:
        costs = self.events.cost.to_numpy()
        cost = None if np.isnan(costs).all() else Sums.of(group, costs, len(account.count))
        return with_limits(account, cost, dispersion, self.ledger.lasting)

    def _by_kind(self, kinds: pd.Series, periods: Floats) -> pd.DataFrame:
        """The account of each kind of event, such as a cause, and the trend in its `periods`."""
        ledger, observed, times = self.ledger, self.observed, self.times
        names, codes = kinds.cat.categories, kinds.cat.codes.to_numpy(np.int32)
        lengths = Lengths.of(times, ledger.windows, self.hour, codes)
        account = Account.of_events(lengths, codes, np.full(len(names), observed.sum()))
        # The order of a tally's rows may be anything, so it shows no trend and no bursts.
        trends, dispersion = rates.trends(periods * (not ledger.reading.is_tally))
        between_units = rates.unit_dispersion(codes, times.unit, observed, account.count)
        table = self._with_limits(account, codes, np.maximum(dispersion, between_units))
        summed, longest = (
            (account.summed_hours, account.repairs.largest) if ledger.lasting else (np.nan, np.nan)
        )
        table = table.assign(
            summed_hours=summed, longest=longest, opened_hours=np.nan, share=np.nan
        )
        table = pd.concat([pd.DataFrame({"name": names}), table, trends], axis=1)
        if self.exposure is not None:
            table["rate"] = self._rates(codes)
        return self._completed(table, codes, of_units=False)

    def _rates(self, group: Array) -> Floats:
        """Each group's events for each unit of the whole fleet's exposure."""
        assert self.exposure is not None
        counts = np.bincount(group, np.isfinite(self.exposure)[self.times.unit])
        return np.asarray(counts / np.nansum(self.exposure))

    def _completed(self, table: pd.DataFrame, group: Array, *, of_units: bool) -> pd.DataFrame:
        """The table with each row's customers and indices, if events are tickets.

        `group` is the row of each event. If the list has no times, figures that need them are NaN.
        """
        if self.ledger.reading.is_tally:
            table[table.filter(regex=_OF_TIME).columns] = np.nan
        if self.charges is None or not self.ledger.schema.size:
            return table
        charges = self.charges
        of_entry = group[self.events.index.get_indexer(pd.Index(charges.entries.event))]
        sums = charges.amounts.groupby(of_entry).sum().reindex(table.index, fill_value=0)
        served = charges.served if of_units and isinstance(charges.served, np.ndarray) else None
        figures = charges.figures(sums, served if served is None else served[: len(table)])
        return table.join(figures.drop(columns=["count", "cost"], errors="ignore"))

    def _separate(self) -> Array:
        """Each unit's number of outages that began while it ran. Quick relapses count once."""
        times, windows = self.times, self.ledger.windows
        pause = _RELAPSE * self._whole.mtbf.item() * self.hour
        counted = times.sweep(pause=pause)[0]
        for rows in blocks(len(times), max(BLOCK, len(windows))):
            window = windows.meeting(times[rows], at_the_close=True)[0]
            counted[rows] &= times.start[rows] > windows.start[window]
        return np.bincount(times.unit[counted], minlength=self.ledger.fleet.size)

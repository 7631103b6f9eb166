"""Which terms the failures need: a stepwise search for the highest penalised likelihood.

Terms grow by one factor at a time, as those of MARS (Friedman 1991) or the branches of a tree do.
Nothing in the search is random.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kingpost.failures.hazard.background import Background
from kingpost.failures.hazard.causes import Causes, likely_disagreements
from kingpost.failures.hazard.features import Direction
from kingpost.failures.hazard.model import (
    CONSTANT,
    Covariate,
    Factor,
    Hazard,
    Likelihood,
    Term,
    owners_of,
)
from kingpost.failures.hazard.scan import Bank, RatePart
from kingpost.runtime.arrays import Flags, Floats, Integers, Singles

_SLACK = 2.0  # by which a screened gain may fall short of its cost, and still be tried
_TRIED, _TRIED_OF_ONE = 12, 3  # factors for each part: in all, and of one component
_SHORTLIST, _PAIRS, _MOST_PAIRED = 64, 16, 2000  # components and pairs in a round
_ROUNDS, _MOST_FACTORS, _MOST_TERMS = 4, 4, 200  # These bound the time.
_LARGE = 30  # terms. With more, each fit is slow, so unpromising terms are not tried.

Ranked = list[tuple[float, Factor]]
"""Factors with their screened gains, net of their costs."""


class _Screened(NamedTuple):
    """A component's screening: its best net gain, its likely lags and its normal scores."""

    gain: float
    lags: list[tuple[Direction, int]]
    scores: Singles


class _Scan(NamedTuple):
    """The factors that might multiply one term."""

    allowed: frozenset[int]
    signals: Ranked
    background: Ranked


class Search:
    """The models of one risk set. A model's score is its log-likelihood less its costs."""

    def __init__(self, causes: Causes, background: Background, entry: Floats) -> None:
        """`entry` has each component's penalty for being in a model."""
        self.causes, self.background, self._entry = causes, background, entry
        self._rows = causes.risk_set.sample
        self._clock = Bank(list(background.covariates()), self._rows)
        self._banks: list[Bank] = []
        self._offered: set[object] = set()
        self._scans: dict[object, _Scan] = {}
        self._settled: dict[object, frozenset[int]] = {}  # with the components that were tried
        self._rivals: set[int] = set()  # components whose screened gain ever exceeded `entry`
        self.flat = Likelihood(causes.risk_set).fit({CONSTANT: len(causes.risk_set.cases)})
        """The model of a constant rate."""
        self.baseline = self.grow(self.flat, ())
        """The best model that has no component."""

    def score(self, model: Hazard) -> float:
        factors = dict.fromkeys(factor for term in model.failures for factor in term)
        costs = sum(factor.covariate.cost for factor in factors)
        # A further factor could as well have multiplied any other term.
        costs += sum(len(term[1:]) for term in model.failures) * math.log(len(model.failures))
        return model.log_likelihood - costs - float(self._entry[sorted(model.components)].sum())

    def select(self, allowed: Collection[int], promise: Sequence[float]) -> Hazard:
        """The best model that can be found among some components.

        The search starts from those whose `promise`, such as their gain on their own, is highest.
        """
        if not allowed:
            return self.baseline
        model, among = self.flat, sorted(allowed, key=lambda c: (-promise[c], c))[:_SHORTLIST]
        for later in range(_ROUNDS):
            # The gap between two causes mimics either, so pairs are offered only after single
            # components.
            self._offer(model, allowed if later else among, paired=bool(later))
            before, model = model, self.grow(model, allowed)
            if later == 1:
                model = self._with_gaps(model)
            if later and model.failures.keys() == before.failures.keys():
                break
            # What entered first may be a proxy, which only a fresh start can replace.
            for c in sorted(model.components):
                rivals = self._rivals.intersection(allowed) | model.components
                model = max(model, self.grow(model.without(c), rivals), key=self.score)
            if later and model.components == before.components:
                break
        return model

    def grow(self, model: Hazard, allowed: Collection[int]) -> Hazard:
        """Add terms and drop them, for as long as that raises the score."""
        unexplained, tidy = model.responsibility(model.background), False
        past = Bank(self.background.past(unexplained) if model.components else [], self._rows)
        while len(model.failures) < _MOST_TERMS:
            before = score = self.score(model)
            terms = dict.fromkeys(self._candidates(model, frozenset(allowed), past))
            fit = (term for term in terms if self._is_testable(model, term))
            gains = {term: self.score(model.plus([term])) - score for term in fit}
            # Gains mostly fall as the model grows, so only the best need be brought up to date.
            while gains and gains[best := max(gains, key=gains.__getitem__)] > 0:
                larger = model.plus([best])
                gains[best] = self.score(larger) - score
                if 0 < gains[best] == max(gains.values()):
                    model, score, gains[best], tidy = larger, self.score(larger), 0, False
            model, tidy = model if tidy else self._prune(model), True
            if self.score(model) < before + 0.1:
                break
        if len(model.failures) > _LARGE:
            states = map(model.state_of, filter(None, model.failures))
            self._settled.update(
                {
                    state: self._settled.get(state, frozenset()) | frozenset(allowed)
                    for state in states
                }
            )
        return model

    def factors(self, allowed: Collection[int], *parts: RatePart) -> Ranked:
        """The factors of shortlisted components that best split any of `parts`, best first."""
        admitted = np.isin(np.arange(len(self._entry)), list(allowed))
        found = [
            one
            for bank in self._banks
            for part in parts
            for one in _ranked(bank, part, admitted[bank.owners].all(1))
        ]
        return sorted(found, key=lambda one: -one[0])

    def _is_testable(self, model: Hazard, term: Term) -> bool:
        """Whether a term covers two failures or more, and has at most one attribute.

        One failure is no pattern, and too few units share two attributes.
        """
        attributes = sum(self.causes.components[c].fixed for c in owners_of([term]))
        return attributes < 2 and len(model.likelihood.column(term).cases) > 1

    def _is_settled(self, model: Hazard, term: Term, allowed: Collection[int]) -> bool:
        """Whether a term of a large model explains the same failures as when last searched.

        Such terms are skipped: retrying them all takes quadratic time, and finds nothing new.
        """
        if len(model.failures) <= _LARGE or term not in model.failures:
            return False
        tried = self._settled.get(model.state_of(term))
        return tried is not None and tried.issuperset(allowed)

    def _prune(self, model: Hazard) -> Hazard:
        """Drop each term, or one of its factors, if that raises the score."""
        terms = [term for term in model.failures if term and not self._is_settled(model, term, ())]
        for term in sorted(terms, key=model.failures.__getitem__):
            shorter = {CONSTANT: None} | {term[:k] + term[k + 1 :]: None for k in range(len(term))}
            model = max(model, *(model.replacing({term: t}) for t in shorter), key=self.score)
        return model

    def _candidates(self, model: Hazard, allowed: frozenset[int], past: Bank) -> Iterator[Term]:
        """The most promising factors, each on its own or times a term of the model."""
        for parent, terms in _parents(model).items():
            if parent and self._is_settled(model, parent, allowed):
                continue
            part = RatePart.due_to(model, terms)
            # Most terms keep their failures from one model to the next, and need no new scan.
            key = *terms, len(self._banks), np.rint(4 * part.observed).astype(np.int8).tobytes()
            if key not in self._scans or not allowed <= self._scans[key].allowed:
                # The background may have taken its shape from a cause, and would hide it.
                flat = [RatePart.of(self.causes.risk_set, part.observed)] * (len(terms) > 1)
                signals = (
                    self.factors(allowed, part, *flat) if owners_of([parent]) or not parent else []
                )
                self._scans[key] = _Scan(allowed, signals, _ranked(self._clock, part))
            _, signals, clock = self._scans[key]
            found = sorted([*clock, *_ranked(past, part)], key=lambda one: -one[0])[:_TRIED_OF_ONE]
            found += self._varied(signals, allowed, model.components)
            # A cause may also multiply the background: its largest term, or a factor of that.
            largest = max(terms, key=model.failures.__getitem__)
            for place, (gain, factor) in enumerate(sorted(found, key=lambda one: -one[0])):
                hosts = [parent]
                if not parent and factor.covariate.owners and place < _TRIED_OF_ONE:
                    hosts += [largest, *((single,) for single in largest)]
                if gain > -_SLACK * (2 if not parent else len(model.failures) <= _LARGE):
                    yield from ((*host, factor) for host in hosts if factor not in host)

    def _varied(self, ranked: Ranked, allowed: Collection[int], members: set[int]) -> Ranked:
        """The best few factors, net of entry penalties, with a cap on those of one component."""
        found, counts = [], Counter[frozenset[int]]()
        for gain, factor in ranked:
            owners = factor.covariate.owners
            if counts[owners] < _TRIED_OF_ONE and all(c in allowed for c in owners):
                counts[owners] += 1
                found.append((gain - sum(self._entry[c] for c in owners - members), factor))
                self._rivals |= owners if found[-1][0] > 0 else set()
        return sorted(found, key=lambda one: -one[0])[:_TRIED]

    def _with_gaps(self, model: Hazard) -> Hazard:
        """Replace two components' terms by the gap between them, if that raises the score."""
        rows, weights = self.causes.probe(RatePart.of(self.causes.risk_set))
        scores = {c: self.causes.scores(c, rows) for c in sorted(model.components)}
        for first, second, together in likely_disagreements(scores, weights, 2) if scores else ():
            self._shortlist(self.causes.disagreeing(first, second, together))
            apart = model.without(first).without(second)
            model = max(model, self.grow(apart, model.components), key=self.score)
        return model

    def _shortlist(self, covariates: Iterable[Covariate]) -> None:
        if new := [one for one in covariates if one.source not in self._offered]:
            self._banks.append(Bank(new, self._rows))
            self._offered.update(one.source for one in new)

    def _offer(self, model: Hazard, allowed: Collection[int], paired: bool) -> None:
        """Shortlist the components, lags and pairs that promise most for the model's parts."""
        causes, among = self.causes, sorted(allowed)
        rows, weights = causes.probe(RatePart.due_to(model, list(model.failures)))
        shared = parts_of(model), rows, len(among) > _SHORTLIST
        found = dict(
            zip(among, causes.each(_screen, shared, "Screening signals", among), strict=True)
        )
        among.sort(key=lambda c: -found[c].gain)
        new: list[Covariate] = []
        for c in sorted({*among[:_SHORTLIST], *model.components}):
            new += causes.covariates(c, thorough=True) if c not in self._offered else []
            new += causes.delayed(c, found[c].lags)
            self._offered.add(c)
        scores = {c: found[c].scores for c in among[:_MOST_PAIRED]}
        for pair in likely_disagreements(scores, weights, _PAIRS) if paired else ():
            new += causes.disagreeing(*pair)
        self._shortlist(new)


def parts_of(model: Hazard) -> list[RatePart]:
    """The background as one part, and then each term that has a component."""
    terms = [[term] for term in _parents(model) if owners_of([term])]
    return [RatePart.due_to(model, group) for group in (model.background, *terms)]


def _parents(model: Hazard) -> dict[Term, list[Term]]:
    """The terms that may get another factor, each with the terms whose failures it splits."""
    growing = (term for term, n in model.failures.items() if len(term) < _MOST_FACTORS and n >= 2)
    return {term: [term] for term in growing} | {CONSTANT: model.background}


def _ranked(bank: Bank, part: RatePart, among: Flags | None = None) -> Ranked:
    gains, shapes = bank.scan(part, among)
    hopeful = np.flatnonzero(gains > (bank.costs - _SLACK).clip(0)).tolist()
    return [(gains[k] - bank.costs[k], Factor(bank.covariates[k], int(shapes[k]))) for k in hopeful]


def _screen(
    causes: Causes, shared: tuple[list[RatePart], Integers, bool], component: int
) -> _Screened:
    parts, rows, competes = shared
    lags, gain = causes.likely_lags(component, parts[0]), 0.0
    if competes:
        covariates = [*causes.covariates(component), *causes.delayed(component, lags)]
        bank = Bank(covariates, causes.risk_set.sample)
        gain = max(bank.best(part) for part in parts)
    return _Screened(gain, lags, causes.scores(component, rows))

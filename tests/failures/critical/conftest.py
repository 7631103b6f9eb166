from functools import cache

import pytest

import kingpost


@pytest.fixture(scope="session")
def analysed():
    """A plant with its default result. The plants are cut to 40 components, for speed."""

    @cache
    def run(name, seed=0, **options):
        plant = kingpost.simulate_plant(name, seed=seed, components=40)
        return plant, kingpost.find_critical(plant.data, failure="failure", time="time", **options)

    return run

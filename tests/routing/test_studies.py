"""The statistics, and that what is shipped is what the study's design calls for."""

import math
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from experiments.routing import design
from worked import studies
from worked.checkpoints import load_model
from worked.core import cross_entropy
from worked.errors import InputError
from worked.models import DecoderConfig
from worked.routing import Routing, count_multiply_adds, count_parameters
from worked.shipped import SHIPPED

SIZES = np.array([[3e4, 7e4, 1.2e5, 2.5e5], [5e4, 9e4, 2e5, 4e5]])


@pytest.mark.parametrize("seeds", [2, 3, 5, 30, 1000, 10**6])
def test_the_interval_is_that_of_a_paired_t_test(seeds):
    new, old = np.random.default_rng(seeds).normal(size=(2, seeds))
    found = studies.interval(new - old)
    assert_allclose(found[1:], stats.ttest_rel(new, old).confidence_interval())
    assert f"{found:+.2f}" == f"{found.mean:+.2f} ({found.low:+.2f} to {found.high:+.2f})"


def laws(floor, a0, a1, e0, e1):
    return floor + np.array([[a0], [a1]]) * (SIZES / 1e5) ** -np.array([[e0], [e1]])


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_recovers_planted_laws_and_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    planted = rng.uniform([1, 0.5, 0.5, 0.3, 0.3], [2, 1, 1, 0.7, 0.7])
    fit = studies.fit_power_laws(SIZES, laws(*planted))
    assert_allclose([fit.floor, *fit.exponents], planted[[0, 3, 4]], atol=2e-3)
    assert_allclose(fit.scales, planted[1:3] * 1e5 ** planted[3:], rtol=0.02)

    noisy = laws(*planted) + rng.normal(0, 0.002, SIZES.shape)
    best = optimize.least_squares(lambda x: (laws(*x) - noisy).ravel(), planted).x
    assert_allclose(studies.fit_power_laws(SIZES, noisy).exponents, best[3:], atol=0.02)


def test_what_cannot_be_computed_is_refused():
    for message, call in {
        "2 or more values": lambda: studies.interval([1.0]),
        "3 or more": lambda: studies.fit_power_laws(SIZES[:, :2], SIZES[:, :2]),
        "must be positive": lambda: studies.fit_power_laws(SIZES, -SIZES),
        "study must be one of": lambda: studies.recorded("ablations"),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.fixture(scope="module")
def results():
    parts = design.PARTS
    runs = (run for part in parts for runs in studies.recorded(part).values() for run in runs)
    return {"{study}_{label}_{seed}".format(**run): run for run in runs}


def test_the_record_holds_the_designs_runs_and_no_others(results):
    planned = {run.name: asdict(run) for run in design.runs(results.get)}
    assert planned.keys() == results.keys()
    for name, settings in planned.items():
        stored = results[name] | {"config": asdict(DecoderConfig(**results[name]["config"]))}
        assert {key: stored[key] for key in settings} == settings


def test_no_run_that_chose_a_setting_saw_the_test_text(results):
    tuning = [run for run in results.values() if run["study"] == "tuning"]
    assert tuning
    assert not any("test_loss" in run or run["seed"] in design.FIVE_SEEDS for run in tuning)


def test_each_control_gets_what_dagformer_spends(results):
    def flops(run):
        return sum(run["multiply_adds"]) * run["tokens"]

    labels = ("dagformer", "equal-flops", "equal-parameters", "equal-time")
    routed, by_flops, by_size, by_time = (results[f"main_{label}_0"] for label in labels)
    assert 1 <= flops(by_flops) / flops(routed) < 1.01
    assert 1 <= sum(by_size["parameters"]) / sum(routed["parameters"]) < 1.01
    seconds = results["timing_pair_0"]["step_seconds"]
    ratio = np.median(np.divide(seconds["dagformer"], seconds["vanilla"]))
    assert by_time["steps"] / routed["steps"] == pytest.approx(ratio, abs=0.01)
    for count, key in ((count_parameters, "parameters"), (count_multiply_adds, "multiply_adds")):
        assert list(count(design.MAIN, Routing("dagformer"))) == routed[key]


@pytest.mark.parametrize("kind", design.PAIR)
def test_a_shipped_model_predicts_text_that_it_never_saw(kind):
    model = load_model(f"shakespeare-{kind}")
    assert (model.config, model.routing) == (design.MAIN, Routing(kind))
    ids = np.array(model.characters.encode(studies.passage()))
    logits = model.logits(ids[:256].reshape(4, 64))
    assert cross_entropy(logits, ids[1:257].reshape(4, 64)).mean() < math.log(65) / 2


def test_the_shipped_files_are_under_40_mb_in_all():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 40_000_000

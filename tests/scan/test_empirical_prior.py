"""`scan(prior="empirical")`, with and without co-data."""

import random

import numpy as np
import pytest
from scipy.special import betaln, expit, logit

import kmerit
from support import random_dna

pytestmark = pytest.mark.filterwarnings("ignore:Classes A and B differ")

N, K = 150, 15


@pytest.fixture(scope="module")
def study():
    """600 words drawn from the model: Q0 is 0.5 in the first 200 and 0.05 in the rest."""
    rng = random.Random(0)
    words = [random_dna(rng, K) for _ in range(600)]
    sides = [[[] for _ in range(N)] for _ in "ab"]
    for number, word in enumerate(words):
        causal, rate = rng.random() < (0.5 if number < 200 else 0.05), rng.betavariate(2, 5)
        for side in sides:
            rate = rng.betavariate(2, 5) if causal else rate
            for sample in side:
                sample += [word] * (rng.random() < rate)
    codata = {"feature": words, "kind": ["likely"] * 200 + ["other"] * 400}
    return [["N".join(sample) for sample in side] for side in sides], codata


def scan(study, **options):
    summary = {}
    options = {"k": K, "prior": "empirical", "top": 0, "summary": summary} | options
    return kmerit.scan(*study[0], **options), summary["labels"][0]["screens"][0], summary["notes"]


def log_evidence(frame, shape):
    n_a, n_b = frame["n_a"].to_numpy(), frame["n_b"].to_numpy()

    def marginal(n, total):
        return betaln(n + shape[0], total - n + shape[1]) - betaln(*shape)

    return marginal(n_a, N) + marginal(n_b, N) - marginal(n_a + n_b, 2 * N)


def test_the_estimates_are_printed_and_used(study):
    frame, screen, notes = scan(study)
    assert screen["causal_prior"] == pytest.approx(0.2, rel=0.2)
    assert screen["prior_shape"] == pytest.approx([2, 5], rel=0.2)
    expected = expit(log_evidence(frame, screen["prior_shape"]) + logit(screen["causal_prior"]))
    np.testing.assert_allclose(frame["p_causal"], expected, rtol=1e-8)
    assert any("Beta(" in note for note in notes)


@pytest.mark.parametrize("listed", [False, True])
def test_each_codata_group_has_its_own_q0(study, listed):
    words = study[1]["feature"]
    only = words if listed else None
    frame, screen, _ = scan(study, codata=study[1], stranded=True, only=only)
    priors = {group["group"]: group["causal_prior"] for group in screen["groups"]}
    assert priors == pytest.approx({"kind likely": 0.5, "kind other": 0.05}, rel=0.35)
    q0 = [
        priors["kind likely" if word in words[:200] else "kind other"] for word in frame["feature"]
    ]
    expected = expit(log_evidence(frame, screen["prior_shape"]) + logit(q0))
    np.testing.assert_allclose(frame["p_causal"], expected, rtol=1e-8)


def test_a_searched_family_is_cut_under_its_fitted_prior():
    rng = random.Random(1)
    a = [random_dna(rng, 10) + "GT" + random_dna(rng, 8) for _ in range(80)]
    options = {"features": "anchored", "anchored_length": 3, "prior": "empirical"}
    everything = kmerit.scan(a, top=0, **options)
    assert everything["feature"][0] == "GT@11"
    assert kmerit.scan(a, top=20, **options).drop("fdr").equals(everything.drop("fdr").head(20))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "uniform", "codata_column": "gc"}, "Add --prior empirical"),
        ({"causal_prior": 0.1}, "Drop --causal-prior"),
        ({"features": "iupac"}, "every feature counted"),
    ],
)
def test_options_that_would_be_ignored_are_refused(study, options, message):
    with pytest.raises(kmerit.InputError, match=message):
        scan(study, **options)

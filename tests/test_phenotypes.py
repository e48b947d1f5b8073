"""Labels as labs type them: codes for no value, unions, quantities and categories."""

import json
import pickle
from dataclasses import asdict
from math import inf, log2, nan
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm, rankdata

from kmerit import InputError
from kmerit._options.samples import LabelOptions
from kmerit.samples import Categories, Classes, Quantity, Scale, load_cohort
from kmerit.samples.covariates import Covariate, Covariates

CODES = ["-", ".", "ND", "n.d.", "-9", "-99.0", "−9", "?", "not tested", "Unknown", "#DIV/0!", "—"]


def cohort_of(**columns):
    names = [f"s{number}" for number in range(len(next(iter(columns.values()))))]
    return load_cohort(SimpleNamespace(samples=names), samples={"sample": names, **columns})


def read(cells, **options):
    [phenotype] = cohort_of(x=cells).phenotypes(LabelOptions(**options))
    return phenotype


def test_codes_for_no_value_are_left_out_and_counted():
    classes = read(["R", "S", "I", *CODES], positive="R")
    assert (classes.total_a, classes.total_b, classes.left_out) == (1, 2, len(CODES))
    facts = classes.facts()
    assert (facts["values_a"], facts["values_b"]) == (["R"], ["I", "S"])
    assert facts["values_left_out"] == dict.fromkeys(CODES, 1)
    assert '"I", "S"' in classes.note()


def test_a_code_is_a_class_beside_a_plus_or_when_it_is_named():
    assert read(["+", "-", "−", "ND"]).in_b.tolist() == [False, True, True, False]
    assert read(["++", "+", "-"], positive="++").total_b == 2
    assert read(["SD", "ND", "."], positive="SD", negative="nd").total_b == 1
    with pytest.raises(InputError, match='"-" counts as no value, unless --negative'):
        read(["R", "-"], positive="R")


def test_several_values_make_one_class():
    classes = read(list("RiISX"), positive=("R", "I"), negative=["S"])
    assert (classes.name_a, classes.total_a, classes.total_b) == ("R or I", 3, 1)
    with pytest.warns(UserWarning, match='no sample has the value "I"'):
        assert read(list("RSS"), positive=("R", "I")).total_a == 1


def test_an_empty_label_among_several_is_skipped():
    cohort = cohort_of(a=["NA", "", "ND"], b=list("RSS"), c=list("SSS"))
    with pytest.warns(UserWarning, match="skipped") as told:
        found = cohort.phenotypes(LabelOptions(label=("a", "b", "c")))
    assert ([each.label for each in found], len(told)) == (["b"], 2)
    with pytest.raises(InputError, match='"a" has no values'):
        cohort.phenotypes(LabelOptions(label=("a", "c")))


@pytest.mark.parametrize(
    ("cells", "options", "kind"),
    [
        (["1.0", "0.0"], {}, Classes),
        (["0.5", "1.5"], {"positive": "1.5"}, Classes),
        (["1", "2", "2.5"], {}, Quantity),
        (["1", "2", ">4"], {}, Quantity),
        (["1", "2", "3"], {"transform": "rank"}, Quantity),
        (["1", "2", "3"], {"threshold": 2}, Classes),
        (["4.1", "4.10", "2"], {"label_type": "categories"}, Categories),
    ],
)
def test_the_type_of_a_label(cells, options, kind):
    assert type(read(cells, **options)) is kind


MICS = {
    "<=0.03": (-inf, -5),
    "≤ 0.06": (-inf, -4),
    "< 0.01": (-inf, log2(0.01)),
    "<.016": (-inf, -6),
    "0.015": (-6, -6),
    "0.016": (-6, -6),
    "0.12": (-3, -3),
    "=0.125": (-3, -3),
    "0.25/4": (-2, -2),
    "0.38": (log2(0.38), log2(0.38)),
    "2 mg/L": (1, 1),
    ">4/76": (2, inf),
    "≥32": (5, inf),
    "ND": (nan, nan),
    "-9": (nan, nan),
}


@pytest.mark.parametrize("mark", ".,")
def test_mics_as_labs_type_them(mark):
    mic = read([cell.replace(".", mark) for cell in MICS])
    assert (mic.transform, mic.is_dilution, mic.left_out) == ("log2", True, 2)
    assert_allclose(np.column_stack([mic.lower, mic.upper]), list(MICS.values()))
    assert mic.censored.sum() == 6
    assert_allclose(pickle.loads(pickle.dumps(mic.scale)).back([-6, 3]), [1 / 64, 8])


@pytest.mark.parametrize(
    ("values", "is_dilution"),
    [
        ([0.023, 0.032, 0.047, 0.064, 0.094, 0.19, 0.38, 0.5], True),
        ([0.004, 0.008, 0.015, 0.0169, 0.03, 16], True),
        ([1, 2, 4, 8], True),
        ([1, 2, 3, 4], False),
        ([1] * 9 + [2] * 9 + [3, 3, 4, 4, 5, 6, 8], False),
        ([0, 0.5, 1, 1.5, 2], False),
        ([-0.5, 1, 2, 4], False),
        (np.random.default_rng(0).lognormal(size=200).tolist(), False),
        (np.random.default_rng(0).normal([1, 2] * 50, 0.01).tolist(), False),
    ],
)
def test_which_numbers_are_a_dilution_series(values, is_dilution):
    quantity = read(values, label_type="quantity")
    assert quantity.is_dilution == is_dilution
    assert quantity.transform == ("log2" if is_dilution else "none")


def test_minus_nine_is_a_number_among_logarithms():
    assert read([-9, -8, -6, 2], label_type="quantity").total == 4
    assert read([-9, -2.1, 0.3, 2], label_type="quantity").total == 3


def test_ranks_become_normal_scores_and_come_back():
    values = np.random.default_rng(1).lognormal(size=40).round(1)
    ranked = read(values.tolist(), transform="rank")
    assert_allclose(ranked.lower, norm.ppf((rankdata(values) - 0.5) / 40))
    stored = Scale(**json.loads(json.dumps(asdict(ranked.scale))))
    assert_allclose(stored.back(ranked.values), values)
    censored = read(["<1.1", "<1.1", "2.3", "3.3", ">5.3"], transform="rank")
    assert_allclose(censored.upper, [*norm.ppf([0.4, 0.4, 0.5, 0.7]), inf])
    assert_allclose(censored.lower[-1], norm.ppf(0.8))


def test_a_threshold_leaves_out_what_could_lie_on_either_side():
    sides = {"0.12": "A", "0.25": "A", ">0.125": "A", ">=0.125": "A", "0.06": "B", "<0.125": "B"}
    sides |= {"<=0.06": "B", "<=0.125": "", ">0.03": "", "<1": ""}
    classes = read(list(sides), threshold=0.125)
    assert np.where(classes.in_a, "A", np.where(classes.in_b, "B", "")).tolist() == [
        *sides.values()
    ]
    assert classes.left_out == 3


def test_categories_go_against_the_rest():
    types = read(["6b", "19A", "19a", "3.0", "3", "-", "19A"], label_type="categories")
    assert (types.names, types.codes.tolist()) == (["19A", "3", "6b"], [2, 0, 0, 1, 1, -1, 0])
    first = types.against_rest(0)
    assert (first.label, first.total_a, first.total_b, first.left_out) == ("x=19A", 3, 3, 1)
    assert types.keeping(types.codes != 1).sizes.tolist() == [3, 0, 1]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["0.5", "1", "high", "2"], {}, 'row 3: "high" in column "x" is not a finite number'),
        (["0.5", "1-2", "4"], {}, 'row 2: "1-2"'),
        (["0.5", "0", "2.2"], {"transform": "log2"}, 'row 2: "0" .* no logarithm'),
        (["0.25", "0.5", "0", "1", "2"], {}, 'row 3: "0" .* no logarithm'),
        (["0.5", "0.50", "NA"], {}, "is constant"),
        (["<=0.5", "<=0.25"], {}, "is constant"),
        (["1", "2", "3"], {}, "--label-type quantity.*--label-type categories"),
        (["19A", "3", "14"], {}, "--label-type categories"),
        (["0.5", "1"], {"threshold": 4}, 'no samples in class ">=4"'),
        (["0.5", "1"], {"threshold": 1, "positive": "1"}, "do not go together"),
        (["a", "b"], {"label_type": "categories", "transform": "rank"}, "do not go together"),
        (["0.5", "1"], {"threshold": nan}, "must be a number"),
    ],
)
def test_unusable_quantities_are_refused(cells, options, message):
    with pytest.raises(InputError, match=message):
        read(cells, **options)


def test_spellings_of_a_group_are_one():
    cells = ["Oslo", "oslo", "OSLO.", "Oslo", "1", "1.0", "01", "New  York", "new\xa0york", "NA"]
    groups = cohort_of(x=cells).groups("x")
    assert (groups.names, groups.codes.tolist()) == (
        ["1", "New York", "Oslo"],
        [2, 2, 2, 2, 0, 0, 0, 1, 1, -1],
    )
    assert cohort_of(x=cells[::-1]).groups("x").names == groups.names
    assert len(cohort_of(x=["4.1", "4.10", "1,000", "1"]).groups("x").names) == 4


def test_covariates_have_one_reading():
    cohort = cohort_of(
        size=["50%", "12,234.5", "−3", "1e2", "7"],
        sex=["Male", "male", "F", "f", "F"],
        age=["30", "41", "52", "63", "-9"],
    )
    with pytest.warns(UserWarning, match='"-9" in column "age" is read as no value'):
        found = Covariates.read(cohort, ["size", "sex", "age"], np.ones(5, bool), drop_missing=True)
    assert found.terms == ["size", "sex=male", "age"]
    expected = [[0.5, 1, 30], [12234.5, 1, 41], [-3, 0, 52], [100, 0, 63]]
    assert_array_equal(found.values[found.complete], expected)


@pytest.mark.parametrize("code", ["999", "-1"])
def test_a_number_that_may_be_a_code_is_named(code):
    with pytest.warns(UserWarning, match=f'row 5: "{code}" in column "age" is used as a number'):
        cohort_of(age=["30", "41", "52", "63", code]).numbers("age")


def test_errors_about_a_covariate_name_its_column():
    cohort, everyone = cohort_of(site=["1", "Oslo", "x"], age=["3", "old", "5"]), np.ones(3, bool)
    with pytest.raises(InputError, match="'x' in covariate 'site'"):
        Covariate("site", ["1.0", "oslo"]).values(cohort, everyone)
    with pytest.raises(InputError, match='row 2: "old" in column "age"'):
        Covariates.read(cohort, ["age"], everyone, drop_missing=False)


def test_bands_genotypes_and_a_models_own_levels_are_categories():
    cohort = cohort_of(band=["<5", ">10", "5-10"], site=["0/1", "1/1", "0/1"], sex=["m", "f", "?"])
    everyone = np.ones(3, bool)
    found = Covariates.read(cohort, ["band", "site"], everyone, drop_missing=False)
    assert found.terms == ["band=<5", "band=>10", "site=1/1"]
    stored = Covariate("sex", ["?", "f", "m"])
    assert stored.values(cohort, everyone).tolist() == [[0, 1], [1, 0], [0, 0]]

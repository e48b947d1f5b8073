"""Co-data tables, however they are typed or ordered, give the same aligned sources."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kmerit import InputError
from kmerit.codata._sources import Groups, Scores, read_sources

NAMES = ["007", "b", "c", "d"]
TABLE = {
    "feature": ["d", "007", "unused", "c", "b"],
    "site": ["shore", "island", "sea", None, "shore"],
    "p": [0.5, 1e-8, 0.1, 0.25, None],
    "tier": [10, 2, 3, 2, 1],
}


def members(source):
    return {label: source.features(g).tolist() for g, label in enumerate(source.labels)}


def as_text(table):
    return {
        name.upper(): ["NA" if cell is None else f" {cell} " for cell in cells]
        for name, cells in table.items()
    }


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pl.DataFrame,
        pd.DataFrame,
        lambda table: pd.DataFrame(table).set_index("feature"),
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pl.DataFrame(table).cast({"site": pl.Categorical, "tier": pl.Float64}),
        lambda table: pl.DataFrame(as_text(table)),
        lambda table: pl.concat([pl.DataFrame(table)] * 2),
    ],
)
def test_every_form_gives_the_same_sources(form):
    tier, site, p = read_sources(form(TABLE), ["tier:groups", "site", "p:decreasing"], NAMES, 4)
    assert tier.labels == ("1", "2", "10")
    assert members(tier) == {"1": [1], "2": [0, 2], "10": [3]}
    assert members(site) == {"island": [0], "shore": [1, 3], "(missing)": [2]}
    np.testing.assert_array_equal(p.values, [1e-8, np.nan, 0.25, 0.5])
    assert p.direction == -1


def test_bare_columns_are_typed_by_content_and_matched_by_position():
    sources = read_sources(TABLE, None, None, 5)
    assert [type(source) for source in sources] == [Groups, Scores, Scores]
    assert sources[2].values.tolist() == TABLE["tier"]


@pytest.mark.parametrize("form", [dict, pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("cells", [[["x", "y"], ["y"], []], ["x; y;x", "y;", ""]])
def test_overlapping_groups(form, cells):
    (source,) = read_sources(form({"path": cells}), None, None, 3)
    assert members(source) == {"x": [0], "y": [0, 1], "(missing)": [2]}
    assert source.members.max() == 1


def test_a_feature_without_a_row_is_missing_and_reported():
    with pytest.warns(UserWarning, match="1 of 2 features have no row.*'B'.*'d'"):
        (site,) = read_sources(TABLE, "site", ["B", "007"], 2)
    assert members(site) == {"island": [1], "(missing)": [0]}


def test_infinite_scores_keep_their_rank():
    (source,) = read_sources({"s": ["Inf", "1", "-inf", "3"]}, None, None, 4)
    assert np.isfinite(source.values).all()
    assert np.argsort(source.values).tolist() == [2, 1, 3, 0]


@pytest.mark.parametrize(
    ("table", "columns", "names", "message"),
    [
        (TABLE, ["depth"], NAMES, "no column 'depth'. It has: site, p, tier"),
        (TABLE, ["p:up"], NAMES, "groups, increasing, decreasing"),
        (TABLE, ["p", "p:groups"], NAMES, "named twice"),
        (TABLE, ["site:increasing"], NAMES, "must hold numbers, but it has 'island'"),
        (TABLE, None, None, "5 rows, but X has 4"),
        (TABLE, None, list("wxyz"), "No feature has a row.*'w'.*'d'"),
        ({"feature": NAMES}, None, NAMES, "no column besides"),
        ({"feature": ["b", "b"], "s": [1, 2]}, None, NAMES, "'b' more than once"),
        ({"s": ["0.1", "<0.001", "0.3", "1"]}, None, None, "looks numeric, but has '<0.001'"),
        ({"s": ["0,1", "0,2", "0,3", "1"]}, None, None, "decimal point"),
        ({"s": [None] * 4}, None, None, "is empty"),
        ({"s": [1] * 4, "t": [1]}, None, None, "equally long"),
        ([1, 2, 3, 4], None, None, "DataFrame or a dict"),
        (None, ["s"], None, "no co-data"),
    ],
)
def test_refusals(table, columns, names, message):
    with pytest.raises(InputError, match=message):
        read_sources(table, columns, names, 4)

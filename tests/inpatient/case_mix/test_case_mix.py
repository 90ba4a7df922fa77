from datetime import datetime, timedelta
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest

from hospflow_core import pipeline
from hospflow_core.errors import NotAllowedError
from hospflow_core.inpatient.case_mix import published as tables
from hospflow_core.inpatient.case_mix import reading
from hospflow_core.inpatient.case_mix.effects import Effects
from hospflow_core.inpatient.case_mix.estimate import estimate
from hospflow_core.inpatient.case_mix.model import CaseMixModel
from hospflow_core.inpatient.case_mix.observed import against_peers, observed_against_expected
from hospflow_core.inpatient.case_mix.published import BIRTH_WEIGHT, FEATURES
from hospflow_core.inpatient.case_mix.spread import Spread
from hospflow_core.intake import import_files, import_frames, read_table
from hospflow_core.learning import versions
from hospflow_core.learning.dataset import Dataset, grouped
from hospflow_core.learning.estimator import BASE
from hospflow_core.workspace import results
from hospflow_core.workspace.roles import Role


def abstracts(count=5000, slow=1.3, seed=0):
    """Nights average 3 × the DRG's number × severity. Service C is `slow`; B takes sicker patients."""
    rng = np.random.default_rng(seed)
    service = rng.choice(list("ABCD"), count)
    # Most of C's work is DRG 3, so that DRG would learn C's habits.
    drg = np.where(
        (service == "C") & (rng.random(count) < 0.8), 3, rng.choice([1, 2, 3], count, p=[0.4, 0.4, 0.2])
    )
    severity = 1 + (rng.random(count) < np.where(service == "B", 0.8, 0.3))
    nights = rng.poisson(3 * drg * severity * np.where(service == "C", slow, 1))
    codes = pd.DataFrame({"abstract_id": range(count), "service": service, "drg": drg, "severity": severity})
    return codes.astype(str).assign(nights=nights, diagnosis_group=rng.choice(["x", "y"], count))


def dataset_of(rows):
    features = rows.reindex(columns=list(FEATURES)).astype(
        dict.fromkeys(FEATURES, "str") | {BIRTH_WEIGHT: float}
    )
    return Dataset(grouped(rows[["abstract_id"]], "abstract_id"), features, rows["nights"].to_numpy(float))


def verdicts(rows, by="service"):
    return (
        reading.with_verdicts(observed_against_expected(dataset_of(rows)))
        .query("by == @by")
        .set_index("group")
    )


@pytest.fixture(scope="module")
def trained(hospital):
    rng = np.random.default_rng(1)
    weight = rng.choice([1000, 3500], 1500, p=[0.1, 0.9])
    newborns = pd.DataFrame({"nights": rng.poisson(np.where(weight < 2000, 30, 2)), BIRTH_WEIGHT: weight})
    newborns = newborns.assign(
        abstract_id=[f"n{row}" for row in range(1500)], admission_type="newborn", drg="640"
    )
    workspace = hospital(abstracts=pd.concat([abstracts().assign(**{BIRTH_WEIGHT: 0}), newborns]))
    pipeline.refresh(workspace, ["case-mix"], quick=True)
    return workspace


def test_a_slow_service_is_not_excused_by_its_own_drgs_and_a_sicker_one_is_not_blamed():
    found = verdicts(abstracts())
    assert found.at["C", "low"] < 1.3 < found.at["C", "high"]
    assert found.index[found["verdict"] == reading.LONGER].tolist() == ["C"]
    assert found.at["B", "observed"] > 1.3 * found.at["A", "observed"]


def test_like_services_are_found_alike():
    assert set(verdicts(abstracts(slow=1))["verdict"]) == {reading.AS_EXPECTED}


def test_an_interval_is_as_wide_as_its_few_like_for_like_peers_make_it():
    rows = abstracts(slow=1).assign(severity="1", nights=np.tile([2, 6], 2500))
    own = rows["service"] == "C"
    rows.loc[own | rows.index.isin(rows.index[~own][:10]), "drg"] = "mostly C"
    found = verdicts(rows).loc["C"]
    # Stays vary by half their mean, and ten of them set what is expected.
    assert np.log(found["high"] / found["ratio"]) == pytest.approx(1.96 * 0.5 / 10**0.5, rel=0.1)


def test_a_service_with_drgs_of_its_own_gets_no_verdict():
    rows = abstracts()
    rows.loc[rows["service"] == "C", "drg"] = "only C"
    assert verdicts(rows).at["C", "verdict"] == reading.FEW_PEERS


def test_an_expected_stay_never_saw_its_own_groups_outcomes():
    rows = abstracts(800)
    own = rows["service"] == "A"
    before, after = (
        against_peers(dataset_of(rows.assign(nights=nights)), "service", np.ones(800, bool))["expected"]
        for nights in (rows["nights"], rows["nights"] + 50 * own)
    )
    assert after[own].tolist() == before[own].tolist()


def test_small_and_unnamed_groups_are_pooled_and_not_dropped():
    rows = abstracts(800)
    rows.loc[:11, "service"], rows.loc[12:23, "service"] = "tiny", None
    assert verdicts(rows)["stays"].pipe(lambda stays: (stays[tables.OTHERS], stays.sum())) == (24, 800)


def test_shap_values_of_the_effects_agree_with_enumeration():
    dataset = dataset_of(abstracts().rename(columns={"service": "facility"}))
    dataset = dataset.with_features(dataset.features[["drg", "severity", "facility"]])
    model, case = Effects().learn(dataset), dataset.features.iloc[0]
    shares = {name: values.value_counts(normalize=True) for name, values in dataset.features.items()}
    grid = pd.DataFrame(product(*(share.index for share in shares.values())), columns=list(shares))
    weight = np.prod([grid[name].map(share) for name, share in shares.items()], axis=0)
    exact = pd.Series(0.0, list(shares))
    for order in permutations(shares):
        values = [
            weight @ np.log(model.predict(grid.assign(**case[list(order[:known])]))) for known in range(4)
        ]
        exact[list(order)] += np.diff(values) / 6
    found = model.explain(dataset.features.head(1)).iloc[0]
    assert found.sum() == pytest.approx(model.predict(dataset.features.head(1))[0])
    found = found.drop(BASE)
    assert (found / found.sum()).tolist() == pytest.approx((exact / exact.sum()).tolist(), abs=1e-4)


def test_one_freak_stay_does_not_set_an_effect():
    rows = abstracts(slow=1)
    case = dataset_of(rows.head(1)).features
    usual = Effects().learn(dataset_of(rows)).predict(case)
    rows.loc[0, "nights"] = 9999
    assert Effects().learn(dataset_of(rows)).predict(case) == pytest.approx(usual, rel=0.05)


def test_the_chances_of_each_length_are_those_of_like_stays():
    nights = np.tile([0, 1, 2, 2, 3, 4, 5, 6, 7, 10], 40)
    found = Spread().fit(np.full(400, 4.0), nights).describe(pd.Series([4.0])).iloc[0]
    assert found.tolist() == pytest.approx([3, 0, 7, 0.2, 0.2, 0.1, 0.3, 0.2])


def test_the_estimator_finds_the_planted_stay_and_says_why(trained, viewer_of):
    case = {"drg": "2", "severity": "2", "service": "A", "diagnosis_group": "x"}
    found = estimate(viewer_of(trained, Role.ADMINISTRATOR), case)
    assert found.expected == pytest.approx(12, rel=0.06)
    assert found.base + found.attributions.sum() == pytest.approx(found.expected)
    assert found.attributions.index[0] == "severity"
    assert found.chances.sum() == pytest.approx(1) and found.chances.iloc[-1] > 0.9
    with pytest.raises(NotAllowedError):
        estimate(viewer_of(trained, Role.SCHEDULER), case)


def test_newborns_have_their_own_model_with_birth_weight(trained, viewer_of):
    newborn = {"drg": "640", "admission_type": "newborn"}
    found = [
        estimate(viewer_of(trained), newborn | {BIRTH_WEIGHT: grams}).expected for grams in ("1000", "3500")
    ]
    assert versions.in_use(trained, CaseMixModel).newborns_apart
    assert found == pytest.approx([30, 2], rel=0.12)


def test_the_tree_and_the_accuracy_table_account_for_every_stay(trained):
    tree, accuracy = (results.latest(trained, result) for result in (tables.TREE, tables.ACCURACY))
    assert tree.loc[tree["depth"] == 1, "stays"].sum() == tree.at[0, "stays"] == 6500
    assert "Birth weight up to 1,000 g" in tree["rule"].tolist()
    assert accuracy["stays"][1:].sum() == accuracy.at[0, "stays"]
    assert accuracy.at[0, "error"] < accuracy.at[0, "baseline_error"]


def test_predicting_a_file_keeps_every_row_in_order(trained, tmp_path):
    (tmp_path / "in.csv").write_text("abstract_id,drg,severity,nights\nz,never seen,2,\n7,1,1,99\nb,,,\n")
    found = pipeline.predict(
        trained, "case-mix", rows=read_table(trained, tmp_path / "in.csv", "abstracts", None)
    )
    assert found["abstract_id"].tolist() == ["z", "7", "b"]
    assert found.notna().all(axis=None) and found.at[1, "expected_nights"] < 4


def test_a_handful_of_bare_abstracts_get_the_baseline_and_later_ones_are_counted(hospital, viewer_of):
    workspace = hospital(abstracts=abstracts(3)[["abstract_id", "nights"]])
    assert "too little history" in pipeline.refresh(workspace)["case-mix"]
    assert estimate(viewer_of(workspace), {}).expected == pytest.approx(abstracts(3)["nights"].mean())
    import_frames(workspace, {"abstracts": abstracts(60)})
    pipeline.refresh(workspace)
    assert results.latest(workspace, tables.SUMMARY).at[0, "stays"] == 60


def test_new_abstracts_are_compared_without_explaining_the_model_again(hospital):
    rows = abstracts(1200)
    workspace = hospital(abstracts=rows[:1000])
    pipeline.refresh(workspace, quick=True)
    drivers = results.latest(workspace, tables.DRIVERS)
    import_frames(workspace, {"abstracts": rows[1000:]})
    pipeline.refresh(workspace, quick=True)
    assert results.latest(workspace, tables.DRIVERS).equals(drivers)
    expected = observed_against_expected(dataset_of(rows.sort_values("abstract_id", ignore_index=True)))
    pd.testing.assert_frame_equal(results.latest(workspace, tables.OBSERVED), expected)
    pipeline.train(workspace)
    pipeline.refresh(workspace, quick=True)
    assert not results.latest(workspace, tables.DRIVERS).equals(drivers)


def test_dated_abstracts_are_judged_on_later_months(hospital):
    """Stays halve in the last months, which a model that had seen any of them would know."""
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(3000) // 10, "D")
    rows = abstracts(3000, slow=1).assign(discharged_on=days.strftime("%Y-%m-%d"))
    rows.loc[days >= "2025-08-28", "nights"] //= 2
    rows.loc[:99, "discharged_on"] = None
    pipeline.refresh(workspace := hospital(abstracts=rows), ["case-mix"], quick=True)
    holdout = versions.in_use(workspace, CaseMixModel).holdout("case-mix")
    assert set(holdout.rows["abstract_id"]) == set(rows["abstract_id"][days >= "2025-08-28"])
    assert holdout.predicted.mean() > 1.8 * holdout.rows["outcome"].mean()
    assert results.latest(workspace, tables.SUMMARY).at[0, "stays"] == 3000


def test_abstracts_of_one_date_are_still_judged(hospital):
    workspace = hospital(abstracts=abstracts(1200).assign(discharged_on="2025-12-31"))
    pipeline.refresh(workspace, ["case-mix"], quick=True)
    assert len(versions.in_use(workspace, CaseMixModel).holdout("case-mix").rows) in range(200, 280)


def test_many_abstracts_are_compared_again_once_small_changes_add_up(hospital, monkeypatch):
    monkeypatch.setattr("hospflow_core.inpatient.case_mix.task.SKETCHED", 1000)
    rows, compared = abstracts(2100), []
    workspace = hospital()
    for count in (2000, 2004, 2100):
        import_frames(workspace, {"abstracts": rows[:count]})
        pipeline.refresh(workspace, ["case-mix"], quick=True)
        compared.append(results.latest(workspace, tables.SUMMARY).at[0, "stays"])
    assert compared == [2000, 2000, 2100]


def test_a_month_old_model_is_tested_on_the_abstracts_that_both_versions_held_out(hospital):
    workspace, start = hospital(abstracts=abstracts(1200)), datetime(2100, 1, 1)
    pipeline.refresh(workspace, as_of=start, quick=True)
    wrong = abstracts(4000, seed=1).assign(nights=90, abstract_id=[f"wrong {row}" for row in range(4000)])
    import_frames(workspace, {"abstracts": wrong})
    pipeline.refresh(workspace, as_of=start + timedelta(days=30), quick=True)
    assert versions.history(workspace)["State"].tolist() == ["rejected", "in use"]


def test_a_sparcs_file_alone_is_compared_by_facility(hospital, shared_data):
    workspace = hospital()
    import_files(workspace, [shared_data / "sparcs/2016-random-10000.csv"], profile="sparcs")
    pipeline.refresh(workspace, quick=True)
    assert set(results.latest(workspace, tables.OBSERVED)["by"]) == {"diagnosis_group", "facility"}
    assert set(results.latest(workspace, tables.DRIVERS)["input"]) <= set(FEATURES)
    assert results.latest(workspace, tables.ACCURACY).at[0, "r2"] > 0.25

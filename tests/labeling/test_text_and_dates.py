import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main
from stsemi.encoding import Encoder

EXAMPLES = Path(__file__).parents[2] / "examples"
FULL = runpy.run_path(str(EXAMPLES / "make_tickets.py"))["tickets"]()
TICKETS = pd.read_csv(EXAMPLES / "tickets.csv")
BLANK = TICKETS["team"].isna()
Y = TICKETS["team"].astype(object).fillna(-1)


def accuracy(answers):
    return np.mean((answers == FULL["team"])[BLANK])


def test_the_command_says_how_each_column_was_used(tmp_path):
    out, read = str(tmp_path / "out.csv"), [str(EXAMPLES / "tickets.csv"), "--target", "team"]
    done = CliRunner().invoke(main, ["label", *read, "--out", out, "--format", "json"])
    report = json.loads(done.stdout)
    assert report["columns"] == {"opened": "date", "plan": "category", "message": "text"}
    assert report["left_out"] == {"ticket": "an id"}
    assert report["estimate"]["low"] < accuracy(pd.read_csv(out)["team"]) > 0.85
    assert "text features: 1 (message)" in CliRunner().invoke(main, ["list", *read]).stdout


@pytest.mark.parametrize("algorithm", ["auto", "supervised"])
def test_one_text_column_is_enough(algorithm):
    frame = TICKETS[["message", "team"]].copy()
    frame.loc[::50, "message"] = None
    done = stsemi.label(frame, "team", algorithm=algorithm, suggest=3)
    assert accuracy(done.table["team"]) > 0.55  # the largest class has 0.35
    assert done.report["counts"]["unreached"] == 0
    assert "Used as text: 'message'." in str(done)


def test_the_estimator_reads_strings_as_dates_and_predicts_unseen_ones():
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, 150), unit="h")
    model = stsemi.AutoSelfTraining(0, semi_supervised=False)
    model.fit(pd.DataFrame({"at": times.strftime("%d/%m/%Y %H:%M")}), times.day_of_week >= 5)
    saturday_and_tuesday = pd.DataFrame({"at": ["02/11/2024 10:30", "05/11/2024 10:30"]})
    assert model.predict(saturday_and_tuesday).tolist() == [True, False]
    with pytest.raises(ValueError, match="to_datetime"):
        model.fit(saturday_and_tuesday, [0, 1])


def test_the_encoder_learns_terms_from_its_training_rows_alone():
    encoder = Encoder().fit(TICKETS[["message"]])
    known, unknown = encoder.transform(pd.DataFrame({"message": ["My parcel", "qqq zzz"]}))
    assert np.mean(known**2) == pytest.approx(1)
    assert not unknown.any()


def test_the_svm_learns_from_text_alone():
    done = stsemi.label(
        TICKETS[["message", "team"]], "team", algorithm="supervised", classifier="svm"
    )
    assert accuracy(done.table["team"]) > 0.55  # the largest class has 0.35


def test_times_as_objects_keep_their_clock():
    times = pd.DataFrame({"at": FULL["opened"]})
    zoned = times["at"].dt.tz_localize("Asia/Tokyo").astype(object).to_frame()
    encoder = Encoder().fit(times)
    assert np.array_equal(encoder.transform(zoned), encoder.transform(times))


def test_labels_picked_by_a_category_name_it():
    kind = np.where(np.arange(200) % 4, "walk-in", "{referred}")
    frame = pd.DataFrame({"kind": kind, "x": np.cos(np.arange(200))})
    y = pd.Series(np.where(frame["x"] > 0, "a", "b"), dtype=object).where(kind != "walk-in")
    reason = "'kind' is 'walk-in' in 0% of them, against 100% of unlabeled rows."
    assert reason in stsemi.label(frame.assign(y=y), "y").report["withheld"]
    assert reason in stsemi.AutoSelfTraining(0).fit(frame, y.fillna(-1)).withheld_


@pytest.mark.parametrize("name", ["message", "the message"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_the_next_month_may_be_one_column_of_text(tmp_path, monkeypatch, name, separator):
    monkeypatch.chdir(tmp_path)
    table = FULL[["message", "team"]].rename(columns={"message": name})
    new = table[100:160].reset_index(drop=True)
    new.loc[3, name] += ", again"
    table[:100].to_csv("old.csv", index=False)
    new[[name]].to_csv("new.csv", index=False, sep=separator)
    words = "label new.csv --target team --out out.csv"
    assert "only one column" in CliRunner().invoke(main, words).output
    assert CliRunner().invoke(main, words + " --learn-from old.csv").exit_code == 0
    out = pd.read_csv("out.csv", sep=separator)
    assert out[name].tolist() == new[name].tolist()
    assert np.mean(out["team"] == new["team"]) > 0.7


def test_each_file_has_its_own_way_to_write_dates():
    times = pd.Series(pd.date_range("2024-01-01", "2024-06-12", freq="19h"))
    days = np.where(times.dt.day_of_week >= 5, "off", "on")
    is_old, day_first = times < "2024-06", times.dt.strftime("%d/%m/%Y")
    old = pd.DataFrame({"date": day_first, "day": days})[is_old]
    cases = [
        (times > "2024-05", times.dt.strftime("%m/%d/%Y")),
        (~is_old, day_first),  # which does not show its order
        (~is_old, times.dt.strftime("%Y%m%d")),
    ]
    for rows, written in cases:
        done = stsemi.label(written[rows].to_frame("date"), "day", learn_from=old)
        assert done.table["day"].tolist() == days[rows].tolist()


def test_labels_picked_by_a_word_are_found_out():
    is_picked = FULL["message"].str.contains("Thanks")
    done = stsemi.label(FULL.assign(team=FULL["team"].where(is_picked)), "team")
    assert "'message' has the word 'thanks' in 100% of them" in done.report["withheld"]


def test_the_next_month_is_no_drift_for_its_dates_alone():
    is_early = FULL["opened"] < "2024-04-15"
    late = FULL[~is_early]
    done = stsemi.label(late.drop(columns="team"), "team", learn_from=FULL[is_early])
    assert done.report["columns"]["opened"] == "date"
    assert done.report["estimate"]["low"] < np.mean(done.table["team"] == late["team"]) > 0.9


def test_the_runner_uses_text_and_dates():
    config = {
        "datasets": [{"name": "tickets", "data": FULL, "target": "team"}],
        "classifiers": ["svm"],
        "algorithms": ["supervised"],
        "folds": 2,
        "labeled_ratio": 0.5,
        "noise": 0.2,
    }
    assert stsemi.run(config).folds["accuracy"].min() > 70


def test_splits_spell_out_text_and_dates(tmp_path):
    FULL.assign(message="=" + FULL["message"]).to_csv(tmp_path / "t.csv", index=False)
    config = "datasets: [{name: t, path: t.csv, target: team}]\nclassifiers: [knn]\n"
    (tmp_path / "c.yaml").write_text(config + "algorithms: [supervised]")
    CliRunner().invoke(main, ["splits", str(tmp_path / "c.yaml"), "--out", str(tmp_path / "s")])
    written = pd.read_csv(tmp_path / "s/t.data.csv", parse_dates=["opened"])
    assert written["opened"].tolist() == FULL["opened"].tolist()
    assert written["message"].tolist() == ("'=" + FULL["message"]).tolist()


def test_chinese_words_of_two_characters_are_terms():
    encoder = Encoder().fit(pd.DataFrame({"note": ["我的包裹延误", "请问发票价格", "没有退款"]}))
    rows = pd.DataFrame({"note": ["我的包裹延误", "请问发票价格", "怎么延误了"]})
    terms = encoder.columns_.texts(rows).tfidf
    late, invoice, _ = (terms @ terms.T).toarray()[2]
    assert late > invoice == 0

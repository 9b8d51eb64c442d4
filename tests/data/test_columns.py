"""Which column is what, and what its cells mean."""

import numpy as np
import pytest

from svmlab.data.layout import layout_of, read_rows
from svmlab.errors import InputError

TABLE = """sample,dose,colour,ward,outcome
00123,1.5,red,7,ill
00124,,NA,7,NA
00125,2.5,None,3,None
00126,n/a,?,3,ill
00127,4.0,red,9,NA
"""


def test_words_for_nothing_stay_classes_and_categories(read):
    dataset = read(TABLE, id="sample")
    assert dataset.ids.tolist() == ["00123", "00124", "00125", "00126", "00127"]
    assert dataset.classes == ["NA", "None", "ill"]
    assert dataset.features["colour"].cat.categories.tolist() == ["NA", "None", "red"]
    np.testing.assert_array_equal(dataset.features["dose"], [1.5, np.nan, 2.5, np.nan, 4])
    assert dataset.summary() == (
        "train: 5 rows, 3 columns (1 of categories, 3 missing values); "
        "target 'outcome' with classes NA (2), None (1), ill (2)"
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"id": "SAMPLE", "ignore": ["Colour"], "group": "ward", "target": "outcome"},
        {"id": 1, "ignore": 3, "group": -2, "target": -1},
        {"id": "1", "ignore": ["3"], "group": "4"},
    ],
)
def test_columns_go_by_name_or_position(read, keys):
    dataset = read(TABLE, **keys)
    assert (dataset.columns, dataset.target) == (("dose",), "outcome")
    assert dataset.groups.tolist() == [1, 1, 0, 0, 2]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "outcom"}, "target: .* did you mean 'outcome'"),
        ({"target": 0}, "positions run from 1 to 5"),
        ({"ignore": [6]}, "ignore: .* no column 6"),
        ({"target": 1, "id": 1}, "both the target and in `id`"),
        ({"group": "dose"}, "line 3: no 'dose' to group"),
        ({"ignore": [1, 2, 3, 4]}, "no column to learn from"),
        ({"task": "regression"}, "holds text"),
    ],
)
def test_a_wrong_choice_of_column_is_named(read, keys, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, **keys)


@pytest.mark.parametrize(
    "labels", [["01", "1", "2"], ["1", "2", "None"], ["FALSE", "TRUE", "true"]]
)
def test_labels_keep_their_spelling(read, labels):
    assert read("x,y\n" + "".join(f"0.5,{label}\n" for label in labels * 2)).classes == labels


def test_rows_with_no_label_are_left_out_and_counted(read):
    dataset = read("x,y\n1.5,1\n2.5,\n3.5,+1\n4.5,?\n5.5,0.0\n6.5,NA\n")
    assert (dataset.features.ravel().tolist(), dataset.y.tolist()) == ([1.5, 3.5, 5.5], [1, 1, 0])
    assert "left out 3 rows with no label (lines 3, 5, 7)" in dataset.notes[0]


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        (lambda row: f"patient {row}", "`id`"),
        (lambda row: row, "`id`"),
        (lambda row: 500 + row * 7 % 30, "`id`"),
        (lambda row: row + row // 5, "`id`"),
        (lambda row: f"{7 * row + 100:05d}", "`id`"),
        (lambda row: "" if row == 7 else row, "`id`"),
        (lambda row: row - (row == 7), "`id`"),
        (lambda row: f"2024-05-{10 + row % 3}", "dates"),
        (lambda row: f"{10 + row % 3}.05.2024", "dates"),
        (lambda row: "", "empty"),
    ],
)
def test_ids_row_numbers_and_dates_are_no_features_unasked(read, cell, advice):
    text = "x,odd,y\n" + "".join(f"{row % 7},{cell(row)},{row // 15}\n" for row in range(30))
    dataset = read(text)
    assert dataset.columns == ("x",)
    assert "'odd'" in dataset.notes[0]
    assert advice in dataset.notes[0]
    assert read(text, keep=["odd"]).columns == ("x", "odd")
    assert read(text, ignore=["odd"]).notes == ()


def test_a_footer_does_not_hide_row_numbers(read):
    text = "no,x,y\n" + "".join(f"{row},{row % 7},{row // 15}\n" for row in range(30))
    assert read(text + "Source: lab,,\n").columns == ("x",)


@pytest.mark.parametrize("patient", ["{}", "P{}"])
def test_an_id_that_repeats_suggests_group(read, patient):
    rows = (f"{patient.format(row // 3)},{row % 7},{row // 15}\n" for row in range(30))
    text = "patient_id,x,y\n" + "".join(rows)
    assert read(text).columns == ("x",)
    assert "`group`" in read(text).notes[0]
    assert read(text.replace("patient_id", "pain index")).notes == ()


def test_measurements_with_a_unit_are_no_categories(read):
    def weights(count):
        return "weight,y\n" + "".join(f"{row % count}.5 kg,{row % 2}\n" for row in range(40))

    with pytest.raises(InputError, match=r"line 2: '0\.5 kg'.*unit"):
        read(weights(15))
    assert read(weights(3)).layout["categories"] == ["weight"]


def test_a_test_file_that_shares_groups_or_has_other_classes_is_reported(read):
    train = "who,x,y\nann,1.5,0\nbo,2.5,1\ncy,0.5,1\n"
    apart = read(train, "who,x,y\ndi,1.5,0\nel,2.5,1\n", group="who")
    assert apart.notes == () and "3 groups" in apart.summary()
    assert read(train, "x,y\n1.5,0\n", group="who").notes == ()
    assert "'who' = bo also" in read(train, "who,x,y\nbo,1.5,0\n", group="who").notes[0]
    assert "training file lacks: -1" in read(train, "x,y\n1.5,-1\n2,1\n", id="who").notes[0]


def test_numbers_that_are_categories(read):
    text = "doors,site,y\n" + "2,1,a\n4,2,b\nmore,3,a\n" * 4
    assert read(text).layout["categories"] == ["doors"]
    assert read(text, categories="site").layout["categories"] == ["doors", "site"]


def test_spellings_that_look_alike_are_one_level_and_letter_case_is_reported(read):
    dataset = read("c,y\ngrün,Yes\n gru\u0308n ,yes\nrot,no\nrot,no\n")
    assert dataset.features["c"].cat.codes.tolist() == [0, 0, 1, 1]
    assert "'Yes' and 'yes'" in dataset.notes[0]


def test_a_continuous_target_suggests_svr(read):
    for values in (np.arange(40) / 3, np.arange(40) ** 2):
        text = "x,y\n" + "".join(f"{at % 5},{value}\n" for at, value in enumerate(values))
        with pytest.raises(InputError, match=r"looks continuous.*svr"):
            read(text)
        np.testing.assert_allclose(read(text, task="regression").y, values)


def test_a_test_file_is_matched_by_name(read):
    test = "Outcome;extra;ward;colour;dose\nwell;x;1;green;7,5\nill;y;2;red;8\n"
    dataset = read(TABLE, test, id=1)
    assert (len(dataset), dataset.n_test) == (7, 2)
    assert dataset.take([5, 6]).to_numpy().tolist() == [[7.5, "green", 1], [8, "red", 2]]
    assert dataset.y[5:].tolist() == ["well", "ill"]
    with pytest.raises(InputError, match="test lacks the column 'ward'"):
        read(TABLE, test.replace("ward", "word"), id=1)


def test_rows_to_predict_need_no_label_and_none_is_dropped(read, tmp_path):
    layout = layout_of(read("a,b,y\n1.5,2,u\n2.5,7,v\n"))
    for text in ("b,a\n2,1\nNA,?\n", "a,b\n--,-\n1,2\nNA,?\n", "1,2\nNA,?\n", "1,2,u\nNA,?,\n"):
        (tmp_path / "new").write_text(text)
        rows = read_rows(tmp_path / "new", layout)
        np.testing.assert_array_equal(rows.features, [[1, 2], [np.nan, np.nan]])


def test_ids_matched_by_position_keep_their_name(read, tmp_path):
    (tmp_path / "new").write_text("00200,1.5,red,7\n00201,2.5,red,3\n")
    assert read_rows(tmp_path / "new", layout_of(read(TABLE, id=1))).id_name == "sample"


def test_an_empty_row_among_those_to_predict_is_reported(read, tmp_path):
    layout = layout_of(read("a,b,y\n1.5,2,u\n2.5,7,v\n"))
    (tmp_path / "new").write_text("a,b\n1,2\n,\n3,4\n\n")
    assert read_rows(tmp_path / "new", layout).notes[0].endswith("an empty row (line 3)")


def test_the_training_file_tells_whether_a_few_rows_of_text_have_a_header(read, tmp_path):
    body = "smoker,tall,ill\nnever,short,well\n" * 3
    (new := tmp_path / "new").write_text("smoker,height\nsmoker,tall\n")
    named = layout_of(read("smoker,height,state\n" + body, header=True))
    assert read_rows(new, named).features.to_numpy().tolist() == [["smoker", "tall"]]
    new.write_text("never,short\nsmoker,tall\n")
    assert len(read_rows(new, layout_of(read(body))).features) == 2


def test_a_doubtful_first_row_is_reported(read):
    text = "2019,2020,state\n" + "1.5,7,ill\n2.5,3,well\n" * 6
    assert "`header: true`" in read(text).notes[0]
    assert read(text, header=True).columns == ("2019", "2020")


def test_categories_have_a_limit(read):
    text = "c,y\n" + "".join(f"c{row // 2},{row % 2}\n" for row in range(2002))
    with pytest.raises(InputError, match="1,001 of them in 'c'"):
        read(text, keep="c")


def test_the_fingerprint_follows_every_value(read):
    edits = [("", ""), ("1.5", "1.6"), ("red,9", "NA,9"), ("red", "rod"), ("7,ill", "7,NA")]
    assert len({read(TABLE.replace(*edit)).fingerprint for edit in edits}) == len(edits)
    assert read("1 9:1\n2 1:1").fingerprint != read("1 9:1\n2 2:1").fingerprint

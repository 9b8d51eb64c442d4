import math
from pathlib import Path

import pytest

from svmlab.errors import InputError
from svmlab.spec.config import load_config
from svmlab.spec.method import Method, Split

WHOLE = """\
name: demo
seed: 3
dataset:
  - Banana
  - {name: diabetis, solver: {kernel: linear}}
  - {name: gaussian, rows: 400}
  - {path: mine.csv, target: outcome, id: 1, ignore: [notes], test: mine-test.csv}
scale: minmax
reducer: [none, {name: BP, k: 3}, {name: random, like: bp}]
solver:
  - {name: smo, kernel: RBF, C: 10, gamma: [0.1, 1]}
  - {name: stwsvm-chebyshev, order: 4, label: C4}
split: {method: holdout, train: 400, repeats: 100}
tune: {search: simplex, folds: loo}
metric: [accuracy, n_kept]
vary: {noise: [0, 0.1], reducer.k: [1, 2]}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, *sets):
        path = tmp_path / "my.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(path, sets)

    return read


def solvers(config):
    return config.variants[0].solvers


def test_a_whole_config(read, tmp_path):
    config = read(WHOLE)
    assert [tuple(v.values.values()) for v in config.variants] == [
        (0, 1),
        (0, 2),
        (0.1, 1),
        (0.1, 2),
    ]
    last = config.variants[-1]
    assert (config.name, last.seed, last.noise, last.tune.folds) == ("demo", 3, 0.1, "loo")
    assert list(last.datasets) == ["banana", "diabetis", "gaussian", "mine"]
    assert last.solvers["smo"] == Method("smo", {"kernel": "rbf", "C": 10}, {"gamma": [0.1, 1]})
    assert last.datasets["diabetis"].solvers["smo"] == Method("smo", {"kernel": "linear", "C": 10})
    assert last.reducers["random"].like == last.reducers["bp"] == Method("bp", {"k": 2})
    mine = last.datasets["mine"]
    assert (mine.path, mine.scale) == (tmp_path / "mine.csv", "minmax")
    assert mine.split == Split("holdout", train=400, repeats=100)
    test = tmp_path / "mine-test.csv"
    assert mine.options == {"target": "outcome", "id": 1, "ignore": ["notes"], "test": test}


def test_defaults(read):
    config = read("dataset: data/Mine.csv.gz")
    (variant,) = config.variants
    assert (config.name, config.metrics) == ("my", ("accuracy", "n_kept"))
    assert [*variant.datasets, *variant.reducers, *variant.solvers] == ["Mine", "none", "smo"]
    assert variant.solvers["smo"].ranged == ["C", "gamma"]
    assert read("dataset: concrete\nsolver: svr").metrics == ("rmse", "mae", "r2")


def test_a_solver_with_no_name_is_smo(read):
    solvers = read("dataset: heart\nsolver: {C: 2}").variants[0].solvers
    assert solvers == {"smo": Method("smo", {"C": 2.0})}


def test_scalars_follow_yaml_1_2(read):
    config = read(
        "dataset: {name: heart, positive: 007}\n"
        "solver: [{name: smo, C: 1e-3, class_weight: {no: 1, yes: 5}, label: 1.50},"
        " {name: smo, C: .inf, max_iter: 010, label: no}]"
    )
    assert solvers(config)["1.50"].settings == {"C": 0.001, "class_weight": {"no": 1, "yes": 5}}
    assert solvers(config)["no"].settings == {"C": math.inf, "max_iter": 10}
    assert config.variants[0].datasets["heart"].positive == "007"


def test_anchors_merges_and_other_encodings(read):
    text = "dataset: heart\r\nsolver:\r\n- &a {name: smo, C: 1}\r\n- {<<: *a, C: 2}\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert list(solvers(read(text.encode(encoding)))) == ["smo C=1", "smo C=2"]


def test_labels_name_only_the_keys_that_differ(read):
    config = read(
        "dataset: heart\nsolver: [{name: smo, C: 1, tol: 0.1}, {name: smo, C: 1, multiclass: ovr},"
        " {name: smo, label: Mine}, {name: lstsvm, C: 2}, {estimator: a.Tree, params: {x: 1}}]"
    )
    assert list(solvers(config)) == ["smo tol=0.1", "smo multiclass=ovr", "Mine", "lstsvm", "tree"]


def test_a_default_written_out_resolves_to_the_same(read):
    short = read("dataset: heart\nsolver: {name: smo, C: 1}")
    long = read("dataset: heart\nsolver: {name: SMO, tol: 1e-3, kernel: rbf, C: [1.0]}")
    assert solvers(short)["smo"].resolved() == solvers(long)["smo"].resolved()


def test_set_reaches_every_entry_that_has_the_key(read):
    text = (
        "dataset: [{name: heart, solver: {C: 5}, split: {repeats: 9}}]\n"
        "solver: [smo, {name: twsvm, kernel: linear}, majority,"
        " {estimator: a.B, candidates: {C: [1, 2]}}]"
    )
    entry = read(text, "solver.C=3", "solver.gamma=[1, 2]", "split.repeats=2").variants[0]
    found = entry.datasets["heart"]
    assert found.solvers == {
        "smo": Method("smo", {"C": 3}, {"gamma": [1, 2]}),
        "twsvm": Method("twsvm", {"kernel": "linear", "C": 3}),
        "majority": Method("majority"),
        "b": Method("estimator", {"C": 3}, {}, "a.B"),
    }
    assert found.split.repeats == 2


def test_set_drops_what_it_makes_inapplicable(read):
    text = "dataset: heart\nsolver: {name: smo, gamma: 1}\nsplit: {train: 9, repeats: 2}"
    variant = read(text, "solver.kernel=linear", "split.method=loo").variants[0]
    assert variant.solvers["smo"].settings == {"kernel": "linear"}
    assert variant.datasets["heart"].split == Split("loo")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("solver.nu=0.5", "--set solver.nu=0.5: solver.nu: no solver here has this key"),
        ("solver.c=1", "Did you mean 'C'"),
        ("solver.C=-1", "--set solver.C=-1: solver.C: must be a number above 0"),
        ("sed=1", "Did you mean 'seed'"),
        ("split.repeat=1", "Did you mean 'repeats'"),
        ("seed.x=1", "seed: must be"),
        ("solver.C", "key=value"),
    ],
)
def test_a_bad_set(read, setting, message):
    with pytest.raises(InputError, match=message):
        read("dataset: heart", setting)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("solvers: smo", "line 2: solvers: unknown key. Did you mean 'solver'"),
        ("solver:\n  name: smo\n  gama: 1", "line 4: solver.gama: .* Did you mean 'gamma'"),
        ("solver:\n  name: smo\n  C: 1\n  C: 2", "line 5: solver.C: given twice .*line 4"),
        ("solver:\n- smo\n- twsmv", "line 4: solver: unknown solver 'twsmv'. Did you mean 'twsvm'"),
        ("solver: [smo, SMO]", "'smo' is listed twice"),
        ("solver: []", "is empty"),
        ("reducer: {k: 1}", "needs a `name`"),
        ("solver: SVM", "Did you mean 'smo'"),
        ("solver: {name: smo, C:1}", "unknown key"),
        ("solver: {name: smo, C: 0}", "solver.C: must be a number above 0, or .inf; got 0"),
        ("solver: {name: smo, C: .nan}", "solver.C: must be"),
        ("solver: {name: smo, C: true}", "solver.C: must be"),
        ("solver: {name: smo, kernel: rfb}", "Did you mean 'rbf'"),
        ("solver: {name: smo, kernel: linear, gamma: 1}", "gamma: does not apply .* linear"),
        ("solver: {name: nu-svc, class_weight: balanced}", "does not apply to nu-svc"),
        ("solver: {name: smo, class_weight: [balanced, {a: 1}]}", "list two entries"),
        ("solver: {name: twsvm, normalize: yes}", "must be true or false; got 'yes'"),
        ("solver: {name: stwsvm-chebyshev, order: 1}", "from 2 to 16"),
        ("solver: {name: stwsvm-bernstein, form: quadratic}", "needs `order` 2 or 3"),
        ("solver: {estimator: Tree}", "module.Class"),
        ("solver: {estimator: a.B, C: 1}", "solver.C: unknown key"),
        ("solver: [smo, svr]", "svr is for regression, but smo makes this classification"),
        ("solver: svr\nreducer: bp", "line 3: reducer: bp is for classification"),
        ("solver: svr\nnoise: 0.1", "line 3: noise"),
        ("solver: one-class", "one-class needs `normal`"),
        ("solver: one-class\nreducer: nn", "takes no reducer"),
        ("solver: twsvm\nreducer: {name: bp, add_back: true}", "only with smo"),
        ("reducer: random", "one of `like` and `share`"),
        ("reducer: [knn, {name: random, like: kn}]", "Did you mean 'knn'"),
        ("reducer: [{name: bp, add_back: true}, {name: random, like: bp}]", "cannot copy"),
        ("metric: rmse", "rmse is for regression"),
        ("metric: [acuracy]", "Did you mean 'accuracy'"),
        ("noise: [0, 0.1]", "vary: {noise"),
        ("split: {method: loo, repeats: 2}", "split.repeats: does not apply to loo"),
        ("split: {method: kfold, train: 10}", "does not apply to kfold"),
        ("split: {shuffle: false, repeats: 2}", "all repeats are alike"),
        ("tune: {budget: 10}", "only to search: simplex"),
        ("solver: twsvm\ntune: {score: vc_bound}", "can tune only"),
        ("vary: {solver.k: [1]}", "line 2: solver.k: no solver here has this key"),
        ("vary: {noise: [0, 0]}", "a value twice"),
        ("vary: {metric: [auc]}", "cannot be varied"),
        ("name: ../elsewhere", "cannot be a path"),
        ("solver: [smo\nseed: 1", "line 3: not valid YAML.*line 2"),
        ("solver:\n\tname: smo", "line 3: .*Use spaces"),
        ("seed: !!python/name:os.getcwd x", "Remove the tag"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_remedy(read, lines, message):
    with pytest.raises(InputError, match=message) as caught:
        read(f"dataset: heart\n{lines}")
    assert "my.yaml, line " in str(caught.value)


ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 8)}]\n" for i in range(9)
)
MANY = list(range(1, 101))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a config is a mapping"),
        ("solver: smo", "`dataset` is missing"),
        ("dataset: {name: heart, target: x}", "does not apply to this bundled set"),
        (b"dataset: caf\xe9", "Save it as UTF-8"),
        ("#" * 200_001, "limit of 200,000 bytes"),
        (ALIASES, "limit of 50,000 values"),
        ("dataset: " + "[" * 5000, "limit of 20 levels"),
        ("dataset: &a [*a]", "limit of 20 levels"),
        (f"dataset: heart\nvary: {{seed: {MANY}, solver.C: {MANY}}}", "the limit is 2,500"),
        (
            f"dataset: heart\nsolver: {{name: smo, C: {MANY}, gamma: {MANY}, tol: {MANY}}}",
            "100,000",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_limits_and_unreadable_files(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_every_config_in_the_repository_is_valid():
    root = Path(__file__).parents[2]
    for path in [
        root / "config.yaml",
        root / "svmlab/cli/starter.yaml",
        *root.glob("configs/*.yaml"),
    ]:
        assert load_config(path).variants

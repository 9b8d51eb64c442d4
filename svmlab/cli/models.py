"""The `train` and `predict` commands."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from svmlab.errors import InputError


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def train(
    data: Annotated[
        str,
        Argument(
            metavar="DATA",
            help="A data file, a bundled set, or a YAML config with one combination.",
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    target: Annotated[str | None, _column("A name, or a position from 1. Default: last.")] = None,
    id: Annotated[str | None, _column("Names the rows.")] = None,
    group: Annotated[str | None, _column("Keeps rows together when scoring and tuning.")] = None,
    ignore: Annotated[list[str] | None, _column("Leave this out; repeatable.")] = None,
    solver: Annotated[str | None, Option(metavar="NAME", help="Default: smo.")] = None,
    reducer: Annotated[str | None, Option(metavar="NAME", help="Default: none.")] = None,
    set: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Any config key, such as solver.C=1; repeatable."),
    ] = None,
    probability: Annotated[
        bool, Option("--probability", help="Give each class's probability as well.")
    ] = False,
) -> None:
    """Scale, tune, reduce and fit; print a cross-validated score; save the model."""
    from svmlab.data.bundled import lookup
    from svmlab.experiment import train as training
    from svmlab.store.model import check_destination

    check_destination(out)
    columns = {"target": target, "id": id, "group": group, "ignore": ignore}
    keys = {"solver": solver, "reducer": reducer} | {f"dataset.{k}": v for k, v in columns.items()}
    sets = [
        f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items() if value
    ]
    config: Any = Path(data)
    if config.suffix.lower() not in (".yaml", ".yml"):
        config = {"dataset": {"name" if lookup(data) and not config.is_file() else "path": data}}
    try:
        model = training.train(config, [*sets, *(set or ())], probability)
    except InputError as error:  # which must not blame what the user never wrote
        message = str(error).removeprefix("config: ")
        for text in sets:
            message = message.removeprefix(f"--set {text}: ")
        raise InputError(message) from None
    model.save(out)
    print(_report(model.about, model.solution.converged))
    print(f"Saved {out}. Next: svmlab predict {out} DATA", file=sys.stderr)
    raise typer.Exit(int("failed" in model.about["statuses"]))


def _report(about: dict[str, Any], converged: bool) -> str:
    from svmlab.spec.metrics import METRICS

    chosen = (
        f"{k}={f'{v:.4g}' if isinstance(v, float) else v}" for k, v in about["params"].items()
    )
    kept = f", of which {about['reducer']} kept {about['n_kept']:,}" * (about["reducer"] != "none")
    support = f"; {about['n_support']:,} support vectors" * bool(about["n_support"])
    lines = [
        f"Model: {' '.join([about['solver'], *chosen])}" + " (not converged)" * (not converged),
        f"Trained on {about['n_train']:,} rows{kept}{support}",
        f"{_protocol(about['split'])}:",
    ]
    usual = ["accuracy", "balanced_accuracy", "auc", "rmse", "mae", "r2"]
    for name in dict.fromkeys([*usual, *about["metrics"]]):
        if name != "n_kept" and (score := about["scores"].get(name)):
            metric = METRICS[name]
            unit, form = (100, ".2f") if metric.percent else (1, ".4g")
            spread = f" ± {score['std'] * unit:{form}}" * (score["std"] >= 0)
            figure = f"{score['mean'] * unit:{form}}{spread}" + " %" * metric.percent
            lines.append(f"  {metric.title:<18} {figure}")
    fits = sum(about["statuses"].values())
    for status, count in about["statuses"].items():
        if status != "ok":
            lines.append(f"  {count} of {fits} fits: {status.replace('_', ' ')}")
    return "\n".join(lines)


def _protocol(split: dict[str, Any]) -> str:
    repeats = f", {split['repeats']} repeats" * ((split["repeats"] or 1) > 1)
    how = {"kfold": f"{split['folds']} folds", "holdout": "random splits", "loo": "leave-one-out"}
    if split["method"] == "test":
        return "Score on the test file"
    if not split["shuffle"]:
        how = {"kfold": f"{split['folds']} blocks of later rows", "holdout": "the last rows"}
    return f"Cross-validated score, tuning included ({how[split['method']]}{repeats})"


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from `svmlab train`.")],
    data: Annotated[Path, Argument(metavar="DATA", help="A file with the training columns.")],
    id: Annotated[str | None, _column("Names the rows. Default: as in training.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Print CSV with a prediction for each row, in order."""
    from svmlab.experiment.model import Model
    from svmlab.report.formats import to_csv

    table, notes = Model.load(model).predict_file(data, id, sheet)
    for note in notes:
        print(note, file=sys.stderr)
    sys.stdout.write(to_csv(table))

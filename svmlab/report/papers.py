"""The papers' tables and figures, the verdicts on their claims, and our own studies, as a page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from svmlab import smoothing
from svmlab.bounds import vc_bound
from svmlab.errors import InputError
from svmlab.report import claims, figures, formats, tables
from svmlab.report.drift import drift_table
from svmlab.report.figures import Saved
from svmlab.report.table import DASH, Cell, Table, cells
from svmlab.store.results import Results

PAGE = "README.md"
DPI = 130
PAPERS = ("bp-svm", "twin-linear", "twin-rbf", "twin-orders")
_SIGNATURE = "`svmlab reproduce` wrote this page"
_INTRODUCTION = (
    f"{_SIGNATURE} from the records of one run. The papers' formulas and "
    "result tables were lost from the copies that we have, so every number here is ours. Tables "
    "and figures carry the papers' numbering and follow the set-up that their prose describes."
)


@dataclass(frozen=True)
class Study:
    title: str
    baseline: str | None = None  # for the config's first metric
    figures: tuple[str, ...] = ()
    text: tuple[str, ...] = ()


_STUDIES = {
    "chemsvm": Study("Choosing the kernel: simplex against grid search", figures=("tuning",)),
    "chemsvm-toxicity": Study(
        "The same search, for regression",
        text=(
            "A polynomial or sigmoid kernel that wins on 100 training rows can be far out on "
            "outlying test rows. A few such splits show as a large deviation, and a negative R².",
        ),
    ),
    "imbalanced": Study("Class weights against none", "Plain"),
    "label-noise": Study("Reducers when training labels are flipped", figures=("vary",)),
    "multiclass": Study("One-vs-one against one-vs-rest", "One-vs-one"),
    "reduction-at-scale": Study(
        "Reducers against chance on large sets",
        "none",
        ("kept",),
        (
            "All four sets are synthetic, and so simple that a small random subset loses little "
            "on them. docs/reducers.md has results on real sets. The time of random-bp includes "
            "running BP, which gives it its size.",
        ),
    ),
    "sensitivity": Study("Accuracy over C and gamma", figures=("vary",)),
    "time-by-size": Study("Training time against size", figures=("vary",)),
    "y-randomisation": Study("Real against shuffled labels"),
}


@dataclass
class Section:
    title: str
    text: list[str]
    tables: list[Table]
    figures: list[Saved] = field(default_factory=list)


class Page:
    """Figures go into `folder`/figures as their sections are made."""

    def __init__(self, experiments: Mapping[str, Results], folder: Path) -> None:
        self.experiments, self.folder = experiments, folder
        theory = figures.write_theory(folder / "figures", ["png"], DPI)
        self.theory = {saved.kind: saved for saved in theory}
        self.papers = [*self._bp_paper(), self._twin_paper()]
        self.verdicts = Section("Claims", claims.RULES, claims.claim_tables(experiments))
        drift = drift_table(experiments.values(), folder / "reference")
        self.drift = Section("Reproducibility", [], [drift])

    def text(self) -> str:
        """What the terminal shows."""
        sections = [*self.papers, self.verdicts, self.drift]
        return formats.write([table for section in sections for table in section.tables], "text")

    def save(self) -> Path:
        return figures.write_file(self.folder / PAGE, self._markdown().encode())

    def _markdown(self) -> str:
        bound = Section("The VC bound", [_vacuous_bound()], [], [self.theory["vc"]])
        sections = [self.verdicts, *self.papers, bound, *self._studies(), self.drift]
        parts = ["# Results", _INTRODUCTION, self._environment(), "\n".join(map(_link, sections))]
        for section in sections:
            parts += [f"## {formats.markdown_text(section.title)}", *section.text]
            parts += map(formats.as_markdown, section.tables)
            for saved in section.figures:
                caption = formats.markdown_text(saved.caption)
                link = quote(saved.path.relative_to(self.folder).as_posix())
                parts += [f"![{saved.name}]({link})", caption]
        return "\n\n".join(parts) + "\n"

    def _environment(self) -> str:
        first = next(iter(self.experiments.values()))
        facts = [f"{key} {value}" for key, value in first.environment.items()]
        timed = all(results.records.timed.all() for results in self.experiments.values())
        times = "one fit at a time" if timed else "without --timing, so they are rough"
        return formats.markdown_text(f"Run on: {'; '.join(facts)}. Times were taken {times}.")

    def _figures(self, results: Results, kinds: Iterable[str]) -> list[Saved]:
        folder = self.folder / "figures" / results.name
        return figures.write_figures(results, folder, ["png"], kinds, DPI)

    def _bp_paper(self) -> Iterator[Section]:
        if not (results := self.experiments.get("bp-svm")):
            return
        accuracy, *tests = tables.build(results, ["accuracy"], baseline="none")
        numbered = [tables.dataset_table(results), *tables.build(results, ["n_kept"]), accuracy]
        shown = [_titled(f"Table {n}", table) for n, table in enumerate(numbered, 1)]
        shown += tests + tables.build(results, ["sv_recall", "fit_s", "train_s", "total_s"])
        numbers = {"boundaries-gaussian": "3 and 5", "boundaries-banana": "4 and 6"}
        drawn = {saved.name: saved for saved in self._figures(results, ["boundaries", "ranks"])}
        pictures = [
            _captioned(f"Figures {which}", drawn.pop(name))
            for name, which in numbers.items()
            if name in drawn
        ]
        text = (
            "Li, Wang, Zhang and Zhou. The kernel is linear on Diabetis and Gaussian, and RBF "
            "elsewhere. Random-SVM is our control: it trains on as many rows as BP-SVM, drawn by "
            "chance, and its times include running BP to learn that number. The paper's figures 1 "
            "and 2 explain the method and hold no results."
        )
        yield Section("The BP-SVM paper", [text], shown, pictures + list(drawn.values()))

    def _twin_paper(self) -> Section:
        bernstein, chebyshev, remez = (
            Table(title, list(rows[0]), [cells(row.values()) for row in rows])
            for title, rows in smoothing.tables().items()
        )
        shown = [_titled(f"Table {n}", t) for n, t in enumerate([bernstein, remez, chebyshev], 1)]
        for number, name in [(4, "twin-linear"), (5, "twin-rbf")]:
            if results := self.experiments.get(name):
                shown.append(tables.dataset_table(results))
                shown += [_titled(f"Table {number}", table) for table in tables.build(results)]
        if results := self.experiments.get("twin-orders"):
            shown += [_titled("Table 6", table) for table in order_tables(results)]
        text = (
            "Tang, Bai and Yang (2017). DUTWSVCM is the dual twin machine, BETWSVCM the one "
            "smoothed by Bernstein's polynomial of order 5, and BUTWSVCM by Chebyshev's of order "
            "2. The other columns are our controls: BUTWSVCM without fitness weights, BUTWSVCM "
            "in its quadratic form, and an SVM. The paper does not name its data sets; these are "
            "our choice. Its table 6 uses one set; ours uses them all, with the linear kernel."
        )
        figure = _captioned("Figure 1", self.theory["smoothing"])
        return Section("The twin paper", [text], shown, [figure])

    def _studies(self) -> Iterator[Section]:
        for name, results in self.experiments.items():
            if name not in PAPERS:
                study = _STUDIES.get(name, Study(name))
                first, *rest = results.config["metric"]
                shown = [tables.dataset_table(results)]
                shown += tables.build(results, [first], study.baseline)
                shown += tables.build(results, rest) if rest else []
                drawn = self._figures(results, study.figures)
                yield Section(study.title, list(study.text), shown, drawn)


def require_writable(folder: Path) -> None:
    """The page replaces an earlier page, but never a README of the user's own."""
    path = folder / PAGE
    if path.is_file() and _SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"{path} is not svmlab's, and would be replaced. Choose another --out.")


def order_tables(results: Results) -> Iterator[Table]:
    """Accuracy by order, for each family of polynomials, with a dash for order 1."""
    for family in ("Bernstein", "Chebyshev"):
        own = {label: s for label, s in results.solvers.items() if label.startswith(family)}
        plan = [series for series in results.plan if series["solver"] in own]
        if not plan:
            continue
        table = tables.build(replace(results, solvers=own, plan=plan), ["accuracy"])[0]
        at, body = table.stubs, len(table.rows) - table.footers
        yield replace(
            table,
            title=f"{table.title}, {family}",
            header=[*table.header[:at], f"{family} 1", *table.header[at:]],
            rows=[
                [*row[:at], Cell(DASH, "1" if index < body else ""), *row[at:]]
                for index, row in enumerate(table.rows)
            ],
            notes=[
                *table.notes,
                "(1) Order 1 is a straight line, which cannot be joined to max(0, x) as a convex "
                "loss, so the machines refuse it. Each odd order equals the even one below it.",
            ],
        )


def _vacuous_bound(n: int = 10_000, stated: float = 0.37) -> str:
    h = next(h for h in range(1, n) if vc_bound(h, n) > 1)
    verdict = claims.HOLDS if round(h / n, 2) == stated else claims.FAILS
    return (
        f"One source text states that for {n:,} rows the confidence term passes 1 at "
        f"h/n = {stated}. Computed, it passes 1 at h = {h:,}. To two decimals the claim {verdict}."
    )


def _link(section: Section) -> str:
    anchor = re.sub(r"[^\w -]", "", section.title.lower()).replace(" ", "-")
    return f"- [{formats.markdown_text(section.title)}](#{anchor})"


def _titled(label: str, table: Table) -> Table:
    return replace(table, title=f"{label}. {table.title}")


def _captioned(label: str, saved: Saved) -> Saved:
    return replace(saved, caption=f"{label}. {saved.caption}")

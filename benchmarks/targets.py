"""What each figure should reach."""

from dataclasses import dataclass
from statistics import fmean, geometric_mean

SUMMARIES = {"mean": geometric_mean, "average": fmean, "least": min, "most": max}


@dataclass(frozen=True)
class Target:
    """A bound on one figure over the cases with a tag. A peer's name means the speed-up over it."""

    work: str
    tag: str
    figure: str
    bound: float
    summary: str = "mean"

    @property
    def is_ceiling(self) -> bool:
        return self.summary == "most"


SKLEARN, INTELEX, GRID = "scikit-learn", "intelex", "GridSearchCV"
FASTEST = "the faster peer"

TARGETS = [
    Target("One RBF fit, the first six sets", "six", SKLEARN, 10),
    Target("One RBF fit, the first six sets", "six", INTELEX, 3),
    Target("One kernel fit, all large cases", "large", SKLEARN, 20),
    Target("One kernel fit, all large cases", "large", INTELEX, 6),
    Target("One kernel fit, the worst large case", "large", INTELEX, 2, "least"),
    Target("One RBF fit, sets not tuned on", "unseen", SKLEARN, 20),
    Target("One RBF fit, sets not tuned on", "unseen", INTELEX, 6),
    Target("One fit of 200–1,000 rows", "small", FASTEST, 2),
    Target("Linear `SVC`, 30,000 rows or more", "linear", SKLEARN, 50),
    Target("Prediction", "predict", SKLEARN, 50),
    Target("Prediction", "predict", INTELEX, 3),
    *(
        Target(f"`{machine}`", machine, peer, bound)
        for machine in ("NuSVC", "SVR", "NuSVR")
        for peer, bound in [(SKLEARN, 10), (INTELEX, 3)]
    ),
    Target("`OneClassSVM`", "OneClassSVM", SKLEARN, 10),
    Target("Sparse 20,000 × 50,000", "sparse", SKLEARN, 2),
    Target("Sparse 20,000 × 50,000", "sparse", "peak GB", 2, "most"),
    Target("Without AVX-512, the worst case", "haswell", SKLEARN, 1, "least"),
    Target("110-cell grid, the six small sets", "grid-six", GRID, 15),
    Target("110-cell grid, with 3,000 rows too", "grid", GRID, 40),
    Target("Leave-one-out", "loo", "cross_val_predict", 100),
    Target("Simplex against the grid", "simplex", "points gained", -0.5, "average"),
    Target("Simplex against the grid", "simplex", "evaluations", 55, "most"),
    Target("Linear twin machines, the slower", "twin-linear", "LinearSVC", 2, "least"),
    Target("Linear twin machines", "twin-linear", "peak GB", 2, "most"),
    Target("RBF `twsvm`, 2,000 rows", "twin-qp", "QP solver", 20),
    Target("RBF twin machines, up to 58,000 rows", "twin-rbf", "peak GB", 4, "most"),
    Target("The same on shuttle, adult and magic", "twin-near", "points gained", -1, "least"),
    Target("A twin machine's default grid", "twin-grid", GRID, 5),
    Target("The same with 11 values of C", "twin-11", GRID, 5),
    Target("`nn` and `knn`, 100,000 rows", "editing", "imbalanced-learn", 2),
    Target("`bp` on 1,000,000 rows", "bp", "times `nn`", 4, "most"),
    Target("An RBF fit of 200,000 rows", "huge", "peak GB", 2, "most"),
    Target("Ctrl-C in that fit", "interrupt", "seconds", 2, "most"),
    Target("A whole `svmlab run`, 110 cells", "run-110", "scikit-learn script", 25),
    Target("A whole `svmlab run`, default grid", "run-default", "scikit-learn script", 25),
    Target("600 tuned records on all cores", "cores", "`--jobs 1`", 1.8),
    Target("3,600 tuned records on all cores", "cores-long", "`--jobs 1`", 1.8),
    Target("Reading a CSV file", "csv", "times `read_csv`", 1.5, "most"),
    Target("Rerunning 10,000 finished records", "rerun", "seconds past start-up", 2, "most"),
    Target("First compilation", "start", "seconds compiling", 30, "most"),
    Target("The quick start, compiled", "start", "seconds", 10, "most"),
]

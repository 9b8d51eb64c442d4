"""Handing tasks to workers in batches, and dealing with workers that die or overrun."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager

from svmlab.experiment.plan import Plan, Task
from svmlab.experiment.problem import Problem
from svmlab.experiment.progress import Progress
from svmlab.experiment.splitting import training_size
from svmlab.experiment.worker import Outcome, announcing_compilation, failure, warm_up
from svmlab.experiment.workers import Inline, Processes, Workers

LARGEST_BATCH = 100
SMALL_RUN = 20_000  # rows fitted in all; below this, starting processes gains nothing
FITS_IN_TUNING = 30

Job = tuple[Problem, Task]


def _is_small(jobs: list[Job]) -> bool:
    rows = 0.0
    for problem, task in jobs:
        recipe, split = task.work.recipe, task.work.split
        fits = len(problem.y) if split.method == "loo" else 1
        rows += training_size(problem, split) * fits * (FITS_IN_TUNING if recipe.tuned else 1)
        if rows > SMALL_RUN or recipe.solver.estimator or recipe.reducer.estimator:
            return False
    return True


def _local(plan: Plan, jobs: list[Job], progress: Progress, cores: int, timing: bool) -> Workers:
    """Compiles here, before any fork, so that every worker starts warm."""
    samples = list({task.work.id: (problem, task) for problem, task in jobs}.values())
    with announcing_compilation(progress.say):
        warm_up(samples)
    processes = 1 if timing or _is_small(jobs) else min(cores, len(jobs))
    if processes == 1 and plan.config.timeout is None:
        return Inline(cores, progress)
    return Processes(plan, samples, processes, cores)


@contextmanager
def outcomes(
    plan: Plan, jobs: list[Job], progress: Progress, cores: int, timing: bool, scheduler: str | None
) -> Iterator[Iterator[list[Outcome]]]:
    """A context that gives every task's outcome, in batches as they finish."""
    if scheduler:
        from svmlab.experiment.cluster import Cluster

        workers: Workers = Cluster(scheduler, plan, progress)
    else:
        workers = _local(plan, jobs, progress, cores, timing)
    with closing(workers):
        yield _Dispatcher(workers, jobs, plan.config.timeout).run(progress)


class _Dispatcher:
    """A worker does as much of a batch as it can in a moment; the rest is queued again."""

    def __init__(self, workers: Workers, jobs: list[Job], timeout: float | None) -> None:
        self.workers, self.timeout = workers, timeout
        self.queue = deque(jobs)
        self.running: dict[Future[list[Outcome]], list[Job]] = {}
        self.suspects: set[str] = set()  # were in a batch whose worker died; they now run alone
        self.deaths: Counter[str] = Counter()  # while running alone

    def next_batch(self, slots: int) -> list[Job]:
        size = 1 if self.timeout else min(LARGEST_BATCH, len(self.queue) // (2 * slots))
        batch = [self.queue.popleft()]
        while len(batch) < size and self.queue[0][0] is batch[0][0]:
            if self.suspects & {batch[0][1].key, self.queue[0][1].key}:
                break
            batch.append(self.queue.popleft())
        return batch

    def fill(self) -> None:
        while self.queue and len(self.running) < (slots := self.workers.slots()):
            batch = self.next_batch(slots)
            beside = min(slots, 1 + len(self.running) + len(self.queue))
            future = self.workers.submit(batch[0][0], [task for _, task in batch], beside)
            self.running[future] = batch
            if future.done():
                return

    def collect(self, future: Future[list[Outcome]]) -> list[Outcome]:
        batch = self.running.pop(future)
        first, done = batch[0][1], []
        try:
            done = self.workers.result(future)
        except TimeoutError:
            done = [failure(first, f"stopped at the timeout of {self.timeout:g} s")]
        except ChildProcessError as error:
            self.deaths[first.key] += len(batch) == 1
            if self.deaths[first.key] == 2:
                done = [failure(first, f"its worker died twice ({error}); is memory short?")]
            self.suspects |= {task.key for _, task in batch}
        self.queue.extendleft(reversed(batch[len(done) :]))
        return done

    def run(self, progress: Progress) -> Iterator[list[Outcome]]:
        while self.queue or self.running:
            self.fill()
            for future in wait(self.running, 0.2, FIRST_COMPLETED).done:
                yield self.collect(future)
            progress.tick()

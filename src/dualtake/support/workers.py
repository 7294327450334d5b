"""Running independent tasks on local threads or on a Dask cluster, with the same results."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from os import cpu_count
from typing import Any, TypeVar

from dualtake.core.errors import InputError, missing_extra

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_DEFAULT_JOBS = 8  # each fit holds a copy of its rows


@dataclass(frozen=True)
class Workers:
    """Threads suffice locally, since the kernels, readers and trainers all release the GIL."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("jobs", f"{self.jobs} is too few", "Give 1 or more.")

    def map(
        self, title: str, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> list[Result]:
        """The results in the order of the tasks."""
        results: dict[int, Result] = {}
        run = self._on_cluster if self.scheduler else self._on_threads
        with self._bar(title, len(tasks)) as step:
            for index, result in run(function, tasks):
                results[index] = result
                step()
        return [results[index] for index in range(len(tasks))]

    def _on_threads(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        pool = ThreadPoolExecutor(self.jobs or min(cpu_count() or 1, MOST_DEFAULT_JOBS))
        try:
            futures = {pool.submit(function, task): index for index, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _on_cluster(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        distributed = _distributed()
        try:
            client = distributed.Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                self.scheduler, "no Dask scheduler answers here", "Start one, or check the address."
            ) from error
        with client:
            # The function holds the data. As a task's result, and unlike scattered data, it is
            # sent once and made again if the worker that has it dies.
            shared = client.submit(_Held(function), pure=False)
            futures = {
                client.submit(_call, shared, _Held(task), pure=False): index
                for index, task in enumerate(tasks)
            }
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except distributed.KilledWorker as error:
                    raise InputError(
                        self.scheduler,
                        "each worker that took one task died, usually for lack of memory",
                        "Give each worker more memory or fewer threads, and run again.",
                    ) from error

    @contextmanager
    def _bar(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        if not self.progress or total < 2:
            yield lambda: None
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(file=sys.stderr), redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.advance(task)


class _Held:
    """Hides a value from Dask, which would otherwise look inside it for more tasks."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _call(function: Callable[[Any], Any], task: _Held) -> Any:
    return function(task())


def _distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise missing_extra("--scheduler", "cluster") from error
    return distributed

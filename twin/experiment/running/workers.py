"""Runs pieces on joblib's threads, since the engine releases the GIL, or on a Dask cluster."""

import functools
import pickle
import time
import uuid
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs

from simulator.errors import TwinError
from twin.experiment.running.budget import most_at_once
from twin.experiment.world.audience import Audience
from twin.experiment.world.setup import Setup
from twin.options import option
from twin.version import source_digest

if TYPE_CHECKING:
    from distributed import Client

CONNECT_S = 10  # to wait for a scheduler, or for a worker
POLL_S = 1
Job = tuple[Setup, Audience]
Task = tuple[int, Any]  # the index of a job, and a part of it
Work = Callable[[Job, Any], Any]  # does one such part; a cluster finds it by its name


class Workers(NamedTuple):
    threads: int
    map: Callable[[Work, list[Task]], Generator[Any]]  # yields in the order of the tasks
    are_remote: bool = False


# joblib remarks on the pieces that an interrupted run leaves behind.
warnings.filterwarnings("ignore", r"\d+ tasks (which|have) ", UserWarning, "joblib")


def workers_for(jobs: list[Job], threads: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    return _on_cluster(jobs, scheduler) if scheduler and jobs else nullcontext(_on_threads(jobs, threads))


def _on_threads(jobs: list[Job], threads: int | None) -> Workers:
    for setup, _ in jobs:  # so that each is compiled once, and its errors come first
        for plugin in setup.plugins:
            plugin.link()
    if any(setup.is_interpreted for setup, _ in jobs):
        threads = 1  # Python would take turns anyway, and the rule may keep state of its own
    count = min(effective_n_jobs(threads or -1), most_at_once(setup for setup, _ in jobs)) if jobs else 1

    def spread(work: Work, tasks: list[Task]) -> Generator[Any]:
        run = Parallel(count, backend="threading", return_as="generator", batch_size=1)
        yield from run(delayed(work)(jobs[index], part) for index, part in tasks)

    return Workers(count, spread)


@contextmanager
def _on_cluster(jobs: list[Job], address: str) -> Iterator[Workers]:
    """The inputs wait on the scheduler, so workers need no files, and one that dies takes nothing with it."""
    try:
        from distributed import Client, KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise TwinError(
            f"{option('scheduler')} needs Dask. Install it with `pip install '.[cluster]'` in your clone."
        ) from None
    try:
        get_address_host_port(address)  # a Client that fails on a malformed one hangs as it closes
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TwinError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    name = f"twin-{uuid.uuid4().hex}"

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise TwinError(
                f"Workers of {address} died again and again on one piece. Give them more memory, or fewer threads."
            ) from None
        except (OSError, CancelledError, ClosedClientError):
            raise TwinError(f"The scheduler at {address} has stopped. Start it, and run this again.") from None

    def threads() -> int:
        return max(1, sum(client.nthreads().values()))

    def spread(work: Work, tasks: list[Task]) -> Generator[Any]:
        with explained():
            executor, ahead = client.get_executor(pure=False), deque[Future[Any]]()
            futures = (executor.submit(_work_remotely, work, name, source_digest(), *task) for task in tasks)
            for _ in tasks:
                # Enough to keep every thread busy, and no more, since finished pieces wait in memory.
                ahead.extend(islice(futures, max(0, 2 * threads() - len(ahead))))
                yield _awaited(ahead.popleft(), client, address)

    with client:
        try:
            with explained():
                client.set_metadata(name, zlib.compress(pickle.dumps(jobs), 1))
                workers = Workers(threads(), spread, are_remote=True)
            yield workers
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.set_metadata(name, None)


def _awaited(future: Future[Any], client: "Client", address: str) -> Any:
    """Dask would wait for ever for workers to come."""
    deadline = time.monotonic() + CONNECT_S
    while not wait([future], POLL_S).done:
        if client.nthreads():
            deadline = time.monotonic() + CONNECT_S
        elif time.monotonic() > deadline:
            raise TwinError(
                f"The scheduler at {address} has no workers. "
                f"Start some with `dask worker {address}`, and run this again."
            )
    return future.result()


def _work_remotely(work: Work, name: str, clients_digest: str, index: int, part: Any) -> Any:
    if clients_digest != source_digest():
        raise TwinError("A worker has another version of StreamTwin. Install this one on every worker.")
    return work(_fetch(name)[index], part)


@functools.lru_cache(maxsize=1)
def _fetch(name: str) -> list[Job]:
    from distributed import get_client

    jobs: list[Job] = pickle.loads(zlib.decompress(get_client().get_metadata(name)))
    return jobs

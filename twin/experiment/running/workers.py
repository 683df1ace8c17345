"""Runs pieces through joblib: on threads, since the engine releases the GIL, or on a Dask cluster."""

import functools
import pickle
import uuid
import warnings
import zlib
from collections.abc import Generator

from joblib import Parallel, delayed, parallel_config

from simulator.errors import TwinError
from twin.experiment.running.scoring import Scored, score
from twin.experiment.world.audience import Audience
from twin.experiment.world.plugins import explaining
from twin.experiment.world.setup import Setup
from twin.experiment.world.simulate import Piece, simulate
from twin.version import source_digest

CONNECT_S = 10
Job = tuple[Setup, Audience]
Task = tuple[int, Piece]  # a piece of the job at that index

# joblib remarks on the pieces that an interrupted run leaves behind.
warnings.filterwarnings("ignore", r"\d+ tasks (which|have) ", UserWarning, "joblib")


def on_threads(jobs: list[Job], tasks: list[Task], threads: int | None) -> Generator[Scored]:
    """In the order of `tasks`."""
    for setup, _ in jobs:  # so that each is compiled once, and its errors come first
        setup.rule.link()
        if setup.policy:
            setup.policy.link()
    if any(setup.rule.interpreted for setup, _ in jobs):
        threads = 1  # Python would take turns anyway, and the rule may keep state of its own
    run = Parallel(threads or -1, backend="threading", return_as="generator", batch_size=1)
    yield from run(delayed(_play)(jobs[index], piece) for index, piece in tasks)


def on_cluster(jobs: list[Job], tasks: list[Task], address: str) -> Generator[Scored]:
    """The inputs wait on the scheduler, so workers need no files, and one that dies takes nothing with it."""
    try:
        from distributed import Client
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise TwinError("--scheduler needs Dask. Install it with `pip install '.[cluster]'` in your clone.") from None
    try:
        get_address_host_port(address)  # a Client that fails on a malformed one hangs as it closes
        client = Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TwinError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
    name = f"twin-{uuid.uuid4().hex}"
    with client, parallel_config(backend="dask", client=client, wait_for_workers_timeout=CONNECT_S):
        client.set_metadata(name, zlib.compress(pickle.dumps(jobs), 1))
        try:
            run = Parallel(-1, return_as="generator", batch_size=1)
            yield from run(delayed(_play_remotely)(name, source_digest(), *task) for task in tasks)
        except TimeoutError:
            raise TwinError(
                f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
            ) from None
        finally:
            client.set_metadata(name, None)


def _play(job: Job, piece: Piece) -> Scored:
    setup, audience = job
    world = setup.world(audience.behaviour, audience.sensitivities)
    with explaining(setup.rule, setup.policy):
        played, journal = simulate(setup, world, audience.activity, piece)
    return score(setup, audience, piece, played, journal)


def _play_remotely(name: str, clients_digest: str, index: int, piece: Piece) -> Scored:
    if clients_digest != source_digest():
        raise TwinError("A worker has another version of StreamTwin. Install this one on every worker.")
    return _play(_fetch(name)[index], piece)


@functools.lru_cache(maxsize=1)
def _fetch(name: str) -> list[Job]:
    from distributed import get_client

    jobs: list[Job] = pickle.loads(zlib.decompress(get_client().get_metadata(name)))
    return jobs

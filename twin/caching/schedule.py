"""The order in which a log's requests are shown to hooks, and the hooks act. `twin cache` and `twin run` share it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from simulator.cdn.replay import Requests
from twin.inputs.requests import RequestLog
from twin.inputs.requests.spool import spans


class Hook(Protocol):
    """Something that learns from a log and acts at times of its own, such as a forecast or a placement."""

    due_s: float  # the log's time at which it next acts, having seen every earlier request and no other

    def observe(self, requests: Requests) -> None:
        """Take in the next stretch of the log."""

    def act(self, now_s: float) -> None:
        """Do what is due, and move `due_s` past `now_s`."""


class Acted(NamedTuple):
    time_s: float
    hook: Hook


class Stretch(NamedTuple):
    """Consecutive requests, during which no hook acts."""

    start: int  # the number of the first
    requests: Requests


def schedule(log: RequestLog, hooks: Sequence[Hook], split_at: int = 0) -> Iterator[Acted | Stretch]:
    """Yields each action once its hook has acted, and each stretch once all the hooks have observed it.

    Hooks that are due together act in the order given. A stretch begins at the request numbered `split_at`.
    """
    for start, stop in spans(log.requests):
        unseen = log.read(start, stop)
        while start < stop:
            hook = min(hooks, key=lambda hook: hook.due_s, default=None)
            if hook and hook.due_s <= unseen.time_s[0]:
                hook.act(now_s := hook.due_s)
                assert hook.due_s > now_s, "a hook that acts must move its due_s on"
                yield Acted(now_s, hook)
                continue
            count = int(unseen.time_s.searchsorted(hook.due_s)) if hook else stop - start
            count = min(count, split_at - start) if start < split_at else count
            requests, unseen = unseen.part(0, count), unseen.part(count, stop - start)
            for hook in hooks:
                hook.observe(requests)
            yield Stretch(start, requests)
            start += count

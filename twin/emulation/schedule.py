"""Plays as many sessions at once as the machine keeps on time, and repeats those that ran late."""

import asyncio
import heapq
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field

from playwright.async_api import async_playwright

from twin.emulation.browser import play
from twin.emulation.parts import Parts
from twin.emulation.recording import Recording
from twin.emulation.sample import Session
from twin.experiment.running.runner import Progress

log = logging.getLogger("twin")

ATTEMPTS = 3
LAUNCH_S = 1.0
BACK_OFF, RECOVERY = 0.75, 0.25  # the number at once is multiplied by one when late, and grows by the other when not


@dataclass
class Schedule:
    parts: Parts
    sessions: list[Session]  # one for each playback
    at_once: int
    keep_late: bool
    progress: Progress | None
    recordings: dict[int, Recording] = field(default_factory=dict)  # by place in `sessions`
    rejected: int = 0

    @property
    def expected_s(self) -> float:
        """If none is late."""
        free_s = [seat * LAUNCH_S for seat in range(min(self.at_once, len(self.sessions)))]
        for index in self._longest_first():
            heapq.heapreplace(free_s, free_s[0] + LAUNCH_S + self.sessions[index].expected_s)
        return max(free_s)

    def run(self) -> None:
        """The loop has a thread of its own, since a notebook's has one already. Ctrl-C waits for it to tidy up."""
        with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
            task = loop.create_task(self._play_all())
            try:
                playing = thread.submit(loop.run_until_complete, task)
                while not playing.done():
                    wait([playing], timeout=0.1)  # with polars loaded, Ctrl-C does not break an endless wait
                playing.result()
            finally:
                loop.call_soon_threadsafe(task.cancel)

    def _longest_first(self) -> list[int]:
        return sorted(range(len(self.sessions)), key=lambda index: -self.sessions[index].expected_s)

    async def _play_all(self) -> None:
        waiting = deque((index, 1) for index in self._longest_first())
        running: dict[asyncio.Task[Recording | None], tuple[int, int, int]] = {}
        launching, room, back_offs = asyncio.Lock(), float(self.at_once), 0
        async with async_playwright() as playwright:
            try:
                while waiting or running:
                    while waiting and len(running) < int(room):
                        index, attempt = waiting.popleft()
                        playback = play(playwright, self.parts, self.sessions[index], launching, self.keep_late)
                        running[asyncio.create_task(playback)] = index, attempt, back_offs
                    done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        index, attempt, back_offs_then = running.pop(task)
                        if self._accept(index, task.result()):
                            room = min(room + RECOVERY, self.at_once)
                            continue
                        if attempt < ATTEMPTS:
                            waiting.append((index, attempt + 1))
                        if back_offs_then == back_offs:  # one busy spell makes many late, and counts once
                            room, back_offs = max(room * BACK_OFF, 1), back_offs + 1
                            log.info("A playback ran late and is rejected. Going on with %d at once.", room)
                    if self.progress:
                        self.progress(len(self.sessions) - len(waiting) - len(running), len(self.sessions))
            finally:
                for task in running:
                    task.cancel()
                await asyncio.gather(*running, return_exceptions=True)

    def _accept(self, index: int, recording: Recording | None) -> bool:
        if recording and (self.keep_late or not recording.is_late):
            self.recordings[index] = recording
        else:
            self.rejected += 1
            log.debug("Rejected, late by: %s", recording and recording.late_s)
        return index in self.recordings

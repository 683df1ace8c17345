"""Numbers 64-bit names from 0 as they first appear, a chunk at a time."""

import numpy as np

from simulator.arrays import Ints
from simulator.cdn.store import scramble
from simulator.jit import AHEAD, entry, prefetch

NAME, ORDINAL = range(2)  # an ordinal is the number plus one, so that 0 marks an empty slot
SMALL_SLOTS = 2**22  # a smaller table grows in longer strides, to be moved less often


class Numbering:
    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros((2**16, 2), np.int64)

    def number(self, names: Ints) -> tuple[Ints, Ints]:
        """Each name's number, and the rows at which new names appear."""
        numbers, firsts = np.empty_like(names), np.empty_like(names)
        done, known = 0, self.count
        while True:
            done, self.count = _number(self._slots, names, numbers, firsts, done, known, self.count)
            if done == len(names):
                return numbers, firsts[: self.count - known]
            larger = np.zeros((len(self._slots) * (4 if len(self._slots) < SMALL_SLOTS else 2), 2), np.int64)
            _move(self._slots, larger)
            self._slots = larger


@entry()
def _number(slots: Ints, names: Ints, numbers: Ints, firsts: Ints, at: int, known: int, count: int) -> tuple[int, int]:
    """Stops early when half the slots are taken."""
    while at < len(names) and 2 * count < len(slots):
        prefetch(slots, scramble(names[min(at + 2 * AHEAD, len(names) - 1)]) & (len(slots) - 1))
        slot = scramble(names[at]) & (len(slots) - 1)
        while slots[slot, ORDINAL] and slots[slot, NAME] != names[at]:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, ORDINAL]:
            firsts[count - known] = at
            count += 1
            slots[slot, NAME], slots[slot, ORDINAL] = names[at], count
        numbers[at] = slots[slot, ORDINAL] - 1
        at += 1
    return at, count


@entry()
def _move(slots: Ints, larger: Ints) -> None:
    for old in range(len(slots)):
        if slots[old, ORDINAL]:
            slot = scramble(slots[old, NAME]) & (len(larger) - 1)
            while larger[slot, ORDINAL]:
                slot = (slot + 1) & (len(larger) - 1)
            larger[slot, NAME], larger[slot, ORDINAL] = slots[old, NAME], slots[old, ORDINAL]

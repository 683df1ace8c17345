"""Numbers 64-bit names from 0 as they first appear, a chunk at a time."""

import numpy as np

from simulator.arrays import Ints, Records
from simulator.cdn.store import scramble
from simulator.jit import AHEAD, compiled, either, entry, prefetch

NAME, ORDINAL = range(2)  # an ordinal is the number plus one, so that 0 marks an empty slot
SMALL_SLOTS = 2**20  # a smaller table grows in longer strides, to be moved less often
DIRECT_NAMES = 2**22  # a name from 0 up to this is its own index, which is several times faster than hashing


class Numbering:
    def __init__(self) -> None:
        self.count = self._hashed = 0
        self._direct, self._slots = np.zeros(DIRECT_NAMES, np.uint32), np.zeros((2**16, 2), np.int64)

    def number(self, names: Ints) -> tuple[Ints, Ints]:
        """Each name's number, and the rows at which new names appear."""
        numbers, firsts = np.empty_like(names), np.empty_like(names)
        done, known = 0, self.count
        while True:
            done, self.count, self._hashed = _number(
                self._direct, self._slots, names, numbers, firsts, done, known, self.count, self._hashed
            )
            if done == len(names):
                return numbers, firsts[: self.count - known]
            larger = np.zeros((len(self._slots) * (4 if len(self._slots) < SMALL_SLOTS else 2), 2), np.int64)
            _move(self._slots, larger)
            self._slots = larger


@entry()
def _number(
    direct: Records, slots: Ints, names: Ints, numbers: Ints, firsts: Ints, at: int, known: int, count: int, hashed: int
) -> tuple[int, int, int]:
    """Number the names from row `at` until half the slots are taken. Returns `at`, `count` and `hashed` anew."""
    while at < len(names) and 2 * hashed < len(slots):
        name, coming = names[at], names[min(at + 2 * AHEAD, len(names) - 1)]
        if 0 <= name < DIRECT_NAMES:
            prefetch(direct, coming & (DIRECT_NAMES - 1))
            ordinal = direct[name] = either(direct[name] > 0, direct[name], count + 1)
        else:
            prefetch(slots, scramble(coming) & (len(slots) - 1))
            slot = _slot_of(slots, name)
            if not slots[slot, ORDINAL]:
                slots[slot, NAME], slots[slot, ORDINAL], hashed = name, count + 1, hashed + 1
            ordinal = slots[slot, ORDINAL]
        numbers[at], firsts[count - known] = ordinal - 1, at  # the row stands only if the count moves on
        at, count = at + 1, max(count, ordinal)
    return at, count, hashed


@compiled
def _slot_of(slots: Ints, name: int) -> int:
    """A key's own slot, or the empty one that it should take."""
    slot = scramble(name) & (len(slots) - 1)
    while slots[slot, ORDINAL] and slots[slot, NAME] != name:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@entry()
def _move(slots: Ints, larger: Ints) -> None:
    for old in range(len(slots)):
        if slots[old, ORDINAL]:
            slot = _slot_of(larger, slots[old, NAME])
            larger[slot, NAME], larger[slot, ORDINAL] = slots[old, NAME], slots[old, ORDINAL]

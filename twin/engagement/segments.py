"""Viewer segments, named after what most sets a viewer apart."""

import numpy as np

from simulator.arrays import Ints, Records

SEGMENTS = ("typical", "impatient", "patient", "stall-averse", "quality-seeking")
STANDS_OUT = 0.75  # standard deviations


def segment_of(sensitivities: Records) -> Ints:
    """Each viewer's segment, as an index into SEGMENTS."""
    traits = np.array([sensitivities[name] for name in ("impatience", "stalls", "quality")])
    impatience, stalls, quality = (traits - traits.mean(axis=1, keepdims=True)) / (
        traits.std(axis=1, keepdims=True) + 1e-6
    )
    segments: Ints = np.argmax([np.full(len(stalls), STANDS_OUT), impatience, -impatience, stalls, quality], axis=0)
    return segments

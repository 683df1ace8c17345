"""The DIGITWISE paper's pipeline, one step a file. `fit` runs the steps in order."""

from twin.engagement.digitwise.backtest import DigitwiseBacktest, backtest_digitwise
from twin.engagement.digitwise.fit import fit_digitwise
from twin.engagement.digitwise.model import Digitwise, load_digitwise
from twin.engagement.digitwise.options import Options

__all__ = ["Digitwise", "DigitwiseBacktest", "Options", "backtest_digitwise", "fit_digitwise", "load_digitwise"]

"""A fitted regressor as plain data, so that loading one runs no code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from twin.saved.files import Files

if TYPE_CHECKING:
    from xgboost import Booster


@dataclass(frozen=True)
class Trees:
    booster: "Booster"

    @classmethod
    def of(cls, regressor: Any) -> Self:
        return cls(regressor.get_booster())

    @classmethod
    def load(cls, files: Files, stem: str) -> Self:
        return cls(files[f"{stem}.ubj"])

    def files(self, stem: str) -> dict[str, Any]:
        return {f"{stem}.ubj": self.booster}

    def predict(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(self.booster.inplace_predict(rows), np.float64)


@dataclass(frozen=True)
class Network:
    mean: list[float]
    scale: list[float]
    weights: list[list[list[float]]]
    biases: list[list[float]]

    @classmethod
    def of(cls, regressor: Any) -> Self:
        scaler, network = regressor["scale"], regressor["mlp"]
        weights, biases = ([layer.tolist() for layer in layers] for layers in (network.coefs_, network.intercepts_))
        return cls(scaler.mean_.tolist(), scaler.scale_.tolist(), weights, biases)

    @classmethod
    def load(cls, files: Files, stem: str) -> Self:
        return cls(**files[f"{stem}.json"])

    def files(self, stem: str) -> dict[str, Any]:
        return {f"{stem}.json": vars(self)}

    def predict(self, rows: NDArray[np.float64]) -> NDArray[np.float64]:
        signal = (np.arcsinh(rows) - self.mean) / self.scale
        for weights, biases in zip(self.weights, self.biases, strict=True):
            output = signal @ np.array(weights) + biases
            signal = np.maximum(output, 0)
        return np.asarray(output[:, 0])


Predictor = Trees | Network
PREDICTORS: dict[str, type[Predictor]] = {"xgboost": Trees, "mlp": Network}

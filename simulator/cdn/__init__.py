"""Cache policies by name. A new one is a file in this folder and a line here."""

from simulator.cdn import lru, predicted

POLICIES = {"lru": lru.POLICY, "predicted": predicted.POLICY}

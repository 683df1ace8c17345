"""Cache policies by name. A new one is a file in this folder and a line here."""

from simulator.cdn import arc, belady, fifo, gdsf, lfu, lru, predicted, s3fifo, sieve, tinylfu

POLICIES = {
    "fifo": fifo.POLICY,
    "lru": lru.POLICY,
    "lfu": lfu.POLICY,
    "sieve": sieve.POLICY,
    "s3fifo": s3fifo.POLICY,
    "arc": arc.POLICY,
    "gdsf": gdsf.POLICY,
    "tinylfu": tinylfu.POLICY,
    "predicted": predicted.POLICY,
    "belady": belady.POLICY,
}

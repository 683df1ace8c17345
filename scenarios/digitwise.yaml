# The DIGITWISE paper's Table 3, scored by its own method and by the quit hazard, side by side.
# Traces and viewers are synthetic, and both models are fitted to the same logs. The first run fits them.
# The rows of `population` are the truth that both try to find.
sessions: 1000
viewers:
  count: 40
sweep:
  network.traces: [broadband, lte, cascade-5, cascade-20, constant-4, constant-16]
  video.segment_s: [2, 1]
  player.abr: [throughput, bola, l2a, lolp]
  viewers.model: [twins, digitwise, population]

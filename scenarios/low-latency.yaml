# Which rule suits a low-latency live stream, and what does a 2 s latency target cost?
sessions: 5000
network:
  traces: [lte, broadband]   # synthetic
live:
  chunk_s: 0.2
sweep:
  player.abr: [dashjs-throughput, l2a, lolp]
  live.target_latency_s: [4, 2]

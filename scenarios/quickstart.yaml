# Which ABR rule and cache policy suit a small video service?
# Its traces, viewers and demand are all synthetic.
seed: 7
replications: 8              # each draws a new catalogue
network:
  traces: [lte, 3g, broadband]
demand:
  days: 3                    # the first is warm-up
  videos: 200
  uploads_per_day: 10
  views_per_day: 3000
cdn:
  edges: 4
  capacity: 5%               # of the starting catalogue, at each edge
sweep:                       # every combination; the first is the baseline
  player.abr: [throughput, bola, l2a, lolp]
  cdn.policy: [lru, predicted]

# Which cache policy needs the least origin traffic? Synthetic demand.
player: {abr: throughput}
demand: {days: 7, videos: 2000, views_per_day: 10000, top_tenth_share: 0.8}
cdn: {edges: 4, capacity: 5%}
record: summary
compare: {metrics: [origin_gb, engagement]}
sweep:
  cdn.policy: [lru, fifo, lfu, sieve, s3fifo, arc, gdsf, tinylfu, predicted]   # add belady for the bound

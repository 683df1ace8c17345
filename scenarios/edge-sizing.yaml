# Which size of edge costs least? Synthetic demand; the prices are placeholders for your own.
replications: 5
demand: {days: 6, warmup_days: 4, videos: 500, uploads_per_day: 15, views_per_day: 8000}
cdn:
  edges: 4
  prices: {origin_gb: 0.02, edge_gb: 0.005, storage_gb_month: 0.3}
record: summary
compare: {metrics: [cost, engagement]}
sweep:
  cdn.capacity: [5%, 1%, 2%, 10%, 20%]

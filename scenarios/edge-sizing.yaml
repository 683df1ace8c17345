# How large should the edges be? Synthetic demand; the prices are placeholders for your own.
replications: 5
demand: {days: 5, videos: 500, uploads_per_day: 15, views_per_day: 8000}
cdn:
  edges: 4
  prices: {origin_gb: 0.02, edge_gb: 0.005, storage_gb_month: 0.1}
record: summary
sweep:
  cdn.capacity: [5%, 1%, 2%, 10%, 20%]

# For `twin tune`: the front of cost against hit ratio, over cache sizes and policies. Synthetic demand.
replications: 5
video: {duration_s: 60}
viewers: {model: none}
demand: {days: 3, videos: 300, uploads_per_day: 10, views_per_day: 1500}
cdn:
  edges: 2
  prices: {origin_gb: 0.02, edge_gb: 0.005, storage_gb_month: 2}   # placeholders for your own
tune:
  ranges:
    cdn.capacity: {min: 1%, max: 20%, log: true}
    cdn.policy: [lru, s3fifo, gdsf]
  objective: [cost, byte_hit_ratio]
  trials: 20

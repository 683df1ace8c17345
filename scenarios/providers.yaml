# How should traffic be split between two providers? Synthetic demand and prices.
# `a` is near the viewers and dear. `b` is cheap but slower, and a commitment pays for its first 10,000 GB a month.
replications: 8
player: {profile: hlsjs}
network: {traces: [broadband, lte]}
demand: {days: 1.1, warmup_days: 0.1, videos: 300, uploads_per_day: 10, views_per_day: 10000}
cdn:
  capacity: 20GB
  providers:
    a: {edges: 4, prices: {edge_gb: 0.008}}
    b: {edges: 2, rtt_ms: 60, download_mbps: 8, prices: {edge_gb: 0.004, commit_gb_month: 10000}}
record: summary
compare: {metrics: [cost, engagement]}
sweep:
  cdn.providers.a.share: [1, 0.7, 0.3, 0]

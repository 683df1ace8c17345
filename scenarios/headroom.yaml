# How much headroom survives the loss of a site? One of four edges fails as a premiere opens. Synthetic demand.
# A healthy edge peaks near 1,000 Mbit/s, and the variants have edges of 0.6 to 1.4 times that.
replications: 8
network: {traces: [broadband, lte]}
player: {profile: hlsjs}
demand:
  start_hour: 20
  days: 0.09
  warmup_days: 0.04
  videos: 300
  views_per_day: 5000
  events:
    - {kind: premiere, day: 0.875, views: 6000, hours: 0.25}   # at 21:00
cdn: {edges: 4, capacity: 40GB}
record: summary
compare: {metrics: [engagement, mean_bitrate_kbps]}
sweep:
  cdn:
    healthy: {edge_mbps: 1400}
    lost-1400: {edge_mbps: 1400, outages: &lost [{edge: 0, day: 0.876, hours: 1}]}
    lost-1000: {edge_mbps: 1000, outages: *lost}
    lost-800: {edge_mbps: 800, outages: *lost}
    lost-600: {edge_mbps: 600, outages: *lost}

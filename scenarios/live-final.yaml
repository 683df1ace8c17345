# What does a live final need? A million viewers join a stream of two hours on 20 edges. Synthetic demand.
player: {profile: hlsjs}
network: {traces: [broadband, lte]}
video: {segment_s: 4}
demand:
  days: 1
  warmup_days: 0.8
  sample: 4000   # of the million are played
  videos: 100
  views_per_day: 1000
  events:
    - {kind: live, day: 0.83, hours: 2, views: 1000000}
cdn: {edges: 20, capacity: 20GB}
record: summary
compare: {metrics: [engagement, mean_bitrate_kbps]}
sweep:
  cdn.edge_mbps: [200000, 100000, 70000]

# A premiere on a congested origin: does placing it ahead keep viewers? Synthetic demand.
replications: 10
demand:
  days: 3
  warmup_days: 2.2   # ends before the copies start, so they are counted
  videos: 300
  uploads_per_day: 10
  views_per_day: 6000
  events:
    - {kind: premiere, day: 2.875, views: 3000, hours: 0.1, videos: 8}   # a season, at 21:00
cdn:
  edges: 8
  capacity: 10%
  policy: predicted
  origin_mbps: 60
record: summary
sweep:
  cdn:
    on-demand: {}
    releases: {placement: releases}
    announced: {placement: announced}
    foresight: {placement: foresight}
    shield: {shield: {capacity: 20%}}

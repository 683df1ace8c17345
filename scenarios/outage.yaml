# An edge fails at the evening peak and comes back empty: what softens it? Synthetic demand.
replications: 5
demand: {days: 3, warmup_days: 2, videos: 300, uploads_per_day: 10, views_per_day: 20000}
cdn:
  edges: 4
  capacity: 10%
  regional_share: 0.5
  origin_mbps: 40
  outages:
    - {edge: 0, day: 2.8, hours: 1}
record: summary
sweep:
  cdn:
    alone: {}
    neighbours: {neighbours: {}}
    shield: {shield: {capacity: 20%}}
    no-outage: {outages: []}

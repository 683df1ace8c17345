# An edge fails at the evening peak and comes back empty: what keeps viewers? Synthetic demand.
# Only the hour of the outage and the hour after are scored. On a normal evening (`no-outage`) the origin copes.
replications: 8
demand: {days: 1.92, warmup_days: 1.83, videos: 300, uploads_per_day: 10, views_per_day: 20000}
cdn:
  edges: 4
  capacity: 10%
  edge_mbps: 400
  regional_share: 0.8
  origin_mbps: 22
  outages:
    - {edge: 0, day: 1.83, hours: 1}
record: summary
compare: {metrics: [engagement, stall_ratio]}
sweep:
  cdn:
    alone: {}
    neighbours: {neighbours: {}}
    shield: {shield: {capacity: 20%}}
    no-outage: {outages: []}

# What is steering worth in an incident? Synthetic demand. Only the two hours from the trouble's start are scored.
# For one of them, provider `a` fails a third of its requests and sends the rest at 2 Mbit/s.
replications: 8
player: {profile: hlsjs}
network: {traces: [broadband, lte]}
demand: {start_hour: 19, days: 0.125, warmup_days: 0.04, videos: 300, views_per_day: 40000}
cdn:
  capacity: 20GB
  providers:
    a: {share: 0.7}
    b: {share: 0.3}
  incidents:
    - {provider: a, day: 0.8337, hours: 1, error_share: 0.33, mbps: 2}
record: summary
compare: {metrics: [engagement, stall_ratio]}
sweep:
  cdn:
    fixed: {steering: fixed}
    failover: {steering: failover}
    failover-30s: {steering: failover, steering_ttl_s: 30}
    no-incident: {incidents: []}

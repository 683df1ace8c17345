# Which rule is fairest when three players share one broadband line (synthetic)?
sessions: 6000
network:
  traces: [broadband]
  players_per_link: 3
  slow_start: true
viewers:
  model: none
compare: {metrics: [fairness, qoe_lin]}
sweep:
  player.abr: [dashjs, throughput, bola, bba]

# For `twin tune`: which rule, parameters and buffer give the best QoE, at no more bytes? Synthetic traces.
sessions: 2000
viewers: {model: none}
tune:
  ranges:
    player.abr: [dashjs, throughput, dynamic, bba]
    player.abr.safety: {min: 0.5, max: 1.1}       # each for the rules that have it
    player.abr.reservoir_s: {min: 2, max: 15}
    player.abr.cushion_s: {min: 5, max: 30}
    player.buffer_s: {min: 10, max: 30, step: 2}
  objective: qoe_lin
  constraints:
    delivered_gb: {max_ratio: 1}
  trials: 60

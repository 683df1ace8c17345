# For `twin tune`: which six rungs keep viewers longest, at no more bytes? Synthetic traces.
sessions: 3000
tune:
  ranges:
    video.ladder_kbps: {rungs: 6, min: 150, max: 6000}
  objective: engagement
  constraints:
    delivered_gb: {max_ratio: 1}     # of the untuned scenario's
  trials: 60

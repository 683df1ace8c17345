# Which ABR rule keeps viewers longest? A scenario to edit.
# Every key is optional. `twin list` names the rules, profiles and bundled traces.
seed: 7
sessions: 20000              # or `each-trace`, to play every trace once from its start

video:
  ladder_kbps: [300, 600, 1100, 1800, 3000, 4500]
  segment_s: 2
  duration_s: 300
  # files: [manifest.mpd]    # instead of those three: a manifest, or real segment sizes

network:
  traces: [lte, 3g]          # synthetic; add your own files, folders or globs, relative to this file
  # format: pensieve         # only for files of two bare columns

player:
  profile: dashjs            # dashjs | sabre | pensieve; any other key here overrides the profile
  # buffer_s: 30

viewers:
  model: twins               # twins | population | none (everyone watches to the end)

# To add edge caches, replace `sessions` with:
# demand: {days: 7, videos: 2000, views_per_day: 10000}
# cdn: {edges: 4, capacity: 5%, policy: lru}

sweep:                       # any keys; every combination runs, and the first is the baseline
  player.abr: [dashjs, dashjs-throughput, dashjs-bola]    # your own: my_rule.py:choose
  # `twin emulate` plays only dash.js's own rules, such as these. `throughput` and `bola` are the published ones.

# expect:                    # exit with status 1 unless every variant passes
#   stall_ratio: {max: 1%}   # or 0.01: shares are fractions

# 2 s or 4 s segments, and do we need the top rung?
sessions: 20000
# video: {files: [manifest.mpd]}   # your own video is re-cut, and shorter segments pay for more keyframes
sweep:
  video.segment_s: [2, 4]
  video.max_kbps: [4500, 3000]

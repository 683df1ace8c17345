const clip = (value, low, high) => Math.min(Math.max(value, low), high);

// The rule for one playback. Tell it of each video segment that has arrived, and ask it before each request.
class Rule {
  samples = 0;
  spread = 0;

  // `took_s` runs from the request to the last byte, and `kbps` is the segment's rung, with any audio.
  downloaded({bytes, took_s, kbps, segment_s}) {
    const sample = Math.log(Math.max(bytes / 125 / Math.max(took_s, 1e-3), 1));
    if (this.samples++ === 0) this.last = this.fast = this.slow = sample;
    this.spread += (Math.abs(sample - this.last) - this.spread) * Math.max(0.2, 1 / this.samples);
    Object.assign(this, {before: this.last, last: sample, kbps, segment_s});
    this.fast += (sample - this.fast) * 0.5;
    this.slow += (sample - this.slow) * Math.max(0.15, 1 / this.samples);
  }

  // An index of `ladder_kbps`, or -1 before any download. `left_s` is what is still to fetch; Infinity if live.
  choose({ladder_kbps, buffer_s, left_s}) {
    if (this.samples === 0 || ladder_kbps.length === 0) return -1;
    const top_kbps = Math.max(...ladder_kbps), held_s = Math.min(buffer_s, 60);
    const shared = [
      1,
      Math.sqrt(held_s / 10) - 1,
      held_s / 20 - 0.7,
      Math.min(left_s, 150) / 75 - 1,
      2 * Math.min(buffer_s / left_s, 2) - 0.5,
      ...[this.last, this.slow, this.before].map(sample => 2 * clip(sample - this.fast, -1, 1)),
      4 * Math.min(this.spread, 1) - 1,
      clip(this.fast - Math.log(top_kbps) + 1, -2, 2),
      2 / this.samples,
    ];
    const sum = (inputs, weight) => inputs.reduce((total, input, at) => total + input * weight(at), 0);
    const scores = ladder_kbps.map(kbps => {
      const change = (kbps - this.kbps) / top_kbps, load = kbps / Math.exp(this.fast);
      const drain = load * this.segment_s / (buffer_s + 0.5);
      const own = [
        3 * kbps / top_kbps - 1, 3 * change, 3 * Math.abs(change),
        3 - 6 / (load + 1), 2 * Math.min(drain, 3), Math.min(load, 4) - 1,
      ];
      const level = unit => sum(shared, at => WEIGHTS.session[at][unit]) + sum(own, at => WEIGHTS.rung[at][unit]);
      return sum(own, at => WEIGHTS.direct[at]) + sum(WEIGHTS.output, unit => Math.max(level(unit), 0));
    });
    return scores.indexOf(Math.max(...scores));
  }
}

// The buffer of a video element, and what is left beyond it.
function progress(video, is_live) {
  let end_s = video.currentTime;
  for (let range = 0; range < video.buffered.length; range++) {
    if (video.buffered.start(range) <= end_s + 0.25) end_s = Math.max(end_s, video.buffered.end(range));
  }
  const left_s = is_live || !(video.duration < Infinity) ? Infinity : Math.max(video.duration - end_s, 0.1);
  return {buffer_s: end_s - video.currentTime, left_s};
}

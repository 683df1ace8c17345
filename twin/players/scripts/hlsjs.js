// The configuration for `new Hls()`. hls.js still opens the stream, and chooses the level that follows a failed request.
function config(Hls) {
  class Controller extends Hls.DefaultConfig.abrController {
    rule = new Rule();

    onManifestLoading(event, data) {
      super.onManifestLoading(event, data);
      this.rule = new Rule();
    }

    onFragLoading(event, data) {
      super.onFragLoading(event, data);
      this.clearTimer();  // the rule was trained without abandoning downloads
    }

    onFragLoaded(event, data) {
      super.onFragLoaded(event, data);
      const {frag, part} = data, {stats, duration} = part ?? frag;
      if (frag.type !== "main" || frag.sn === "initSegment") return;
      const took_s = (stats.loading.end - stats.loading.start) / 1000;
      this.level = this.hls.levels[frag.level];
      this.rule.downloaded({bytes: stats.loaded, took_s, kbps: kbpsOf(this.level), segment_s: duration});
    }

    get nextAutoLevel() {
      const {hls, level, rule} = this;
      if (!hls?.media || !rule.samples || this.forcedAutoLevel !== -1) return super.nextAutoLevel;
      const allowed = hls.levels.slice(hls.minAutoLevel, hls.maxAutoLevel + 1).filter(
        each => !each.loadError && each.codecSet === level.codecSet && each.videoRange === level.videoRange);
      const rung = rule.choose({ladder_kbps: allowed.map(kbpsOf), ...progress(hls.media, level.details?.live)});
      return rung < 0 ? super.nextAutoLevel : hls.levels.indexOf(allowed[rung]);
    }

    set nextAutoLevel(level) {
      super.nextAutoLevel = level;
    }
  }
  const kbpsOf = level => level.averageBitrate / 1000;
  return {...SETTINGS, abrController: Controller};
}

return {Rule, config};

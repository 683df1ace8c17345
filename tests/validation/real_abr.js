// Feeds the calls that our rule got to a real player's ABR class, and prints the rung that it wants after each.
// Standard input has {profile, script, settings, sessions}, and each session its ladder, segment length and calls.
const job = JSON.parse(require("fs").readFileSync(0, "utf8"));
let now_ms = 0;
globalThis.self = globalThis.window = globalThis;
Object.defineProperty(globalThis, "navigator", {value: {userAgent: "", vendor: "", platform: ""}});
Object.defineProperty(globalThis, "performance", {value: {now: () => now_ms}});
Date.now = () => now_ms;
globalThis.setInterval = () => 1;
globalThis.clearInterval = () => {};
const library = require(job.script);
const quiet = () => {};

function hlsjs({ladder_kbps, segment_s, live}) {
  const levels = ladder_kbps.map(kbps => ({
    bitrate: 1000 * kbps, maxBitrate: 1000 * kbps, averageBitrate: 1000 * kbps, score: 0, height: 36,
    codecSet: "avc1", videoRange: "SDR", frameRate: 0, loadError: 0, fragmentError: 0,
  }));
  const hls = {
    config: {...library.DefaultConfig, ...job.settings, useMediaCapabilities: false},
    logger: {trace: quiet, debug: quiet, log: quiet, info: quiet, warn: quiet, error: quiet},
    on: quiet, trigger: quiet, levels, allAudioTracks: [], autoLevelEnabled: true,
    minAutoLevel: 0, maxAutoLevel: levels.length - 1, firstLevel: 0, loadLevel: -1,
    media: {playbackRate: 1, readyState: 0}, mainForwardBufferInfo: {len: 0},
    get loadLevelObj() { return levels[this.loadLevel]; },
    set nextAutoLevel(level) { abr.nextAutoLevel = level; },
    set nextLoadLevel(level) {  // as the level controller does
      if (level !== this.loadLevel) abr.onLevelSwitching();
      this.loadLevel = abr.nextAutoLevel = level;
    },
  };
  const abr = new library.DefaultConfig.abrController(hls);
  let frag, isLoading = false;
  const load = () => {  // as the stream controller does, once the level has its playlist
    if (!levels[hls.loadLevel].details) return;
    frag = {type: "main", level: hls.loadLevel, duration: segment_s, stats: {loading: {}}, abortRequests: quiet};
    abr.onFragLoading("", {frag});
  };
  hls.nextLoadLevel = abr.firstAutoLevel;
  return ({hook, buffer_s, bytes, received_bytes, elapsed_s, wait_s}) => {
    const start = now_ms - 1000 * elapsed_s, loading = {start, first: start + 1000 * wait_s, end: now_ms};
    hls.mainForwardBufferInfo.len = buffer_s;
    if (hook === "choose") {
      const level = levels[hls.loadLevel];
      if (isLoading && !level.details) {
        hls.latestLevelDetails = level.details = {live, averagetargetduration: segment_s};
        if (frag) {  // a slow download has gone on at its rate
          const {stats} = frag, {first, end} = stats.loading;
          stats.loaded = Math.min(stats.loaded * (now_ms - first) / (end - first), stats.total);
        }
        abr.onLevelLoaded("", {stats: {loading}, details: level.details, levelInfo: level});
      }
      isLoading = true;
      hls.nextLoadLevel = abr.nextAutoLevel;
      load();
      return hls.loadLevel;
    }
    Object.assign(frag.stats, {loading, loaded: received_bytes, total: bytes, parsing: {end: now_ms}});
    frag.bitrate = 8 * bytes / segment_s;
    if (hook === "abandon") {
      abr._abandonRulesCheck();
      if (hls.loadLevel !== frag.level) load();
    } else {
      abr.onFragLoaded("", {frag});
      abr.onFragBuffered("", {frag});
      hls.media.readyState = 4;
    }
    return hls.loadLevel;
  };
}

function shaka({ladder_kbps}) {
  const abr = new library.abr.SimpleAbrManager(), usual = library.util.PlayerConfiguration.createDefault().abr;
  let chosen, last;
  abr.init(variant => chosen = variant, quiet);
  abr.configure({...usual, ...job.settings.abr, advanced: {...usual.advanced, ...job.settings.abr.advanced}});
  abr.setVariants(ladder_kbps.map((kbps, id) => ({id, bandwidth: 1000 * kbps})), false);
  abr.enable();
  return ({hook, received_bytes, elapsed_s}) => {
    const before = chosen;
    if (hook !== "choose") abr.segmentDownloaded(1000 * (elapsed_s - last[0]), received_bytes - last[1], true);
    last = hook === "choose" || chosen !== before ? [0, 0] : [elapsed_s, received_bytes];
    return chosen.id;
  };
}

console.log(JSON.stringify(job.sessions.map(session => {
  now_ms = 0;
  const ask = {hlsjs, shaka}[job.profile](session);
  return session.calls.map(call => (now_ms = 1000 * call.time_s, ask(call)));
})));

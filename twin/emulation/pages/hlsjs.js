// Starts hls.js, and returns its version. `ended(url, outcome)` takes each download that ends.
async function start(video, url, settings, ended, failed) {
  // As in the simulator, a request waits out any outage.
  const patient = {default: {maxTimeToFirstByteMs: 1e9, maxLoadTimeMs: 1e9, timeoutRetry: null, errorRetry: null}};
  const player = new Hls({...settings, manifestLoadPolicy: patient, playlistLoadPolicy: patient, fragLoadPolicy: patient});
  player.on(Hls.Events.FRAG_LOADED, (_, {frag}) => ended(frag.url, "ok"));
  player.on(Hls.Events.FRAG_LOAD_EMERGENCY_ABORTED, (_, {frag}) => ended(frag.url, "abandoned"));
  player.on(Hls.Events.ERROR, (_, {fatal, details}) => fatal && failed(details));
  video.autoplay = true;
  player.attachMedia(video);
  player.loadSource(url);
  return Hls.version;
}

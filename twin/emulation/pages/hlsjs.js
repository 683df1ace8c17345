// Starts hls.js, and returns its version. `ended(url, outcome)` takes each download that ends.
async function start(video, url, settings, ended, failed, is_patient) {
  // As in the simulator, a patient request waits out any outage of the viewer's link.
  const patient = {default: {maxTimeToFirstByteMs: 1e9, maxLoadTimeMs: 1e9, timeoutRetry: null, errorRetry: null}};
  const policies = is_patient && {manifestLoadPolicy: patient, playlistLoadPolicy: patient, fragLoadPolicy: patient};
  const player = new Hls({...(window.StreamTwinRule?.config(Hls) ?? settings), ...policies});
  player.on(Hls.Events.FRAG_LOADED, (_, {frag}) => ended(frag.url, "ok"));
  player.on(Hls.Events.FRAG_LOAD_EMERGENCY_ABORTED, (_, {frag}) => ended(frag.url, "abandoned"));
  player.on(Hls.Events.ERROR, (_, {fatal, details}) => fatal && failed(details));
  video.autoplay = true;
  player.attachMedia(video);
  player.loadSource(url);
  return Hls.version;
}

// Starts Shaka Player, and returns its version. `ended(url, outcome)` takes each download that ends.
async function start(video, url, settings, ended, failed, is_patient) {
  const player = new shaka.Player();
  player.addEventListener("downloadcompleted", ({request}) => ended(request.uris[0], "ok"));
  player.addEventListener("downloadfailed", ({request}) => ended(request.uris[0], "abandoned"));
  player.addEventListener("error", ({detail}) => detail.severity === shaka.util.Error.Severity.CRITICAL && failed(`error ${detail.code}`));
  window.StreamTwinRule ? StreamTwinRule.attach(player) : player.configure(settings);
  // As in the simulator, a patient request waits out any outage of the viewer's link, and dropped frames change no rung.
  const retryParameters = is_patient ? {timeout: 0, stallTimeout: 0, connectionTimeout: 0} : {};
  player.configure({manifest: {retryParameters}, streaming: {retryParameters}, abr: {droppedFrames: false}});
  video.autoplay = true;
  await player.attach(video);
  player.load(url, null, "application/dash+xml").catch(({code}) => failed(`error ${code}`));
  return shaka.Player.version.replace(/^v/, "");
}

// Starts dash.js, and returns its version. `ended(url, outcome)` takes each download that ends.
async function start(video, url, settings, ended, failed, is_patient) {
  const player = dashjs.MediaPlayer().create(), events = dashjs.MediaPlayer.events;
  player.on(events.FRAGMENT_LOADING_COMPLETED, ({error, request}) => error || ended(request.url, "ok"));
  player.on(events.FRAGMENT_LOADING_ABANDONED, ({request}) => ended(request.url, "abandoned"));
  player.on(events.ERROR, ({error}) => failed(error.message));
  window.StreamTwinRule ? StreamTwinRule.attach(player) : player.updateSettings(settings);
  // The server shares the page's clock, and dash.js's own time source is an outside host.
  player.updateSettings({streaming: {utcSynchronization: {enabled: false, defaultTimingSource: {scheme: "", value: ""}}}});
  // As in the simulator, a patient request waits out any outage of the viewer's link.
  if (is_patient) player.updateSettings({streaming: {fragmentRequestTimeout: 0, manifestRequestTimeout: 0}});
  player.initialize(video, url, true);
  return player.getVersion();
}

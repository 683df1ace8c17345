// Starts dash.js, and returns its version. `ended(url, outcome)` takes each download that ends.
async function start(video, url, settings, ended, failed) {
  const player = dashjs.MediaPlayer().create(), events = dashjs.MediaPlayer.events;
  player.on(events.FRAGMENT_LOADING_COMPLETED, ({error, request}) => error || ended(request.url, "ok"));
  player.on(events.FRAGMENT_LOADING_ABANDONED, ({request}) => ended(request.url, "abandoned"));
  player.on(events.ERROR, ({error}) => failed(error.message));
  player.updateSettings(settings);
  player.updateSettings({streaming: {
    // The server shares the page's clock, and dash.js's own time source is an outside host.
    utcSynchronization: {enabled: false, defaultTimingSource: {scheme: "", value: ""}},
    // As in the simulator, a request waits out any outage.
    fragmentRequestTimeout: 0,
    manifestRequestTimeout: 0,
  }});
  player.initialize(video, url, true);
  return player.getVersion();
}

// Puts the rule into a Shaka player, before `load()`. It selects tracks in place of Shaka's own adaptation.
function attach(player) {
  let rule = new Rule();
  const active = () => player.getVariantTracks().find(track => track.active);
  player.configure(SETTINGS);
  player.addEventListener("loading", () => rule = new Rule());
  player.getNetworkingEngine().registerResponseFilter((type, response, context) => {
    const segment_s = context?.segment && context.segment.getEndTime() - context.segment.getStartTime();
    if (context?.stream?.type !== "video" || !(segment_s > 0) || !active()) return;
    const took_s = response.timeMs / 1000;
    rule.downloaded({bytes: response.data.byteLength, took_s, kbps: active().bandwidth / 1000, segment_s});
  });
  player.addEventListener("segmentappended", ({contentType}) => {
    const now = active();
    if (contentType !== "video" || !now) return;
    const allowed = player.getVariantTracks().filter(
      track => ["language", "label", "channelsCount", "hdr"].every(name => track[name] === now[name]));
    const seen = progress(player.getMediaElement(), player.isLive());
    // With a full buffer, the next request waits until that has drained to the goal.
    seen.buffer_s = Math.min(seen.buffer_s, player.getConfiguration().streaming.bufferingGoal);
    const track = allowed[rule.choose({ladder_kbps: allowed.map(track => track.bandwidth / 1000), ...seen})];
    if (track && !track.active) player.selectVariantTrack(track);
  });
}

return {Rule, attach};

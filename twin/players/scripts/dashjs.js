// Puts the rule into a dash.js player, before `initialize()`. Audio goes on following the throughput.
function attach(player) {
  let rule = new Rule();
  const kbpsOf = video => (video.bandwidth + (player.getCurrentRepresentationForType("audio")?.bandwidth ?? 0)) / 1000;
  player.on("streamTeardownComplete", () => rule = new Rule());
  player.on("fragmentLoadingCompleted", ({request, response, error}) => {
    if (error || request.mediaType !== "video" || request.type !== "MediaSegment") return;
    const took_s = (request.endDate - request.startDate) / 1000, bytes = request.bytesLoaded || response.byteLength;
    rule.downloaded({bytes, took_s, kbps: kbpsOf(request.representation), segment_s: request.duration});
  });

  function choose(context) {
    const abr = context.getAbrController(), media = context.getMediaInfo(), type = context.getMediaType();
    if (type !== "video") {
      const kbps = context.getThroughputController().getSafeAverageThroughput(type);
      return isNaN(kbps) ? null : abr.getOptimalRepresentationForBitrate(media, kbps, true);
    }
    const allowed = abr.getPossibleVoRepresentationsFilteredBySettings(media, true);
    const seen = progress(player.getVideoElement(), player.isDynamic());
    return allowed[rule.choose({ladder_kbps: allowed.map(kbpsOf), ...seen})] ?? null;
  }
  const switching = {
    getSwitchRequest: context => ({representation: choose(context), priority: 0.5, reason: {}, rule: "StreamTwinRule"}),
    getClassName: () => "StreamTwinRule",
    reset() {},
  };
  player.updateSettings(SETTINGS);
  player.addABRCustomRule("qualitySwitchRules", "StreamTwinRule", () => ({create: () => switching}));
}

return {Rule, attach};

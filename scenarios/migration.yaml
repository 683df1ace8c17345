# Is it worth pushing copies off-peak, and by which forecaster? Synthetic demand.
replications: 5
player: {abr: throughput}
demand: {days: 28, warmup_days: 22, videos: 100, uploads_per_day: 3, views_per_day: 2500}   # models need history
video: {duration_s: 120}
cdn:
  edges: 4
  capacity: 20%
  regional_share: 0.4
record: summary
compare: {metrics: [cost, engagement], tie_share: 3%}   # a smaller saving would not repay the work
sweep:
  cdn:
    on-demand: {}
    fixed: {placement: fixed}
    proportional: {placement: proportional}
    decayed: {placement: predicted}
    xgboost: {placement: predicted, forecast: {model: xgboost}}
    wavelet: {placement: predicted, forecast: {model: wavelet}}
    grey: {placement: predicted, forecast: {model: grey}}
    hip: {placement: predicted, forecast: {model: hip}}
    # arima: {placement: predicted, forecast: {model: arima}}   # slow: a fit for each video, each day
    foresight: {placement: foresight}

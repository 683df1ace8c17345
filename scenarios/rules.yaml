# How do the classic ABR rules compare on mobile and home networks (synthetic)?
sessions: 5000
sweep:
  network:                   # a condition: rules are compared within each one
    mobile: {traces: [lte, 3g]}
    home: {traces: [broadband]}
  player.abr: [dashjs, throughput, bola, dynamic, bba, robust-mpc]

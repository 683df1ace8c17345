"""The players that services ship, and how a variant becomes their settings. A new one is a file and a line here."""

from twin.players import dashjs, exoplayer, hlsjs, shaka

PLAYERS = {"dashjs": dashjs.PLAYER, "hlsjs": hlsjs.PLAYER, "shaka": shaka.PLAYER, "exoplayer": exoplayer.PLAYER}

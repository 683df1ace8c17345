"""What makes two requests be for the same object."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from simulator.arrays import Ints
from simulator.errors import TwinError

ADDRESS = r"(?:[0-9]+(?:\.[0-9]+){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)"
DOMAIN = r"(?:[0-9A-Za-z_-]+\.)+[A-Za-z]{2,}"
# Parameters that sign a URL or name a viewer's session. Caches are set to leave them out of their keys.
TOKENS = (
    r"cmcd|expires?|exp|policy|key-?pair-?id|keyname|urlprefix|hdn[a-z]+|jwt|hmac|md5|acl|verify|ws(secret|time)"
    r"|x-(amz|goog)-[\w-]+|awsaccesskeyid|googleaccessid|sig|auth([_-]?key)?|[\w.-]*(token|signature|session|sessid)[\w.-]*"
)
SHORT_TOKENS = r"e|st|se|sp|spr|sv|sr|si|sk[a-z]+|sid|uid|user_?id|ip|hash"  # elsewhere these may name the object
MEDIA = r"^[^&]*\.(m4[sva]|mp4|cmf[va]|ts|aac|webm|m3u8|mpd|vtt)(&|$)"
PATH_TOKENS = r"(?i)/([^/?]*(hmac|token|hdnt[ls]|signature)(=|%3D)[^/?]*|eyJ[\w-]+\.[\w-]+\.[\w-]+)/"
NAMING = r"v|ver|version|id|range|bytes|start|end|itag|sq|quality|bitrate|format|lang|_hls_[a-z]+"
FEWEST_SPLITS, SPLIT_SHARE = 3, 0.5  # of the repeated requests for a path


@dataclass(frozen=True)
class Key:
    """By default the URL without tokens. Or the whole `url`, or the `path` with only the parameters in `kept`."""

    kind: str = ""
    kept: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Key":
        kind, *kept = (text or "").split(",")
        if kind not in ("", "url", "path") or (kept and kind != "path") or not all(kept):
            raise TwinError(f"--key {text}: give `url`, `path`, or the path with parameters to keep, as in `path,v`.")
        return cls(kind, tuple(kept))

    def of(self, urls: pl.Series) -> pl.Series:
        """Each parameter comes after `&`, the first too."""
        if not urls.str.contains("[?=%]|/eyJ").any():
            return urls
        if self.kind == "url":  # a player's CMCD report differs at every request
            return _without(urls.str.replace("?", "&", literal=True), "cmcd")
        urls = urls.str.replace(PATH_TOKENS, "/").str.replace("(?i);jsessionid=[^/?]*", "")
        if self.kind == "path":
            kept = (urls.str.extract(rf"[?&]({re.escape(name)}=[^&]*)").fill_null("") for name in self.kept)
            return (
                pl.select(pl.concat_str(urls.str.replace(r"\?.*", ""), *kept, separator="&"))
                .to_series()
                .str.strip_chars_end("&")
            )
        urls = _without(urls.str.replace("?", "&", literal=True), TOKENS)
        return _without(urls, SHORT_TOKENS).zip_with(urls.str.contains(MEDIA), urls)

    def unclear_parameter(self, urls: pl.Series) -> str | None:
        """One that we do not know, and that makes most of the repeated requests for a path new objects."""
        if self.kind or not urls.str.contains("?", literal=True).any():
            return None
        keys = self.of(urls)
        query = _without(keys, NAMING).str.extract("(&.*)").fill_null("")
        named = keys.str.replace_all("&.*", "") + keys.str.extract_all(f"(?i)&({NAMING})=[^&]*").list.join("")
        splits, repeats = keys.n_unique() - named.n_unique(), len(keys) - named.n_unique()
        if splits < max(FEWEST_SPLITS, SPLIT_SHARE * repeats):
            return None
        parameters = query.str.split("&").explode().unique().str.replace("=.*", "")
        return str(parameters.filter(parameters != "").mode().sort().first() or "") or None


def _without(urls: pl.Series, names: str) -> pl.Series:
    return urls.str.replace_all(f"(?i)&({names})=[^&]*", "")


def hashed(names: pl.Series) -> Ints:
    return names.hash().to_numpy(writable=True).view(np.int64)

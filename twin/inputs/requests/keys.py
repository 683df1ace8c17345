"""What makes two requests be for the same object."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from simulator.arrays import Ints
from simulator.errors import TwinError
from twin.options import option

ADDRESS = r"(?:[0-9]+(?:\.[0-9]+){3}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*)"
DOMAIN = r"(?:[0-9A-Za-z_-]+\.)+[A-Za-z]{2,}"
# Parameters that sign a URL or name a viewer's session. Caches are set to leave them out of their keys.
TOKENS = (
    r"cmcd|expires?|exp|policy|key-?pair-?id|keyname|urlprefix|hdn[a-z]+|jwt|hmac|md5|acl|verify|ws(secret|time)"
    r"|x-(amz|goog)-[\w-]+|awsaccesskeyid|googleaccessid|sig|auth([_-]?key)?|[\w.-]*(token|signature|session|sessid)[\w.-]*"
)
# These count only on a media file, since elsewhere they may name the object.
SHORT_TOKENS = r"(se|sp|spr|sv|sr|si|sk[a-z]+|sid|uid|user_?id|ip|hash)=[^&]*|(e|st)=[^&]{9,}"
MEDIA = r"^[^&]*\.(m4[sva]|mp4|cmf[va]|ts|aac|webm|m3u8|mpd|vtt)(&|$)"
REST = r"(?u:[^/?]*)"  # of a part of the path. The others match only ASCII, which is twice as fast.
PATH_TOKENS = (
    rf"(?i-u)/{REST}(hmac|token|hdnt[ls]|signature)(=|%3D){REST}|/eyJ[\w-]+\.[\w-]+\.[\w-]+|/sessions?/[\w-]{{16,}}"
    r"|/([\w-]{22}=*|[0-9a-f]{32})[/,]1\d{9}\b|/\d{10,12}/[0-9a-f]{32}\b"  # a signature beside its expiry
    rf"|;jsessionid={REST}|_w\d{{6,}}"  # Java's sessions, and Wowza's
)
NAMING = r"v|ver|version|id|range|bytes|start|end|itag|sq|quality|bitrate|format|lang|_hls_[a-z]+"
FEWEST_SPLITS, SPLIT_SHARE = 3, 0.05  # of the repeated requests for a path
REMEMBERED_URLS = 2**19


@dataclass(frozen=True)
class Key:
    """What names an object: by default the URL without tokens.

    Or the whole `url`, or the `path` with only the parameters in `kept`. Of the kind `without`, it is the default less
    whatever matches the pattern in `kept`.
    """

    kind: str = ""
    kept: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Key":
        kind, *kept = text.split("=", 1) if text and text.startswith("without=") else (text or "").split(",")
        try:
            pl.Series([""]).str.contains(kept[0] if kind == "without" else "")
        except (pl.exceptions.PolarsError, IndexError):
            kind = "a bad pattern"
        if kind not in ("", "url", "path", "without") or (kept and kind in ("", "url")) or not all(kept):
            raise TwinError(
                f"{option('key', text)}: give `url`, `path`, `path,NAME` to keep a parameter, or `without=REGEX`."
            )
        return cls(kind, tuple(kept))

    def of(self, urls: pl.Series) -> pl.Series:
        """The cache key of each URL. In it, every parameter follows an `&`, even the first."""
        if self.kind == "without":
            urls = urls.str.replace_all(self.kept[0], "")
        if self.kind == "url":  # a player's CMCD report differs at every request
            return _without(urls.str.replace("?", "&", literal=True), "cmcd")
        if urls.str.contains(PATH_TOKENS).any():
            urls = urls.str.replace_all(PATH_TOKENS, "")
        if not urls.str.contains("[?&]").any():
            return urls
        if self.kind == "path":
            kept = (urls.str.extract(rf"[?&]({re.escape(name)}=[^&]*)").fill_null("") for name in self.kept)
            return (
                pl.select(pl.concat_str(urls.str.replace(r"\?.*", ""), *kept, separator="&"))
                .to_series()
                .str.strip_chars_end("&")
            )
        paths, queries = urls.str.splitn("?", 2).struct.unnest()
        distinct = queries.drop_nulls().unique()  # a session's requests share theirs
        if (_without("&" + distinct, TOKENS) == "").all() and not paths.str.contains("&", literal=True).any():
            return paths
        urls = _without(urls.str.replace("?", "&", literal=True), TOKENS)
        return urls.str.replace_all(f"(?i)&({SHORT_TOKENS})", "").zip_with(urls.str.contains(MEDIA), urls)

    def unclear_parameter(self, urls: pl.Series) -> str | None:
        """The name of an unknown query parameter that makes many repeated requests for a path new objects, if any."""
        if self.kind in ("url", "path") or not urls.str.contains("?", literal=True).any():
            return None
        keys = self.of(urls)
        query = _without(keys, NAMING).str.extract("(&.*)").fill_null("")
        named = keys.str.replace_all("&.*", "") + keys.str.extract_all(f"(?i)&({NAMING})=[^&]*").list.join("")
        splits, repeats = keys.n_unique() - named.n_unique(), len(keys) - named.n_unique()
        if splits < max(FEWEST_SPLITS, SPLIT_SHARE * repeats):
            return None
        parameters = query.str.split("&").explode().unique().str.replace("=.*", "")
        return str(parameters.filter(parameters != "").mode().sort().first() or "") or None


class Names:
    """A 64-bit name for each request's object: its key's hash, or the key itself if that is a plain integer.

    Searching a URL for tokens takes longer than parsing its row, so the names of recent URLs are remembered.
    """

    def __init__(self, key: Key) -> None:
        self._key, self._recent = key, np.zeros((REMEMBERED_URLS, 2), np.int64)  # a URL's hash, and its name

    def of(self, urls: pl.Series, hosts: list[pl.Series]) -> Ints:
        logged = hashed(urls)
        for each in hosts:
            logged = 31 * logged + hashed(each)
        slots = logged & (REMEMBERED_URLS - 1)
        known, names = self._recent.take(slots, axis=0).T
        new = np.flatnonzero(known != logged)
        keys = self._key.of(urls.gather(new))
        for each in hosts:
            keys = each.gather(new) + keys
        names[new], integers = hashed(keys), keys.cast(pl.Int64, strict=False)
        if integers.count():
            plain = integers.cast(pl.String).eq_missing(keys)
            names[new[plain.to_numpy()]] = integers.filter(plain).to_numpy()
        self._recent[slots[new]] = np.column_stack([logged[new], names[new]])
        return np.asarray(names)


def _without(urls: pl.Series, names: str) -> pl.Series:
    return urls.str.replace_all(f"(?i)&({names})=[^&]*", "")


def hashed(names: pl.Series) -> Ints:
    return names.hash().to_numpy(writable=True).view(np.int64)

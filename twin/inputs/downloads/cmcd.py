"""Common Media Client Data (CTA-5004), versions 1 and 2: what a player says in a query or in headers."""

import polars as pl

from twin.inputs.table import Table

HEADERS = {f"cmcd_{name}": f"(.*_)?cmcd_{name}" for name in ("request", "object", "session", "status")}
# CloudFront encodes a query twice.
ENCODED = {
    f"%{twice}{code}": bytes.fromhex(code).decode() for code in ("3D", "2C", "22", "28", "3B") for twice in ("25", "")
}
TYPES = {
    "v": "video",
    "av": "video",
    "a": "audio",
    "m": "other",
    "i": "other",
    "c": "other",
    "tt": "other",
    "k": "other",
}


def reports(table: Table, urls: pl.Series) -> pl.Series | None:
    """Each request's report as it was logged, or None if no request has one."""
    parts = [table.cells(name) for name in HEADERS if name in table]
    if urls.str.contains("CMCD=", literal=True).any():
        parts.append(urls.str.extract("[?&]CMCD=([^&]*)").fill_null(""))
    return pl.select(pl.concat_str(parts, separator=",")).to_series() if parts else None


def session_ids(logged: pl.Series) -> pl.Series:
    return logged.str.extract(r'(?i)(?:^|,|2C)sid(?:=|%(?:25)?3D)(?:\\?"|%(?:25)?22|\\x22)?([\w.:-]+)')


def about_objects(logged: pl.Series) -> pl.DataFrame:
    """What these reports say of the objects that they ask for. Version 2 writes a bitrate as a list, video first."""
    plain = logged.str.replace_many(ENCODED, ascii_case_insensitive=True)

    def value(key: str, pattern: str) -> pl.Series:
        return plain.str.extract(rf'(?:^|,) ?{key}=(?:\(|\\?"|\\x22)?({pattern})')

    return pl.DataFrame(
        {
            "kind": value("ot", "[a-z]+").replace_strict(TYPES, default=None, return_dtype=pl.String),
            "kbps": value("br", "[1-9][0-9]*").cast(pl.Float64),
            "segment_s": value("d", "[1-9][0-9]*").cast(pl.Float64) / 1000,
            "content": pl.Series(value("cid", r'[^",\\]+').to_list(), dtype=pl.String),
            "protocol": value("sf", "[dh]").replace_strict(
                {"d": "dash", "h": "hls"}, default=None, return_dtype=pl.String
            ),
            "is_live": value("st", "l").is_not_null(),
        }
    )

"""Which requests are for one object, and how large that is."""

import pytest

import twin
from tests.helpers import write
from twin.inputs.requests import read_request_log


def objects(urls, key=None):
    return read_request_log(write("a.csv", "\n".join(["url", *(f'"{url}"' for url in urls)])), key=key).objects


def replay(header, rows, capacity="1GB", **options):
    path = write("a.csv", "\n".join([header, *rows]))
    return twin.cache(path, "lru", capacity, score_from="start", **options).row(0, named=True)


@pytest.mark.parametrize(
    "url",
    [
        "/a.m4s?Expires={0}&Signature={0}&Key-Pair-Id=K&sid={0}",
        "/a.m4s?hdnts=exp={0}~acl=/*~hmac={0}",
        "/a.ts?st=signature{0}&e=170000000{0}",
        "/v1/session/0123456789abcdef{0}/a.ts",
        "/media_w12345{0}_3.ts",
        "/abcdefghijklmnopqrstu{0},1700000000/a.ts",
        "/202403251300/0123456789abcdef0123456789abcde{0}/a.ts",
        "/a?X-Amz-Date={0}&X-Amz-Signature={0}",
        "/a?sessionId={0}&CMCD=bl%3D{0}",
        "/hdntl=exp={0}~hmac={0}/a.ts",
        "/eyJhbGc.eyJ{0}.{0}/a.ts",
        "/a;jsessionid={0}",
    ],
)
def test_tokens_are_no_part_of_the_key_unless_asked_for(url):
    urls = [url.format(viewer) for viewer in range(5)]
    assert (objects(urls), objects(urls, "path"), objects(urls, "url")) == (1, 1, 5)


def test_parameters_that_name_an_object_stay():
    urls = [f"/watch?token={viewer}&id={viewer % 4}" for viewer in range(8)]
    assert (objects(urls), objects(urls, "path"), objects(urls, "path,id")) == (4, 1, 4)


def test_a_parameter_that_may_be_a_token_is_asked_about():
    urls = [f"/{viewer % 2}.m4s?v=2&xq={viewer}" for viewer in range(8)]
    with pytest.raises(twin.TwinError, match=r"`xq`.*`--key path`.*`--key url`"):
        objects(urls)
    assert (objects(urls, "path"), objects(urls, "url")) == (2, 8)


@pytest.mark.parametrize("header", ["url,status,bytes,sc-content-len", "url,status,bytes,other"])
def test_a_download_cut_short_does_not_set_its_objects_size(header):
    rows = [f"/{name},200,{sent},1000" for sent in (10, 1000, 1000) for name in range(5)]
    row = replay(header, rows, capacity=3000)
    assert (row["miss_ratio"], row["miss_bytes"], row["bytes"]) == (1, 15_000, 10_050)


@pytest.mark.parametrize(
    ("columns", "cell"),
    [("http_range", "bytes={}-{}"), ("content_range", "bytes {}-{}/2500"), ("sc-range-start,sc-range-end", "{},{}")],
)
def test_ranges_of_one_file_share_its_bytes(columns, cell):
    ranges = [(0, 1499), (1500, 2499), (300, 2099), (999, 1000)]
    rows = [f"/film,206,{last - first + 1},{cell.format(first, last)}" for first, last in ranges]
    row = replay(f"url,status,bytes,{columns}", [*rows, f"/film,200,2500,{cell.format(0, 9)}"], slice=1000)
    assert (row["misses"], row["miss_bytes"], row["bytes"]) == (3, 2500, 1500 + 1000 + 1800 + 2 + 2500)


def test_an_open_range_ends_where_the_viewer_left():
    line = '::1 - - [17/May/2015:12:00:00 +0000] "GET /film HTTP/1.1" 206 {} "-" "agent" "bytes={}-"\n'
    log = read_request_log(write("a.log", line.format(1200, 0) + line.format(500, 3000)), slice_bytes=1000)
    assert next(iter(log)).bytes.tolist() == [1000, 1000, 500]


def test_206s_without_a_range_give_no_answer_unless_they_are_few():
    rows = [f"/{name % 9},200,1000" for name in range(200)]
    assert replay("url,status,bytes", [*rows, "/0,206,100"])["miss_bytes"] == 9000
    with pytest.raises(twin.TwinError, match="20 of 220 responses are 206 and log no range"):
        replay("url,status,bytes", [*rows, *["/0,206,100"] * 20])


def test_slices_that_would_be_too_many_are_refused():
    with pytest.raises(twin.TwinError, match="larger `--slice`"):
        replay("url,bytes,range", ["/film,1000000000,0-"], slice=10)


def test_any_other_token_in_a_path_is_taken_out_by_pattern():
    assert objects([f"/u{viewer}/a.ts" for viewer in range(5)], r"without=/u\d+") == 1
    with pytest.raises(twin.TwinError, match="without=REGEX"):
        objects(["/a"], "without=(")


def test_a_token_on_only_some_sessions_is_asked_about():
    with pytest.raises(twin.TwinError, match="`zz`"):
        objects([f"/{row % 4}.ts" + f"?zz={row}" * (row % 10 == 0) for row in range(100)])


def test_a_known_token_that_goes_with_the_size_is_asked_about():
    rows = [f"/seg.ts?sid={row % 4},{1000 * (1 + row % 4)}" for row in range(20)]
    with pytest.raises(twin.TwinError, match=r"query \(sid\) may name the object"):
        replay("url,bytes", rows)
    assert replay("url,bytes", rows, key="url")["misses"] == 4

"""Files that list sizes, and what the scenario's keys do to them."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import twin
from simulator.errors import TwinError
from twin.inputs.videos import load_video

SIZES = [[70_000, 210_000], [80_000, 190_000], [75_000, 200_000]]  # 2 s at 300 and 800 kbit/s
TABLE = "index,bytes_300,bytes_800\ninit,800,900\n0,70000,210000\n1,80000,190000\n2,75000,200000\n"
MOVIE = {
    "segment_duration_ms": 2000,
    "bitrates_kbps": [300, 800],
    "segment_sizes_bits": (8 * np.array(SIZES)).tolist(),
}


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def sabre(**changes):
    return write("movie.json", json.dumps(MOVIE | changes))


def lists(pattern, keys, rows=SIZES):
    for key, column in zip(keys, zip(*rows, strict=True), strict=True):
        write(pattern.format(key), "".join(f"{value}\n" for value in column))
    return Path(Path(pattern).parts[0])


def pensieve(keys=(0, 1)):
    return lists("clip/video_size_{}", keys)


def comyco(vmaf):
    lists("clip/size/640x480_fps30_420_{}k", [150, 400])
    return lists("clip/vmaf/640x480_fps30_420_{}k", [150, 400], vmaf)


def said(video, words):
    return any(words in note for note in video.notes)


def test_sabre_bits_become_bytes_unrounded_and_in_rising_order():
    video = load_video(sabre(bitrates_kbps=[800, 300], segment_sizes_bits=[[1601, 604]]))
    assert video.encoding.ladder_kbps.tolist() == [300, 800]
    assert video.encoding.segment_bytes.tolist() == [[75.5, 200.125]]
    assert (video.generated_sizes, video.notes) == (False, ())


def test_a_packed_or_renamed_file_is_recognised():
    packed = write("movie.json.gz", gzip.compress(json.dumps(MOVIE).encode("utf-16")))
    for path in (packed, write("movie.txt", json.dumps(MOVIE)), write("movie", TABLE)):
        assert load_video(path).encoding.segment_bytes.tolist() == SIZES


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segment_sizes_bits": [[8, 8], [8]]}, r"segment_sizes_bits\[1\] has 1 sizes for 2"),
        ({"segment_sizes_bits": [[8, 0]]}, r"segment_sizes_bits\[0\] holds 0"),
        ({"segment_sizes_bits": []}, "empty"),
        ({"segment_duration_ms": True}, "segment_duration_ms holds True"),
        ({"segment_duration_ms": 10**400}, "segment_duration_ms holds inf"),
        ({"bitrates_kbps": [300, 300]}, "each once"),
    ],
)
def test_bad_sabre_values_are_named(changes, message):
    with pytest.raises(TwinError, match=rf"^movie\.json: .*{message}"):
        load_video(sabre(**changes))


def test_the_scenarios_keys_trim_cap_and_recut_and_say_so():
    video = load_video(sabre(), duration_s=4, max_kbps=500, segment_s=1)
    assert video.encoding.segment_bytes.tolist() == [[38_182], [38_182], [43_636], [43_636]]
    assert said(video, "first 4 s of 6 s") and said(video, "dropped: 800") and said(video, "+9.1 %")


def test_nearly_the_same_segment_length_keeps_the_sizes():
    assert load_video(sabre(segment_duration_ms=3993), segment_s=4).encoding.segment_bytes.tolist() == SIZES


def test_repeating_the_files_own_values_changes_nothing():
    video = load_video(sabre(), ladder_kbps=[300, 800], segment_s=2, duration_s=6, max_kbps=800)
    assert (video.encoding.segment_bytes.tolist(), video.notes) == (SIZES, ())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ladder_kbps": [300, 900]}, "its ladder is 300, 800"),
        ({"ladder_kbps": [300]}, "its ladder is 300, 800"),
        ({"duration_s": 7}, "lasts only 6 s"),
        ({"max_kbps": 100}, "leaves no rung"),
        ({"segment_s": 0}, "segment_s is 0"),
    ],
)
def test_keys_that_contradict_the_file_are_refused(keys, message):
    with pytest.raises(TwinError, match=rf"^movie\.json: .*{message}"):
        load_video(sabre(), **keys)


@pytest.mark.parametrize("name", ["clip", "clip/video_size_1", "clip/video_size_*"])
def test_pensieve_files_are_one_video_however_they_are_named(name):
    pensieve()
    video = load_video(Path(name), ladder_kbps=[300, 800])
    assert (video.encoding.segment_s, video.encoding.segment_bytes.tolist()) == (2, SIZES)
    assert [path.name for path in video.paths] == ["video_size_0", "video_size_1"]


def test_pensieve_files_numbered_from_the_top_are_ordered_by_size():
    video = load_video(pensieve(keys=(10, 9)), ladder_kbps=[300, 800])
    assert video.encoding.segment_bytes.tolist() == SIZES and said(video, "ordered by size")


def test_without_a_ladder_the_segment_length_measures_one():
    assert load_video(pensieve(), segment_s=4).encoding.ladder_kbps.tolist() == [150, 400]


def test_an_unusual_segment_length_is_believed_when_the_sizes_fit_it():
    video = load_video(pensieve(), ladder_kbps=[240, 640], segment_s=2.5)
    assert (video.encoding.duration_s, video.encoding.segment_bytes.tolist()) == (7.5, SIZES)


@pytest.mark.parametrize(
    ("ladder_kbps", "message"),
    [
        (None, "Give video.ladder_kbps"),
        ([300], "2 size files"),
        ([0.3, 0.8], "in kbit/s"),
        ([300, 8000], "by rung"),
    ],
)
def test_a_missing_or_unfitting_ladder_is_refused(ladder_kbps, message):
    with pytest.raises(TwinError, match=message):
        load_video(pensieve(), ladder_kbps=ladder_kbps)


def test_a_size_list_from_a_spreadsheet_reads_the_same():
    folder = pensieve()
    write("clip/video_size_0", 'Größe\r\n\r\n"70000"\r\n8e4;\r\n 75000,0\r\n'.encode("utf-16"))
    video = load_video(folder, ladder_kbps=[300, 800])
    assert video.encoding.segment_bytes.tolist() == SIZES and said(video, "heading")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("video_size_1", "210000\n190.123\n200000", "video_size_1, line 2"),
        ("video_size_1", "210000\n\nnan\n200000", "video_size_1, line 3"),
        ("video_size_1", "210000\n", "lists 1 segments, but video_size_0 lists 3"),
        ("video_size_1", "", "no segments"),
        ("video_size_3", "1\n1\n1", "where video_size_2 should"),
    ],
)
def test_a_bad_size_list_is_named(name, text, message):
    folder = pensieve()
    write(folder / name, text)
    with pytest.raises(TwinError, match=message):
        load_video(folder, ladder_kbps=[300, 800])


@pytest.mark.parametrize("name", ["clip", "clip/size", "clip/size/640x480_fps30_420_150k"])
def test_comyco_has_vmaf_with_its_gaps_filled(name):
    comyco([[40, "80,5"], ["nan", 90], [50, 100]])
    video = load_video(Path(name))
    assert video.encoding.vmaf.tolist() == [[40, 80.5], [45, 90], [50, 100]]
    assert (video.encoding.segment_s, video.encoding.segment_bytes.tolist()) == (4, SIZES)
    assert said(video, "1 VMAF score")


@pytest.mark.parametrize(
    ("vmaf", "message"),
    [([[40, 80]], "3 segments"), ([["nan", 80]] * 3, "every score"), ([[40, 101]], "line 1")],
)
def test_unusable_vmaf_is_refused(vmaf, message):
    with pytest.raises(TwinError, match=message):
        load_video(comyco(vmaf))


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeffMy video\r\n\r\n" + TABLE.upper().replace(",", ";").replace("\n", "\r\n"),
        TABLE.removeprefix("index"),
        TABLE.replace("index", "file"),
        "Bytes 800\tSegment\tBytes 300k\n200000\t3\t75000\n210000\t1\t70000\n900\tinit\t800\n190000\t2\t80000",
    ],
)
def test_tables_as_people_save_them(text):
    video = load_video(write("sizes.csv", text))
    assert (video.encoding.segment_s, video.encoding.segment_bytes.tolist()) == (2, SIZES)


def test_an_unlabelled_init_row_is_pointed_out():
    text = "\n".join(line.partition(",")[2] for line in TABLE.splitlines())
    assert said(load_video(write("sizes.csv", text)), "label it `init`")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\n2,", "\n1,", "line 5: index '1' is repeated"),
        ("\n2,", "\n7,", "line 5: index '7' .* gap"),
        ("\n0,", "\ninit,", "line 3: .* twice"),
        ("init", "header", "line 2: index 'header'"),
        ("80000", "-1", "line 4: bytes_300 '-1'"),
        ("bytes_800", "bytes_0.8M", "line 1: the rate in 'bytes_0.8M'"),
        ("bytes_800", "bytes_300", "line 1: both"),
        ("bytes", "size", "no bytes_<kbps> column"),
    ],
)
def test_a_bad_table_is_named_by_line(old, new, message):
    with pytest.raises(TwinError, match=message):
        load_video(write("sizes.csv", TABLE.replace(old, new)))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.mpd", "no such file"),
        ("clip/video_size_7", "no such file"),
        (".", "such as clip"),
        ("film.mp4", "does not describe"),
        ("trace.json", "has no segment_duration_ms"),
        ("deep.json", "nested too deeply"),
        ("x" * 300, "cannot be read"),
    ],
)
def test_what_is_no_video_is_refused(name, message):
    pensieve()
    write("film.mp4", bytes(100))
    write("trace.json", '[{"duration_ms": 1000, "bandwidth_kbps": 300}]')
    write("deep.json", "[" * 100_000)
    with pytest.raises(TwinError, match=message):
        load_video(Path(name))


def test_a_stated_segment_length_beats_the_one_that_the_sizes_suggest():
    path = write("sizes.csv", "bytes_600\n" + "255000\n" * 10)  # the encoder filled 85 % of 4 s
    assert (load_video(path).encoding.duration_s, load_video(path, segment_s=4).encoding.duration_s) == (30, 40)
    with pytest.raises(TwinError, match="each value would be taken for it"):
        twin.check({"video": {"files": [path]}, "sweep": {"video.segment_s": [4, 2]}})

"""A job says so when its video is cut short or damaged, and only then."""

import contextlib
import functools
import http.server
import random
import re
import struct
import threading
from pathlib import Path

import pytest
from PIL import Image

from support import models
from support.app import H264, Running, finder, frames_of, lines_in, play, write_config
from support.pipeline import launch, model_stage, nnpipe, only_error, run, succeed
from support.python import outcome_of, python

FRAMES = 200
VIDEO = f"videotestsrc num-buffers={FRAMES} pattern=snow ! video/x-raw,width=64,height=48"
REORDERED = "videoconvert ! video/x-raw,format=I420 ! x264enc bframes=2 key-int-max=10 ! h264parse"
ENCODINGS = {
    "fast.mp4": f"{H264} ! mp4mux faststart=true",
    "fragments.mp4": f"{H264} ! mp4mux fragment-duration=500",
    "clip.mkv": f"{H264} ! matroskamux",
    "clip.webm": "vp8enc deadline=1 keyframe-max-dist=10 ! webmmux",
    "stream.webm": "vp8enc deadline=1 keyframe-max-dist=10 ! webmmux streamable=true",
    "clip.avi": "jpegenc ! avimux",
    "clip.flv": f"{H264} ! flvmux",
    "clip.ts": f"{H264} ! mpegtsmux",
    "clip.ogv": "theoraenc keyframe-force=8 ! oggmux",
    "clip.wmv": "avenc_wmv2 ! asfmux",
    "clip.mpg": f"{H264} ! mpegpsmux",
    "clip.y4m": "y4menc",
}
# Where decodebin puts jpegparse first, as in 1.26, either may refuse a cut photo before we see it.
REFUSED_BY_PARSER = "No valid frames|all streams without buffers|general stream error"


def made(file, encoding=None, video=VIDEO):
    succeed(f"{video} ! {encoding or ENCODINGS[file]} ! filesink location={file}")
    return Path(file)


def cut(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2 + 1])
    return file.name


def damage(file):
    content = bytearray(file.read_bytes())
    length = len(content) // 20
    content[10 * length : 11 * length] = random.Random(1).randbytes(length)
    file.write_bytes(content)


def job(source, status):
    site = {"inputs": {"in": source}, "models": {"m": finder()}, "outputs": {"out": "out.mkv"}}
    return play(**site, results="results.jsonl", status=status).stderr


def through_the_elements(file):
    source = f"filesrc location={file} ! decodebin ! video/x-raw"
    return f"{source} ! {model_stage(models.finder(80, 60), 'std=1')} ! fakesink"


def assert_tells_the_loss(said, kind):
    given = lines_in("results.jsonl")
    assert 0 < given == len(frames_of("out.mkv")) < FRAMES
    assert said.count("error:") == 1
    missing = re.search(rf"is {kind}: about (\d+) of", said)
    assert missing, said
    assert int(missing[1]) == pytest.approx(FRAMES - given, abs=2)


@pytest.mark.parametrize(
    "file",
    ["fast.mp4", "fragments.mp4", "clip.mkv", "clip.webm", "clip.avi", "clip.flv", "clip.wmv"],
)
def test_a_file_that_is_cut_short_says_how_many_frames_are_missing(file):
    assert_tells_the_loss(job(cut(made(file)), 1), "cut short")


@pytest.mark.parametrize("file", ["clip.ts", "stream.webm", "clip.ogv", "clip.mpg"])
def test_a_file_that_states_no_length_says_that_it_is_cut_short(file):
    said = job(cut(made(file)), 1)
    assert f"is cut short: it gave {lines_in('results.jsonl')} frames" in said


@pytest.mark.parametrize(
    "file", ["clip.mkv", "clip.webm", "clip.ts", "fast.mp4", "clip.avi", "clip.ogv", "clip.wmv"]
)
def test_damaged_bytes(file):
    damage(made(file))
    assert_tells_the_loss(job(file, 1), "damaged")


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("fast.mp4", "cut short"),
        ("clip.webm", "cut short"),
        ("clip.mkv", "damaged"),
        ("fast.mp4", "damaged"),
    ],
)
def test_the_elements_post_an_error(file, kind):
    (damage if kind == "damaged" else cut)(made(file))
    missing = re.search(
        rf"{file} is {kind}: about (\d+) of", only_error(through_the_elements(file))
    )
    assert int(missing[1]) == pytest.approx(FRAMES - lines_in("results.jsonl"), abs=2)


@pytest.mark.parametrize("file", ["fragments.mp4", "stream.webm", "clip.ts"])
def test_zeros_after_a_loss_of_power_are_damage_and_padding_is_not(file):
    content = made(file).read_bytes()
    Path(file).write_bytes(content + bytes(4096))
    job(file, 0)
    Path(file).write_bytes(content[: len(content) // 2 + 1].ljust(len(content), b"\0"))
    assert "is damaged" in job(file, 1)


def test_frames_beyond_the_place_where_a_demuxer_stops_are_missed():
    content = bytearray(made("fragments.mp4").read_bytes())
    middle = content.index(b"moof", len(content) // 2)
    content[middle - 4 : middle + 4] = b"\xf1" * 8
    Path("fragments.mp4").write_bytes(content)
    assert "fragments.mp4" in job("fragments.mp4", 1)
    Path("joined.webm").write_bytes(made("stream.webm").read_bytes() * 2)
    assert "is damaged" in job("joined.webm", 1)


def test_raw_video_is_not_taken_for_a_transport_stream():
    Path("grey.raw").write_bytes(b"\x47" * 64 * 48 * 3)
    source = "filesrc location=grey.raw ! rawvideoparse format=gray8 width=64 height=48"
    succeed(f"{source} ! {model_stage(models.finder(80, 60), 'std=1')} ! fakesink")


@contextlib.contextmanager
def web_server():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("file", ["fast.mp4", "clip.mkv"])
def test_on_a_web_server(file, soup_leaks):
    with web_server() as address:
        job(f"{address}/{made(file)}", 0)
        assert_tells_the_loss(job(f"{address}/{cut(Path(file))}", 1), "cut short")


SOUND = "name=mux audiotestsrc num-buffers=500 ! audioconvert ! avenc_aac ! mux. mux."
UNEVEN = f"{VIDEO} ! identity drop-probability=0.4"
PAUSED = (
    "concat name=both adjust-base=false "
    f"{VIDEO} ! both. {VIDEO.replace('snow', 'snow timestamp-offset=60000000000')} ! both. both."
)


@pytest.mark.parametrize(
    ("file", "encoding", "video"),
    [
        *((file, None, VIDEO) for file in ENCODINGS),
        ("long-sound.mp4", f"{REORDERED} ! mp4mux {SOUND}", VIDEO),
        ("long-sound.mkv", f"{REORDERED} ! matroskamux {SOUND}", VIDEO),
        ("uneven.mp4", f"{REORDERED} ! mp4mux", UNEVEN),
        ("uneven.mkv", f"{H264} ! matroskamux", UNEVEN),
        ("paused.mkv", f"{H264} ! matroskamux", PAUSED),
        ("paused.mp4", f"{H264} ! mp4mux", PAUSED),
        ("hidden-frames.webm", "vp8enc auto-alt-ref=true lag-in-frames=16 ! webmmux", VIDEO),
    ],
    ids=lambda value: value if value and " " not in value else "",
)
def test_a_good_file_raises_no_alarm(file, encoding, video):
    play(inputs={"in": made(file, encoding, video).name}, outputs={"out": "fakesink"})
    succeed(through_the_elements(file))


@pytest.mark.parametrize(
    ("file", "muxer"),
    [("fragments.mp4", "mp4mux fragment-duration=500"), ("clip.mpg", "mpegpsmux")],
)
def test_frames_that_a_demuxer_leaves_outside_its_segment_are_processed(file, muxer):
    job(made(file, f"{REORDERED} ! {muxer}").name, 0)
    assert lines_in("results.jsonl") == FRAMES
    succeed(through_the_elements(file))
    assert lines_in("results.jsonl") == FRAMES


LATE_DISPLAY = "fakesink sync=true qos=true ts-offset=-60000000000"


def test_a_late_display_costs_a_file_no_results():
    line = through_the_elements(made("clip.mkv"))
    succeed(line.replace("fakesink", LATE_DISPLAY))
    assert lines_in("results.jsonl") == FRAMES
    beside = line.replace("video/x-raw !", f"tee name=t ! queue ! {LATE_DISPLAY} t. !")
    assert "qos=false" in only_error(beside.replace("queue", "queue max-size-buffers=1"))


@pytest.mark.parametrize("frames", [10, FRAMES - 1])
def test_a_stream_that_an_element_ends_early_has_missed_nothing(frames):
    line = through_the_elements(made("clip.mkv", f"{REORDERED} ! matroskamux"))
    succeed(line.replace("video/x-raw", f"video/x-raw ! identity eos-after={frames}"))
    assert lines_in("results.jsonl") < FRAMES
    for ending in (f"fakesink num-buffers={frames}", f"queue ! fakesink num-buffers={frames}"):
        succeed(f"{line.rpartition('!')[0]} ! {ending}")
        assert frames <= lines_in("results.jsonl") <= FRAMES


def test_the_frames_that_a_damaged_first_keyframe_costs_are_missing():
    video = "-f lavfi -i testsrc=s=256x192:r=10:d=6 -pix_fmt yuv420p -c:v libx264"
    ffmpeg(f"{video} -g 50 -sc_threshold 0 -bf 0 clip.ts")
    content = Path("clip.ts").read_bytes()
    Path("clip.ts").write_bytes(content[: 10 * 188] + content[11 * 188 :])
    missing = int(re.search(r"about (\d+) of \d+ frames are missing", job("clip.ts", 1))[1])
    assert missing == 60 - lines_in("results.jsonl")


def packets_by_frame(file):
    """Of a transport stream as ffmpeg writes it. The first entry has only tables."""
    content, frames = Path(file).read_bytes(), [b""]
    for at in range(0, len(content), 188):
        if content[at + 1 : at + 3] == b"\x41\x00":
            frames.append(b"")
        frames[-1] += content[at : at + 188]
    return frames


TEN_A_GROUP = "-f lavfi -i testsrc=s=256x192:r=10:d=6 -pix_fmt yuv420p -g 10 -sc_threshold 0"


def test_frames_that_a_transport_stream_lacks_are_counted_though_its_demuxer_closes_the_gap():
    ffmpeg(f"{TEN_A_GROUP} -c:v libx264 -bf 0 clip.ts")
    frames = packets_by_frame("clip.ts")
    Path("clip.ts").write_bytes(b"".join(frames[:21] + frames[41:]))
    assert "about 20 of 60 frames are missing" in job("clip.ts", 1)


def test_the_empty_chunks_of_an_avi_file_are_not_counted_as_missing():
    ffmpeg(f"{TEN_A_GROUP} -c:v libx264 -bf 0 clip.mkv")
    ffmpeg("-i clip.mkv -c copy -r 20 -bsf:v h264_mp4toannexb clip.avi")
    assert "of 60 frames are missing" in job(cut(Path("clip.avi")), 1)


@pytest.mark.parametrize("codec", ["libx264 -bf 0", "libx264 -bf 2", "mpeg2video -r 25 -g 10"])
def test_a_video_that_begins_between_keyframes_says_how_many_frames_that_costs(codec):
    ffmpeg(f"{TEN_A_GROUP} -c:v {codec} clip.ts")
    assert "keyframes" not in job("clip.ts", 0)
    frames = packets_by_frame("clip.ts")
    Path("clip.ts").write_bytes(b"".join(frames[4:]))
    wanted = "clip.ts begins between keyframes, so about 7 of its first frames"
    assert wanted in job("clip.ts", 0)
    finished = launch(through_the_elements("clip.ts"))
    assert finished.returncode == 0
    assert wanted in finished.stdout + finished.stderr


def test_the_later_pictures_of_a_file_are_not_left_out_in_silence():
    first, second = (Image.new("RGB", (64, 48), colour) for colour in ("red", "blue"))
    model = models.finder(80, 60)
    first.save("many.png", save_all=True, append_images=[second])
    assert "many.png holds several pictures" in outcome_of("many.png", model, std=1)
    assert "many.png holds several pictures" in only_error(through_the_elements("many.png"))
    first.save("one.png")
    assert len(outcome_of("one.png", model, std=1)) == 1


def test_a_picture_on_a_server_that_is_animated_or_cut_fails_its_job(soup_leaks):
    first, second = (Image.effect_noise((160, 120), 60).convert("RGB") for _ in range(2))
    first.save("many.png", save_all=True, append_images=[second])
    first.save("photo.jpg")
    cut(Path("photo.jpg"))
    with web_server() as address:
        for name, cause in (("many.png", "several pictures"), ("photo.jpg", "error: .*photo.jpg")):
            said = nnpipe(
                "predict", models.finder(80, 60), f"{address}/{name}", "--set=std=1", status=1
            ).stderr
            assert re.search(cause, said), said


def test_frames_that_an_edit_list_hides_are_not_missing():
    content = bytearray(made("edited.mp4", f"{REORDERED} ! mp4mux").read_bytes())
    entry = content.rindex(b"elst") + 12
    length, start = struct.unpack_from(">II", content, entry)
    struct.pack_into(">II", content, entry, length // 2, start + 1500)
    Path("edited.mp4").write_bytes(content)
    job("edited.mp4", 0)
    assert lines_in("results.jsonl") == pytest.approx(FRAMES / 2, abs=2)


def trimmed(file, muxer, first, count):
    """As `ffmpeg -ss -t -c copy` writes it: an edit list hides the frames before the first."""
    content = bytearray(made(file, f"{REORDERED} ! {muxer}").read_bytes())
    entry, stated = content.rindex(b"elst") + 12, content.rindex(b"mvhd") + 20
    length, start = struct.unpack_from(">II", content, entry)
    (ticks,) = struct.unpack_from(">I", content, content.rindex(b"mdhd") + 20)
    struct.pack_into(
        ">II", content, entry, length * count // FRAMES, start + ticks * first // FRAMES
    )
    struct.pack_into(">I", content, stated, length * count // FRAMES)
    Path(file).write_bytes(content)
    return file


@pytest.mark.parametrize(("first", "count"), [(45, 120), (125, 60)])
def test_a_trimmed_file_gives_all_of_its_frames(first, count):
    file = trimmed("trimmed.mp4", "mp4mux faststart=true", first, count)
    job(file, 0)
    assert lines_in("results.jsonl") == pytest.approx(count, abs=1)
    frames = outcome_of(file, models.finder(80, 60), std=1, picture=False)
    assert len(frames) == lines_in("results.jsonl")
    line = through_the_elements(file)
    succeed(line)
    assert lines_in("results.jsonl") == len(frames)

    # Its header then comes in pieces. Later releases of qtdemux need no help.
    finished = launch(line.replace("! decodebin", "blocksize=64 ! queue ! qtdemux ! decodebin"))
    if finished.returncode == 0:
        assert lines_in("results.jsonl") == len(frames)
    else:
        assert "trimmed by an edit list" in finished.stderr


def test_a_last_fragment_whose_header_is_lost_is_missed():
    content = bytearray(made("fragments.mp4").read_bytes())
    header = content.rindex(b"moof") - 4
    content[header - 100 : header + 40] = bytes(140)
    Path("fragments.mp4").write_bytes(content)
    assert "is damaged" in job("fragments.mp4", 1)


def test_a_file_that_lacks_only_its_index_is_whole():
    file = made("clip.mkv")
    file.write_bytes(file.read_bytes()[:-20])
    job(file.name, 0)
    assert lines_in("results.jsonl") == FRAMES


def test_a_job_that_ends_early_by_its_own_wish_has_missed_nothing():
    file = cut(made("clip.mkv"))
    job({"source": file, "frames": 20}, 0)
    outputs = {"out": {"gstreamer": "identity sleep-time=100000 ! fakesink"}}
    site = {"inputs": {"in": file}, "models": {"m": finder()}, "outputs": outputs}
    with Running(**site, results="stopped.jsonl") as app:
        app.wait_for_lines("stopped.jsonl", 3)
        app.stop()


@pytest.mark.parametrize("file", ["text.mp4", "text.png"])
def test_check_notices_a_file_that_is_no_video(file):
    Path(file).write_text("not a video\n" * 50)
    config = write_config(inputs={"in": file}, outputs={"out": "fakesink"})
    assert re.search(f"app.yaml:3: .*{file}", nnpipe("check", config, status=1).stderr)


def test_python_raises_the_same_error():
    file, model = made("clip.mkv"), models.finder(80, 60)
    assert len(outcome_of(file, model, std=1, picture=False)) == FRAMES
    assert re.match(r"clip.mkv is cut short: about \d+ of 200", outcome_of(cut(file), model, std=1))


@pytest.mark.slow
def test_a_job_whose_demuxer_hangs_ends_with_an_error():
    """The GIF demuxer of gst-libav 1.22 never ends. With one that does, every frame is there."""
    pictures = [Image.new("RGB", (64, 48), (8 * level, 0, 0)) for level in range(30)]
    pictures[0].save("clip.gif", save_all=True, append_images=pictures[1:], duration=100)
    config = write_config(inputs={"in": "clip.gif"}, models={"m": finder()}, results="out.jsonl")
    finished = run(["nnpipe", "run", config], timeout=120)
    if lines_in("out.jsonl") < len(pictures) or finished.returncode != 0:
        assert finished.returncode == 1
        assert f"hangs on it after {lines_in('out.jsonl')} frames" in finished.stderr


@pytest.mark.slow
def test_python_does_not_wait_for_ever_for_a_demuxer_that_hangs():
    ffmpeg("-f lavfi -i testsrc=s=64x48:r=10:d=3 clip.gif")
    outcome = outcome_of("clip.gif", models.finder(80, 60), std=1)
    assert len(outcome) == 30 if isinstance(outcome, list) else "hangs on it after" in outcome


@pytest.mark.parametrize("harm", [lambda whole: whole[:300], lambda whole: bytes(len(whole))])
def test_a_damaged_picture_in_a_sequence_is_an_error(harm):
    for number in range(5):
        Image.effect_noise((160, 120), 60).convert("RGB").save(f"{number}.jpg")
    source = "multifilesrc location=%d.jpg caps=image/jpeg,framerate=10/1 ! jpegdec"
    line = f"{source} ! {model_stage(models.finder(80, 60), 'std=1')} ! fakesink"
    succeed(line)
    Path("2.jpg").write_bytes(harm(Path("2.jpg").read_bytes()))
    assert "1 of the 5 pictures" in only_error(line)


def test_a_photo_that_is_cut_short_is_an_error():
    Image.effect_noise((160, 120), 60).convert("RGB").save("photo.jpg")
    finished = launch(through_the_elements(cut(Path("photo.jpg"))))
    assert finished.returncode != 0
    for said in (finished.stderr, outcome_of("photo.jpg", models.finder(80, 60), std=1)):
        assert re.search(f"cut short|{REFUSED_BY_PARSER}", said), said


@pytest.mark.parametrize("name", ["clip.avi", "clip.flv", "fast.mp4"])
def test_the_second_of_two_joined_files_is_not_left_out_in_silence(name):
    file = made(name)
    file.write_bytes(file.read_bytes() * 2)
    assert name in job(name, status=1)


@pytest.mark.parametrize("after", [0, 2])
def test_half_a_picture_in_a_bare_mjpeg_file_is_reported(after):
    picture = made("one.jpg", "jpegenc", VIDEO.replace(str(FRAMES), "1")).read_bytes()
    Path("clip.mjpg").write_bytes(picture * 3)
    job("clip.mjpg", status=0)
    Path("clip.mjpg").write_bytes(picture * 2 + picture[:-200] + picture * after)
    assert re.search("clip.mjpg is (cut short|damaged)", job("clip.mjpg", status=1))


def test_joined_jpegs_are_not_taken_for_one_photo_and_a_photo_with_a_preview_is():
    picture = made("one.jpg", "jpegenc", VIDEO.replace(str(FRAMES), "1")).read_bytes()
    Path("joined.jpg").write_bytes(picture * 3)
    assert "joined.jpg: this holds several pictures" in job("joined.jpg", status=1)
    Path("phone.jpg").write_bytes(picture[:2] + b"\xff\xe2\0\6MPF\0" + picture[2:] + picture)
    job("phone.jpg", status=0)


def ffmpeg(arguments):
    assert run(["ffmpeg", "-v", "error", *arguments.split()]).returncode == 0


@pytest.mark.parametrize("tables", [15, 16])
def test_joined_transport_streams_with_different_pids_are_read_whole_or_fail(tables):
    """After 16 tables the counter of the second file's first one fits, and tsdemux skips it."""
    frames = 5 * tables
    clip = f"-f lavfi -i testsrc=s=64x48:r=25 -frames:v {frames} -pix_fmt yuv420p -c:v libx264"
    clip += " -g 5 -sc_threshold 0 -pat_period 100"
    ffmpeg(f"{clip} first.ts")
    ffmpeg(f"{clip} -mpegts_start_pid 0x200 -output_ts_offset {frames / 25} second.ts")
    Path("joined.ts").write_bytes(Path("first.ts").read_bytes() + Path("second.ts").read_bytes())

    finished = nnpipe(
        "predict",
        models.finder(80, 60),
        "joined.ts",
        "--set=std=1",
        "--results=r.jsonl",
        status=(0, 1),
    )
    outcome = outcome_of("joined.ts", models.finder(80, 60), std=1)
    if finished.returncode == 0 or tables == 15:
        assert lines_in("r.jsonl") == len(outcome) == 2 * frames
    else:
        assert "joined.ts is damaged" in finished.stderr
        assert "joined.ts is damaged" in outcome
        assert "joined.ts is damaged" in launch(through_the_elements("joined.ts")).stderr


@pytest.mark.parametrize("name", ["two.mkv", "two.mp4", "two.ts"])
def test_of_two_video_tracks_the_first_is_read_and_the_second_is_named(name):
    tracks = "-f lavfi -i testsrc=d=1:s=64x48:r=25 -f lavfi -i testsrc=d=3:s=64x48:r=25"
    ffmpeg(f"{tracks} -map 0 -map 1 -pix_fmt yuv420p -c:v libx264 {name}")
    assert f"{name} has 2 video tracks" in job(name, status=0)
    assert lines_in("results.jsonl") == 25
    model = str(models.finder(80, 60))
    said = python(f"import nnpipe; print(len(list(nnpipe.run({name!r}, {model!r}, std=1))))")
    assert said.stdout == "25\n"
    assert f"{name} has 2 video tracks" in said.stderr
    succeed(through_the_elements(name))

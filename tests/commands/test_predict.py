"""`nnpipe predict`. What it writes is read back with FFmpeg."""

import contextlib
import csv
import functools
import http.server
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import models
from support.app import (
    H264,
    HEADLESS,
    PATIENCE,
    frames_of,
    free_port,
    lines_in,
    moving_square,
    picture_in,
    rtsp_server,
    square_at,
    write_clip,
)
from support.pipeline import assert_mentions, nnpipe, preloaded, read_results, run

MP4 = f"{H264} ! mp4mux"


def arguments_of(*arguments):
    return ["predict", models.finder(80, 60), *arguments, "--set", "std=1"]


def predict(*arguments, status=0):
    finished = nnpipe(*arguments_of(*arguments), status=status, env=HEADLESS)
    assert "CRITICAL" not in finished.stderr
    return finished


def ffmpeg(line):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *line.split()])


def probe(file, stream, entries):
    command = ["ffprobe", "-v", "error", "-of", "json", "-select_streams", stream]
    found = json.loads(subprocess.check_output([*command, "-show_entries", entries, file]))
    return found[entries.split("=")[0] + "s"]


def frame_times(file):
    return [float(frame["pts_time"]) for frame in probe(file, "v", "frame=pts_time")]


def beep_time(file, track=0):
    """When its sound first gets loud."""
    raw = ffmpeg(
        f"-copyts -i {file} -map 0:a:{track} -af aresample=8000:first_pts=0 -ac 1 -f s16le -"
    )
    return np.argmax(np.abs(np.frombuffer(raw, np.int16)) > 1000) / 8000


def write_talkie(file, codecs, tracks=1):
    """Three seconds, with a beep from the second on."""
    sound = "-f lavfi -i sine=r=48000:d=2,adelay=1000"
    maps = "-map 0 " + "-map 1 " * tracks
    ffmpeg(f"-f lavfi -i testsrc2=s=160x120:r=10:d=3 {sound} {maps} {codecs} {file}")
    return file


def write_pictures(*files):
    for index, file in enumerate(files):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(moving_square(index)[:, : 160 - index]).save(file)


def files_in(folder):
    return sorted(
        str(file.relative_to(folder)) for file in Path(folder).rglob("*") if file.is_file()
    )


def is_drawn_on(picture):
    return np.ptp(picture.astype(int), axis=2).max() > 100


@contextlib.contextmanager
def web_server():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=os.getcwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_video_gives_an_annotated_copy_under_a_new_name_and_a_table():
    write_clip("clip.mp4", MP4)
    said = predict("clip.mp4", "--results", "found.csv", "--set", "track=true").stdout
    assert_mentions(said, "10 frames", "class 1: 10 detections", "1 track", "--set labels=")
    assert "clip-annotated.mp4" in said
    assert [is_drawn_on(frame) for frame in frames_of("clip-annotated.mp4")] == [True] * 10
    with open("found.csv", newline="") as table:
        boxes = [
            [float(row[side]) for side in ("x1", "y1", "x2", "y2")] for row in csv.DictReader(table)
        ]
    assert boxes == [square_at(index) for index in range(10)]

    said = predict("clip.mp4", "--set", "labels=no,square").stdout
    assert_mentions(said, "square: 10 detections", "clip-annotated-2.mp4")
    assert "--set labels=" not in said


@pytest.mark.parametrize(
    ("source", "codecs", "output", "codec"),
    [
        ("in.mp4", "-c:a aac", "out.mp4", "aac"),
        ("in.mov", "-c:a pcm_s16le", "out.mp4", "aac"),
        ("in.mp4", "-c:a aac", "out.webm", "opus"),
        ("in.ts", "-c:v libx264 -c:a aac", "out.mkv", "aac"),
        ("in.mkv", "-c:a libvorbis", "out.mkv", "vorbis"),
        ("in.webm", "-c:v libvpx -c:a libopus", "out.mov", "opus"),
        ("in.avi", "-c:a libmp3lame", "out.mp4", "mp3"),
        ("in.mkv", "-c:a ac3", "out.mp4", "ac3"),
    ],
)
def test_every_sound_track_is_kept_in_step(source, codecs, output, codec):
    predict(write_talkie(source, codecs, tracks=2), "-o", output)
    assert [one["codec_name"] for one in probe(output, "a", "stream=codec_name")] == [codec] * 2
    assert len(frame_times(output)) == 30
    for track in range(2):
        assert beep_time(output, track) - frame_times(output)[0] == pytest.approx(1, abs=0.06)


def test_the_last_frame_of_a_video_with_no_frame_rate_is_shown():
    ffmpeg("-f lavfi -i testsrc=s=64x48:r=10:d=2 -pix_fmt yuvj420p -f mjpeg in.mjpeg")
    predict("in.mjpeg", "-o", "out.mp4")
    flags = [packet["flags"] for packet in probe("out.mp4", "v", "packet=flags")]
    assert len(flags) == 20
    assert "D" not in "".join(flags)


def test_the_sound_ends_with_a_video_that_is_ended_early():
    predict(write_talkie("in.mp4", "-c:a aac"), "-o", "out.mp4", "--set", "frames=15")
    assert float(probe("out.mp4", "a", "stream=duration")[0]["duration"]) == pytest.approx(
        1.5, abs=0.2
    )


def test_a_clip_that_was_trimmed_without_encoding_keeps_all_of_its_sound():
    ffmpeg(f"-ss 0.8 -i {write_talkie('whole.mp4', '-c:a aac')} -c copy in.mp4")
    predict("in.mp4", "-o", "out.mp4")
    assert len(frame_times("out.mp4")) == len(frame_times("in.mp4")) == 22
    assert beep_time("out.mp4") == pytest.approx(0.2, abs=0.06)
    (sound,) = probe("out.mp4", "a", "stream=duration")
    assert float(sound["duration"]) == pytest.approx(2.2, abs=0.1)


@pytest.mark.parametrize("kept", ["not(between(n,5,11))", "lt(n,10)+not(mod(n,5))"])
def test_uneven_timestamps_are_kept(kept):
    source = "-f lavfi -i testsrc2=s=160x120:r=30000/1001:d=1"
    ffmpeg(f"{source} -vf select='{kept}' -vsync vfr -bf 0 in.mp4")
    predict("in.mp4", "-o", "out.mp4")
    assert frame_times("out.mp4") == pytest.approx(frame_times("in.mp4"), abs=0.001)


def test_a_picture_of_another_format_is_turned_upright_or_refused():
    turned, tags = Image.fromarray(moving_square(1)).transpose(Image.ROTATE_90), Image.Exif()
    tags[274] = 6
    for name in ("in.webp", "in.tiff"):
        turned.save(name, exif=tags)
    predict("in.webp", "--results", "results.jsonl")
    assert read_results()[0]["detections"][0]["box"] == square_at(1)
    assert picture_in("in-annotated.jpg").shape == (120, 160, 3)
    assert "stored turned" in predict("in.tiff", status=1).stderr


def test_videos_without_their_index_fail_at_once_and_do_not_pass_for_hangs():
    whole = Path(write_talkie("whole.mp4", "-c:a aac")).read_bytes()
    for number in range(8):
        Path(f"cut{number}.mp4").write_bytes(whole[: len(whole) // 2])
    said = predict("cut*.mp4", status=1).stderr
    assert (said.count("cannot be played"), "30 s" in said) == (8, False), said


@pytest.mark.parametrize("quality", [20, 28])
def test_the_copy_is_about_as_large_and_as_good(quality):
    ffmpeg(f"-f lavfi -i testsrc2=s=320x240:r=25:d=8 -crf {quality} in.mp4")
    predict("in.mp4", "-o", "out.mp4", "--set", "draw=false")
    assert 0.6 < os.path.getsize("out.mp4") / os.path.getsize("in.mp4") < 1.6
    error = np.mean((np.float32(frames_of("out.mp4")) - frames_of("in.mp4")) ** 2)
    assert 10 * np.log10(255**2 / error) > 33


def test_a_folder_goes_on_after_a_bad_picture_and_names_the_others():
    names = ["2.png", "10.JPG", 'a "b"\u202f%d #.png', "z.bmp"]
    write_pictures(*(f"in/{name}" for name in names))
    Path("in/5.jpg").write_bytes(b"\xff\xd8 cut")
    Path("in/notes.txt").touch()
    finished = predict("in", "--results", "results.jsonl", status=1)
    assert_mentions(finished.stderr, "in/5.jpg", "1 of its 5 pictures", "notes.txt")
    assert_mentions(finished.stdout, "4 pictures", "in-annotated/")

    frames = read_results()
    assert [frame["picture"] for frame in frames] == [f"in/{name}" for name in names]
    assert [frame["detections"][0]["box"] for frame in frames] == [square_at(i) for i in range(4)]
    for index, name in enumerate([*names[:3], "z.bmp.png"]):
        picture = picture_in(f"in-annotated/{name}")
        assert (picture.shape, is_drawn_on(picture)) == ((120, 160 - index, 3), True)

    predict(f"in/{names[2]}", "-o", "one.jpg")
    assert picture_in("one.jpg").shape == (120, 158, 3)


def test_pictures_that_would_get_one_name_are_both_named():
    write_pictures("in/a.bmp", "in/a.bmp.png")
    assert_mentions(predict("in", status=1).stderr, "a.bmp and a.bmp.png", "Rename")


def test_files_of_one_name_keep_apart_and_share_one_results_file():
    write_pictures("a/x.png", "b/deep/x.png")
    shutil.copy(write_clip("a/clip.mp4", MP4), "b/clip.mp4")
    Path("bad.mp4").write_text("no video")
    Path("results.jsonl").write_text("old\n")
    sources = ["a", "bad.mp4", "b/**/*"]
    finished = predict(*sources, "-o", "out", "--results", "results.jsonl", status=1)
    assert_mentions(finished.stderr, "bad.mp4 cannot be played", "1 of the 4 sources")
    assert files_in("out") == ["a/x.png", "b/deep/x.png", "clip-2.mp4", "clip.mp4"]
    streams = [frame["stream"] for frame in read_results()]
    assert streams == ["pictures"] * 2 + ["a/clip.mp4"] * 10 + ["b/clip.mp4"] * 10


@pytest.mark.parametrize(
    "arguments",
    [
        "clip.mp4 -o clip.mp4",
        "clip.mp4 -o .",
        "clip.mp4 -o hard.mp4",
        "clip.mp4 -o soft.mp4",
        "in clip.mp4 --results in/a.png",
        "in -o in/",
        "in -o in/%d.png",
        "in/a.png -o ./in/a.png",
        "clip.mp4 --results finder.onnx",
    ],
)
def test_it_never_replaces_what_it_reads(arguments):
    write_pictures("in/a.png", "in/1.png")
    os.link(write_clip("clip.mp4", MP4), "hard.mp4")
    os.symlink("clip.mp4", "soft.mp4")
    files = [Path(name) for name in ("clip.mp4", "in/a.png", "in/1.png", models.finder(80, 60))]
    before = [file.read_bytes() for file in files]
    said = predict(*arguments.split(), status=1).stderr
    assert "would be replaced" in said or "would overwrite" in said
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clip.mp5", "no such file"),
        ("*.avi", "no pictures or videos"),
        ("clip.mp4 -o out.avi", "End it in .mp4"),
        ("clip.mp4 -o out.jpg", "%06d.jpg"),
        ("clip.mp4 in -o out.mp4", "Name a folder"),
        ("in -o out.png", "Name a folder"),
        ("clip.mp4 in --set treshold=1", "Did you mean 'threshold'"),
        ("clip.mp4 in --set threshold=2", "threshold"),
        ("clip.mp4 --set label-format={nope}", "no field {nope}"),
        ("clip.mp4 --set conf=0.5", "Did you mean 'threshold'?"),
        ("clip.mp4 -o window", "no desktop"),
        ("/dev/video251", "/dev/video251 cannot be played"),
    ],
)
def test_a_mistake_gets_one_error_and_loses_nothing(arguments, cause):
    write_pictures("in/a.png", "in/b.png")
    write_clip("clip.mp4", MP4)
    Path("results.jsonl").write_text("old\n")
    said = predict(*arguments.split(), "--results", "results.jsonl", status=1).stderr
    assert (said.count("nnpipe: error:"), cause in said) == (1, True), said
    assert Path("results.jsonl").read_text() == "old\n"
    assert not list(Path().glob("*annotated*"))


def test_the_printed_config_and_its_pipeline_do_the_same():
    write_talkie("in.mp4", "-c:a aac")
    settings = ["zones={a: [[0,0],[1,0],[1,1]]}", "tags=site=a: b", "label_format={label} #{id}"]
    arguments = ["in.mp4", "-o", "out.mp4", "--results", "results.jsonl"]
    arguments += [word for setting in settings for word in ("--set", setting)]
    Path("app.yaml").write_text(predict(*arguments, "--print-config").stdout)
    assert not Path("out.mp4").exists()

    def outcome():
        found = [(frame["detections"], frame["tags"]) for frame in read_results()]
        made = found, np.array(frames_of("out.mp4")).tobytes(), round(beep_time("out.mp4"), 2)
        Path("out.mp4").unlink()
        return made

    predict(*arguments)
    wanted = outcome()
    nnpipe("run", "app.yaml")
    assert outcome() == wanted
    line = nnpipe("run", "app.yaml", "--print-pipeline").stdout
    assert run(["sh", "-c", line], preloaded()).returncode == 0
    assert outcome()[::2] == wanted[::2]


@pytest.mark.usefixtures("soup_leaks")
def test_a_url_of_a_video_or_a_picture_ends_by_itself():
    write_pictures("photo.jpg")
    write_talkie("talk.mkv", "-c:a aac")
    with web_server() as site:
        predict(
            f"{site}/talk.mkv?a=1", f"{site}/photo.jpg", "-o", "out/", "--results", "results.jsonl"
        )
        assert "cannot be played" in predict(f"{site}/absent.jpg", status=1).stderr
    assert len(read_results()) == 31
    assert is_drawn_on(picture_in("out/photo.jpg"))
    assert beep_time("out/talk.mkv") == pytest.approx(1, abs=0.06)


def test_a_camera_runs_until_it_is_stopped():
    port = free_port()
    address = f"rtsp://user:secret@127.0.0.1:{port}/live"
    assert "secret" not in predict(address, status=1).stderr
    command = ["nnpipe", *arguments_of(address, "--results", "results.jsonl")]
    with (
        rtsp_server(port, "h264", "user", "secret"),
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
    ):
        deadline = time.monotonic() + PATIENCE
        while (
            lines_in("results.jsonl") < 10
            and process.poll() is None
            and time.monotonic() < deadline
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=PATIENCE)[0]
    assert (process.returncode, "live-annotated.mp4" in said) == (0, True)
    assert len(frames_of("live-annotated.mp4")) >= 5
    assert "secret" not in said + Path("results.jsonl").read_text()


def test_a_shorter_run_leaves_none_of_the_numbered_pictures_of_a_longer_one():
    predict(write_clip("clip.mp4", MP4), "-o", "out/%02d.jpg")
    Path("out/99.jpg").write_text("not ours")
    predict("clip.mp4", "-o", "out/%02d.jpg", "--set", "frames=2", "--set", "blur=all")
    assert files_in("out") == ["00.jpg", "01.jpg", "99.jpg"]


def test_a_setting_that_is_given_twice_is_refused():
    twice = ("--set", "blur=1", "--set", "blur=0")
    said = predict(write_clip("clip.mp4", MP4), "-o", "out.mp4", *twice, status=1).stderr
    assert_mentions(said, "--set blur", "given already")
    assert not Path("out.mp4").exists()


def test_counts_go_on_only_in_a_counts_file():
    def crossings(*more):
        line = "lines={gate: [[60, 120], [60, 0]]}"
        predict("clip.mp4", "-o", "none", "--results", "results.jsonl", "--set", line, *more)
        return sum(read_results()[-1]["lines"][0]["crossings"].values())

    write_clip("clip.mp4", MP4)
    assert [crossings(), crossings()] == [1, 1]
    assert [crossings("--set", "counts-file=kept.json") for _ in range(2)] == [1, 2]


@pytest.mark.parametrize("name", ["many.png", "many.tiff", "many.webp"])
def test_a_file_with_several_pictures_is_refused(name):
    first, second = (Image.fromarray(moving_square(place)) for place in (1, 5))
    first.save(name, save_all=True, append_images=[second])
    assert_mentions(predict(name, "-o", "none", status=1).stderr, name, "several pictures")


@pytest.mark.parametrize("option", ["--results=/dev/stdout", "--set=results=/dev/fd/1"])
def test_standard_output_under_another_name_has_only_whole_results(option):
    command = ["nnpipe", *arguments_of(write_clip("clip.mp4", MP4), "-o", "none", option)]
    with open("results.jsonl", "w") as file:
        subprocess.run(command, stdout=file, check=True, timeout=PATIENCE)
    assert [result["frame"] for result in read_results()] == list(range(10))


def test_save_takes_a_mapping():
    line, save = "lines={gate: [[60, 120], [60, 0]]}", "save={folder: kept, clip: true}"
    predict(write_clip("clip.mp4", MP4), "-o", "none", "--set", line, "--set", save)
    assert sorted(file.suffix for file in Path("kept").glob("*/*")) == [".jpg", ".mp4"]


@pytest.mark.parametrize("gray", ["gray", "gray16le"])
def test_a_gray_video_stays_gray(gray):
    ffmpeg(f"-f lavfi -i testsrc=s=160x120:d=0.2 -pix_fmt {gray} -c:v ffv1 in.mkv")
    predict("in.mkv", "-o", "out.mp4", "--set", "draw=false")
    assert np.ptp(frames_of("out.mp4")[0], axis=2).max() < 4

"""A camera that sends MJPEG over HTTP is endless, though GStreamer does not call it live."""

import contextlib
import http.server
import threading

import cv2
import pytest

from support import models
from support.app import lines_in, moving_square
from support.pipeline import model_stage, succeed
from support.python import python


class Camera(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        picture = cv2.imencode(".jpg", moving_square(2))[1].tobytes()
        heading = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
        with contextlib.suppress(OSError):
            while not self.server.closing.wait(0.02):
                self.wfile.write(heading.encode() + picture + b"\r\n")


@pytest.fixture
def camera(soup_leaks):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/video"
        server.closing.set()
        server.shutdown()


def test_the_elements_add_to_its_results(camera):
    source = f"souphttpsrc location={camera} ! multipartdemux ! jpegdec ! identity eos-after=4"
    line = f"{source} ! {model_stage(models.finder(80, 60), 'std=1')} ! fakesink"
    succeed(line)
    first = lines_in("results.jsonl")
    succeed(line)
    assert lines_in("results.jsonl") == 2 * first > 0


def test_python_drops_its_frames_while_the_loop_is_busy(camera):
    program = f"""
import nnpipe, time
frames = nnpipe.run({camera!r}, {str(models.finder(80, 60))!r}, std=1, results="results.jsonl")
first = next(frames)
while len(open("results.jsonl").readlines()) < first.number + 20:
    time.sleep(0.05)
print(next(frames).number - first.number)
"""
    assert int(python(program).stdout) > 10

"""Cameras on loopback. It needs Debian's Python.

rtsp_server.py PORT CODEC [USER PASSWORD]   one, as /live
rtsp_server.py PORT FILES NAME...           several, which note each request to play in plays.txt
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

VIDEO = "videotestsrc is-live=true pattern=white ! video/x-raw,format=I420,width=160,height=120"
CODECS = {
    "h264": "x264enc tune=zerolatency key-int-max=15 ! rtph264pay config-interval=-1",
    "jpeg": "jpegenc ! rtpjpegpay",
}
SOUND = "audiotestsrc is-live=true ! alawenc ! rtppcmapay"


def require_password(server, factory, user, password):
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    guard = GstRtspServer.RTSPAuth()
    guard.add_basic(GstRtspServer.RTSPAuth.make_basic(user, password), token)
    server.set_auth(guard)
    permissions = GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("viewer", permission, True)
    factory.set_permissions(permissions)


def add_camera(server, name, line):
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(f"( {line} )")
    server.get_mount_points().add_factory(f"/{name}", factory)
    return factory


def note_play(_, context):
    with open("plays.txt", "a") as file:
        print(context.uri.abspath.strip("/"), file=file)


def main(port, source, *more):
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    if source in CODECS:
        factory = add_camera(
            server, "live", f"{SOUND} name=pay0 {VIDEO} ! {CODECS[source]} name=pay1"
        )
        if more:
            require_password(server, factory, *more)
    else:
        pictures = f"multifilesrc location={source} loop=true caps=image/jpeg,framerate=15/1"
        line = f"{pictures} ! jpegdec ! {CODECS['h264']}"
        if source.endswith(".mp4"):
            line = f"filesrc location={source} ! qtdemux ! rtph264pay config-interval=-1"
        if source.endswith(".mkv"):
            line = (
                f"filesrc location={source} ! matroskademux name=file "
                "file.audio_0 ! queue ! aacparse ! rtpmp4gpay pt=97 name=pay1 "
                "file.video_0 ! queue ! h264parse ! rtph264pay config-interval=-1"
            )
        for name in more:
            add_camera(server, name, f"{line} name=pay0")
        server.connect(
            "client-connected", lambda _, client: client.connect("play-request", note_play)
        )
    if not server.attach(None):
        sys.exit(f"cannot listen on port {port}")
    print("listening", flush=True)
    GLib.MainLoop().run()


main(*sys.argv[1:])

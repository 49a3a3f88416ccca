"""A camera on loopback: rtsp_server.py PORT CODEC [USER PASSWORD]. It needs Debian's Python."""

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


def main(port, codec, *credentials):
    Gst.init(None)
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(f"( {SOUND} name=pay0 {VIDEO} ! {CODECS[codec]} name=pay1 )")
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    server.get_mount_points().add_factory("/live", factory)
    if credentials:
        require_password(server, factory, *credentials)
    if not server.attach(None):
        sys.exit(f"cannot listen on port {port}")
    print("listening", flush=True)
    GLib.MainLoop().run()


main(*sys.argv[1:])

"""A minimal Debian in the folder `debian`, in which commands run with an empty environment."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from support.pipeline import run
from support.places import ROOT

RELEASES = ("bookworm", "trixie")
# What a machine may need to reach its package mirrors.
MIRROR_FILES = ("/etc/pip.conf", "/etc/ssl/certs/ca-certificates.crt")


def own_release():
    return platform.freedesktop_os_release().get("VERSION_CODENAME")


def check(*command, env=None):
    finished = run(list(map(str, command)), env, timeout=7200)
    assert finished.returncode == 0, finished.stdout[-3000:] + finished.stderr[-3000:]
    return finished.stdout


def inside(*command):
    """The worker and the runtimes read /proc, which is mounted for this command alone."""
    mounts = 'mount -t proc proc debian/proc && mount --rbind /dev debian/dev && exec "$@"'
    return check(
        "unshare", "--mount", "sh", "-c", mounts, "sh", "chroot", "debian", "env", "-i", *command
    )


def apt(*arguments):
    inside(
        "PATH=/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", *arguments
    )


def make_debian(release):
    if os.geteuid() != 0:
        pytest.skip("needs root, for a chroot")
    check("mmdebstrap", "--quiet", "--variant=apt", "--include=ca-certificates", release, "debian")
    Path("debian/etc/hosts").write_text("127.0.0.1 localhost\n")
    for file in filter(os.path.exists, MIRROR_FILES):
        shutil.copy(file, "debian" + file)


def copy_checkout():
    """As /checkout, with nothing that is built or downloaded."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            Path("debian/checkout", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path("debian/checkout", name))
    check("git", "init", "--quiet", "debian/checkout")


def in_checkout(line, *variables):
    """Returns all that the shell line printed."""
    usual = ("PATH=/usr/sbin:/usr/bin", "HOME=/root", "LANG=C.UTF-8")
    return inside(*usual, *variables, "sh", "-c", f"cd /checkout && {line} 2>&1")

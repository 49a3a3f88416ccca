"""A virtual machine that sees the host's files, and runs guest.sh from the current folder."""

import lzma
import shutil
import subprocess
from pathlib import Path

from support.places import ROOT

FOR_THE_HOSTS_FILES = {"virtio_pci": "", "9pnet_virtio": "", "9p": ""}


def make_initramfs(kernel, modules):
    """`kernel` is an unpacked Debian package, and `modules` has the options of each."""
    (release,) = (path.name for path in (kernel / "lib" / "modules").iterdir())
    subprocess.run(["/sbin/depmod", "-b", kernel, release], check=True)
    for folder in ("bin", "modules"):
        Path("initramfs", folder).mkdir(parents=True)
    shutil.copy("/bin/busybox", "initramfs/bin")
    shutil.copy(ROOT / "tests/system/guest-init", "initramfs/init")

    order = {}
    for module, options in (FOR_THE_HOSTS_FILES | modules).items():
        query = ["/sbin/modprobe", "-d", kernel, "-S", release, "--show-depends", module]
        for line in subprocess.check_output(query, text=True).splitlines():
            if line.startswith("insmod"):
                file = Path(line.split()[1])
                name = file.name.removesuffix(".xz")
                content = file.read_bytes()
                content = content if name == file.name else lzma.decompress(content)
                Path("initramfs/modules", name).write_bytes(content)
                order.setdefault(name, options if name == f"{module}.ko" else "")
    Path("initramfs/modules/order").write_text("".join(f"{m} {o}\n" for m, o in order.items()))
    archive = "find . | cpio --quiet -o -H newc > ../initramfs.cpio"
    subprocess.run(archive, shell=True, cwd="initramfs", check=True)
    return kernel / "boot" / f"vmlinuz-{release}"


def link_plugins(names):
    """A registry scan of every plugin would take minutes under emulation."""
    query = ["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"]
    installed = Path(subprocess.check_output(query, text=True).strip())
    Path("plugins").mkdir()
    for name in f"app coreelements video4linux2 {names}".split():
        Path(f"plugins/libgst{name}.so").symlink_to(installed / f"libgst{name}.so")


def boot(kernel, *devices):
    share = "local,security_model=none,multidevs=remap"
    # AVX2 is slower under emulation than the older vector units.
    command = [
        *("qemu-system-x86_64", "-cpu", "Westmere", "-smp", "2", "-m", "1536", "-no-reboot"),
        *("-nic", "none", "-display", "none", "-vga", "none", *devices),
        *("-kernel", kernel, "-initrd", "initramfs.cpio"),
        *("-append", "console=ttyS0 quiet panic=-1"),
        *("-serial", "file:console.log", "-monitor", "stdio"),
        *("-virtfs", f"{share},path=/,mount_tag=host,readonly=on"),
        *("-virtfs", f"{share},path={Path.cwd()},mount_tag=exchange"),
    ]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)

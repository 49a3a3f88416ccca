# shellcheck shell=bash
# The builds for other platforms that the slow suites run. Source setup.sh first.
# shellcheck disable=SC2034,SC2154

newer_gstreamer=1.28.3

build_for_newer_gstreamer() {
    local prefix=$deps/gstreamer-$newer_gstreamer
    if [[ ! -e $prefix/complete ]]; then
        command -v micromamba >/dev/null || return 0
        say "Getting GStreamer $newer_gstreamer from conda-forge"
        rm -rf "$prefix"
        quietly micromamba create --yes --channel conda-forge --prefix "$prefix" \
            {gstreamer,gst-plugins-{base,good,bad}}="$newer_gstreamer"
        touch "$prefix/complete"
    fi
    local build=$root/build-newer targets=(gst/libgstnnpipe.so worker/nnpipe-worker
        tests/elements/elements_test)
    build_project "${instrumented[@]}" -Dwerror=true -Dtests=enabled -Danalytics=enabled \
        -Dtools=disabled -Dpango=disabled -Dintrospection=disabled \
        "-Dpkg_config_path=$prefix/lib/pkgconfig"
}

need_arm64_sysroot() {
    local packages=(libstdc++-12-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools
        gstreamer1.0-plugins-good libflatbuffers-dev libfmt-dev libhwy-dev libminizip-dev
        libopencv-imgproc-dev libprotozero-dev libyaml-cpp-dev nlohmann-json3-dev libgmock-dev)
    local core link
    [[ -d $deps/arm64 ]] && return
    # shellcheck source=scripts/lib/runtimes/onnxruntime.sh
    source "$root/scripts/lib/runtimes/onnxruntime.sh"
    say "Getting Debian's libraries and ONNX Runtime for arm64"
    download_wheel "onnxruntime==$onnxruntime_version" manylinux_2_28_aarch64 \
        "${onnxruntime_checksums[aarch64]}"
    quietly mmdebstrap --variant=extract --architectures=arm64 --include="${packages[*]}" \
        --skip=check/qemu bookworm "$scratch/root"
    unzip -p "$scratch"/*.whl '*/libonnxruntime.so.*' >"$scratch/root/libonnxruntime.so"

    # An absolute link would lead to this machine's library.
    while read -r link; do
        ln -sfnr "$scratch/root$(readlink "$link")" "$link"
    done < <(find "$scratch/root/usr/lib" -type l -lname '/*')
    # The emulator shows the host's processor here, at which ONNX Runtime crashes.
    mkdir -p "$scratch/root/proc"
    for ((core = 0; core < $(nproc --all); core++)); do
        printf '%s\t: %s\n' processor "$core" BogoMIPS 108.00 Features 'fp asimd evtstrm crc32 cpuid' \
            'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd08 'CPU revision' 3
        echo
    done >"$scratch/root/proc/cpuinfo"
    mv "$scratch/root" "$deps/arm64"
    rm -rf "$scratch"
}

build_for_arm64() {
    [[ $(uname -m) == x86_64 ]] || return 0
    need_arm64_sysroot
    local sysroot=$deps/arm64 libraries=$deps/arm64/usr/lib/aarch64-linux-gnu
    cat >"$deps/arm64.ini" <<END
[binaries]
c = ['ccache', 'aarch64-linux-gnu-gcc', '--sysroot=$sysroot']
cpp = ['ccache', 'aarch64-linux-gnu-g++', '--sysroot=$sysroot']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '$sysroot'
pkg_config_libdir = ['$libraries/pkgconfig', '$sysroot/usr/share/pkgconfig']

[built-in options]
cpp_link_args = ['-Wl,-rpath-link,$libraries/blas:$libraries/lapack']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
    local build=$root/build-arm64 targets=(gst/libgstnnpipe.so worker/nnpipe-worker
        lib/backends/libnnpipe-backend-onnxruntime.so tests/{blend,preproc,scan}_test)
    build_project --cross-file "$deps/arm64.ini" -Dwerror=true \
        -Dtests=enabled -Dbenchmarks=disabled -Dtools=disabled -Dpango=disabled
}

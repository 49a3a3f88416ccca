# shellcheck shell=bash
# What the tests, the benchmarks and the linters need beyond a build. Source setup.sh first.
# shellcheck disable=SC2154

# shellcheck source=scripts/lib/services.sh
source "$root/scripts/lib/services.sh"

test_packages=(
    gir1.2-gst-rtsp-server-1.0 gir1.2-gstreamer-1.0 libgmock-dev libgtest-dev libyuv-dev locales
    python3-gi python3-numpy ffmpeg
)

# Optimising instrumented code takes longer than it saves.
instrumented=(-Db_lundef=false -Doptimization=0 -Dbenchmarks=disabled)

# The tests ask whether a maker's header exists, which is no dependency that Ninja sees.
headers_changed() {
    rm -f "$build"/tests/backends/vendor_api_test.p/*.o
}

need_test_dependencies() {
    need_packages "${build_packages[@]}" "${test_packages[@]}"
    need_analytics
    need_runtimes
    each_runtime _for_tests
    need_test_services
    need_python_packages "$root/tests/requirements.txt"
}

# Warnings are errors only in CI. Elsewhere a newer compiler's must not stop the tests, and the flag
# would keep ccache from using what scripts/demo has compiled.
test_options=("-Dwerror=${NNPIPE_WERROR:-false}" -Dtests=enabled -Dbenchmarks=enabled
    "-Dvendor_headers=$deps/include")

# Takes further options for Meson.
prepare_tests() {
    need_test_dependencies
    build_project "${test_options[@]}" "$@"
}

build_for_thread_sanitizer() {
    # shellcheck disable=SC2034
    local build=$root/build-threads targets=(gst/libgstnnpipe.so worker/nnpipe-worker
        tests/elements/elements_test tests/elements/libglib-locks.so tests/outbox_test
        tests/publish_test tests/line_writer_test lib/publish/brokers/libnnpipe-publisher-mqtt.so
        tools/nnpipe)
    build_project -Dtests=enabled "${instrumented[@]}" -Db_sanitize=thread -Dcpp_args=-g1
}

need_slow_suites() {
    local architecture kernel
    architecture=$(dpkg --print-architecture)
    need_packages busybox-static cpio git kmod mmdebstrap
    each_runtime _for_slow_tests
    need_slow_services
    need_python_packages "$root/tests/models/exporters-requirements.txt" exporters-venv
    need_python_packages "$root/tests/text/ocr-requirements.txt" ocr-venv
    [[ $architecture == amd64 ]] || return 0

    need_packages qemu-system-x86 qemu-user-static g++-aarch64-linux-gnu
    if [[ ! -d $deps/kernel ]]; then
        update_package_lists
        kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
        [[ $kernel ]] || die "The virtual machine needs Debian's package linux-image-amd64."
        unpack_package "$kernel" "$deps/kernel"
    fi
}

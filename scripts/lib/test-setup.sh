# shellcheck shell=bash
# What the tests, the benchmarks and the linters need beyond a build. Source setup.sh first.
# shellcheck disable=SC2154

# shellcheck source=scripts/lib/services.sh
source "$root/scripts/lib/services.sh"

test_packages=(
    gir1.2-gst-rtsp-server-1.0 gir1.2-gstreamer-1.0 libgmock-dev libgtest-dev libyuv-dev locales
    python3-gi python3-numpy ffmpeg gstreamer1.0-gl libegl-mesa0 libgl1-mesa-dri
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
        tests/publish_test tests/line_writer_test tools/nnpipe lib/user_code/libnnpipe-user-code.so
        user-code-package lib/publish/brokers/libnnpipe-publisher-{mqtt,webhook}.so)
    build_project -Dtests=enabled "${instrumented[@]}" -Db_sanitize=thread -Dcpp_args=-g1
}

# Importing a DMA-BUF needs Mesa 25, which Debian 12 has as a backport. It is not installed.
unpack_newer_mesa() {
    local folder=$1 mirror apt file
    [[ -d $folder ]] && return
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
    new_scratch
    mkdir -p "$scratch/lists/partial" "$scratch/files"
    if [[ $mirror ]]; then
        say "Getting Mesa from bookworm-backports"
        echo "deb $mirror bookworm-backports main" >"$scratch/backports.list"
        apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/backports.list" -o Dir::Etc::SourceParts=-
            -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
            -o "APT::Sandbox::User=$(id -un)")
        "${apt[@]}" update
        (cd "$scratch" && "${apt[@]}" download {libegl-mesa0,mesa-libgallium,libgbm1}/bookworm-backports \
            {libdrm2,libdrm-amdgpu1,libdrm-intel1,libwayland-client0,libwayland-server0}/bookworm-backports)
        for file in "$scratch"/*.deb; do
            dpkg-deb --extract "$file" "$scratch/files"
        done
    fi
    mv "$scratch/files" "$folder"
    rm -rf "$scratch"
}

# Linux 6.12 is Debian's first with udmabuf and the system heap.
need_dma_buf_guest() {
    local kernel
    if [[ ! -d $deps/dma-buf/kernel ]]; then
        update_package_lists
        kernel=$(apt-cache pkgnames linux-image-6.12. | grep -E '[0-9]-amd64$' | sort -V | tail -n 1)
        [[ $kernel ]] || die "The virtual machine needs one of Debian's packages of Linux 6.12."
        unpack_package "$kernel" "$deps/dma-buf/kernel"
        [[ -d $deps/dma-buf/kernel/lib ]] || ln -s usr/lib "$deps/dma-buf/kernel/lib"
    fi
    unpack_newer_mesa "$deps/dma-buf/mesa"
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

    need_packages gir1.2-gst-plugins-base-1.0 qemu-system-x86 qemu-user-static g++-aarch64-linux-gnu
    if [[ ! -d $deps/kernel ]]; then
        update_package_lists
        kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
        [[ $kernel ]] || die "The virtual machine needs Debian's package linux-image-amd64."
        unpack_package "$kernel" "$deps/kernel"
    fi
    need_dma_buf_guest
}

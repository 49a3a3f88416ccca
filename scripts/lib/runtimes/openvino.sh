# shellcheck shell=bash
# shellcheck disable=SC2154

openvino_version=2026.5.1
openvino_soversion=2651
declare -gA openvino_platforms=([x86_64]=manylinux_2_28_x86_64 [aarch64]=manylinux_2_35_aarch64)
declare -gA openvino_checksums=(
    [x86_64]=edbdf0c106b3bd6c303efb890994cb3c9e5d603c0b694aa4b5e18f7205ac99e6
    [aarch64]=089ae7a6e2a0b934056e2ac89f447b667e07a328e9ba72a7671425794bbc9b4e
)

# Only libraries and C headers are taken. The wheel's telemetry is in its Python code.
need_openvino() {
    local machine library=libopenvino_c.so.$openvino_soversion
    machine=$(uname -m)
    [[ $(readlink "$deps/lib/libopenvino_c.so") == "$library" ]] && return
    say "Getting OpenVINO $openvino_version from Intel's wheel"
    # The wheel's own TBB would take the place of the one that OpenCV was built with.
    need_packages libtbb12
    download_wheel "openvino==$openvino_version" "${openvino_platforms[$machine]}" \
        "${openvino_checksums[$machine]}"
    unzip -q "$scratch"/*.whl 'openvino/libs/*' 'openvino/include/openvino/c/*' -d "$scratch"

    local libs=$scratch/openvino/libs
    rm -rf "$deps"/lib/libopenvino* "$deps/include/openvino" "$deps/openvino-tbb"
    rm -f "$libs"/libopenvino_{gguf,jax,paddle,pytorch}_frontend.*
    # The GPU plugin's tuning data.
    [[ -e $libs/cache.json ]] && mv "$libs/cache.json" "$deps/lib/"
    mv "$libs"/libopenvino* "$deps/lib/"
    mkdir "$deps/openvino-tbb"
    mv "$libs"/libtbb*.so.* "$libs"/libhwloc.so.* "$deps/openvino-tbb/"
    mv "$scratch/openvino/include/openvino" "$deps/include/"
    ln -s "$library" "$deps/lib/libopenvino_c.so"
    rm -rf "$scratch"
}

need_openvino_for_tests() {
    # A build that was made before the header came has left its check out.
    local stamp=$deps/include/openvino/seen-by-${build##*/}
    if [[ ! -e $stamp ]]; then
        headers_changed
        touch "$stamp"
    fi

    # TBB opens a library with RTLD_DEEPBIND, at which AddressSanitizer stops. The wheel's TBB can
    # be told not to, and Debian 12's cannot.
    [[ ${ASAN_OPTIONS:-} ]] || return 0
    export TBB_ENABLE_SANITIZERS=1
    grep -qs TBB_ENABLE_SANITIZERS /usr/lib/*/libtbb.so.12 ||
        export LD_LIBRARY_PATH=$deps/openvino-tbb${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

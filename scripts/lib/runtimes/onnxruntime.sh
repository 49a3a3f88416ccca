# shellcheck shell=bash
# shellcheck disable=SC2154

onnxruntime_version=1.26.0
declare -gA onnxruntime_checksums=(
    [x86_64]=11a8df4dcfe9ad5ff0bd71a7571dbed019fabc7594676c89fe8b86ea029c246f
    [aarch64]=35c7c7b0ac2e02001d28fab6c9fc24e9abc5e6faa35e6e19c63cecf1406ba89f
)

need_onnxruntime() {
    local machine library=libonnxruntime.so.$onnxruntime_version
    machine=$(uname -m)
    [[ -e $deps/lib/$library ]] && return
    say "Getting ONNX Runtime $onnxruntime_version from Microsoft's wheel"
    download_wheel "onnxruntime==$onnxruntime_version" "manylinux_2_28_$machine" \
        "${onnxruntime_checksums[$machine]}"
    unzip -q -j "$scratch"/*.whl "onnxruntime/capi/$library" -d "$scratch"
    ln -sf "$library" "$deps/lib/libonnxruntime.so.1"
    mv "$scratch/$library" "$deps/lib/"
    rm -rf "$scratch"
}

# Microsoft's wheel has no headers. conda-forge's build does; without them, one test is skipped.
need_onnxruntime_for_tests() {
    [[ -e $deps/include/onnxruntime_ep_c_api.h ]] && return
    command -v micromamba >/dev/null || return 0
    say "Getting ONNX Runtime's headers from conda-forge"
    new_scratch
    # Headers are the same on every platform, and this one has the version.
    if micromamba create --quiet --yes --no-deps --channel conda-forge --platform linux-64 \
        --prefix "$scratch/env" 'onnxruntime-cpp=1.24.2=*cpu' >/dev/null; then
        cp --remove-destination \
            "$scratch"/env/include/onnxruntime/core/session/onnxruntime_{,ep_}c_api.h "$deps/include/"
        headers_changed
    fi
    rm -rf "$scratch"
}

# Unpacks the files that match a pattern, from a wheel for x86-64, into a folder of $deps.
unpack_onnxruntime_wheel() {
    local folder=$deps/$1 requirement=$2 platform=$3 pattern=$4 checksum=$5
    [[ -d $folder ]] && return
    say "Getting the wheel $requirement"
    download_wheel "$requirement" "${platform}_x86_64" "$checksum"
    unzip -q "$scratch"/*.whl "$pattern" -d "$scratch/files"
    mv "$scratch/files" "$folder"
    rm -rf "$scratch"
}

# Real providers that need no hardware: OpenVINO on the CPU, and QNN on its emulator.
need_onnxruntime_for_slow_tests() {
    if [[ $(uname -m) != x86_64 ]]; then
        say "ONNX Runtime's OpenVINO and QNN providers are tested only on x86-64"
        return
    fi
    unpack_onnxruntime_wheel onnxruntime-openvino-1.24.1 onnxruntime-openvino==1.24.1 \
        manylinux_2_28 'onnxruntime/capi/lib*' \
        3007c803634cc69c6d52af1dea7ce729d9bb62b9a11070fd2f959119199007a8
    # This one is from before the runtime could be asked where it placed the nodes.
    unpack_onnxruntime_wheel onnxruntime-openvino-1.22.0 onnxruntime-openvino==1.22.0 \
        manylinux_2_28 'onnxruntime/capi/lib*' \
        693c4e63fb6ca8c10ebd4f67a87701f3f0628eb81f40960bdf7ae5c61b6aefdb
    unpack_onnxruntime_wheel onnxruntime-qnn-2.7.0 onnxruntime-qnn==2.7.0 \
        manylinux_2_35 'onnxruntime_qnn*/lib*' \
        c56c01562b8534fe8980cfea4601408d950c065f8251fb862ce82101c52c9849
}

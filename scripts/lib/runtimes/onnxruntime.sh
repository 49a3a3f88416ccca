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

# Microsoft's wheel has no header. conda-forge's build does; without it, one test is skipped.
need_onnxruntime_for_tests() {
    local header=onnxruntime_c_api.h
    [[ -e $deps/include/$header ]] && return
    command -v micromamba >/dev/null || return 0
    say "Getting ONNX Runtime's header from conda-forge"
    new_scratch
    if micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$scratch/env" \
        'onnxruntime-cpp=1.20.1=*cpu' >/dev/null; then
        cp "$scratch/env/include/onnxruntime/core/session/$header" "$deps/include/"
        headers_changed
    fi
    rm -rf "$scratch"
}

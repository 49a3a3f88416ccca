# shellcheck shell=bash
# shellcheck disable=SC2154

# The backend refuses a library with another ABI version than this release's.
litert_version=2.4.1
declare -gA litert_checksums=(
    [x86_64]=959d893e031072c6eb24bbab139c894ab942bb6c98e689232eaf580dbab868d0
    [aarch64]=7f6ee881bf23762b383303c43c87e3beafa3614be827a637b1c8e1b43c06974a
)

need_litert() {
    local machine folder=litert-$litert_version
    machine=$(uname -m)
    [[ -e $deps/lib/$folder ]] && return
    say "Getting LiteRT $litert_version from Google's wheel"
    download_wheel "ai-edge-litert==$litert_version" "manylinux_2_27_$machine" \
        "${litert_checksums[$machine]}"
    unzip -q "$scratch"/*.whl 'ai_edge_litert/*libLiteRt*.so' -d "$scratch"
    # LiteRT looks for the GPU's accelerator beside itself. The NPUs' libraries are in vendors/.
    ln -sf "$folder/libLiteRt.so" "$folder/libLiteRtWebGpuAccelerator.so" "$deps/lib/"
    mv "$scratch/ai_edge_litert" "$deps/lib/$folder"
    rm -rf "$scratch"
}

# The GPU's accelerator runs on SwiftShader, a Vulkan driver for the CPU that comes with Chromium.
need_litert_for_slow_tests() {
    need_packages libvulkan1
    [[ -d $deps/swiftshader ]] && return
    update_package_lists
    if apt-cache show chromium-common >/dev/null 2>&1; then
        unpack_package chromium-common "$deps/swiftshader"
    fi
}

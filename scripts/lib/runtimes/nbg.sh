# shellcheck shell=bash
# shellcheck disable=SC2154

# The driver comes with the board, so a build needs nothing.
acuitylite_version=6.57.1
acuitylite_checksum=bc687bc67aa475e97f174dfa7bbbab05c1872ed116f5954810da858ce72c99b8

# VeriSilicon's converter, a wheel of 247 MB, holds the driver's headers and an x86-64 simulator.
# The simulator stays out of $deps/lib, where it would pass for an NPU and hide the system's OpenCL.
need_nbg_for_slow_tests() {
    local sdk=vsi_sdk/prebuilt-sdk/x86_64_linux
    [[ -d $deps/vivante || $(uname -m) != x86_64 ]] && return
    say "Getting VeriSilicon's simulator from the acuitylite $acuitylite_version wheel"
    download_wheel "acuitylite==$acuitylite_version" manylinux2010_x86_64 "$acuitylite_checksum" 3.10
    unzip -p "$scratch"/*.whl acuitylib/vsi_sdk.tar.gz |
        tar -xz -C "$scratch" --no-same-owner "$sdk"
    cp -r "$scratch/$sdk/include/VX" "$deps/include/"
    headers_changed
    mv "$scratch/$sdk" "$deps/vivante"
    rm -rf "$scratch"
}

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
    # It has no wheel for the Python that download_wheel asks for.
    need_python
    new_scratch
    "$deps/venv/bin/python" -m pip download --quiet --no-deps --only-binary :all: \
        --python-version 3.10 --platform manylinux2010_x86_64 --dest "$scratch" \
        "acuitylite==$acuitylite_version"
    verify "$scratch"/*.whl "$acuitylite_checksum"
    unzip -p "$scratch"/*.whl acuitylib/vsi_sdk.tar.gz |
        tar -xz -C "$scratch" --no-same-owner "$sdk"
    cp -r "$scratch/$sdk/include/VX" "$deps/include/"
    headers_changed
    mv "$scratch/$sdk" "$deps/vivante"
    rm -rf "$scratch"
}

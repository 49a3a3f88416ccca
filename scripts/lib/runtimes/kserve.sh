# shellcheck shell=bash
# shellcheck disable=SC2154

# The backend is only a client, so a build needs nothing.
pytriton_version=0.7.0
pytriton_checksum=21f063ff93bb426d0c06b7a55e7eb9efcfe62c0dddd9a908e9877e18710128df

# KServe's own server, and Triton, of which NVIDIA's wheel holds a build with the Python backend.
need_kserve_for_slow_tests() {
    local server=pytriton/tritonserver python
    need_python_packages "$root/tests/backends/kserve/requirements.txt" servers
    [[ -d $deps/triton || $(uname -m) != x86_64 ]] && return
    say "Getting Triton from NVIDIA's nvidia-pytriton $pytriton_version wheel"
    download_wheel "nvidia-pytriton==$pytriton_version" manylinux_2_35_x86_64 "$pytriton_checksum"
    unzip -q "$scratch"/*.whl "$server/*" 'nvidia_pytriton.libs/*' -d "$scratch/files"
    server=$scratch/files/$server
    python=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    need_packages "libpython$python"
    install -t "$server/backends/python" "$server/python_backend_stubs/$python"/*
    chmod +x "$server/bin/tritonserver"
    mv "$scratch/files" "$deps/triton"
    rm -rf "$scratch"
}

# shellcheck shell=bash
# Installs what the scripts need. Each function does nothing if its work is already done.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$root/.deps
build=${NNPIPE_BUILD_DIR:-$root/build}

# shellcheck disable=SC2034
build_packages=(
    ca-certificates ccache g++ meson ninja-build pkgconf python3-venv unzip
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools
    gstreamer1.0-plugins-base gstreamer1.0-plugins-good
    libcli11-dev libcurl4-openssl-dev libflatbuffers-dev libfmt-dev libhwy-dev
    libexif-dev libminizip-dev libopencv-imgproc-dev libpango1.0-dev libprotozero-dev libspng-dev
    libturbojpeg0-dev libyaml-cpp-dev nlohmann-json3-dev
    fonts-noto-core fonts-droid-fallback
)

onnxruntime_version=1.26.0
tflite_package=tfjs-tflite-node-0.0.2
declare -A checksums=(
    [onnxruntime-x86_64]=11a8df4dcfe9ad5ff0bd71a7571dbed019fabc7594676c89fe8b86ea029c246f
    [onnxruntime-aarch64]=35c7c7b0ac2e02001d28fab6c9fc24e9abc5e6faa35e6e19c63cecf1406ba89f
    [tflite]=3be1632328a76a2475e5b6833253763c802c859433becb4d879ee1860e3b5284
)

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "There is no sudo. Run this as root, then try again: $*"
        sudo "$@"
    fi
}

update_package_lists() {
    [[ ${package_lists_updated:-} ]] && return
    # One unreachable source need not stop packages from the others.
    as_root apt-get update -qq || say "Some package lists could not be updated"
    package_lists_updated=1
}

need_packages() {
    command -v apt-get >/dev/null ||
        die "These scripts need Debian or Ubuntu. Elsewhere, use Meson: see docs/building.md."
    local installed package missing=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Unpacks a Debian package into a folder, without installing it or its dependencies.
unpack_package() {
    local package=$1 folder=$2
    [[ -d $folder ]] && return
    say "Getting the package $package"
    update_package_lists
    new_scratch
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
    dpkg-deb -x "$scratch"/*.deb "$scratch/files"
    mkdir -p "$(dirname "$folder")"
    mv "$scratch/files" "$folder"
    rm -rf "$scratch"
}

# Work happens in $scratch and is then moved into place, so an interrupted step runs again.
new_scratch() {
    scratch=$deps/scratch
    rm -rf "$scratch"
    mkdir -p "$scratch"
}

verify() {
    local file=$1 expected=$2
    sha256sum --check --status <<<"$expected  $file" ||
        die "$file does not have the checksum $expected. Try again, or check your package mirror."
}

need_python() {
    "$deps/venv/bin/python" -m pip --version >/dev/null 2>&1 && return
    rm -rf "$deps/venv"
    /usr/bin/python3 -m venv "$deps/venv"
}

need_python_packages() {
    local requirements=$1 stamp
    need_python
    stamp=$deps/venv/installed-$(sha256sum <"$requirements" | cut -c1-16)
    [[ -e $stamp ]] && return
    say "Installing the Python packages in ${requirements#"$root/"}"
    "$deps/venv/bin/python" -m pip install --quiet --requirement "$requirements"
    touch "$stamp"
}

# Downloads one exact wheel into $scratch. Only files in it are used, so any Python will do.
download_wheel() {
    local requirement=$1 platform=$2 checksum=$3
    need_python
    new_scratch
    "$deps/venv/bin/python" -m pip download --quiet --no-deps --only-binary :all: \
        --python-version 3.11 --platform "$platform" --dest "$scratch" "$requirement"
    verify "$scratch"/*.whl "$checksum"
}

need_onnxruntime() {
    local machine library=libonnxruntime.so.$onnxruntime_version
    machine=$(uname -m)
    [[ -e $deps/lib/$library ]] && return
    say "Getting ONNX Runtime $onnxruntime_version from Microsoft's wheel"
    download_wheel "onnxruntime==$onnxruntime_version" "manylinux_2_28_$machine" \
        "${checksums[onnxruntime-$machine]}"
    unzip -q -j "$scratch"/*.whl "onnxruntime/capi/$library" -d "$scratch"
    ln -sf "$library" "$deps/lib/libonnxruntime.so.1"
    mv "$scratch/$library" "$deps/lib/"
    rm -rf "$scratch"
}

# Google publishes TensorFlow Lite's C library for Linux only inside this npm package.
need_tflite() {
    [[ -e $deps/lib/libtensorflowlite_c.so ]] && return
    say "Getting TensorFlow Lite from Google's $tflite_package package"
    command -v npm >/dev/null || need_packages npm
    new_scratch
    (cd "$scratch" && npm pack --silent "${tflite_package%-*}@${tflite_package##*-}" >/dev/null)
    verify "$scratch/$tflite_package.tgz" "${checksums[tflite]}"
    tar -xzf "$scratch/$tflite_package.tgz" -C "$scratch" --no-same-owner
    mkdir -p "$deps/include"
    cp -r "$scratch/package/cc_deps/include/." "$deps/include/"
    mv "$scratch/package/cc_deps/linux_$(dpkg --print-architecture)/libtensorflowlite_c.so" \
        "$deps/lib/"
    rm -rf "$scratch"
}

need_runtimes() {
    [[ ${checksums[onnxruntime-$(uname -m)]:-} ]] ||
        die "There are runtimes only for x86-64 and arm64. For $(uname -m), see docs/building.md."
    mkdir -p "$deps/lib"
    need_onnxruntime
    need_tflite
}

# Takes Meson's options. A build folder keeps them, so they are applied only when they change.
build_project() {
    local stamp=$build/options.txt
    # With these, ccache finds its results again in another checkout.
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

    if [[ ! -e $build/build.ninja ]]; then
        quietly meson setup --wrap-mode=nodownload "$@" "$build" "$root"
    elif (($#)) && [[ $(cat "$stamp" 2>/dev/null) != "$*" ]]; then
        # Reconfiguring would remember that a header was missing before it was installed.
        quietly meson setup --wipe "$@" "$build" "$root"
    fi
    (($# == 0)) || echo "$*" >"$stamp"

    # The compiler needs about 1 GB for a file, which small boards do not have for every core.
    local jobs gigabytes
    gigabytes=$(awk '/^MemTotal/ { print int($2 / 1e6 + 0.5) }' /proc/meminfo)
    jobs=$(nproc)
    ((gigabytes < jobs)) && jobs=$((gigabytes > 1 ? gigabytes : 1))
    say "Building in ${build#"$root/"}"
    if [[ -t 1 ]]; then
        ninja -C "$build" -j "$jobs"
    else
        quietly ninja -C "$build" -j "$jobs"
    fi
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

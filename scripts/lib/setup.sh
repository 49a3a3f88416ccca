# shellcheck shell=bash
# Installs what the scripts need. Each function does nothing if its work is already done.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$root/.deps
build=${NNPIPE_BUILD_DIR:-$root/build}
targets=()

# What the plugin and the nnpipe command are compiled with.
core_packages=(
    ca-certificates ccache g++ meson ninja-build pkgconf
    libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev
    libcli11-dev libcurl4-openssl-dev libdrm-dev libflatbuffers-dev libfmt-dev libhwy-dev
    libmicrohttpd-dev libminizip-dev libopencv-imgproc-dev libpango1.0-dev libprotozero-dev
    libspng-dev libturbojpeg0-dev libyaml-cpp-dev nlohmann-json3-dev
)
# What they need in order to get a model, and to read and write the usual video files.
running_packages=(
    gstreamer1.0-libav gstreamer1.0-plugins-base gstreamer1.0-plugins-good gstreamer1.0-plugins-ugly
    gstreamer1.0-tools fonts-dejavu-core python3-pip python3-venv unzip
)
# shellcheck disable=SC2034
build_packages=(
    "${core_packages[@]}" "${running_packages[@]}"
    libgirepository1.0-dev libgstrtspserver-1.0-dev libmosquitto-dev librdkafka-dev
    gstreamer1.0-plugins-bad fonts-droid-fallback fonts-noto-core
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

# Reads what apt prints.
count_packages() {
    local line count=0
    while read -r line; do
        [[ $line == Unpacking* ]] || continue
        ((++count % 50)) || printf '    %d packages so far\n' "$count" >&2
    done
}

need_packages() {
    command -v apt-get >/dev/null ||
        die "These scripts need Debian or Ubuntu. Elsewhere, see docs/guides/installing.md."
    local installed package missing=()
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" |
        count_packages
}

# Unpacks a Debian package into a folder, without installing it or its dependencies. Any further
# arguments are patterns for the files that are wanted.
unpack_package() {
    local package=$1 folder=$2
    [[ -d $folder ]] && return
    say "Getting the package $package"
    update_package_lists
    new_scratch
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
    mkdir "$scratch/files"
    dpkg-deb --fsys-tarfile "$scratch"/*.deb |
        tar --extract --no-same-owner --directory "$scratch/files" --wildcards "${@:3}"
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

# These two work on the virtual environment of the given name, or on venv.
need_python() {
    local venv=$deps/${1:-venv}
    "$venv/bin/python" -m pip --version >/dev/null 2>&1 && return
    rm -rf "$venv"
    /usr/bin/python3 -m venv "$venv"
}

need_python_packages() {
    local requirements=$1 venv=$deps/${2:-venv} stamp
    need_python "${2:-}"
    stamp=$venv/installed-$(sha256sum <"$requirements" | cut -c1-16)
    [[ -e $stamp ]] && return
    say "Installing the Python packages in ${requirements#"$root/"}"
    "$venv/bin/python" -m pip install --quiet --requirement "$requirements"
    touch "$stamp"
}

# Downloads one exact wheel into $scratch. Only files in it are used, so any Python will do.
download_wheel() {
    local requirement=$1 platform=$2 checksum=$3 python=${4:-3.11}
    need_python
    new_scratch
    "$deps/venv/bin/python" -m pip download --quiet --no-deps --only-binary :all: \
        --python-version "$python" --platform "$platform" --dest "$scratch" "$requirement"
    verify "$scratch"/*.whl "$checksum"
}

# A further runtime that cannot be had should not stop a build. `||` would turn off errexit inside.
if_possible() {
    local status
    set +e
    (
        set -e
        "$1"
    )
    status=$?
    set -e
    ((status == 0)) || say "Going on without ${1#need_}. The next build tries again"
}

# Each file in runtimes/ defines need_NAME, and may define need_NAME_for_tests and
# need_NAME_for_slow_tests. This calls the functions with the given ending.
each_runtime() {
    local file function
    mkdir -p "$deps/lib" "$deps/include"
    for file in "$root"/scripts/lib/runtimes/*.sh; do
        # shellcheck source=/dev/null
        source "$file"
        function=need_$(basename "$file" .sh)$1
        declare -F "$function" >/dev/null || continue
        case $function in
        need_armnn | need_dlr | need_ncnn | need_openvino) if_possible "$function" ;;
        *) "$function" ;;
        esac
    done
}

need_known_processor() {
    [[ $(uname -m) =~ ^(x86_64|aarch64)$ ]] ||
        die "There are runtimes only for x86-64 and arm64, not $(uname -m). See docs/guides/installing.md."
}

need_runtimes() {
    need_known_processor
    each_runtime ""
}

# Its library is among the "bad" plugins from GStreamer 1.24.
need_analytics() {
    if pkg-config --atleast-version=1.24 gstreamer-1.0; then
        need_packages libgstreamer-plugins-bad1.0-dev
    fi
}

gigabytes_of_memory() {
    awk '/^MemTotal/ { print int($2 / 1e6 + 0.5) }' /proc/meminfo
}

# The compiler needs about 1.5 GB for a target, which small boards do not have for every core.
compiler_jobs() {
    local jobs=$(($(gigabytes_of_memory) * 2 / 3))
    echo $((jobs < 1 ? 1 : jobs < $(nproc) ? jobs : $(nproc)))
}

# Takes Meson's options. A build folder keeps them, so they are applied only when they change.
configure_project() {
    local libraries small=()
    libraries=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' '*-dev' | grep ^installed | cksum)
    (($(gigabytes_of_memory) >= 2)) || small=(-Dunity_size=4)

    if [[ ! -e $build/build.ninja ]]; then
        quietly meson setup --wrap-mode=nodownload "${small[@]}" "$@" "$build" "$root"
    elif [[ $(cat "$build/libraries.txt" 2>/dev/null) != "$libraries" ]] ||
        { (($#)) && [[ $(cat "$build/options.txt" 2>/dev/null) != "$*" ]]; }; then
        # Reconfiguring would remember that a header was missing before it was installed. What was
        # compiled before comes back from ccache.
        quietly meson setup --wipe "$@" "$build" "$root"
    fi
    echo "$libraries" >"$build/libraries.txt"
    (($# == 0)) || echo "$*" >"$build/options.txt"
}

# Builds what $targets lists, or everything.
compile_project() {
    # With these, ccache finds its results again in another checkout.
    CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 \
        ninja -C "$build" -j "$(compiler_jobs)" "${targets[@]}" >&2
}

build_project() {
    configure_project "$@"
    say "Building in ${build#"$root/"}, which takes some minutes the first time"
    if [[ -t 2 ]]; then
        compile_project
    else
        quietly compile_project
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

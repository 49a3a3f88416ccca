# shellcheck shell=bash

# Arm NN's backends are packages of their own. Which there are, and the number in their names,
# depend on the release and the processor.
need_armnn() {
    local parser=libarmnntfliteparser-dev backends
    [[ -e /usr/include/armnnTfLiteParser/ITfLiteParser.hpp ]] && return
    # Container images come without package lists.
    compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null || update_package_lists
    mapfile -t backends < <(apt-cache pkgnames libarmnn- | grep -E '(cpuref|[cg]puacc)-backend')
    if [[ -z $(apt-cache pkgnames "$parser") ]] || ((${#backends[@]} == 0)); then
        say "This system has no packages of Arm NN, so its backend is left out"
        return
    fi
    need_packages libarmnn-dev "$parser" "${backends[@]}"
}

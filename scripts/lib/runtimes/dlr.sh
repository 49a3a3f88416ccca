# shellcheck shell=bash
# shellcheck disable=SC2154

# The last of Amazon's wheels that holds the library. Boards bring their own.
dlr_version=1.6.0
dlr_checksum=cb9672db941537567005d6c5ea98a03ede8ca4c8f8c51db4fcfa49d83d3c75cf

# Only the library is taken: the Python package reports its use to Amazon.
need_dlr() {
    [[ -e $deps/lib/libdlr.so ]] && return
    if [[ $(uname -m) != x86_64 ]]; then
        say "There is no package of DLR for $(uname -m). TVM bundles need the board's libdlr.so"
        return
    fi
    say "Getting DLR $dlr_version from Amazon's wheel"
    download_wheel "dlr==$dlr_version" manylinux1_x86_64 "$dlr_checksum"
    unzip -q -j "$scratch"/*.whl '*/libdlr.so' -d "$scratch"
    mv "$scratch/libdlr.so" "$deps/lib/"
    rm -rf "$scratch"
}

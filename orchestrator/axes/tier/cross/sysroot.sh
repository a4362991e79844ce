# Unpack $packages of $architecture, and all that they need, into $root. None of their scripts can run here.
# shellcheck shell=sh disable=SC2154,SC2086 # building.py sets the variables, and $packages is a list.
command -v apt-get >/dev/null || { echo "sysroot needs an image with apt-get"; exit 1; }
scratch=$(mktemp -d)
chmod a+rx "$scratch"

# Takes an architecture and packages. It has its own lists, in which nothing counts as installed.
download() {
    state=$scratch/$1
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    : >"$state/status"
    options="-o APT::Architecture=$1 -o APT::Architectures=$1 -o Acquire::Retries=3 -o Dir::Cache=$state
        -o Dir::Cache::Archives=$state/archives -o Dir::State::Lists=$state/lists -o Dir::State::status=$state/status"
    shift
    apt-get $options update
    apt-get $options install -y --download-only --no-install-recommends "$@"
}

unpack() {
    mkdir -p "$root/usr/bin" "$root/usr/lib" "$root/commands"
    ln -s usr/bin "$root/bin"
    ln -s usr/lib "$root/lib"
    ln -s usr/lib64 "$root/lib64"
    for archive in "$scratch/$architecture"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$archive" | tar -xvf - -C "$root" --keep-directory-symlink >"$scratch/files"
        # The image's own shell and file tools stay native.
        if ! dpkg-deb --field "$archive" Essential Priority | grep -qE 'yes|required'; then
            sed -En 's,^\./(usr/)?bin/([^/]+)$,\2,p' "$scratch/files" |
                while read -r name; do ln -sf "../usr/bin/$name" "$root/commands/$name"; done
        fi
    done
    # QEMU looks for every absolute path here first, so these would hide the image's own.
    for folder in dev home proc root run sys tmp var; do rm -rf "${root:?}/$folder"; done
}

# Do what update-alternatives would for the libraries that numpy needs. OpenBLAS wins, as it does in Debian.
choose_blas() {
    libraries=$root/usr/lib/$triplet
    for library in "$libraries"/blas/*.so* "$libraries"/lapack/*.so* "$libraries"/openblas-*/*.so*; do
        [ ! -e "$library" ] || ln -sf "$library" "$libraries/"
    done
}

# Python would otherwise compile each module in each cell, under the emulator. Bytecode is portable.
compile_python() {
    for python in "$root"/usr/bin/python3.[0-9]*; do
        version=${python##*/}
        [ -d "$root/usr/lib/$version" ] || continue
        native=$(dpkg --print-architecture)
        download "$native" "$version"
        for archive in "$scratch/$native"/archives/*.deb; do dpkg-deb --extract "$archive" "$scratch/python"; done
        # Some packages ship files that are not meant to compile.
        LD_LIBRARY_PATH=$(echo "$scratch"/python/usr/lib/*-linux-gnu) "$scratch/python/usr/bin/$version" \
            -m compileall -qq -x '/tests?/' "$root/usr/lib/$version" "$root/usr/lib/python3" || :
    done
}

download "$architecture" $packages
unpack
find "$root" -type l -lname '/*' | while read -r link; do
    target=$(readlink "$link")
    [ ! -e "$root$target" ] || ln -sfn "$root$target" "$link"
done
choose_blas
compile_python
rm -rf "$scratch"

# Make the sanitizers' libraries for $architecture usable by the programs that $triplet-gcc builds.
# shellcheck shell=sh disable=SC2154,SC2086 # building.py sets the variables, and $options is a list.
scratch=$(mktemp -d)
chmod a+rwx "$scratch"
mkdir -p "$scratch/lists/partial"
: >"$scratch/status"
options="-o APT::Architecture=$architecture -o APT::Architectures=$architecture -o Acquire::Retries=3
    -o Dir::Cache=$scratch -o Dir::State::Lists=$scratch/lists -o Dir::State::status=$scratch/status"
# Not every image's sources serve the architecture, and most suites need no sanitizer.
apt-get $options update || :

for library in "/usr/$triplet"/lib/lib*san.so.?; do
    [ -e "$library" ] || continue
    name=${library##*/}
    # The copy of ASan that comes with Debian's cross compiler crashes as it starts, and the architecture's own does not.
    if (cd "$scratch" && apt-get $options download "${name%%.*}${name##*.}"); then
        dpkg-deb --extract "$scratch/${name%%.*}"*.deb "$scratch/files"
        cp "$scratch/files/usr/lib/$triplet/$name" "$library"
    fi
    # A loader from packages does not look among the compiler's libraries, but it looks here last.
    ln -sf "$library" /usr/lib/
done
rm -rf "$scratch"

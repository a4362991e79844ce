#!/bin/sh
# Unpack Debian's copy of the Bochs 3.0 source into the current folder.
set -eu

archive=bochs_3.0+dfsg.orig.tar.xz
sha256=78f6c73d4a6472d5130a87ab9dc306d02c7c71ed8e25b3a8ef642e2a7acd282b
snapshot=http://snapshot.debian.org/file/ddf79e36d37983df903e137da8a6f18089d04612

# Images list their sources in either of apt's two formats.
find /etc/apt -name '*.sources' -exec sed -i 's/^Types: deb$/Types: deb deb-src/' {} +
find /etc/apt -name '*.list' -exec sed -i 'p; s/^deb /deb-src /; t; d' {} +
apt-get update -qq

# Debian's archive holds only its current version, and its snapshots every one.
apt-get source -qq --tar-only bochs || true
if [ ! -f "$archive" ] && ! /usr/lib/apt/apt-helper download-file "$snapshot" "$archive" "SHA256:$sha256"; then
    echo "error: neither Debian's archive nor its snapshots gave $archive" >&2
    echo "hint: behind a proxy, set http_proxy" >&2
    exit 1
fi

echo "$sha256  $archive" | sha256sum --check --quiet
tar --extract --strip-components=1 --no-same-owner --file "$archive"

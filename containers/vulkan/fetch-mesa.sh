#!/bin/sh
# Unpack Mesa's source into the current folder, from the first place that still has the pinned file.
set -eu

version=26.1.6
sha256=5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606
# Debian's snapshot archive files everything under its SHA-1.
sha1=4dc71c26699971f9e64b1de24f8610ea4d64934a
archive=mesa_$version.orig.tar.xz

# Backports holds only its newest version, so this source stops working one day.
from_backports() {
    # shellcheck disable=SC2016 # The field is apt's to expand.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1)
    echo "deb-src $mirror trixie-backports main" > /etc/apt/sources.list.d/backports.list
    apt-get update -qq && apt-get source -qq --tar-only mesa/trixie-backports
}

from_url() {
    cat /etc/ssl/certs/ca-certificates.crt /recipe/ca-bundle.pem > /tmp/trusted.pem
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 30 --cacert /tmp/trusted.pem \
        --output "$archive" "$1"
}

# A source that gives another file counts as a source that is gone.
fetch() {
    "$@" && echo "$sha256  $archive" | sha256sum --check --quiet
}

if ! fetch from_backports &&
    ! fetch from_url "https://archive.mesa3d.org/mesa-$version.tar.xz" &&
    ! fetch from_url "https://snapshot.debian.org/file/$sha1"; then
    echo "error: the source of Mesa $version (SHA-256 $sha256) could not be downloaded" >&2
    echo "       from Debian's backports, from Mesa's archive or from Debian's snapshot archive" >&2
    echo "hint: check the network; behind a proxy, set https_proxy and name its certificates in SSL_CERT_FILE" >&2
    exit 1
fi

tar --extract --strip-components=1 --no-same-owner --file "$archive"
rm mesa_*.tar.*

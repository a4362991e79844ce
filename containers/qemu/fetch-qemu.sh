#!/bin/sh
# Unpack Debian's copy of QEMU's source into the current folder.
set -eu

archive=qemu_11.1.4+ds.orig.tar.xz
sha256=7997a86f528bfe016c4f6446a2a991e86ac66d5e7d45824109b561c4a18e997a
snapshot=https://snapshot.debian.org/file/091339e0734e9ed37e19790d8622fb45b333154e

# Backports holds only its newest version, so this stops working one day.
from_backports() {
    # shellcheck disable=SC2016 # The field is apt's to expand.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1)
    echo "deb-src $mirror trixie-backports main" > /etc/apt/sources.list.d/backports.list
    apt-get update -qq && apt-get source -qq --tar-only qemu/trixie-backports && [ -f "$archive" ]
}

from_snapshot() {
    cat /etc/ssl/certs/ca-certificates.crt /recipe/ca-bundle.pem > /tmp/trusted.pem
    curl --fail --silent --show-error --location --retry 3 --cacert /tmp/trusted.pem --output "$archive" "$snapshot"
}

if ! from_backports && ! from_snapshot; then
    echo "error: neither Debian's backports nor its snapshots gave $archive" >&2
    echo "hint: behind a proxy, set https_proxy, and name its certificates in SSL_CERT_FILE" >&2
    exit 1
fi

echo "$sha256  $archive" | sha256sum --check --quiet
tar --extract --strip-components=1 --no-same-owner --file "$archive"
rm qemu_*.tar.*

#!/bin/sh
# Unpack Mesa's source into the current folder.
set -eu

version=26.1.6
sha256=5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606
archive=mesa_$version.orig.tar.xz

# Backports holds only its newest version, so this stops working one day.
from_debian() {
    # shellcheck disable=SC2016 # The field is apt's to expand.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: trixie' | head -n 1)
    echo "deb-src $mirror trixie-backports main" > /etc/apt/sources.list.d/backports.list
    apt-get update -qq && apt-get source -qq --tar-only mesa/trixie-backports && [ -f "$archive" ]
}

from_mesa() {
    cat /etc/ssl/certs/ca-certificates.crt /recipe/ca-bundle.pem > /tmp/trusted.pem
    curl --fail --silent --show-error --location --retry 3 --cacert /tmp/trusted.pem \
        --output "$archive" "https://archive.mesa3d.org/mesa-$version.tar.xz"
}

if ! from_debian && ! from_mesa; then
    echo "error: neither Debian's backports nor Mesa's archive gave Mesa $version" >&2
    echo "hint: behind a proxy, set https_proxy, and name its certificates in SSL_CERT_FILE" >&2
    exit 1
fi

echo "$sha256  $archive" | sha256sum --check --quiet
tar --extract --strip-components=1 --no-same-owner --file "$archive"
rm mesa_*.tar.*

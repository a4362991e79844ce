#!/bin/sh
# Add the libraries that a tool links statically to /offer, at the versions that this stage has installed.
# Each argument is a Debian package, whose licence and sources are taken.
set -eu

mkdir -p /offer/licenses/common-licenses /offer/sources/debian
# Debian's copyright files refer to these texts.
for name in Apache-2.0 BSD GPL-2 GPL-3 LGPL-2 LGPL-2.1 LGPL-3; do
    cp "/usr/share/common-licenses/$name" /offer/licenses/common-licenses/
done
# GCC's runtime libraries have an exception, by which a program that links them owes none of their sources.
cp /usr/share/doc/libgcc-s1/copyright /offer/licenses/gcc.copyright

# shellcheck disable=SC2016 # The fields are apt's to expand.
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    sort -u >/etc/apt/sources.list.d/offer.list
apt-get update -qq
cd /offer/sources/debian
for package; do
    source=$(dpkg-query --show --showformat '${source:Package}=${source:Version}' "$package")
    cp "/usr/share/doc/$package/copyright" "/offer/licenses/${source%%=*}.copyright"
    if ! apt-get source -qq --download-only --only-source "$source"; then
        echo "error: Debian's archive no longer has $source, with which the tool was linked" >&2
        echo "hint: run \`proofmatrix clean\` and pull the base image again, so that the tool is compiled anew" >&2
        exit 1
    fi
done

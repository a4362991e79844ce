#!/bin/sh
# Put Debian's cloud kernel, uncompressed, and its licence into the folder $1.
set -eu

apt-get download "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')"
dpkg-deb -x linux-image-*.deb package
image=$(echo package/boot/vmlinuz-*)

# Fields of the x86 boot protocol's header. The payload ends in four bytes that hold its unpacked size.
field() { od -An -t "u$2" -j "$1" -N "$2" "$image"; }
start=$((($(field 497 1) + 1) * 512 + $(field 584 4)))
length=$(($(field 588 4) - 4))

tail -c "+$((start + 1))" "$image" | head -c "$length" | zstd -dq >"$1/vmlinux"
cp package/usr/share/doc/linux-image-*/copyright "$1/LICENSE.linux"

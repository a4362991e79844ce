#!/bin/sh
# Compile Capstone's decoders for QEMU's $TARGETS into libcapstone.a, in the current folder.
set -eu

# Version 6 is the first to know SME and RVV, and it has only pre-releases so far.
version=6.0.0a11
sha256=c0518d24a54e3b5388a6664e235cf2d302c1605ab3f5518bca5b3004f5fc6573

cat /etc/ssl/certs/ca-certificates.crt /recipe/ca-bundle.pem > /tmp/trusted.pem
echo "capstone==$version --hash=sha256:$sha256" > requirements.txt
pip download --quiet --cert /tmp/trusted.pem --no-binary :all: --no-build-isolation --no-deps -r requirements.txt
tar --extract --strip-components=2 --no-same-owner --file "capstone-$version.tar.gz" "capstone-$version/src"

sources=$(echo ./*.c)
defines=
for target in $TARGETS; do
    case $target in
        aarch64) name=AArch64 ;;
        riscv64) name=RISCV ;;
        ppc64le) name=PowerPC ;;
        s390x) name=SystemZ ;;
        arm) name=ARM ;;
        loongarch64) name=LoongArch ;;
    esac
    sources="$sources $(echo "arch/$name"/*.c)"
    defines="$defines -DCAPSTONE_HAS_$(echo "$name" | tr '[:lower:]' '[:upper:]')"
done
# shellcheck disable=SC2086 # It is a list.
echo "$sources" | xargs -P "$(nproc)" -n 1 gcc -c -O1 -DNDEBUG $defines -DCAPSTONE_USE_SYS_DYN_MEM -Iinclude
ar rcs libcapstone.a ./*.o

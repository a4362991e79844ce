#!/bin/sh
# Configure QEMU for every architecture, and compile the objects that they all share. Later stages compile the rest.
set -eu

patch -s -p1 --fuzz=0 -i /recipe/00-build.patch
touch linux-user/counter.c
mkdir build
cd build
targets=$(printf '%s-linux-user,' aarch64 riscv64 ppc64le s390x arm loongarch64)
../configure --static --target-list="${targets%,}" --without-default-features \
    --disable-debug-info --disable-docs --disable-download --disable-install-blobs --disable-plugins \
    --disable-qom-cast-debug --disable-stack-protector --disable-tools --disable-werror > /dev/null
{ ninja -t inputs qemu-aarch64; ninja -t inputs qemu-riscv64; } | grep '\.o$' | sort | uniq -d | xargs ninja --quiet -j"$(nproc)"

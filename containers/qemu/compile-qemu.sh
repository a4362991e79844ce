#!/bin/sh
# Compile QEMU's objects without linking them. A later stage adds the counter and compiles only what it patches.
set -eu

patch -s -p1 --fuzz=0 -i /recipe/00-build.patch
touch linux-user/counter.c
mkdir build
cd build
../configure --static --target-list=aarch64-linux-user,riscv64-linux-user --without-default-features \
    --disable-debug-info --disable-docs --disable-download --disable-install-blobs --disable-plugins \
    --disable-qom-cast-debug --disable-stack-protector --disable-tools --disable-werror > /dev/null
ninja -t inputs qemu-aarch64 qemu-riscv64 | grep '\.o$' | xargs ninja --quiet -j"$(nproc)"

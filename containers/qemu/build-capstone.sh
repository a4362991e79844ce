#!/bin/sh
# Compile Capstone's AArch64 and RISC-V decoders into libcapstone.a, in the current folder.
set -eu

# Version 6 is the first to know SME and RVV, and it has only pre-releases so far.
version=6.0.0a11
sha256=c0518d24a54e3b5388a6664e235cf2d302c1605ab3f5518bca5b3004f5fc6573

cat /etc/ssl/certs/ca-certificates.crt /recipe/ca-bundle.pem > /tmp/trusted.pem
echo "capstone==$version --hash=sha256:$sha256" > requirements.txt
pip download --quiet --cert /tmp/trusted.pem --no-binary :all: --no-build-isolation --no-deps -r requirements.txt
tar --extract --strip-components=2 --no-same-owner --file "capstone-$version.tar.gz" "capstone-$version/src"

printf '%s\n' ./*.c arch/AArch64/*.c arch/RISCV/*.c |
    xargs -P "$(nproc)" -n 1 gcc -c -O1 -DNDEBUG -DCAPSTONE_HAS_AARCH64 -DCAPSTONE_HAS_RISCV -DCAPSTONE_USE_SYS_DYN_MEM -Iinclude
ar rcs libcapstone.a ./*.o

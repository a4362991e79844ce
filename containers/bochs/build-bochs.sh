#!/bin/sh
# Compile the patched Bochs in the current folder into libbochs.a.
set -eu

CXXFLAGS='-O2 -fno-pie -fno-stack-protector -fcf-protection=none -w' ./configure --quiet \
    --with-nogui --enable-x86-64 --enable-cpu-level=6 --enable-avx --enable-evex --enable-amx \
    --enable-cet --enable-protection-keys --enable-all-optimizations --enable-long-phy-address \
    --disable-large-ramfile --disable-pci --disable-cdrom --disable-show-ips --disable-stats \
    --disable-debugger --disable-docbook --disable-readline --disable-plugins

# The hooks come later, so Bochs's own link step has nothing to do.
sed -i 's/^\t.*--mode=link.* -o $@ .*$(BX_OBJS)/\ttrue/' Makefile
make -s -j"$(nproc)" bochs
find . -name '*.o' | sort | xargs ar qcs libbochs.a

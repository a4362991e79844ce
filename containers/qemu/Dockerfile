FROM debian:trixie-slim AS compiler
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends \
      ca-certificates curl g++ libc6-dev libglib2.0-dev make meson ninja-build patch pkgconf python3-distlib \
      python3-pip python3-pycotap python3-setuptools python3-venv python3-wheel xz-utils zlib1g-dev

# Minutes, so it depends on as little as it can.
FROM compiler AS objects
WORKDIR /qemu
COPY ca-bundle.pem fetch-qemu.sh /recipe/
RUN /bin/sh /recipe/fetch-qemu.sh
COPY compile-qemu.sh patches/00-build.patch /recipe/
RUN /bin/sh /recipe/compile-qemu.sh

FROM objects AS emulators
COPY patches/*.patch /patches/
COPY counter/counter.h counter/ledger.h counter/services.h linux-user/
COPY chip linux-user/chip/
COPY fast linux-user/fast/
COPY probes linux-user/probes/
COPY borrowed/counts/heap_blocks.h borrowed/counts/mutant.h borrowed/counts/watching.h linux-user/probes/
RUN rm /patches/00-build.patch \
 && for change in /patches/*.patch; do patch -s -p1 --fuzz=0 -i "$change" || exit; done \
 && ninja -C build -t inputs qemu-aarch64 qemu-riscv64 | grep '\.o$' | xargs ninja --quiet -C build -j"$(nproc)"
COPY counter/counter.c linux-user/
RUN touch linux-user/counter.c \
 && ninja --quiet -C build -j"$(nproc)" qemu-aarch64 qemu-riscv64 \
 && strip build/qemu-aarch64 build/qemu-riscv64

FROM compiler AS decoder
WORKDIR /capstone
COPY ca-bundle.pem build-capstone.sh /recipe/
RUN /bin/sh /recipe/build-capstone.sh

FROM decoder AS tool
WORKDIR /build
COPY Makefile /recipe/
COPY borrowed /recipe/borrowed
COPY counter/ledger.h /recipe/counter/
COPY chip/calls.h /recipe/chip/
COPY probes/findings.h /recipe/probes/
COPY launcher /recipe/launcher
RUN make -s -j"$(nproc)" -f /recipe/Makefile
COPY --from=emulators /qemu/build/qemu-aarch64 /qemu/build/qemu-riscv64 /qemu/COPYING /opt/proofmatrix/qemu/
COPY chips.tsv modifiers.tsv /opt/proofmatrix/qemu/
COPY cross /opt/proofmatrix/qemu/cross
RUN cp launch /opt/proofmatrix/qemu/ \
 && cp -r /capstone/LICENSES /opt/proofmatrix/qemu/LICENSES.capstone \
 && chmod -R a+rX /opt/proofmatrix

FROM scratch
COPY --from=tool /opt/proofmatrix/qemu /opt/proofmatrix/qemu

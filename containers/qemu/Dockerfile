FROM debian:trixie-slim AS compiler
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends \
      ca-certificates curl g++ libc6-dev libglib2.0-dev make meson ninja-build patch pkgconf python3-distlib \
      python3-pip python3-pycotap python3-setuptools python3-venv python3-wheel xz-utils zlib1g-dev

# Minutes, so it depends on as little as it can. Every build of the tool shares it.
FROM compiler AS common
WORKDIR /qemu
COPY ca-bundle.pem fetch-qemu.sh /recipe/
RUN /bin/sh /recipe/fetch-qemu.sh
COPY compile-qemu.sh patches/00-build.patch /recipe/
RUN /bin/sh /recipe/compile-qemu.sh

# TARGETS are QEMU's names for the architectures of this build. Each of those in guests/ has a build to itself.
FROM common AS objects
ARG TARGETS="aarch64 riscv64"
RUN printf 'qemu-%s\n' $TARGETS >programs \
 && xargs -a programs ninja -C build -t inputs | grep '\.o$' | xargs ninja --quiet -C build -j"$(nproc)"

FROM objects AS emulators
COPY patches/*.patch /patches/
COPY counter/counter.h counter/ledger.h counter/services.h linux-user/
COPY chip linux-user/chip/
COPY guests/*.patch guests/*.c.inc linux-user/guests/
COPY fast linux-user/fast/
COPY probes linux-user/probes/
COPY borrowed/counts/generated_code.h borrowed/counts/heap_blocks.h borrowed/counts/mutant.h \
     borrowed/counts/test_lines.h borrowed/counts/watching.h linux-user/probes/
RUN rm /patches/00-build.patch \
 && for change in /patches/*.patch $(sed 's,qemu-\(.*\),linux-user/guests/\1.patch,' programs); do \
      [ ! -e "$change" ] || patch -s -p1 --fuzz=0 -i "$change" || exit; \
    done \
 && xargs -a programs ninja -C build -t inputs | grep '\.o$' | xargs ninja --quiet -C build -j"$(nproc)"
COPY counter/counter.c linux-user/
RUN touch linux-user/counter.c \
 && xargs -a programs ninja --quiet -C build -j"$(nproc)" \
 && mkdir stripped \
 && for program in $(cat programs); do strip -o "stripped/$program" "build/$program" || exit; done

FROM compiler AS decoder
WORKDIR /capstone
COPY ca-bundle.pem build-capstone.sh /recipe/
ARG TARGETS="aarch64 riscv64"
RUN /bin/sh /recipe/build-capstone.sh

FROM decoder AS tool
WORKDIR /build
COPY Makefile /recipe/
COPY borrowed /recipe/borrowed
COPY counter/ledger.h /recipe/counter/
COPY chip/calls.h /recipe/chip/
COPY probes/findings.h /recipe/probes/
COPY launcher /recipe/launcher
COPY guests/*.cc guests/*-versions.inc /recipe/guests/
ARG TARGETS
RUN make -s -j"$(nproc)" -f /recipe/Makefile
COPY --from=emulators /qemu/stripped/ /qemu/COPYING /opt/proofmatrix/qemu/
COPY chips.tsv modifiers.tsv /opt/proofmatrix/qemu/
COPY cross /opt/proofmatrix/qemu/cross
RUN cp launch /opt/proofmatrix/qemu/ \
 && cp -r /capstone/LICENSES /opt/proofmatrix/qemu/LICENSES.capstone \
 && chmod -R a+rX /opt/proofmatrix

FROM scratch
COPY --from=tool /opt/proofmatrix/qemu /opt/proofmatrix/qemu

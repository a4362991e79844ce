FROM debian:trixie-slim AS compiler
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends cpio g++ libc6-dev make patch xz-utils zstd

# Minutes, so it depends on as little as it can.
FROM compiler AS bochs
WORKDIR /bochs
COPY fetch-bochs.sh /recipe/
RUN /bin/sh /recipe/fetch-bochs.sh
COPY patches/*.patch build-bochs.sh /recipe/
COPY hooks.h instrument/stubs/
RUN for change in /recipe/*.patch; do patch -s -p1 --fuzz=0 -i "$change" || exit; done \
 && /bin/sh /recipe/build-bochs.sh

FROM bochs AS tool
WORKDIR /build
COPY fetch-kernel.sh /recipe/
RUN mkdir -p /opt/proofmatrix/bochs \
 && apt-get update -qq \
 && /bin/sh /recipe/fetch-kernel.sh /opt/proofmatrix/bochs \
 && cp /bochs/COPYING /opt/proofmatrix/bochs/LICENSE.bochs \
 && rm -r /build/*
COPY . /recipe/
RUN make -s -j"$(nproc)" -f /recipe/Makefile \
 && /bin/sh /recipe/trim-kernel.sh /opt/proofmatrix/bochs \
 && chmod -R a+rX /opt/proofmatrix

FROM scratch
COPY --from=tool /opt/proofmatrix/bochs /opt/proofmatrix/bochs

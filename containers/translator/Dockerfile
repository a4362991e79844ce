# The first stage and the fetch are the same as Bochs's, so the two tools share their layers.
FROM debian:trixie-slim AS compiler
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends cpio g++ libc6-dev make patch xz-utils zstd

# This stage takes a minute or two, so it depends on as little as it can.
FROM compiler AS reference
WORKDIR /bochs
COPY borrowed/bochs/fetch-bochs.sh /recipe/
RUN /bin/sh /recipe/fetch-bochs.sh
# The patches from 50 on embed a whole emulated machine, which the translator does not have.
COPY borrowed/bochs/patches/[0-4]*.patch reference/ /recipe/
RUN for change in /recipe/*.patch; do patch -s -p1 --fuzz=0 -i "$change" || exit; done \
 && make -s -j"$(nproc)" -f /recipe/reference.mk

FROM reference AS tool
WORKDIR /build
COPY . /source/
RUN make -s -j"$(nproc)" -f /source/Makefile \
 && chmod -R a+rX /opt/proofmatrix

FROM scratch
COPY --from=tool /opt/proofmatrix/translator /opt/proofmatrix/translator

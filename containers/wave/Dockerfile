FROM debian:trixie-slim AS tool
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends g++ glslang-tools libvulkan-dev libxxhash-dev make spirv-headers
WORKDIR /build
COPY . /recipe/
RUN make -s -j"$(nproc)" -f /recipe/Makefile \
 && cp /usr/share/doc/libxxhash-dev/copyright /opt/proofmatrix/wave/LICENSE.xxhash \
 && chmod -R a+rX /opt/proofmatrix

FROM scratch
COPY --from=tool /opt/proofmatrix/wave /opt/proofmatrix/wave

FROM debian:trixie-slim AS tool
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends \
      bison ca-certificates curl flex g++ glslang-tools libdrm-dev libpolly-19-dev libzstd-dev llvm-19-dev \
      meson ninja-build patch pkgconf python3-mako python3-packaging python3-yaml xz-utils zlib1g-dev

WORKDIR /mesa
COPY ca-bundle.pem fetch-mesa.sh /recipe/
RUN /bin/sh /recipe/fetch-mesa.sh

# The patches hardly touch these libraries, so a change to one does not compile them again.
COPY configure-mesa.sh /recipe/
RUN /bin/sh /recipe/configure-mesa.sh \
 && ninja --quiet -C build -j"$(nproc)" \
      src/compiler/nir/libnir.a src/compiler/spirv/libvtn.a src/util/libmesa_util.a

COPY patches/*.patch /recipe/
RUN for change in /recipe/*.patch; do patch -s -p1 --fuzz=0 -i "$change" || exit; done \
 && ninja --quiet -C build -j"$(nproc)" src/gallium/targets/lavapipe/libvulkan_lvp.so

# These change most often, and recompile only a few files.
COPY source/nir_* src/compiler/nir/
COPY source/lp_* src/gallium/auxiliary/gallivm/
COPY source/lvp_* src/gallium/frontends/lavapipe/
COPY patches/evidence/*.patch /recipe/evidence/
RUN for change in /recipe/evidence/*.patch; do patch -s -p1 --fuzz=0 -i "$change" || exit; done \
 && ninja --quiet -C build -j"$(nproc)" src/gallium/targets/lavapipe/libvulkan_lvp.so

COPY icd.json install.sh /recipe/
RUN /bin/sh /recipe/install.sh /opt/proofmatrix/vulkan

FROM scratch
COPY --from=tool /opt/proofmatrix/vulkan /opt/proofmatrix/vulkan

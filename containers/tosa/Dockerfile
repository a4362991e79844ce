FROM debian:trixie-slim AS tool
# `tosa-tools==VERSION` or `mlir-VERSION`.
ARG TOOLCHAIN
COPY . /recipe/
RUN /bin/sh /recipe/install.sh "$TOOLCHAIN" /opt/proofmatrix/tosa

FROM scratch
COPY --from=tool /opt/proofmatrix/tosa /opt/proofmatrix/tosa

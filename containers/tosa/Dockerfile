FROM debian:trixie-slim AS tool
# The validator: `tosa-tools==VERSION` or `mlir-VERSION`.
ARG TOOLCHAIN
# The release of tosa-tools that gives the reference model to an `mlir-VERSION` validator, if it needs one.
ARG REFERENCE
COPY . /recipe/
RUN /bin/sh /recipe/install.sh /opt/proofmatrix/tosa "$TOOLCHAIN" "$REFERENCE"

FROM scratch
COPY --from=tool /opt/proofmatrix/tosa /opt/proofmatrix/tosa

# These stages follow the tool's own, so that what they collect is what was linked.
FROM compiler AS offer
COPY from-debian.sh /recipe/
RUN /bin/sh /recipe/from-debian.sh libc6-dev
COPY --from=reference /bochs/bochs_*.orig.tar.xz /offer/sources/
COPY --from=reference /bochs/COPYING /bochs/LICENSE /offer/licenses/bochs/
COPY --from=reference /bochs/cpu/softfloat3e/COPYING.txt /offer/licenses/softfloat/

FROM scratch
COPY --from=offer /offer /offer
COPY --from=tool /opt/proofmatrix /opt/proofmatrix

# These stages follow the tool's own, so that what they collect is what was linked.
FROM compiler AS offer
COPY ca-bundle.pem fetch-qemu.sh from-debian.sh /recipe/
RUN /bin/sh /recipe/from-debian.sh libc6-dev libglib2.0-dev libsysprof-capture-4-dev
# The tool's recipe deletes QEMU's archive once it has checked and unpacked it.
RUN mkdir /qemu /offer/licenses/qemu && cd /qemu \
 && sed '/^rm /d' /recipe/fetch-qemu.sh >/recipe/keep-qemu.sh && /bin/sh /recipe/keep-qemu.sh \
 && cp qemu_*.orig.tar.xz /offer/sources/ && cp COPYING COPYING.LIB LICENSE /offer/licenses/qemu/ \
 && sed '/\*\//q' tcg/tcg.c >/offer/licenses/qemu/NOTICE.tcg \
 && sed '/^#include/,$d' fpu/softfloat.c >/offer/licenses/qemu/NOTICE.softfloat \
 && rm -r /qemu
COPY --from=decoder /capstone/capstone-*.tar.gz /offer/sources/
COPY --from=decoder /capstone/LICENSES /offer/licenses/capstone

FROM scratch
COPY --from=offer /offer /offer
COPY --from=tool /opt/proofmatrix /opt/proofmatrix

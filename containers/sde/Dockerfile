# `supplied` is the user's own kit, from SDE_PATH. Intel's licence lets us neither download nor ship it.
FROM scratch
COPY supplied /opt/proofmatrix/sde

#!/bin/sh
# Compile the network for the cell's chip, and write the input that IREE and the reference model will share.
set -eu
cd "${0%/*}"

case $MATRIX_TIER in
hsw) cpu=haswell ;;
skx) cpu=skylake-avx512 ;;
*) echo "build.sh does not know LLVM's name for $MATRIX_TIER" >&2 && exit 1 ;;
esac

iree-compile network.mlir -o network.vmfb --iree-hal-target-device=local \
    --iree-hal-local-target-device-backends=llvm-cpu --iree-llvmcpu-target-cpu="$cpu"

mkdir -p vectors/network
python3 - <<'END'
import numpy as np

image = np.random.RandomState(0).randint(-128, 128, (1, 16, 16, 4))
np.save("vectors/network/input-0.npy", image.astype(np.int8))
END

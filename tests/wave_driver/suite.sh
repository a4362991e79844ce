#!/bin/sh
# Run each line of `jobs` (a shader, lanes, workgroup, groups, slots), leaving results and logs in out/.
set -eu
mkdir out

# With no libm, libgcc_s or libstdc++ in the program, the driver must bring all that its shaders call.
g++ -std=c++20 -o run run.cpp -static-libstdc++ -static-libgcc -Wl,--as-needed -lvulkan
for shader in *.comp; do
    glslangValidator --quiet --target-env vulkan1.3 -o "${shader%.comp}.spv" "$shader"
done
ldd run > out/program-libraries
readelf --wide --dynamic --dyn-syms /opt/proofmatrix/vulkan/libvulkan_lvp.so > out/driver-linkage

for lanes in 2 4 8 12 16 32 64 128; do
    LP_NATIVE_VECTOR_WIDTH=$((32 * lanes)) ./run > "out/device-$lanes" 2>&1 || true
done

# shellcheck disable=SC2016 # For the inner shell.
xargs -L 1 -P "$(nproc)" sh -c '
    LP_NATIVE_VECTOR_WIDTH=$((32 * $2)) timeout 300 ./run "$1.spv" words "$2" "$3" "$4" "$5" \
        > "out/$1-$2-$3" 2> "out/$1-$2-$3.log" || echo "exit status $?" >> "out/$1-$2-$3.log"
' job < jobs

#!/bin/sh
# Run each line of `jobs`, leaving results and logs in out/. A line has a shader, the least and greatest size of
# the device, the size to require, the workgroup's size, the number of workgroups, and the results of each lane.
set -eu
mkdir out

# With no libm, libgcc_s or libstdc++ in the program, the driver must bring all that its shaders call.
g++ -std=c++20 -o run run.cpp -static-libstdc++ -static-libgcc -Wl,--as-needed -lvulkan
for shader in *.comp; do
    glslangValidator --quiet --target-env vulkan1.3 -o "${shader%.comp}.spv" "$shader"
done
ldd run > out/program-libraries
readelf --wide --dynamic --dyn-syms /opt/proofmatrix/vulkan/libvulkan_lvp.so > out/driver-linkage

for sizes in 2-2 4-4 8-8 12-12 16-16 32-32 64-64 128-128 256-256 8-32 32-64 4-8 64-128; do
    LVP_MIN_SUBGROUP_SIZE=${sizes%-*} LP_NATIVE_VECTOR_WIDTH=$((32 * ${sizes#*-})) \
        ./run > "out/device-$sizes" 2>&1 || true
done

# shellcheck disable=SC2016 # For the inner shell.
xargs -L 1 -P "$(nproc)" sh -c '
    out=out/$1-$2-$3-$4-$5
    LVP_MIN_SUBGROUP_SIZE=$2 LP_NATIVE_VECTOR_WIDTH=$((32 * $3)) timeout 300 ./run "$1.spv" words "$4" "$5" "$6" "$7" \
        > "$out" 2> "$out.log" || echo "exit status $?" >> "$out.log"
' job < jobs

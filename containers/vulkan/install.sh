#!/bin/sh
# Put the built driver, its manifest and the licences of what it holds into the folder given.
set -eu

tool=$1
mkdir -p "$tool/licenses"
strip -o "$tool/libvulkan_lvp.so" build/src/gallium/targets/lavapipe/libvulkan_lvp.so
cp "$(dirname "$0")/icd.json" "$tool"

cp -r licenses "$tool/licenses/mesa"
cp docs/license.rst "$tool/licenses/mesa"
for package in llvm-19-dev libpolly-19-dev libdrm-dev libzstd-dev zlib1g-dev libstdc++6; do
    cp "/usr/share/doc/$package/copyright" "$tool/licenses/$package"
done
chmod -R a+rX "$tool"

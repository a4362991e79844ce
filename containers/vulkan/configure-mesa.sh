#!/bin/sh
# Set up a build of lavapipe alone, in ./build.
set -eu

# The driver is loaded into the user's process, which may have an LLVM or a libstdc++ of its own. So
# everything but glibc is linked in and hidden. LLVM asks for these two by name, and must find the archives.
mkdir -p archives
for library in libz.a libzstd.a; do
    ln -sf "$(g++ -print-file-name=$library)" archives/
done
echo '{ global: vk_icd*; local: *; };' > exports.map
link="-L$PWD/archives -static-libstdc++ -static-libgcc -Wl,--version-script=$PWD/exports.map"

# The time goes to LLVM and to the code that it makes, so optimising Mesa would only slow the build.
meson setup build -Dbuildtype=plain -Doptimization=0 -Db_ndebug=true -Dauto_features=disabled \
    -Dvulkan-drivers=swrast -Dgallium-drivers=llvmpipe -Dplatforms= -Dglx=disabled -Dopengl=false \
    -Dvideo-codecs= -Dllvm=enabled -Dshared-llvm=disabled -Dprefer_static=true -Dcpp_link_args="$link"

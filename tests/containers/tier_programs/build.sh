set -e
gcc -O1 -shared -fPIC squares.c -o libsquares.so.1.0
ln -sf libsquares.so.1.0 libsquares.so
gcc -O1 -g paths.c -L. -lsquares '-Wl,-rpath,$ORIGIN' -o t
gcc -O1 -static paths.c squares.c -o static
strip static -o stripped
strip t -o split && objcopy --only-keep-debug t split.debug && objcopy --add-gnu-debuglink=split.debug split
gcc -m32 -nostdlib -static old.s -o old
g++ deaths.cc -lgtest -lgtest_main -o deaths

# The loader prefers these copies on a chip with AVX2. The one in wrong/ gives a wrong sum.
for copy in right:0 wrong:1; do
    folder=${copy%:*}/glibc-hwcaps/x86-64-v3
    mkdir -p "$folder"
    gcc -O3 -march=x86-64-v3 -DERROR="${copy#*:}" -shared -fPIC squares.c -o "$folder/libsquares.so.1.0"
    ln -sf libsquares.so.1.0 "$folder/libsquares.so"
done

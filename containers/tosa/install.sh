#!/bin/sh
# Put a toolchain's validator into a folder, with its libraries and their loader, so that it runs on any base.
set -eu
toolchain=$1 folder=$2
recipe=${0%/*}

apt-get update -qq
case $toolchain in
mlir-*)
    apt-get install -qq --no-install-recommends "$toolchain-tools"
    # It finds its libraries from where it really lies, and ldd does not follow the link.
    program=$(readlink -f "$(command -v "mlir-opt-${toolchain#mlir-}")")
    ;;
*)
    apt-get install -qq --no-install-recommends python3-pip libstdc++6 zlib1g
    [ ! -s "$recipe/ca-bundle.pem" ] || export PIP_CERT="$recipe/ca-bundle.pem"
    pip install --quiet --no-deps --no-compile --only-binary :all: --target /wheel "$toolchain"
    # Releases put it in different places, some beside a small wrapper of the same name.
    program=$(find /wheel -name tosa-opt -size +1M)
    ;;
esac

mkdir -p "$folder/lib"
cp -L "$program" "$folder/lib/validator"
ldd "$program" | grep -o '/[^ ]*' | while read -r library; do
    case $library in
    */ld-linux*) cp -L "$library" "$folder/lib/loader" ;;
    *) cp -L "$library" "$folder/lib/" ;;
    esac
done
cp "$recipe/tosa-opt" "$folder/"
echo "$toolchain" >"$folder/toolchain"
chmod -R a+rx "$folder"
"$folder/tosa-opt" --version

#!/bin/sh
# Put a validator, the reference model and its verifier into a folder, with their libraries and the
# loader, so that they run on any base image.
set -eu
folder=$1 toolchain=$2 reference=$3
recipe=${0%/*}

# Copy the program $1 into the folder under the name $2.
add_program() {
    cp -L "$1" "$folder/lib/$2"
    ldd "$1" | grep -o '/[^ ]*' | while read -r library; do
        case $library in
        */ld-linux*) cp -L "$library" "$folder/lib/loader" ;;
        *) cp -L "$library" "$folder/lib/" ;;
        esac
    done
    cp "$recipe/start-program.sh" "$folder/$2"
}

# Releases put their programs in different places, some beside a small wrapper of the same name.
in_wheel() {
    find /wheel -name "$1" -type f -size +100k
}

# Install the release $1 of tosa-tools, and give its tosa-opt the name $2.
add_release() {
    apt-get install -qq --no-install-recommends python3-pip libstdc++6 zlib1g
    [ ! -s "$recipe/ca-bundle.pem" ] || export PIP_CERT="$recipe/ca-bundle.pem"
    pip install --quiet --no-deps --no-compile --only-binary :all: --target /wheel "$1"
    add_program "$(in_wheel tosa-opt)" "$2"
    # A release that lacks these can still validate.
    for name in tosa_reference_model tosa_verify; do
        program=$(in_wheel $name)
        [ -z "$program" ] || add_program "$program" $name
    done
}

mkdir -p "$folder/lib"
apt-get update -qq
case $toolchain in
mlir-*)
    apt-get install -qq --no-install-recommends "$toolchain-tools"
    # It finds its libraries from where it really lies, and ldd does not follow the link.
    add_program "$(readlink -f "$(command -v "mlir-opt-${toolchain#mlir-}")")" tosa-opt
    [ -z "$reference" ] || add_release "$reference" tosa-serialize
    ;;
*)
    add_release "$toolchain" tosa-opt
    ;;
esac

echo "$toolchain" >"$folder/toolchain"
chmod -R a+rx "$folder"
"$folder/tosa-opt" --version

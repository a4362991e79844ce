# Install $package, unless the image has $compiler. An image without apt gets its compilers from `setup`.
# shellcheck shell=sh disable=SC2154 # building.py sets the variables.
if ! command -v "$compiler" >/dev/null && command -v apt-get >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -o Acquire::Retries=3
    apt-get install -y --no-install-recommends -o Acquire::Retries=3 -o Dpkg::Options::=--force-unsafe-io "$package"
    apt-get clean
fi

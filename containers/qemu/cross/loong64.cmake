# The compilers come from CC and CXX.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR loongarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR /opt/proofmatrix/qemu/cross/run)

# Link the launcher with a compiled Bochs, and build the guest's firmware and init.
BOCHS ?= /bochs
OUT ?= /opt/proofmatrix/bochs
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(SOURCE) $(SOURCE)host $(SOURCE)guest

WARNINGS := -Wall -Wextra -Werror
CFLAGS := -O2 $(WARNINGS)
CXXFLAGS := -std=c++20 -O1 -fno-pie $(WARNINGS) -isystem $(BOCHS) -isystem $(BOCHS)/instrument/stubs
OBJECTS := $(patsubst %.cc,%.o,$(notdir $(wildcard $(SOURCE)host/*.cc)))

all: $(addprefix $(OUT)/,launch rom initramfs chips.tsv names.tsv)

$(OBJECTS): $(wildcard $(SOURCE)host/*.h) protocol.h

$(OUT)/launch: $(OBJECTS) $(BOCHS)/libbochs.a
	$(CXX) -static -no-pie -s -Wl,--wrap=main -o $@ $^

$(OUT)/rom: rom.o
	objcopy -O binary -j .text $< $@

init: init.c relay.c guest.h protocol.h
	$(CC) $(CFLAGS) -static -s -o $@ $(filter %.c,$^)

$(OUT)/initramfs: init
	echo init | cpio --quiet -o -H newc --reproducible >$@

$(OUT)/%.tsv: %.tsv
	install -m 644 $< $@

# Link the launcher with a compiled Bochs, and build the guest's firmware, its init and the kernel's trimmer.
BOCHS ?= /bochs
OUT ?= /opt/proofmatrix/bochs
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))
# A build context holds shared files in borrowed/. In a checkout they are beside this folder.
BORROWED := $(or $(wildcard $(SOURCE)borrowed),$(SOURCE)..)
VPATH := $(SOURCE) $(SOURCE)host $(SOURCE)guest

WARNINGS := -Wall -Wextra -Werror
CFLAGS := -O2 $(WARNINGS)
CXXFLAGS := -std=c++20 -O1 -fno-pie $(WARNINGS) -I$(BORROWED) -isystem $(BOCHS) -isystem $(BOCHS)/instrument/stubs
OBJECTS := $(patsubst %.cc,%.o,$(notdir $(wildcard $(SOURCE)host/*.cc)))

all: $(addprefix $(OUT)/,launch rom initramfs chips.tsv names.tsv) trim-kernel

$(OBJECTS): %.o: %.cc $(wildcard $(SOURCE)host/*.h $(BORROWED)/launchers/*.h) protocol.h
	@echo compiling host/$*.cc
	$(CXX) $(CXXFLAGS) -c -o $@ $<

$(OUT)/launch: $(OBJECTS) $(BOCHS)/libbochs.a
	$(CXX) -static -no-pie -s -Wl,--wrap=main -o $@ $^

$(OUT)/rom: rom.o
	objcopy -O binary -j .text $< $@

trim-kernel: trim-kernel.cc
	$(CXX) $(CXXFLAGS) -no-pie -o $@ $<

init: init.c relay.c guest.h protocol.h
	$(CC) $(CFLAGS) -static -s -o $@ $(filter %.c,$^)

$(OUT)/initramfs: init
	echo init | cpio --quiet -o -H newc --reproducible >$@

$(OUT)/%.tsv: %.tsv
	install -m 644 $< $@

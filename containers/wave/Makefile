# Build the layer and the probe, so that glibc is all that they ask of a base.
OUT ?= /opt/proofmatrix/wave
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(SOURCE) $(SOURCE)layer $(SOURCE)probe
LOADER := $(shell $(CXX) -print-file-name=libvulkan.so.1)

CXXFLAGS := -std=c++20 -O1 -fPIC -fvisibility=hidden -fno-exceptions -fno-strict-aliasing -ffunction-sections \
            -DVK_NO_PROTOTYPES -Wall -Wextra -Werror -Wno-missing-field-initializers -I. -I$(SOURCE)
LDFLAGS := -s -static-libstdc++ -static-libgcc -Wl,--gc-sections,--no-undefined,--wrap=__isoc23_strtoul
objects = $(patsubst %.cc,%.o,$(notdir $(wildcard $(SOURCE)*.cc $(SOURCE)$(1)/*.cc)))

all: $(addprefix $(OUT)/,layer/libproofmatrix_wave.so layer/wave.json probe loader/libvulkan.so.1)

$(call objects,layer) $(call objects,probe): $(wildcard $(SOURCE)*.h $(SOURCE)*/*.h)
size_control.o: structure_sizes.inc
measure.o: lanes.inc

structure_sizes.inc: structure-sizes.awk
	awk -f $< /usr/include/vulkan/vulkan_core.h /usr/share/vulkan/registry/vk.xml >$@

lanes.inc: lanes.comp
	glslangValidator --quiet --target-env vulkan1.1 -x -o $@ $<

# Never unloaded, so that a process keeps its files of counts from one instance to the next.
$(OUT)/layer/libproofmatrix_wave.so: $(call objects,layer) exports.map
	mkdir -p $(@D)
	$(CXX) -shared $(LDFLAGS) -Wl,-z,nodelete,--version-script=$(filter %.map,$^) -o $@ $(filter %.o,$^)

$(OUT)/layer/wave.json: wave.json
	install -D -m 644 $< $@

$(OUT)/probe: $(call objects,probe)
	mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -o $@ $^

$(OUT)/loader/libvulkan.so.1: $(LOADER)
	install -D -m 644 $< $@
	install -m 644 /usr/share/doc/libvulkan1/copyright $(@D)/LICENSE

# Build the layer, the probe and list-shaders, so that they need only glibc from the base image.
OUT ?= /opt/proofmatrix/wave
SOURCE := $(dir $(lastword $(MAKEFILE_LIST)))
VPATH := $(SOURCE) $(SOURCE)layer $(SOURCE)probe $(SOURCE)list-shaders
LOADER := $(shell $(CXX) -print-file-name=libvulkan.so.1)

CXXFLAGS := -std=c++20 -O1 -fPIC -fvisibility=hidden -fno-exceptions -fno-strict-aliasing -ffunction-sections \
            -DVK_NO_PROTOTYPES -Wall -Wextra -Werror -Wno-missing-field-initializers -I. -I$(SOURCE)
LDFLAGS := -s -static-libstdc++ -static-libgcc -Wl,--gc-sections,--no-undefined,--wrap=__isoc23_strtoul
objects = $(patsubst %.cc,%.o,$(notdir $(wildcard $(SOURCE)*.cc $(SOURCE)$(1)/*.cc)))

all: $(addprefix $(OUT)/,layer/libproofmatrix_wave.so layer/wave.json probe list-shaders loader/libvulkan.so.1 \
                         share/vulkan/explicit_layer.d)

$(call objects,*): $(wildcard $(SOURCE)*.h $(SOURCE)*/*.h)
size_control.o: structure_sizes.inc
measure.o: lanes.inc

structure_sizes.inc: structure-sizes.awk
	awk -f $< /usr/include/vulkan/vulkan_core.h /usr/share/vulkan/registry/vk.xml >$@

lanes.inc: lanes.comp
	glslangValidator --quiet --target-env vulkan1.1 -x -o $@ $<

# Never unloaded, so that a process keeps its tallies from one instance to the next. The driver asks for it
# by its soname, to learn whether a program has bypassed the layer.
$(OUT)/layer/libproofmatrix_wave.so: $(call objects,layer) exports.map
	mkdir -p $(@D)
	$(CXX) -shared $(LDFLAGS) -Wl,-z,nodelete,-soname,$(@F),--version-script=$(filter %.map,$^) -o $@ $(filter %.o,$^)

$(OUT)/layer/wave.json: wave.json
	install -D -m 644 $< $@

# Older loaders, such as that of Ubuntu 22.04, have no VK_ADD_LAYER_PATH. They search XDG_DATA_DIRS.
$(OUT)/share/vulkan/explicit_layer.d:
	mkdir -p $(@D)
	ln -sfn ../../layer $@

$(OUT)/probe: $(call objects,probe)
$(OUT)/list-shaders: list_shaders.o instruction.o origin.o older_glibc.o
$(OUT)/probe $(OUT)/list-shaders:
	mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -o $@ $^

$(OUT)/loader/libvulkan.so.1: $(LOADER)
	install -D -m 644 $< $@
	install -m 644 /usr/share/doc/libvulkan1/copyright $(@D)/LICENSE

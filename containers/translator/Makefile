# Build the launcher and the engine into $(OUT), with the objects in the current folder.
# BOCHS is a Bochs tree in which reference/reference.mk has run.
BOCHS ?= /bochs
OUT ?= /opt/proofmatrix/translator
SOURCE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
# A build context holds other tools' files in borrowed/. In a checkout they are beside this folder.
BORROWED := $(or $(wildcard $(SOURCE)/borrowed),$(dir $(SOURCE)))
VPATH := $(SOURCE) $(BORROWED)

objects = $(patsubst $(1)/%.cc,%.o,$(wildcard $(2:%=$(1)/%/*.cc)))
ENGINE := $(call objects,$(SOURCE),engine engine/* vector vector/*)
LAUNCHER := $(call objects,$(SOURCE),launcher chip) $(call objects,$(BORROWED),counts) bochs/host/names.o
TABLES := $(wildcard $(SOURCE)/chip/*.tsv) $(BORROWED)/bochs/names.tsv

FLAGS := -std=c++20 -MMD -fno-pie -fno-strict-aliasing -Wall -Wextra -Werror -Wno-invalid-offsetof \
	-Wno-missing-field-initializers -Wno-parentheses -I$(SOURCE) -I$(BORROWED) \
	-isystem $(BOCHS) -isystem $(BOCHS)/cpu -isystem $(BOCHS)/instrument/stubs
# The launcher must run on a host without AVX2, to say that the engine cannot.
LAUNCHER_FLAGS := $(FLAGS) -O1
ENGINE_FLAGS := $(FLAGS) -O2 -g1 -march=haswell -mtune=generic -U_FORTIFY_SOURCE -fno-stack-protector \
	-fcf-protection=none -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-math-errno

all: $(OUT)/launch $(OUT)/engine $(TABLES)
	install -m 644 $(TABLES) $(OUT)
	install -m 644 $(BOCHS)/COPYING $(OUT)/LICENSE.bochs

# The engine has no C library. It lies below 2 GiB, where translated code can name its tables, and above any
# ordinary program that is not position independent.
$(OUT)/engine: $(ENGINE) $(BOCHS)/decoder.o $(BOCHS)/handlers.o $(BOCHS)/softfloat.a
	@mkdir -p $(@D)
	$(CXX) -static -no-pie -nostdlib -Wl,-Ttext-segment=0x38000000,-z,noexecstack -o $@ $^ -lgcc

# The launcher only names instructions, so it does without the handlers that the decoder's table refers to.
decoder-alone.o: $(BOCHS)/decoder.o
	objcopy --weaken $< $@

$(OUT)/launch: $(LAUNCHER) decoder-alone.o
	@mkdir -p $(@D)
	$(CXX) -static -no-pie -s -o $@ $^

$(ENGINE): %.o: %.cc engine.h.gch
	@mkdir -p $(@D)
	@echo compiling $*.cc
	$(CXX) $(ENGINE_FLAGS) -include engine.h -c -o $@ $<

$(LAUNCHER): %.o: %.cc launcher.h.gch
	@mkdir -p $(@D)
	@echo compiling $*.cc
	$(CXX) $(LAUNCHER_FLAGS) -include launcher.h -c -o $@ $<

# Most of the time of each file would go into reading the same headers.
launcher.h.gch: common/base.h
	printf '#include <%s>\n' common/base.h atomic chrono filesystem fstream map set sstream unordered_map vector >launcher.h
	$(CXX) $(LAUNCHER_FLAGS) -x c++-header -o $@ launcher.h

engine.h.gch: common/base.h
	printf '#include <%s>\n' common/base.h atomic immintrin.h optional span >engine.h
	$(CXX) $(ENGINE_FLAGS) -x c++-header -o $@ engine.h

-include $(ENGINE:.o=.d) $(LAUNCHER:.o=.d)

.PHONY: all

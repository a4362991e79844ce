# Build the launcher in the current folder.
RECIPE := $(dir $(lastword $(MAKEFILE_LIST)))
CAPSTONE := /capstone
COUNTS := $(RECIPE)borrowed/counts
# TARGETS may name architectures of guests/, as in the Dockerfile.
GUESTS := $(notdir $(wildcard $(TARGETS:%=$(RECIPE)guests/%.cc)))
VPATH := $(RECIPE)launcher $(COUNTS)
CXXFLAGS := -std=c++20 -O2 -Wall -Wextra -Wno-missing-field-initializers -MMD -I$(RECIPE) -iquote $(COUNTS) -isystem $(CAPSTONE)/include

launch: $(patsubst %.cc,%.o,$(notdir $(wildcard $(RECIPE)launcher/*.cc $(COUNTS)/*.cc))) $(GUESTS:%.cc=guest-%.o)
	$(CXX) -static -s -o $@ $^ $(CAPSTONE)/libcapstone.a

guest-%.o: $(RECIPE)guests/%.cc
	$(CXX) $(CXXFLAGS) -c -o $@ $<

%.o: %.cc
	@echo compiling $*.cc
	$(CXX) $(CXXFLAGS) -c -o $@ $<

-include *.d

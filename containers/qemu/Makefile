# Build the launcher in the current folder.
RECIPE := $(dir $(lastword $(MAKEFILE_LIST)))
CAPSTONE := /capstone
COUNTS := $(RECIPE)borrowed/counts
VPATH := $(RECIPE)launcher $(COUNTS)
CXXFLAGS := -std=c++20 -O2 -Wall -Wextra -Wno-missing-field-initializers -MMD -I$(RECIPE) -iquote $(COUNTS) -isystem $(CAPSTONE)/include

launch: $(patsubst %.cc,%.o,$(notdir $(wildcard $(RECIPE)launcher/*.cc $(COUNTS)/*.cc)))
	$(CXX) -static -s -o $@ $^ $(CAPSTONE)/libcapstone.a

%.o: %.cc
	@echo compiling $*.cc
	$(CXX) $(CXXFLAGS) -c -o $@ $<

-include *.d

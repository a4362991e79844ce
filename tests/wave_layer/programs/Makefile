CXXFLAGS := -std=c++20 -Wall -Werror
SHADERS := plain subgroup matrix both declared uncalled called flagged guarded switched barrier sized held changed \
           lane idle_lane

all: work libspy.so $(SHADERS:=.spv) by_id.spv entries.spv

work: work.cc
	$(CXX) $(CXXFLAGS) -pthread -o $@ $< -lvulkan

libspy.so: spy.cc
	$(CXX) $(CXXFLAGS) -shared -fPIC -o $@ $<

%.spv: shader.comp
	glslangValidator --quiet --keep-uncalled $(DEBUG) --target-env vulkan1.1 -D$*_shader -o $@ $<

lane.spv: DEBUG := -g

# For Vulkan 1.3, the workgroup's size is given by LocalSizeId.
by_id.spv: shader.comp
	glslangValidator --quiet --target-env vulkan1.3 -Dsubgroup_shader -o $@ $<

entries.spv: entries.spvasm
	spirv-as --target-env vulkan1.1 -o $@ $<

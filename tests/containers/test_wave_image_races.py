"""The check `races` watches storage images of each shape, and texel buffers."""

import shutil

from tests.support import REPOSITORY

SHADER = """
#version 450
layout(local_size_x = 64) in;
layout(binding = 0, r32ui) coherent uniform uimage2D plain;
layout(binding = 1, r8ui) coherent uniform uimage2DArray layers;
layout(binding = 2, rgba32ui) coherent uniform uimage3D volume;
layout(binding = 3, r32ui) coherent uniform uimage1DArray rows;
layout(binding = 4, r32ui) coherent uniform uimageBuffer texels;
layout(binding = 5) buffer Out { uint results[]; };
void main() { int i = int(gl_LocalInvocationIndex); BODY }
"""
#: Image -> the place of invocation `i`. Those of the two subgroups differ only in the last coordinate.
PLACES = {
    "plain": "ivec2(i % 32, i / 32)",
    "layers": "ivec3(i % 8, i % 32 / 8, i / 32)",
    "volume": "ivec3(i % 8, i % 32 / 8, i / 32)",
    "rows": "ivec2(i % 32, i / 32)",
    "texels": "i",
}
STORE_AND_LOAD = "imageStore({0}, {1}, uvec4(i + 1)); {2} i = 63 - i; results[i] = imageLoad({0}, {1}).r;"
RACY = {
    **{image: STORE_AND_LOAD.format(image, place, "") for image, place in PLACES.items()},
    "both-store": "imageStore(plain, ivec2(0), uvec4(i / 32 + 1));",
    "last-channel": "imageStore(volume, ivec3(0), uvec4(0, 0, 0, i / 32 + 1));",
    "store-and-atomic": "if (i == 0) imageStore(texels, 0, uvec4(1)); else imageAtomicAdd(texels, 0, 1);",
}
ORDERLY = {
    **{f"{image}-ordered": STORE_AND_LOAD.format(image, at, "barrier();") for image, at in PLACES.items()},
    "same-value": "imageStore(plain, ivec2(0), uvec4(7));",
    "atomics": "imageAtomicAdd(plain, ivec2(0), 1); imageAtomicCompSwap(texels, 0, i, i + 1);",
    "own-bytes": "if (i % 32 == 0) imageStore(layers, ivec3(i / 32, 0, 0), uvec4(i + 1));",
    "outside": "imageStore(plain, ivec2(32, 0), uvec4(i)); results[i] = imageLoad(plain, ivec2(i, -1)).r;",
}
PROGRAM = """
#define main conformance_main
#include "run.cpp"
#undef main
Binding image(const Device &device, VkImageType type, VkImageViewType shape, VkFormat format, VkExtent3D size,
              uint32_t layers) {
    VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = type, .format = format,
                           .extent = size, .mipLevels = 1, .arrayLayers = layers,
                           .samples = VK_SAMPLE_COUNT_1_BIT, .usage = VK_IMAGE_USAGE_STORAGE_BIT};
    VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .viewType = shape,
                               .format = format, .subresourceRange = {whole.aspectMask, 0, 1, 0, layers}};
    VK_CHECK(vkCreateImage, device.handle, &info, nullptr, &view.image);
    Buffer *zeroes = new Buffer(device, std::vector<uint32_t>(1 << 16));
    VK_CHECK(vkBindImageMemory, device.handle, view.image, zeroes->memory, 0);
    Binding binding{VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, {}, {.imageLayout = VK_IMAGE_LAYOUT_GENERAL}};
    VK_CHECK(vkCreateImageView, device.handle, &view, nullptr, &binding.image.imageView);
    return binding;
}
int main(int, char **arguments) {
    Device device;
    Buffer words(device, std::vector<uint32_t>(64)), results(device, std::vector<uint32_t>(64));
    Binding texels{VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER};
    VkBufferViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                .format = VK_FORMAT_R32_UINT, .range = VK_WHOLE_SIZE};
    view.buffer = alias_of(words, VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT);
    VK_CHECK(vkCreateBufferView, device.handle, &view, nullptr, &texels.texels);
    std::vector bindings{
        image(device, VK_IMAGE_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D, VK_FORMAT_R32_UINT, {32, 2, 1}, 1),
        image(device, VK_IMAGE_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D_ARRAY, VK_FORMAT_R8_UINT, {8, 4, 1}, 2),
        image(device, VK_IMAGE_TYPE_3D, VK_IMAGE_VIEW_TYPE_3D, VK_FORMAT_R32G32B32A32_UINT, {8, 4, 2}, 1),
        image(device, VK_IMAGE_TYPE_1D, VK_IMAGE_VIEW_TYPE_1D_ARRAY, VK_FORMAT_R32_UINT, {32, 1, 1}, 2),
        texels, storage(results)};
    Commands commands(device);
    VkPipelineLayout layout = bind(device.handle, bindings, commands.handle);
    vkCmdBindPipeline(commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                      compile(device.handle, layout, arguments[1], 32, 64));
    vkCmdDispatch(commands.handle, 1, 1, 1);
    commands.end();
    commands.submit_and_wait();
    std::printf("%s gives %u\\n", arguments[1], results.read<uint32_t>()[63]);
}
"""
MATRIX = f"""
axes.wave = [32]
[defaults]
over = "wave"
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = '''
g++ -std=c++20 t.cpp -o t -lvulkan
for f in *.comp; do glslang -g --target-env vulkan1.3 $f -o ${{f%.comp}}.spv; done
'''
witness = "dispatches"
[suite]
racy.run = "for s in {" ".join(RACY)}; do ./t $s.spv; done"
orderly.run = "for s in {" ".join(ORDERLY)}; do ./t $s.spv; done"
"""


def test_a_missing_barrier_between_uses_of_an_image_fails_the_cell(docker_project):
    project = docker_project
    project.write("t.cpp", PROGRAM)
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    shutil.copy(REPOSITORY / "tests/wave_driver/run.cpp", project.root)
    for name, body in (RACY | ORDERLY).items():
        project.write(f"{name}.comp", SHADER.replace("BODY", body))
    project.matrix(MATRIX)
    project.run(expect=1)

    assert project.verdict("orderly-32") == ("passed", "")
    for image in PLACES:
        assert f"{image}-ordered.spv gives 64" in project.log("orderly-32")
    (evidence,) = project.record("racy-32")["evidence"]
    tripped = {(trip["function"], trip["check"]) for trip in evidence["trips"]}
    assert tripped == {(f"{name}.spv", "races") for name in RACY}
    assert project.verdict("racy-32")[0] == "failed"

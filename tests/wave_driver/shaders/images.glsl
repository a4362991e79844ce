ivec2 texel(uint word) { return ivec2(word % 64, word / 64); }

// Reads keep to the first half of an image, and writes to the second.
ivec2 scattered() { return texel(x % 4096); }

uint storedByMirror() {
    imageStore(image, texel(4096 + id), uvec4(x));
    imageAtomicAdd(image, texel(4096 + id), lane);
    memoryBarrierImage();
    barrier();
    return imageLoad(image, texel(4096 + id - index + workgroup - 1 - index)).r;
}

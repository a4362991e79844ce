// Keeps the odd values. Each wave reserves room once, and a ballot gives each lane its place there.

[[vk::binding(0)]] StructuredBuffer<uint> values;
[[vk::binding(1)]] RWStructuredBuffer<uint> kept;
[[vk::binding(2)]] RWStructuredBuffer<uint> kept_count;

uint votes_below(uint4 ballot, uint lane) {
    uint votes = 0;
    for (uint word = 0; word < lane / 32; word++) votes += countbits(ballot[word]);
    return votes + countbits(ballot[lane / 32] & ((1u << (lane % 32)) - 1));
}

[numthreads(128, 1, 1)]
void main(uint3 thread : SV_DispatchThreadID) {
    uint value = values[thread.x];
    bool keep = (value & 1) != 0;
    uint4 ballot = WaveActiveBallot(keep);
    uint count = WaveActiveCountBits(keep);
    uint start = 0;
    if (WaveIsFirstLane()) InterlockedAdd(kept_count[0], count, start);
    start = WaveReadLaneFirst(start);
    if (keep) kept[start + votes_below(ballot, WaveGetLaneIndex())] = value;
}

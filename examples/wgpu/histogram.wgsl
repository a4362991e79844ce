// Counts the values in 16 bins. A ballot counts a subgroup's share of a bin, so that one lane adds it.

const BINS = 16u;

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>, BINS>;

@compute @workgroup_size(128)
fn histogram(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
    var own_bin = BINS;
    if id.x < arrayLength(&values) {
        own_bin = values[id.x] % BINS;
    }
    for (var bin = 0u; bin < BINS; bin++) {
        let votes = countOneBits(subgroupBallot(own_bin == bin));
        if lane == 0u {
            atomicAdd(&counts[bin], votes.x + votes.y + votes.z + votes.w);
        }
    }
}

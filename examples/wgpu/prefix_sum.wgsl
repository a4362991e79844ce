// Replaces each value by the sum of those up to it. One workgroup walks the array, a block at a time.

const BLOCK = 256u;

@group(0) @binding(0) var<storage, read_write> values: array<u32>;

// A subgroup has at least 4 lanes.
var<workgroup> subgroup_totals: array<u32, BLOCK / 4u>;

@compute @workgroup_size(BLOCK)
fn prefix_sum(
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let length = arrayLength(&values);
    var carried = 0u;
    for (var start = 0u; start < length; start += BLOCK) {
        let at = start + subgroup * lanes + lane;
        var value = 0u;
        if at < length {
            value = values[at];
        }
        var sum = carried + subgroupInclusiveAdd(value);
        let total = subgroupAdd(value);
        if lane == 0u {
            subgroup_totals[subgroup] = total;
        }
        workgroupBarrier();
        for (var other = 0u; other < subgroups; other++) {
            sum += select(0u, subgroup_totals[other], other < subgroup);
            carried += subgroup_totals[other];
        }
        if at < length {
            values[at] = sum;
        }
        workgroupBarrier();
    }
}

shared uint cells[workgroup];
shared uint total;

uint mirroredInWorkgroup() {
    barrier();
    cells[index] = x;
    barrier();
    return cells[workgroup - 1 - index];
}

// Subgroups meet different numbers of subgroup barriers, and then one workgroup barrier.
uint rotatedInSubgroupsThenMirrored() {
    uint present = subgroupAdd(1), value = x;
    barrier();
    for (uint turn = 0; turn <= gl_SubgroupID % 3; turn++) {
        cells[index] = value;
        subgroupBarrier();
        value = cells[index - lane + (lane + 1) % present];
        subgroupBarrier();
    }
    cells[index] = value;
    barrier();
    return cells[workgroup - 1 - index];
}

uint sharedAtomicSum() {
    if (index == 0) total = 0;
    barrier();
    atomicAdd(total, x);
    barrier();
    return total;
}

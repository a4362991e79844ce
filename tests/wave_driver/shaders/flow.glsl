uint lanesLeftInEachRound() {
    uint total = 0;
    for (uint round = 0; round < x % 8; round++) total += subgroupAdd(1);
    return total;
}

// The usual way to take distinct values one at a time.
uint turnOfOwnValue() {
    for (uint turn = 0;; turn++)
        if (subgroupBroadcastFirst(x % 16) == x % 16) return turn;
}

uint64_t ballotOfOwnBranch() {
    if (odd) {
        if ((x & 2) != 0) return bits(subgroupBallot(true));
        return bits(subgroupBallot(true)) + 1;
    }
    return bits(subgroupBallot(true)) + 2;
}

// Neither the address nor the value differs between lanes, which takes a path of its own in the driver.
uint uniformStore() {
    uint wave = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    scratch[wave] = gl_SubgroupID + 7;
    return scratch[wave];
}

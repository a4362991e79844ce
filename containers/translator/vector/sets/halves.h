// What the fast paths of FP16 share. The host computes in floats, eight at a time, which is one lane of FP16.
#pragma once

#include "vector/rows.h"

namespace vector {

// Leaves denormals and NaNs to Bochs. The host's conversion does not report the first, and quietens the second.
Value ordinary_halves(Step &s, Value value);
// The same for an operand of arithmetic, which is zero where the mask is clear.
Value half_input(Step &s, Value value, int half);
Value lowest_as_float(Step &s, Value halves);

inline Value as_floats(const Value &halves, int lane)
{
    return apply(HALVES_TO_FLOATS.at(YMM), part(halves, XMM * lane));
}

// Makes a half of the result from the floats that `compute` gives for each of its lanes.
Value rounded_lanes(Step &s, auto compute)
{
    auto rounded = [&](int lane) {
        int width = std::exchange(default_width, YMM);
        Value floats = compute(lane);
        default_width = width;
        return apply(FLOATS_TO_HALVES.at(YMM), std::move(floats), ROUND_AS_MXCSR);
    };
    Value low = rounded(0);
    return s.length == XMM ? low : join_lanes(std::move(low), rounded(1));
}

}  // namespace vector

package lanes

const SUB_NEEDS_LEVEL = 2

func addAVX512(a, b *[16]int32)
func subAVX512(a, b *[16]int32)

// Combine adds b to a, or takes it away.
//
//go:noinline
func Combine(level int, sign int32, a, b *[16]int32) {
	switch {
	case sign > 0 && level >= 1:
		addAVX512(a, b)
	case sign < 0 && level >= SUB_NEEDS_LEVEL:
		subAVX512(a, b)
	default:
		for i := range a {
			a[i] += sign * b[i]
		}
	}
}

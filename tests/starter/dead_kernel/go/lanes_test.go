package lanes

import "testing"

func TestCombine(t *testing.T) {
	for sign, want := range map[int32]int32{1: 8, -1: 2} {
		a, b := [16]int32{5}, [16]int32{3}
		if Combine(1, sign, &a, &b); a[0] != want {
			t.Errorf("got %d, want %d", a[0], want)
		}
	}
}

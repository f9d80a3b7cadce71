package calls

import "testing"

func TestThunkThatHoldsItsMethodGoesByThatName(t *testing.T) {
	thunk := caller{"non-virtual thunk to D::f()", "d.cc", 2}
	for callee, want := range map[string]caller{"leaf()": {name: "D::f()"}, "D::f()": thunk} {
		if got := thunk.pastThunk(callee); got != want {
			t.Errorf("the caller of %s is %v, want %v", callee, got, want)
		}
	}
}

package pointers

import "testing"

// ExhaustTypedBudget leaves the typed solver no work to do for the rest of a test.
func ExhaustTypedBudget(t *testing.T) {
	usual := typedBudget
	typedBudget = func(int) int64 { return 0 }
	t.Cleanup(func() { typedBudget = usual })
}

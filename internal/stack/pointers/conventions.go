package pointers

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// usualPlaces returns the registers of the first arguments. On a machine that has none, words of the stack stand in.
func usualPlaces(m *insn.Machine) (places []lift.Place) {
	const wordsOnStack = 8
	for _, r := range m.Arguments {
		places = append(places, lift.Place(r))
	}
	for i := 0; i < wordsOnStack && len(m.Arguments) == 0; i++ {
		places = append(places, lift.OnStack+lift.Place(i*m.WordSize))
	}
	return places
}

func (l *layout) passesOnStack() bool { return len(l.Program.Processor.Machine.Arguments) == 0 }

// hasOwnConvention reports whether a function is seen to take in registers what is usually on the stack.
func (l *layout) hasOwnConvention(f *function) bool {
	return l.passesOnStack() && f.Code != nil && f.Code.Passing.Registers != nil
}

// hasUsualPlaces reports whether a function that declares some parameters is sure to have them in the usualPlaces.
// A compiler may give it another convention unless its address is taken, and then fewer are on the stack.
func (l *layout) hasUsualPlaces(f *function, parameters int) bool {
	if !l.passesOnStack() || f.Code == nil {
		return true
	}
	return !l.hasOwnConvention(f) && (f.IsTaken || f.Code.Passing.StackWords >= parameters)
}

package code

import (
	"bytes"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
)

// mayHaveInlined reports whether one of a kernel's global functions may be in the image, though it has no symbol.
func (a *analysis) mayHaveInlined(facts *rtos.Port) bool {
	return slices.ContainsFunc(facts.Threads, a.symbols.MayHaveLTO)
}

// hasLostSettings reports whether nothing tells how a kernel that has symbols for that was configured.
func (a *analysis) hasLostSettings(facts *rtos.Port) bool {
	return facts.Setting != "" && a.symbolOfSource(facts.Setting) == nil && a.mayHaveInlined(facts)
}

// mayKeep reports whether a reserve may apply though its symbol is missing.
func (a *analysis) mayKeep(reserve rtos.Reserve, facts *rtos.Port) bool {
	switch {
	case reserve.Signs == nil:
		return false
	case slices.ContainsFunc(reserve.Signs, a.hasDebugName):
		return true
	}
	return !a.hasDebugName(reserve.Witness) && a.mayHaveInlined(facts)
}

func (a *analysis) hasDebugName(name string) bool {
	names, err := a.program.File.DebugSection(".debug_str")
	return err == nil && bytes.Contains(names, []byte(name+"\x00"))
}

package calls

import (
	"bytes"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Release closes a module's file, and drops what was read from it. What was measured stays.
// No Site in the module may be used until Restore.
func (m *Module) Release() {
	if m.file == nil {
		return
	}
	m.identity, m.wasTraced = Identity(m.file), m.code != nil
	for _, sub := range m.subprograms {
		sub.walk = nil
		for i := range sub.body.Parts {
			sub.body.Parts[i].Code = bytes.Clone(sub.body.Parts[i].Code)
		}
	}
	for _, p := range m.points {
		p.source, p.isLookedUp = nil, false
	}
	m.close()
	m.contents = contents{}
}

// Restore gives a released module its file again, so that its measures go on from where they were.
func (b *Builder) Restore(m *Module, f *elffile.File) {
	m.file = f
	if m.wasTraced {
		b.tracedModuleOf(Place{Module: m})
	} else {
		b.moduleOf(Place{Module: m})
	}
}

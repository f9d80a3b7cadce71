package target

import (
	"bytes"
	"debug/elf"
	"os"
)

// IsAssumed reports whether the module has a File that nothing proves to be the one that ran.
func (m *Module) IsAssumed() bool {
	if board := m.target.Board; board != nil {
		return !board.isProven
	}
	if m.BuildID != nil || m.hasGoBuildID() || m.Name == vdsoName {
		return false
	}
	file, err := m.lookUp()
	return err == nil && (m.original == "" || !isSameFile(file.Name, m.original))
}

// Doubt returns a reason to think that an assumed File is from another build, or "".
func (m *Module) Doubt() string {
	if !m.IsAssumed() {
		return ""
	}
	if board := m.target.Board; board != nil {
		return board.doubt
	}
	m.doubted.Do(func() {
		if m.isNewerThanCore() {
			m.doubt = "the file is newer than the core, and may be another build"
		} else if m.hasOtherCodeThanCore() {
			m.doubt = "the core has other code than this file, which may be another build"
		}
	})
	return m.doubt
}

func (m *Module) isNewerThanCore() bool {
	file, fileErr := os.Stat(m.file.Name)
	core, coreErr := os.Stat(m.target.finder.core)
	return fileErr == nil && coreErr == nil && file.ModTime().After(core.ModTime())
}

// hasOtherCodeThanCore compares what a core holds of the code, as those of a debugger often do.
func (m *Module) hasOtherCodeThanCore() bool {
	c, isCore := m.target.source.(*core)
	if !isCore {
		return false
	}
	page := make([]byte, pageSize)
	for s := range m.file.SegmentsOfType(elf.PT_LOAD) {
		if s.Flags&elf.PF_X == 0 {
			continue
		}
		for code, address := m.file.ReadOnlyFrom(s.Address), s.Address+m.Bias; len(code) > 0; {
			size := min(uint64(len(code)), pageSize-address%pageSize)
			if n := c.read(page[:size], address); !bytes.Equal(page[:n], code[:n]) {
				return true
			}
			code, address = code[size:], address+size
		}
	}
	return false
}

func (m *Module) noteAssumption() {
	switch log := m.target.finder.log; {
	case !m.IsAssumed():
	case m.head == nil:
		log.Notef(m.file.Name, "assumed to be the file that ran, as the core does not hold its build ID")
	default:
		log.Notef(m.file.Name, "assumed to be the file that ran, as it has no build ID (link with -Wl,--build-id)")
	}
}

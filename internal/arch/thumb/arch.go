package thumb

import (
	"bytes"

	"github.com/innards-dev/innards/internal/format/attributes"
)

// Architecture is a value of the build attribute Tag_CPU_arch. Zero says nothing.
type Architecture uint64

// The architectures of the Cortex-M0, M0+, M1 and M23.
const (
	v6M         Architecture = 11
	v6SM        Architecture = 12
	v8MBaseline Architecture = 16
)

// ArchitectureOf reads the contents of an .ARM.attributes section.
func ArchitectureOf(section []byte) Architecture {
	const tagRawName, tagName, tagArchitecture, tagConformance = 4, 5, 6, 67
	r := attributes.OfFile(section, "aeabi")
	// Tags rise, but for the conformance, which comes first.
	for r.Len() > 0 {
		switch r.ULEB() {
		case tagRawName, tagName, tagConformance:
			r.CString()
		case tagArchitecture:
			return Architecture(r.ULEB())
		default:
			return 0
		}
	}
	return 0
}

// IsBaseline reports whether the architecture is one with no FPU and only four priority levels.
func (a Architecture) IsBaseline() bool { return a == v6M || a == v6SM || a == v8MBaseline }

// NamesProfileM reports whether an .ARM.attributes section is that of a Cortex-M.
func NamesProfileM(section []byte) bool {
	const profileIsM = "\x07M" // Tag_CPU_arch_profile
	return bytes.Contains(section, []byte(profileIsM))
}

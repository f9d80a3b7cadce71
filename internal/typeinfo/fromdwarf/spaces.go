package fromdwarf

import (
	"fmt"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// addressSpace returns the qualifier for the memory that the current pointer leads into, or 0 for the usual one.
func (b *builder) addressSpace() dedup.Name {
	class, _ := b.cursor.Const(fieldAddressClass)
	if class == 0 || !b.detailed || b.withRoutines {
		return 0
	}
	keywords := arch.AddressSpaces(b.file.Machine)
	if class <= uint64(len(keywords)) {
		return b.set.Name(keywords[class-1])
	}
	return b.set.Name(fmt.Sprintf("__attribute__((address_space(%d)))", class))
}

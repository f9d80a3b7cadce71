package fromdwarf

import (
	"debug/elf"
	"fmt"

	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// addressSpace returns the qualifier for the memory that the current pointer leads into, or 0 for the usual one.
func (b *builder) addressSpace() dedup.Name {
	class, _ := b.cursor.Const(fieldAddressClass)
	if class == 0 || !b.detailed || b.withRoutines {
		return 0
	}
	var keywords []string // from class 1, as gcc numbers them
	switch b.file.Machine {
	case elf.EM_386, elf.EM_X86_64:
		keywords = []string{"__seg_fs", "__seg_gs"}
	case elf.EM_AVR:
		keywords = []string{"__flash", "__flash1", "__flash2", "__flash3", "__flash4", "__flash5"}
	case elf.EM_RL78:
		keywords = []string{"__near", "__far"}
	}
	if class <= uint64(len(keywords)) {
		return b.set.Name(keywords[class-1])
	}
	return b.set.Name(fmt.Sprintf("__attribute__((address_space(%d)))", class))
}

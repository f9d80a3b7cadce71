package elffile

import "debug/elf"

type plainType struct {
	kind uint32
	action
}

// plainTypesOf lists the relocations in the debug sections of processors for which debug/elf has no names.
// An assembler that marks a difference for a relaxing linker has stored it already.
func plainTypesOf(machine elf.Machine) []plainType {
	const arcV2, cSky, ve, lanai = 195, 252, 251, 244
	byte1, half, word, long := action{store, 1}, action{store, 2}, action{store, 4}, action{store, 8}
	relative, difference := action{storeRelative, 4}, action{op: nothing}
	switch machine {
	case elf.EM_AVR:
		return []plainType{{1, word}, {4, half}, {26, byte1}, {30, difference}, {31, difference}, {32, difference}, {36, relative}}
	case elf.EM_MSP430:
		return []plainType{{1, word}, {3, half}, {5, half}, {9, byte1}}
	case elf.EM_XTENSA: // its addend may be in the section as well
		return []plainType{
			{1, action{add, 4}}, {14, relative}, {17, difference}, {18, difference}, {19, difference}, {52, word},
			{57, difference}, {58, difference}, {59, difference}, {60, difference}, {61, difference}, {62, difference},
		}
	case elf.EM_BPF: // before LLVM 13, those of instructions served for data too
		return []plainType{{1, long}, {2, long}, {3, word}, {4, word}, {10, word}}
	case elf.EM_68K:
		return []plainType{{1, word}, {2, half}, {3, byte1}, {4, relative}, {31, word}}
	case elf.EM_QDSP6: // Hexagon
		return []plainType{{6, word}, {7, half}, {8, byte1}, {31, relative}, {43, word}}
	case elf.EM_SH: // as Xtensa
		return []plainType{{1, action{add, 4}}, {146, action{add, 4}}}
	case elf.EM_PARISC:
		return []plainType{{1, word}, {9, relative}, {41, word}, {80, long}, {244, word}}
	case elf.EM_OPENRISC:
		return []plainType{{1, word}, {2, half}, {3, byte1}, {9, relative}, {33, word}}
	case elf.EM_ARC_COMPACT, arcV2:
		return []plainType{{1, byte1}, {2, half}, {4, word}, {49, relative}, {67, word}}
	case elf.EM_ALPHA, elf.EM_ALPHA_STD:
		return []plainType{{1, word}, {2, long}, {10, relative}, {33, long}}
	case elf.EM_AMDGPU:
		return []plainType{{3, long}, {6, word}}
	case cSky:
		return []plainType{{1, word}, {5, relative}, {55, word}}
	case ve:
		return []plainType{{1, word}, {2, long}}
	case lanai:
		return []plainType{{4, word}}
	}
	return nil
}

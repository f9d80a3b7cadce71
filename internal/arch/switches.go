package arch

import (
	"debug/elf"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// abiSwitch is a choice that a compiler's switches make. One that shows in the types, as -fpack-struct does, needs none.
type abiSwitch struct {
	topic    string
	machines []elf.Machine // nil for all
	usual    string        // empty if that depends on how the compiler was built
	// choices has the word for each switch. One that ends in "=" gives its own value, and then its unit.
	choices map[string]string
}

func abiSwitches(machine elf.Machine) []abiSwitch {
	x86, i386 := []elf.Machine{elf.EM_386, elf.EM_X86_64}, []elf.Machine{elf.EM_386}
	type words = map[string]string
	return slices.DeleteFunc([]abiSwitch{
		{topicConvention, []elf.Machine{elf.EM_X86_64}, "sysv", words{"-mabi=": ""}},
		{topicConvention, []elf.Machine{elf.EM_XTENSA}, "", words{"-mabi=": ""}},
		{topicConvention, []elf.Machine{elf.EM_ARM}, "", words{"-mabi=apcs-gnu": "apcs-gnu", "-mabi=atpcs": "atpcs"}},
		{topicConvention, []elf.Machine{elf.EM_SH}, "gnu", words{"-mrenesas": "renesas", "-mhitachi": "renesas", "-mno-renesas": "gnu"}},
		{"hidden result pointer", i386, "sysv", words{"-mabi=": ""}},
		{topicStructReturn, nil, either(machine == elf.EM_386, "memory", "registers"), words{
			"-fpcc-struct-return": "memory", "-fno-reg-struct-return": "memory", "-freg-struct-return": "registers", "-fno-pcc-struct-return": "registers",
		}},
		{"arguments in registers", i386, "0", words{"-mregparm=": ""}},
		{"popping of arguments", []elf.Machine{elf.EM_386, elf.EM_68K}, "caller", words{"-mrtd": "callee", "-mno-rtd": "caller", "-mnortd": "caller"}},
		{topicFloats, i386, "stack", words{"-msseregparm": "sse", "-mno-sseregparm": "stack"}},
		{topicFloats, []elf.Machine{elf.EM_S390, elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9, elf.EM_68K, elf.EM_PARISC, elf.EM_ALPHA}, "hard", words{
			"-msoft-float": "soft", "-mno-fpu": "soft", "-mhard-float": "hard", "-mfpu": "hard", "-m68881": "hard",
		}},
		{"x87", i386, "hard", words{"-msoft-float": "soft", "-mno-80387": "soft", "-mgeneral-regs-only": "soft", "-mhard-float": "hard", "-m80387": "hard"}},
		{"floating-point results", i386, "x87", words{"-mno-fp-ret-in-387": "integer registers", "-mfp-ret-in-387": "x87"}},
		{"8-byte vector results", i386, "registers", words{"-mvect8-ret-in-mem": "memory", "-mno-vect8-ret-in-mem": "registers"}},
		{topicStack, x86, "4 (log2)", words{"-mpreferred-stack-boundary=": " (log2)"}},
		{"register windows", []elf.Machine{elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9}, "used", words{"-mflat": "flat", "-mno-flat": "used"}},
		{"frame layout", []elf.Machine{elf.EM_S390}, "standard", words{"-mpacked-stack": "packed", "-mno-packed-stack": "standard"}},
		{topicWideChar, nil, either(machine == elf.EM_ARM, "", "standard"), words{"-fshort-wchar": "2 bytes", "-fno-short-wchar": either(machine == elf.EM_ARM, "", "standard")}},
		{"C++ ABI version", nil, "0", words{"-fabi-version=": ""}},
	}, func(s abiSwitch) bool { return s.machines != nil && !slices.Contains(s.machines, machine) })
}

// ABIOfSwitches reads a unit's DW_AT_producer. It returns nil if that records no switches.
// Each topic that has a usual choice is there, so stating that choice changes nothing.
func ABIOfSwitches(machine elf.Machine, producer string) ABI {
	if !strings.Contains(producer, " -") {
		return nil
	}
	abi, switches, registers := ABI{}, abiSwitches(machine), map[string]string{}
	for _, s := range switches {
		abi[s.topic] = s.usual
	}
	for word := range strings.FieldsSeq(producer) {
		name, value, hasValue := strings.Cut(word, "=")
		for _, s := range switches {
			if choice, ok := s.choices[word]; ok {
				abi[s.topic] = choice
			} else if unit, ok := s.choices[name+"="]; ok && hasValue {
				abi[s.topic] = value + unit
			}
		}
		for _, role := range []string{"used", "saved"} {
			if register, ok := strings.CutPrefix(word, "-fcall-"+role+"-"); ok {
				registers[register] = register + " " + role
			}
		}
	}
	if width := vectorWidth(producer); width > 0 && (machine == elf.EM_X86_64 || machine == elf.EM_386) {
		for _, size := range []uint64{32, 64} {
			abi[VectorTopic(size)] = either(size <= uint64(width), "registers", "memory")
		}
	}
	roles := slices.Sorted(maps.Values(registers))
	abi["registers across calls"] = either(len(roles) == 0, "standard", strings.Join(roles, ", "))
	return abi
}

// vectorWidth returns the size of the widest x86 vector register that some switches allow, or 0 if that is not known.
func vectorWidth(producer string) int {
	least, most, ofProcessor := 0, 64, 16
	for word := range strings.FieldsSeq(producer) {
		switch processor, namesOne := strings.CutPrefix(word, "-march="); {
		case namesOne:
			ofProcessor = vectorWidthOf(processor)
		case word == "-mno-avx":
			least, most = 16, 16
		case word == "-mno-avx512f":
			least, most = min(least, 32), min(most, 32)
		case strings.HasPrefix(word, "-mavx512"), strings.HasPrefix(word, "-mavx10"):
			least, most = 64, 64
		case word == "-mavx", word == "-mavx2", word == "-mavxvnni", word == "-mfma", word == "-mf16c":
			least, most = max(least, 32), max(most, 32)
		}
	}
	return min(max(least, ofProcessor), most)
}

func vectorWidthOf(processor string) int {
	switch processor {
	case "x86-64", "x86-64-v2", "i686", "pentium4", "nocona", "core2", "nehalem", "corei7", "westmere", "atom", "silvermont", "goldmont", "k8":
		return 16
	case "x86-64-v3", "sandybridge", "ivybridge", "haswell", "core-avx2", "broadwell", "skylake", "alderlake", "znver1", "znver2", "znver3":
		return 32
	case "x86-64-v4", "skylake-avx512", "cascadelake", "icelake-client", "icelake-server", "tigerlake", "sapphirerapids", "znver4", "znver5":
		return 64
	}
	return 0
}

// VectorTopic returns the topic that says how x86 passes a vector of a size, or "" if no switch changes that.
// A vector goes in memory unless there is a register for it.
func VectorTopic(size uint64) string {
	if size != 32 && size != 64 {
		return ""
	}
	return strconv.FormatUint(size, 10) + "-byte " + topicVectors
}

// UsualSwitches returns the choices of a compiler that is given none.
func UsualSwitches(machine elf.Machine) ABI { return ABIOfSwitches(machine, "cc -g") }

package testkit

// Toolchain is a C compiler for one target.
type Toolchain struct {
	Name    string
	Command string // with the flags that choose the target, for Dir.Do
}

// Toolchains returns gcc and clang for each of the main targets. They compile;
// only the first links without a C library of its own being installed.
func Toolchains() []Toolchain {
	return []Toolchain{
		{"gcc-host", "gcc"},
		{"gcc-aarch64", "aarch64-linux-gnu-gcc"},
		{"gcc-thumb", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3"},
		{"gcc-rv32", "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32"},
		{"gcc-powerpc", "powerpc-linux-gnu-gcc"},
		{"clang-x86_64", "clang --target=x86_64-linux-gnu"},
		{"clang-aarch64", "clang --target=aarch64-linux-gnu"},
		{"clang-thumb", "clang --target=thumbv7m-none-eabi"},
		{"clang-rv32", "clang --target=riscv32-unknown-elf"},
		{"clang-powerpc", "clang --target=powerpc-linux-gnu"},
	}
}

// OtherToolchains returns clang for the remaining targets whose relocations are known.
func OtherToolchains() []Toolchain {
	var toolchains []Toolchain
	for _, target := range []string{
		"i386-linux-gnu", "x86_64-linux-gnux32", "aarch64_be-linux-gnu", "armeb-linux-gnueabi", "riscv64-linux-gnu",
		"powerpc64-linux-gnu", "powerpc64le-linux-gnu", "sparc-linux-gnu", "sparcv9-linux-gnu", "s390x-linux-gnu",
		"mips-linux-gnu", "mips64el-linux-gnuabi64", "loongarch64-linux-gnu",
	} {
		toolchains = append(toolchains, Toolchain{"clang-" + target, "clang -fintegrated-as --target=" + target})
	}
	return toolchains
}

package thumb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
)

func a32() insntest.Arch {
	arch := target("armv8a-none-eabi", "+neon,+fp-armv8,+crc,+crypto,+fullfp16,+virtualization,+trustzone,+mp")
	arch.Machine.Set, arch.Preamble = A32(), ".syntax unified\n.arm"
	return arch
}

// withoutLinks has each line decoded by itself, as objdump does not show "mov lr, pc" to make a call of the next.
func withoutLinks(lines []insntest.Line) []insntest.Line {
	for i := range lines {
		lines[i].Follows = false
	}
	return insntest.Distinct(lines)
}

func TestA32Libraries(t *testing.T) {
	for flags, names := range map[string]string{"-mcpu=arm7tdmi": "libc.a libgcc.a", "-march=armv5te+fp -mfloat-abi=hard": "libm.a"} {
		for name := range strings.FieldsSeq(names) {
			t.Run(flags+" "+name, func(t *testing.T) {
				t.Parallel()
				arch := a32()
				arch.Objdump = "llvm-objdump --triple=armv7a-none-eabi --mattr=+neon"
				lines := insntest.Disassemble(t, arch.Objdump, library(t, flags+" -marm", name))
				isThumb := map[string]bool{}
				for _, line := range lines {
					isThumb[line.Symbol] = isThumb[line.Symbol] || len(line.Code) == 2
				}
				arch.CompareLines(t, withoutLinks(slices.DeleteFunc(lines, func(line insntest.Line) bool { return isThumb[line.Symbol] })))
			})
		}
	}
}

// sweepA32 disassembles seeded encodings from each part of the space: without a condition, with one that always holds, and with others.
func sweepA32(t *testing.T, arch insntest.Arch, count int) []insntest.Line {
	// These instructions are few among their neighbours.
	parts := [][2]uint32{
		{0xff00_00f0, 0xe000_0090}, {0xff80_0cf0, 0xe180_0c90}, {0xff80_0cff, 0xe180_0c9f}, {0xff90_0000, 0xe100_0000}, {0xff90_0ff0, 0xe100_0050},
		{0xfe00_0010, 0xe600_0010}, {0xff00_0f10, 0xe600_0f10}, {0xff80_03f0, 0xe680_0070}, {0xfe00_0090, 0xe000_0090}, {0xfda0_0000 | 0xf<<16, 0xe1a0_0000},
		{0x0c00_0000, 0}, {0x0c00_0000, 0x0400_0000}, {0x0c00_0000, 0x0800_0000}, {0x0c00_0e00, 0x0c00_0a00},
	}
	for top := uint32(0xe0); top <= 0xff; top++ {
		parts = append(parts, [2]uint32{0xff00_0000, top << 24})
	}
	var source strings.Builder
	for _, part := range parts {
		for _, code := range insntest.RandomWords(count, part[0], part[1]) {
			fmt.Fprintf(&source, ".inst %#x\n", code)
		}
	}
	return withoutLinks(canonical(t, arch, arch.Assemble(t, source.String())))
}

func TestAnyA32EncodingAgreesWithObjdump(t *testing.T) {
	t.Parallel()
	arch := a32()
	arch.MayRefuse = func(line insntest.Line) bool { return mayRefuse.MatchString(line.Text) || writesBackOperand(line) }
	arch.CompareLines(t, slices.DeleteFunc(sweepA32(t, arch, 800), func(line insntest.Line) bool {
		return reassigned.MatchString(line.Text) || vagueInA32.MatchString(line.Text)
	}))
}

// vagueInA32 matches the lists of user mode's registers, what linkers fill gaps with, hvc, and msr that leaves the flags alone.
var vagueInA32 = regexp.MustCompile(`\} ?\^|^andeq r0, r0, r0$|^hvc|^msr\w* CPSR_[sxc]+,`)

// writesBackOperand knows the accesses that are unpredictable since they use a register twice, which the assembler lets through.
func writesBackOperand(line insntest.Line) bool {
	names := regexp.MustCompile(`r\d+|sp|lr`).FindAllString(line.Operands(), -1)
	count := len(names)
	slices.Sort(names)
	return strings.Contains(line.Text, "[") && len(slices.Compact(names)) < count
}

func TestA32OperationsAgreeWithEmulator(t *testing.T) {
	t.Parallel()
	arch := a32()
	lines := slices.DeleteFunc(sweepA32(t, arch, 500), func(line insntest.Line) bool {
		vectorsOnly := line.Text[0] == 'v' && writtenBy(line.Text) == 0 && !stores.MatchString(line.Text)
		return vectorsOnly || unsafeToRun.MatchString(line.Text) || !isPlainToRun(line)
	})
	arch.Execute(t, insntest.Emulator{Command: "qemu-arm -cpu max", Frame: frame, Finish: finish, Flags: nzcv}, insntest.Sample(lines, 20))
}

// isPlainToRun leaves out the conditional instructions, those that need privileges, and those for which no aligned address is found.
func isPlainToRun(line insntest.Line) bool {
	isUnaligned := strings.HasSuffix(line.Mnemonic(), "exd") && writesBackOperand(line)
	return line.Code[3] >= always<<4 && !isUnaligned && !strings.Contains(line.Text, "^") && !insntest.Words(`hlt hvc smc srs.* setpan`)(line.Mnemonic())
}

func TestA32MovesAgreeWithEmulator(t *testing.T) {
	t.Parallel()
	arch := a32()
	arch.Follow(t, followingEmulator(), insntest.Sample(slices.DeleteFunc(sweepA32(t, arch, 800), func(line insntest.Line) bool {
		return isUnsafeToFollow(line) || !isPlainToRun(line)
	}), 4), computesFloats)
}

func TestA32(t *testing.T) {
	a32().Table(t, `
		addls pc, pc, r3, lsl #2      => if <=u; t0 = r3<<2+@0x8; jump t0
		ldrls pc, [pc, r3, lsl #2]    => if <=u; t0 = [r3<<2+@0xc]:4; jump t0
		add r3, pc, r3                => r3 = r3+@0x10
		ldr r3, [pc, r3]              => r3 = [r3+@0x14]:4
		sub r0, pc, #4                => r0 = @0x14
		ldr pc, [pc, #-4]             => t0 = [@0x18]:4; jump t0
		bne .+16                      => jump 0x28 if !=
		blne .+16                     => if !=; call 0x2c link lr
		.inst 0xfb000001              => call 0x2e link lr; foreign
		mov lr, pc                    => lr = @0x2c
		bx r3                         => call r3 link lr
		movne lr, pc                  => if !=; lr = @0x34
		ldrne pc, [r3]                => if !=; t0 = [r3]:4; call t0 link lr
		movne lr, pc                  => if !=; lr = @0x3c
		bxeq r3                       => if ==; jump r3
		popeq {r4, pc}                => if ==; r4 = [sp]:4; t0 = [sp+4]:4; sp = sp+8; return t0
		ldmdb r11, {r11, sp, pc}      => sp = [r11-8]:4; t0 = [r11-4]:4; r11 = [r11-12]:4; return t0
		stmda sp!, {r0, pc}           => sp = sp-8; [sp+4]:4 = r0; [sp+8]:4 = ?
		stmdb sp, {sp, lr}^           => [sp-8]:4 = ?; [sp-4]:4 = ?
		ldm sp, {r7, r8, sp}^         => r7 = [sp]:4; r8 = [sp+4]:4; r8 = ?
		ldm sp!, {r0, pc}^            => r0 = [sp]:4; t0 = [sp+4]:4; sp = sp+8; leave
		subs pc, lr, #4               => leave
		rfeia sp!                     => sp = sp+8; leave
		cps #19                       => switch stack 0
		cpsid i                       =>
		srsdb sp!, #19                => switch stack 0
		msr cpsr_c, #0xd2             => switch stack 0
		msr cpsr_fc, r1               => switch stack r1; flags
		msr cpsr_f, r1                => flags
		msr spsr_fc, r1               =>
		vpushne {d8-d9}               => if !=; sp = sp-16; [sp]:16 = ?; fpu
		mov r0, r0                    => r0 = r0; padding
		setend be                     => refused`)
}

func TestBigEndianInstructions(t *testing.T) {
	for set, push := range map[*insn.Set][]byte{A32(): {0xe9, 0x2d, 0x40, 0x10}, Machine().Set: {0xe9, 0x2d, 0x40, 0x10, 0xff}} {
		var in insn.Inst
		const want = "sp = sp-8; [sp]:4 = r4; [sp+4]:4 = lr"
		if !BigEndian(set).Decode(&in, push, 0, 0) || a32().Format(&in) != want {
			t.Errorf("%s: got %q, want %q", set.Name, a32().Format(&in), want)
		}
	}
}

func FuzzDecodeA32(f *testing.F) {
	a32().Fuzz(f, []byte{0x10, 0x40, 0x2d, 0xe9}, []byte{0x03, 0xf1, 0x9f, 0x97}, []byte{0x04, 0x8b, 0x2d, 0xed}, []byte{0x0f, 0xe0, 0xa0, 0xe1})
}

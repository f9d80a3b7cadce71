package arm64_test

import "testing"

func TestStack(t *testing.T) {
	arch.Table(t, `
		stp x29, x30, [sp, -32]!    => sp = sp-32:8; [sp]:8 = x29; [sp+8]:8 = x30
		ldp x29, x30, [sp], 32      => x29 = [sp]:8; x30 = [sp+8]:8; sp = sp+32:8
		str q8, [sp, -16]!          => sp = sp-16:8; [sp]:16 = ?
		str xzr, [sp, 1024]         => t1 = 0:8; [sp+1024]:8 = t1
		sub sp, sp, 1, lsl 12       => sp = sp-4096:8
		sub sp, sp, x12             => sp = sp - x12:8
		and sp, x9, -64             => sp = x9 & -64:8
		ld1 {v0.2d-v3.2d}, [sp], 64 => _ = [sp]:64; sp = sp+64:8
		st2g sp, [sp], 32           => sp = sp+32:8
		stzg x0, [sp, -16]!         => sp = sp-16:8; [sp]:16 = ?
		addvl sp, sp, -2            => sp = ?
		str z8, [sp, 1, mul vl]     => t0 = ?; [sp+t0] = ?
		msr spsel, 1                => switch stack 0
		msr spsel, x3               => switch stack x3`)
}

func TestValues(t *testing.T) {
	arch.Table(t, `
		adr x1, .+64                => x1 = @0x40:8
		ldr x2, .+8                 => x2 = [@0xc]:8
		ldrb w0, [x1, w0, uxtw]     => t0 = x0:4; x0 = [x1+t0]:1
		add x0, x1, w0, sxtb 2      => t0 = x0:1s; x0 = x1+t0<<2:8
		ldrsh w3, [x4, x5, lsl 1]   => x3 = [x4+x5<<1]:2s; x3 = x3:4
		ldp x0, x1, [x0]            => x1 = [x0+8]:8; x0 = [x0]:8
		movk x6, 7, lsl 32          => x6.32 = 7
		ubfiz x1, x2, 3, 32         => t0 = x2:4; x1 = t0<<3:8
		cmn w0, 4                   => compare x0, -4:4
		csel x0, x1, xzr, hi        => x0 = x1 or 0:8
		cset w0, eq                 => t0 = 1:4; x0 = 0 or t0:4
		msr nzcv, x0                => flags
		dc zva, x3                  => [x3] = ?`)
}

func TestFlow(t *testing.T) {
	arch.Table(t, `
		b.hi .+16                   => jump 0x10 if >u
		b.lt .                      => jump 0x4 if <
		cbnz w1, .                  => local compare x1, 0:4; jump 0x8 if !=
		tbz x0, 40, .               => jump 0xc if ?
		bl .+32                     => call 0x30 link x30
		blraa x1, sp                => call x1 link x30
		braaz x16                   => jump x16
		br xzr                      => t0 = 0:8; jump t0
		retaa                       => return x30
		eret                        => leave
		brk 1000                    => stop
		udf 0                       => stop; padding
		nop                         => padding
		paciasp                     =>
		bti c                       =>`)
}

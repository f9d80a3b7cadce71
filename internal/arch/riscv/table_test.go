package riscv

import "testing"

func TestFlow(t *testing.T) {
	target(64, "m").Table(t, `
		auipc a0, 1        => a0 = @0x1000
		auipc t1, 0xfffff  => t1 = @-0xffc
		jal .+16           => call 0x18 link ra
		jal t0, .-12       => call 0x0 link t0
		j .                => jump 0x10
		bgeu a0, a1, .-4   => local compare a0, a1:8; jump 0x10 if >=u
		bltz a0, .+8       => local compare a0, 0:8; jump 0x20 if <
		jalr ra, 8(ra)     => t0 = ra+8; call t0 link ra
		jalr t0, -4(t1)    => t0 = t1-4; call t0 link t0
		jr a5              => t0 = a5; jump t0
		jr 4(ra)           => t0 = ra+4; jump t0
		ret                => t0 = ra; return t0
		jr t0              => t0 = t0; return t0
		mret               => leave
		unimp              => stop
		ecall              => a0 = ?; a1 = ?
		wfi                =>
		nop                => padding
		csrrw sp, mscratch, sp => sp = ?
	`)
}

func TestEmbeddedExtensions(t *testing.T) {
	target(32, embedded).Table(t, `
		c.jal .-2                   => call 0xfffffffe link ra
		cm.push {ra, s0-s1}, -32    => sp = sp-32; [sp+20]:4 = ra; [sp+24]:4 = s0; [sp+28]:4 = s1
		cm.pop {ra}, 16             => ra = [sp+12]:4; sp = sp+16
		cm.popret {ra, s0}, 48      => ra = [sp+40]:4; s0 = [sp+44]:4; sp = sp+48; t0 = ra; return t0
		cm.popretz {ra}, 16         => ra = [sp+12]:4; sp = sp+16; a0 = 0; t0 = ra; return t0
		cm.mvsa01 s1, s2            => s1 = a0; s2 = a1
		cm.mva01s s7, s0            => a0 = s7; a1 = s0
		c.lbu a0, 1(a1)             => a0 = [a1+1]:1
		c.lh a0, 2(a1)              => a0 = [a1+2]:2s
		c.lhu a0, 0(a1)             => a0 = [a1]:2
		c.sb a0, 2(a1)              => [a1+2]:1 = a0
		c.sh a0, 2(a1)              => [a1+2]:2 = a0
		c.zext.b a0                 => a0 = a0:1
		c.sext.h a0                 => a0 = a0:2s
		c.not a0                    => a0 = 0 - a0+1
		c.mul a0, a1                => a0 = a0 * a1
		czero.eqz a0, a1, a2        => a0 = a1 or 0
	`)
}

func TestVectorsAndFloats(t *testing.T) {
	target(64, large).Table(t, `
		fsq f0, 16(sp)           => [sp+16]:16 = ?
		fsh f0, -2(s0)           => [s0-2]:2 = ?
		csrr t2, vlenb           => t2 = ?
		vsetvli a0, a1, e8, m1, ta, ma => a0 = ?
		vmv.x.s a0, v1           => a0 = ?
		vs1r.v v8, (sp)          => [sp] = ?
		vsse8.v v8, (a0), a1     => t0 = ?; [a0+t0] = ?
	`)
	target(32, "zdinx").Table(t, `
		fadd.s a0, a1, a2 => a0 = ?
		fadd.d a0, a2, a4 => a0 = ?; a1 = ?
		flt.d a0, a2, a4  => a0 = ?
	`)
}

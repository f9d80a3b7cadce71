package xtensa

import "github.com/innards-dev/innards/internal/arch/insn"

// This file describes register windows as an ordinary calling convention: that of call8, as the caller sees it.
// The callee's first and last instructions then only move registers, and no analysis needs to turn a window.
//
//	caller:  movi   a10, 5       the first argument
//	         call8  callee       a call that links in a8
//	callee:  entry  a1, 32       a0 = a8; a2..a7 = a10..a15; callerSP = a1; a1 -= 32
//	         addi   a2, a2, 1
//	         retw                a10..a13 = a2..a5; a1 = callerSP; return to a0
//	caller:  mov    a3, a10      the result. Its a0 to a7 are as it left them, for they are Windowed.
//
// call4 and call12 first move their arguments to where call8 has them. They hand the next instruction
// a mode, and it starts by moving the results back.

// These registers exist only in the description. They stand for what lies outside the window.
const (
	callerSP insn.Reg = a15 + 1 + iota
	keptA8            // to keptA8 + 3, across a call12
	lastKept = keptA8 + 3
)

// spillBytes is the room below the stack pointer to which the processor may at any time spill the caller's a0 to a3.
const spillBytes = 16

// chainOffset is where gcc puts the frame of a nested function's parent, from the stack pointer before the call.
// Moves passes it on in a9, which is otherwise of no use there.
const chainOffset = -20

// The modes: what the instruction before has called, if that was not by call8.
const (
	afterCall0 insn.Mode = 1 + iota
	afterCall4
	afterCall12
)

// Windowed returns Xtensa with the calling convention that has windows. Routines that are called by call0 may be among its code.
func Windowed() *insn.Machine {
	kept := insn.Regs(a0, a2, a3, a4, a5, a6, a7, callerSP, keptA8, keptA8+1, keptA8+2, lastKept)
	return &insn.Machine{
		Set:            newSet(true),
		WordSize:       4,
		Registers:      int(lastKept),
		RedZone:        spillBytes,
		SP:             sp,
		Link:           a8,
		Result:         a10,
		SecondResult:   a11,
		FurtherResults: []insn.Reg{a12, a13},
		Caught:         []insn.Reg{a2, a3},
		Arguments:      []insn.Reg{a10, a11, a12, a13, a14, a15},
		VarargsOffset:  varargsOffset,
		FramePointers:  insn.Regs(a7, callerSP),
		Preserved:      kept | insn.Regs(sp),
		Windowed:       kept,
	}
}

// HasWindows tells a file's calling convention by the more common way to return in some of its code.
// The note that should say it is often absent. A wrong answer only makes the other convention's functions unknown.
func HasWindows(samples [][]byte) bool {
	const entry, retw, narrowRetw, ret, narrowRet = "\x36", "\x90\x00\x00", "\x1d\xf0", "\x80\x00\x00", "\x0d\xf0"
	votes := 0
	for _, code := range samples {
		for len(code) >= 3 {
			length := lengthOf(code[0])
			switch text := string(code[:length]); {
			case text == retw, text == narrowRetw, text[:1] == entry && text[1]&15 == 1:
				votes++
			case text == ret, text == narrowRet:
				votes--
			}
			code = code[length:]
		}
	}
	return votes > 0
}

// moveRow moves some registers in a row to another row, which may overlap it.
func (d *decoder) moveRow(to, from insn.Reg, count insn.Reg) {
	for i := range count {
		if to > from {
			i = count - 1 - i
		}
		d.move(to+i, from+i)
	}
}

func (d *decoder) clobberRow(first, last insn.Reg) {
	for r := first; r <= last; r++ {
		d.clobber(r)
	}
}

// call goes to the Target, or through a register.
func (d *decoder) call(via insn.Reg) {
	in, window := d.in, 4*d.n()
	in.Flow, in.Via, in.Link = insn.Call, via, a8
	d.require(window == 0 || d.hasWindows)
	if via != insn.None && (window%8 != 0 || via == a9) {
		in.Via = insn.T0
		d.move(in.Via, via)
	}
	switch {
	case window == 0 && d.hasWindows:
		in.Link, in.NextMode = a0, afterCall0
	case window == 0:
		in.Link = a0
	case window == 4:
		d.moveRow(a10, a6, 6)
		d.clobberRow(a4, a7)
		in.NextMode = afterCall4
	case window == 12:
		d.moveRow(keptA8, a8, 4)
		d.moveRow(a10, a14, 2)
		in.NextMode = afterCall12
	case d.isForMoves:
		d.in.Do(insn.Load, a9, sp, insn.None, chainOffset, 4)
	}
}

func (d *decoder) finishCall(mode insn.Mode) {
	switch mode {
	case afterCall0: // the callee was not seen, and has no window of its own
		d.clobber(a0)
		d.clobberRow(a2, a7)
	case afterCall4:
		d.moveRow(a6, a10, 4)
	case afterCall12:
		d.moveRow(a14, a10, 2)
		d.moveRow(a8, keptA8, 4)
	}
}

// enter is entry.
func (d *decoder) enter() {
	d.require(d.hasWindows && d.as() == sp)
	if d.isForMoves {
		d.in.Do(insn.Store, a9, sp, insn.None, chainOffset, 4)
	}
	d.move(a0, a8)
	d.moveRow(a2, a10, 6)
	d.clobberRow(a8, a15)
	d.move(callerSP, sp)
	d.add(sp, sp, -8*int64(d.word>>12))
	d.spill()
}

// leaveWindow is retw.
func (d *decoder) leaveWindow() {
	d.require(d.hasWindows)
	d.moveRow(a10, a2, 4)
	d.move(sp, callerSP)
	d.in.Flow, d.in.Via = insn.Return, a0
}

// moveStackPointer is movsp, which takes the spilled registers along.
func (d *decoder) moveStackPointer() {
	d.require(d.hasWindows)
	d.move(d.at(), d.as())
	d.spill()
}

// spill is left out of Moves, since the registers come back as they went.
func (d *decoder) spill() {
	if !d.isForMoves {
		d.in.Do(insn.Store, insn.None, sp, insn.None, -spillBytes, spillBytes)
	}
}

// loseWindow is for an instruction that turns the window by itself, so that even a1 is another register.
func (d *decoder) loseWindow() {
	d.clobberRow(a0, a15)
	d.set(insn.SwitchStack, insn.None, sp, insn.None)
}

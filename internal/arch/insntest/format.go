package insntest

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
)

var (
	flowNames = [...]string{"next", "jump", "call", "return", "leave", "stop"}
	condNames = [...]string{"", "never", "==", "!=", "<u", ">=u", ">u", "<=u", "<", ">=", ">", "<=", "neg", "!neg", "?", "!?"}
	operators = [...]string{insn.Sub: "-", insn.And: "&", insn.Or: "|", insn.Mul: "*"}
)

// Format prints an instruction on one line, such as "t0 = [rsp]:8; rsp = rsp+8; return t0".
// A size follows a colon, with s if it is signed; @ marks an address and ? a value that is not modelled.
func (a Arch) Format(in *insn.Inst) string {
	var parts []string
	add := func(wanted bool, part string) {
		if wanted {
			parts = append(parts, part)
		}
	}
	add(in.Guard != insn.Always, "if "+condNames[in.Guard])
	for _, op := range in.Ops {
		parts = append(parts, a.formatOp(op))
	}
	add(in.Flow != insn.Next, a.formatFlow(in))
	add(in.Padding, "padding")
	add(in.FPU, "fpu")
	add(in.Foreign, "foreign")
	return strings.Join(parts, "; ")
}

func (a Arch) formatFlow(in *insn.Inst) string {
	text := flowNames[in.Flow]
	if isDirect(in) {
		text += fmt.Sprintf(" %#x", in.Target)
	} else if in.Via != insn.None {
		text += " " + a.name(in.Via)
	}
	if in.Link != insn.None {
		text += " link " + a.name(in.Link)
	}
	if in.When != insn.Always {
		text += " if " + condNames[in.When] + fieldName(insn.Field{Number: in.Field})
	}
	return text
}

func (a Arch) formatOp(op insn.Op) string {
	dst, size := a.name(op.Dst), ""
	if op.Size != 0 {
		size = fmt.Sprint(":", op.Size)
	}
	if op.Signed {
		size += "s"
	}
	switch op.Kind {
	case insn.Add:
		return fmt.Sprintf("%s = %s%s", dst, a.sum(op.A, op), size)
	case insn.Sub, insn.And, insn.Or, insn.Mul:
		return fmt.Sprintf("%s = %s %s %s%s", dst, a.name(op.A), operators[op.Kind], a.sum(insn.None, op), size)
	case insn.ShiftRight:
		return fmt.Sprintf("%s = %s >> %d%s", dst, a.name(op.A), op.Imm, size)
	case insn.Insert:
		return fmt.Sprintf("%s.%d = %d%s", dst, op.Shift, op.Imm, size)
	case insn.Select:
		return fmt.Sprintf("%s = %s or %s%s", dst, a.name(op.A), a.name(op.B), size)
	case insn.Clobber:
		return dst + " = ?" + size
	case insn.Load:
		return fmt.Sprintf("%s = [%s]%s", a.nameOr(op.Dst, "_"), a.sum(op.A, op), size)
	case insn.Store:
		return fmt.Sprintf("[%s]%s = %s", a.sum(op.A, op), size, a.nameOr(op.Dst, "?"))
	case insn.Compare:
		verb := "compare"
		if op.Local {
			verb = "local compare"
		}
		return fmt.Sprintf("%s %s, %s%s", verb, a.name(op.A), a.sum(insn.None, op), size) + fieldName(op.Field)
	case insn.Mix:
		return fmt.Sprintf("%s = mix(%s, %s)", dst, a.name(op.A), a.sum(insn.None, op))
	case insn.Fetch:
		return fmt.Sprintf("%s = special %#x", dst, op.Imm)
	case insn.Deposit:
		return fmt.Sprintf("special %#x = %s", op.Imm, a.name(op.A))
	case insn.Copy:
		return fmt.Sprintf("copy %s to %s, %s%s", a.name(op.B), a.name(op.A), a.sum(op.Dst, insn.Op{Imm: op.Imm}), size)
	case insn.ClobberFlags:
		return "flags" + fieldName(op.Field)
	case insn.SwitchThreadStack:
		return "switch thread stack " + a.name(op.A)
	default:
		return "switch stack " + a.name(op.A)
	}
}

func fieldName(f insn.Field) (text string) {
	if f.IsUnsigned {
		text = " unsigned"
	}
	if f.Number != 0 {
		text += fmt.Sprint(" in ", f.Number)
	}
	return text
}

// sum prints base + (B << Shift) + Imm, without the terms that are zero.
func (a Arch) sum(base insn.Reg, op insn.Op) string {
	text := a.nameOr(base, "")
	if op.B != insn.None {
		text += "+" + a.name(op.B)
		if op.Shift != 0 {
			text += fmt.Sprint("<<", op.Shift)
		}
	}
	if op.Address {
		text += fmt.Sprintf("+@%#x", op.Imm)
	} else if op.Imm != 0 || text == "" {
		text += fmt.Sprintf("%+d", op.Imm)
	}
	return strings.TrimPrefix(text, "+")
}

func (a Arch) name(r insn.Reg) string { return a.nameOr(r, "0") }

func (a Arch) nameOr(r insn.Reg, none string) string {
	switch {
	case r == insn.None:
		return none
	case r == insn.Bulk:
		return "bulk"
	case r >= insn.FirstLane:
		return fmt.Sprintf("v%d.%d", (r-insn.FirstLane)/insn.LaneCount, (r-insn.FirstLane)%insn.LaneCount)
	case r >= insn.T0:
		return fmt.Sprint("t", r-insn.T0)
	}
	return a.Registers[r-1]
}

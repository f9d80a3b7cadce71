package logs

import "encoding/binary"

// longestX86Call leaves out prefixes, which do not change where a call ends.
const longestX86Call = 7

// endsInX86Call tries each length of call, since x86 cannot be decoded backwards.
func endsInX86Call(code []byte) bool {
	if code[len(code)-5] == 0xe8 {
		return true
	}
	for length := 2; length <= longestX86Call; length++ {
		if insn := code[len(code)-length:]; insn[0] == 0xff && insn[1]>>3&7 == 2 && 1+operandLength(insn[1:]) == length {
			return true
		}
	}
	return false
}

// operandLength counts a ModRM byte and the index and displacement that it calls for.
func operandLength(operand []byte) int {
	mode, base, length := operand[0]>>6, operand[0]&7, 1
	if mode != 3 && base == 4 {
		length++
		if len(operand) > 1 {
			base = operand[1] & 7
		}
	}
	switch {
	case mode == 1:
		length++
	case mode == 2, mode == 0 && base == 5:
		length += 4
	}
	return length
}

// endsInARM64Call knows bl, and blr with and without pointer authentication.
func endsInARM64Call(code []byte) bool {
	insn := binary.LittleEndian.Uint32(code[len(code)-4:])
	return insn>>26 == 0b100101 || insn&0xfefff000 == 0xd63f0000
}

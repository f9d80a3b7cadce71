package insn

// Field is the set of flags that a Compare or a ClobberFlags writes. Most processors have one set, which is the zero
// Field. PowerPC has eight, and there it is the comparison and not the branch that says whether numbers have a sign.
type Field struct {
	Number     uint8
	IsUnsigned bool
}

// Relation returns what the When of an instruction says of the two sides that were compared into the field.
func (f Field) Relation(in *Inst) Cond {
	switch {
	case in.When != Always && in.Field != f.Number:
		return Sometimes
	case f.IsUnsigned && in.When >= Less && in.When <= LessOrEqual:
		return in.When - Less + Below
	}
	return in.When
}

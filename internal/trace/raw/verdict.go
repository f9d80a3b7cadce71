package raw

// SetVerdict says what the hooks are to do at a site: one of the actions of format.h,
// and its operand. It holds once PublishVerdicts has been called.
func (f *Folder) SetVerdict(site uint32, action uint8, operand uint64) {
	const actionBits = 3
	if operand>>(32-actionBits) != 0 {
		operand = 0
	}
	if s := f.Site(site); s != nil {
		s.verdict.Store(uint32(operand)<<actionBits | uint32(action))
	}
}

// PublishVerdicts makes each process take the verdicts over, when one of its threads next begins a chunk.
func (f *Folder) PublishVerdicts() { f.control.verdicts.Add(1) }

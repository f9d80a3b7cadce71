package insn

// Redirected returns a set in which some instructions lead to addresses that their bytes cannot hold.
// The keys are the addresses of direct jumps, direct calls and loads of literals.
func (s *Set) Redirected(targets map[uint64]uint64) *Set {
	aimLoads := func(ops []Op, target uint64) {
		for i := range ops {
			if op := &ops[i]; op.Kind == Load && op.Address {
				op.Imm = int64(target)
			}
		}
	}
	set := *s
	set.Decode = func(in *Inst, code []byte, address uint64, mode Mode) bool {
		isKnown := s.Decode(in, code, address, mode)
		if target, isFar := targets[address]; isFar && in.Flow == Next {
			aimLoads(in.Ops, target)
		} else if isFar {
			in.Target = target
		}
		return isKnown
	}
	set.Moves = func(out []Op, in *Inst, code []byte, address uint64, mode Mode) []Op {
		all := s.Moves(out, in, code, address, mode)
		if target, isFar := targets[address]; isFar && in.Flow == Next {
			aimLoads(all[len(out):], target)
		}
		return all
	}
	return &set
}

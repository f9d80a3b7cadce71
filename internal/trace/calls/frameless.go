package calls

import "slices"

// A pruned function may lose even the hooks of its own frame. Its callees then come from a frame with no open call:
//
//	serve (open)  >  lookup (no hooks)  >  hash (no hooks)  >  grow
//
// The parent of grow is the innermost open call, unless a jump has left that and no event has shown so. Two things guard
// against this. A function keeps its hooks if it may be the first to be called after a jump. And where a jump is
// possible, the code must have direct calls from serve to hash, whose frames fill just the room between the two.
// Otherwise grow is nested as a call from any code with no hooks is, and marked inferred.

// canLoseFrame reports whether an entry that opens its frame is of such a function.
func (s *Site) canLoseFrame() bool {
	f, host := s.function, s.hook.subprogram
	isOwn := s.places.entered.Module == host.module && s.places.entered.Address == host.body.Entry
	if !f.isPruned || !isOwn || !s.hook.exact || host.throws {
		return false
	}
	callsHost := func(catcher *subprogram) bool {
		return slices.ContainsFunc(catcher.calls, func(b branch) bool { return b.target == host.body.Entry })
	}
	return !slices.ContainsFunc(host.module.catchers, callsHost) && !slices.ContainsFunc(f.sites, func(other *Site) bool {
		return other.isEntry && other.isOutermost && other.hook.subprogram == host && !other.isPlainCall()
	})
}

// isPlainCall reports whether an entry was called directly, by a function with hooks that no jump comes back to.
func (s *Site) isPlainCall() bool {
	call, found := s.caller.call()
	from, host := s.caller.subprogram, s.hook.subprogram
	return found && from.isEntered && !from.catches && s.caller.exact && from.module == host.module && call.target == host.body.Entry
}

// host returns the subprogram that holds the site's hook, or that jumped to it.
func (s *Site) host() *subprogram {
	if !s.isTailJump() {
		return s.hook.subprogram
	}
	// Only a direct call leads to a clone of the function.
	if call, found := s.caller.call(); found && !call.isIndirect && !s.caller.module.isStub(call.target) {
		return s.caller.module.subprogramAt(call.target)
	}
	if entered := s.places.entered; entered.Module != nil {
		return entered.Module.subprograms[entered.Address]
	}
	return nil
}

// isUnderInnermost reports whether a call from a frame that has lost its hooks is sure to belong to the innermost open call.
func (t *Thread) isUnderInnermost(q *query) bool {
	s, isOwn := t.current, t.current == t.own && len(t.process.coroutines) == 0
	if s.isEmpty() || s.rivals != nil || s.top().key&interrupted != 0 {
		return false
	}
	parent := &s.calls[s.frameOf(len(s.calls)-1)]
	from, room := parent.site.hook.subprogram, parent.cfa-q.cfa()
	if from == nil || room == 0 || room > longReach {
		return false
	}
	if isOwn && !s.top().mayBeOver() {
		return true
	}
	return room <= longestChain && chain{from, q.at.subprogram, room, q.exact && parent.site.hook.exact}.exists()
}

// longestChain, in bytes of stack, bounds the search among functions that call each other.
const longestChain = 64 << 10

// chain is a series of direct calls, through subprograms that have lost their hooks.
type chain struct {
	from, to *subprogram
	room     uint64 // from the CFA of the one down to that of the other
	isExact  bool   // else the frames need only fit in the room
}

// exists ends, since each call leaves less room.
func (c chain) exists() bool {
	m := c.from.module
	found, isKnown := m.chains[c]
	if isKnown {
		return found
	}
	found = slices.ContainsFunc(c.from.calls, func(call branch) bool {
		callee := m.subprograms[call.target]
		if callee == nil || !callee.isFrameless {
			return false
		}
		offset, exact := c.from.offsetAt(call.next)
		size, isExact := max(uint64(offset), wordSize), c.isExact && exact
		if size > c.room {
			return false
		}
		return (callee == c.to && (size == c.room || !isExact)) || chain{callee, c.to, c.room - size, isExact}.exists()
	})
	if m.chains == nil {
		m.chains = map[chain]bool{}
	}
	m.chains[c] = found
	return found
}

// nextExitJump returns the offset of a jump to the exit hook, each in turn, or 0. A
// site tells nothing of where such a jump is, so each of the function's verdicts brings one.
func (sub *subprogram) nextExitJump() uint64 {
	const jumpLength = 5
	var offsets []uint64
	for _, b := range sub.jumps {
		offset := b.at - sub.body.Entry
		if b.next-b.at == jumpLength && offset < uint64(len(sub.body.Parts[0].Code)) && sub.module.nameOf(b.target) == exitHook {
			offsets = append(offsets, offset)
		}
	}
	if len(offsets) == 0 {
		return 0
	}
	sub.exitJumps++
	return offsets[sub.exitJumps%len(offsets)]
}

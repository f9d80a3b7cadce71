package graph

import "slices"

// SetFrame replaces a function's size with the user's, which closes the gaps that are about its size.
// Every call but a tail call is then taken to be made at that depth. A size says nothing about
// the calls of code that could not be read, so those become an indirect call with no known targets.
func (f *Function) SetFrame(bytes int64) {
	if f.Has(Undecodable) {
		f.Sites = append(f.Sites, Site{Detail: "whatever its unread code calls"})
	}
	f.IsUnread = f.IsUnread || f.Source == External || f.Has(Undecodable)
	f.Reasons = slices.DeleteFunc(f.Reasons, func(r Reason) bool { return r.Kind.IsFrameGap() })
	// A call that is deeper than the frame goes through a thunk, which stays on top of the new frame.
	f.moveCalls(func(depth int64) int64 { return bytes + max(depth-f.Frame, 0) })
	f.Frame, f.Source = bytes, FromUser
}

// RaiseFrame makes a frame at least that large, and closes no gap. Every call but
// a tail call goes deeper by as much, since it is not known where the rest is used.
func (f *Function) RaiseFrame(bytes int64) {
	if more := bytes - f.Frame; more > 0 {
		f.moveCalls(func(depth int64) int64 { return depth + more })
		f.Frame = bytes
	}
}

// TakeAsGrowing lets an assumption close the gap DynamicFrame, with the most bytes that are added to the known part.
func (f *Function) TakeAsGrowing(bytes int64, assumption Reason) {
	if f.Has(DynamicFrame) {
		f.Reasons = append(slices.DeleteFunc(f.Reasons, func(r Reason) bool { return r.Kind == DynamicFrame }), assumption)
		f.RaiseFrame(f.Frame + bytes)
	}
}

func (f *Function) moveCalls(to func(depth int64) int64) {
	for i := range f.Calls {
		if call := &f.Calls[i]; !call.Tail {
			call.Depth = to(call.Depth)
		}
	}
	for i := range f.Sites {
		if site := &f.Sites[i]; !site.Tail {
			site.Depth = to(site.Depth)
		}
	}
}

// SetTargets gives the user's targets, in one set or more, to the sites that have no better
// ones. A function whose code we cannot see, such as an external qsort, gets a site for them.
func (f *Function) SetTargets(sets ...SetID) (changed bool) {
	for i := range len(f.Sites) {
		if f.Sites[i].Rule.IsOpen() {
			f.Sites[i].Detail, changed = "", true
			f.SettleSite(i, sets...)
		}
	}
	if f.Source == External || f.Source == FromUser || f.Has(Undecodable) || f.Has(MissingCalls) {
		f.AddTargets(sets...)
		return true
	}
	return changed
}

// SettleSite gives the user's targets to one site. Each set after the first goes to a copy of it.
func (f *Function) SettleSite(index int, sets ...SetID) {
	site := f.Sites[index]
	site.Rule, site.Targets = ByUser, sets[0]
	f.Sites[index] = site
	for _, set := range sets[1:] {
		site.Targets = set
		f.Sites = append(f.Sites, site)
	}
}

// AddTargets adds calls on the user's word, and closes no gap.
func (f *Function) AddTargets(sets ...SetID) {
	for _, set := range sets {
		f.Sites = append(f.Sites, Site{Rule: ByUser, Targets: set, Depth: f.Frame})
	}
}

// TakeAsUnwinding puts an assumption in the place of the function's switches of stack, and reports whether it has any.
func (f *Function) TakeAsUnwinding(assumption Reason) bool {
	if !f.Has(StackSwitch) {
		return false
	}
	f.Reasons = append(slices.DeleteFunc(f.Reasons, func(r Reason) bool { return r.Kind == StackSwitch }), assumption)
	return true
}

// IsTracingHook reports whether the function is one of the two that -finstrument-functions calls.
func (f *Function) IsTracingHook() bool {
	return f.Name == "__cyg_profile_func_enter" || f.Name == "__cyg_profile_func_exit"
}

// Has reports whether the function has a reason of that kind.
func (f *Function) Has(kind Kind) bool {
	return slices.ContainsFunc(f.Reasons, func(r Reason) bool { return r.Kind == kind })
}

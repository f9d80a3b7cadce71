package file

import "slices"

// Batch is a run of one stack's events. Its memory is reused for the next one,
// and whoever gets it may change it.
type Batch struct {
	Events []Event
	// Ends, if it was asked for, holds at the index of each entry the event that
	// ends that call, however much later that comes.
	Ends []Event
	// Arguments holds those of the entries, encoded.
	Arguments [][]byte
}

// Slice returns a part of the batch.
func (b Batch) Slice(from, to int) Batch {
	b.Events = b.Events[from:to]
	if b.Ends != nil {
		b.Ends = b.Ends[from:to]
	}
	return b
}

// Clone returns a batch whose memory is its own.
func (b Batch) Clone() Batch {
	b.Events, b.Ends = slices.Clone(b.Events), slices.Clone(b.Ends)
	all := b.Arguments
	b.Arguments = nil
	for i := range b.Events {
		if e := &b.Events[i]; e.Arguments != 0 {
			b.Arguments = append(b.Arguments, slices.Clone(all[e.Arguments-1]))
			e.Arguments = uint16(len(b.Arguments))
		}
	}
	return b
}

// Cursor reads events. Its memory depends on the depth of the calls, and not on
// their number.
type Cursor struct {
	t           *Trace
	stack       *StackRecord
	withEnds    bool
	here        *decoder
	next, ahead *decoder // for lookAhead, which nearly always needs the next block, and so keeps that for advance
	nextAt      int64    // the offset of the block that next holds, or 0
	open        []SiteID
	ends        []Event
	pending     []int32 // indexes of the entries whose ends are not known yet
}

// NewCursor returns a cursor, whose batches have Ends if withEnds is set.
func (t *Trace) NewCursor(withEnds bool) *Cursor {
	c := &Cursor{t: t, withEnds: withEnds, here: &decoder{}}
	if withEnds {
		c.next, c.ahead = &decoder{}, &decoder{}
	}
	return c
}

// Walk gives visit the events of a stack in order, and stops at its first error.
//
// Times are [StackRecord.Net]. Every entry has its exit. Where blocks are missing, the calls before the gap
// end as Open, and unknown Inherited calls stand for those that are open after it.
func (c *Cursor) Walk(s *StackRecord, visit func(Batch) error) error {
	c.stack, c.open = s, c.open[:0]
	for blocks := s.blocks; len(blocks) > 0; {
		n := 1
		for n < len(blocks) && blocks[n].sequence == blocks[n-1].sequence+1 {
			n++
		}
		if err := c.walkRun(blocks[:n], visit); err != nil {
			return err
		}
		blocks = blocks[n:]
	}
	return nil
}

// walkRun walks blocks that follow one another with no gap.
func (c *Cursor) walkRun(run []blockRef, visit func(Batch) error) error {
	end := c.stack.Net(run[len(run)-1].end)
	deliver := func(events []Event, later []blockRef) error {
		if !c.withEnds {
			return visit(Batch{Events: events, Arguments: c.here.arguments})
		}
		if err := c.findEnds(events, later, end); err != nil {
			return err
		}
		return visit(Batch{events, c.ends, c.here.arguments})
	}
	if err := deliver(c.enterUnknown(run[0].blockPlace), run); err != nil {
		return err
	}
	for i, block := range run {
		if err := c.advance(block); err != nil {
			return err
		}
		if err := deliver(c.here.events, run[i+1:]); err != nil {
			return err
		}
	}
	return deliver(c.leaveOpen(end), nil)
}

func (c *Cursor) enterUnknown(place blockPlace) (events []Event) {
	for range place.depth {
		c.open = append(c.open, 0)
		events = append(events, Event{Time: c.stack.Net(place.start), Flags: Inferred | Inherited})
	}
	return events
}

func (c *Cursor) leaveOpen(time uint64) (events []Event) {
	for _, site := range slices.Backward(c.open) {
		events = append(events, Event{Time: time, Site: site, Kind: Open})
	}
	c.open = c.open[:0]
	return events
}

// advance decodes the next block, and brings the open calls up to its end.
func (c *Cursor) advance(block blockRef) error {
	if block.depth != uint64(len(c.open)) {
		return block.fault(errEvents)
	}
	if c.nextAt == block.Offset {
		c.here, c.next, c.nextAt = c.next, c.here, 0
	} else if err := c.load(c.here, block); err != nil {
		return err
	}
	for _, i := range c.here.closes {
		c.here.events[i].Site = c.open[len(c.open)-1]
		c.open = c.open[:len(c.open)-1]
	}
	c.open = append(c.open, c.here.left...)
	return nil
}

func (c *Cursor) load(d *decoder, block blockRef) (err error) {
	d.raw, err = c.t.read(d.raw, block.Span)
	if err == nil {
		err = d.decode(block.blockPlace, len(c.t.Sites))
	}
	if err != nil {
		return block.fault(err)
	}
	c.stack.leaveOutTracer(d.events)
	if c.stack.isDoubted {
		markInferred(d.events, block.depth, c.stack.sureLevels)
	}
	return nil
}

// markInferred marks the events of the calls below some levels. Depth is how many calls are open at first.
func markInferred(events []Event, depth, sureLevels uint64) {
	for i := range events {
		e := &events[i]
		if e.Kind == Enter {
			depth++
		}
		if depth > sureLevels {
			e.Flags |= Inferred
		}
		if e.Kind != Enter {
			depth--
		}
	}
}

func (b blockRef) fault(err error) error { return &Error{b.Offset, err} }

// findEnds pairs the entries of the batch that was just read with their exits.
func (c *Cursor) findEnds(events []Event, later []blockRef, end uint64) error {
	c.ends = slices.Grow(c.ends[:0], len(events))[:len(events)]
	// Like readShort, this tells entries from exits by arithmetic. An entry gets itself as its end, until its exit comes.
	ends, pending, depth := c.ends, slices.Grow(c.pending[:0], len(events)+1)[:len(events)+1], 0
	for i := range events {
		exit := min(int(events[i].Kind), 1)
		pending[depth] = int32(i)
		depth = max(depth-exit, 0)
		ends[pending[depth]] = events[i]
		depth += 1 - exit
	}
	c.pending = pending[:depth]
	if err := c.lookAhead(events, later); err != nil {
		return err
	}
	for len(c.pending) > 0 {
		c.settle(events, Event{Time: end, Kind: Open})
	}
	return nil
}

// lookAhead finds the ends that lie in later blocks. The pending calls are the
// innermost open ones, and a block's header tells whether it ends any of those,
// so only the few blocks that do are read.
func (c *Cursor) lookAhead(events []Event, later []blockRef) error {
	depth := uint64(len(c.open))
	for i := 0; i < len(later) && len(c.pending) > 0; i++ {
		block := &later[i]
		if block.floor >= depth {
			continue
		}
		if block.depth < depth {
			return block.fault(errEvents)
		}
		d := c.ahead
		if i == 0 {
			d, c.nextAt = c.next, 0
		}
		if err := c.load(d, *block); err != nil {
			return err
		}
		if i == 0 {
			c.nextAt = block.Offset
		}
		closes := d.closes[block.depth-depth:]
		for _, exit := range closes[:min(len(closes), len(c.pending))] {
			c.settle(events, d.events[exit])
		}
		depth = block.floor
	}
	return nil
}

// settle gives the innermost pending call its end.
func (c *Cursor) settle(events []Event, end Event) {
	entry := c.pending[len(c.pending)-1]
	end.Site = events[entry].Site
	c.ends[entry], c.pending = end, c.pending[:len(c.pending)-1]
}

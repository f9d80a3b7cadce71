package view

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/trace/file"
)

// The slowest calls are found in one walk, and their trees are fetched in further ones. Each of those keeps
// as many trees in memory as fit in mostFetched events. A larger tree is passed on as it is read.
const mostFetched = 1 << 20

// tree is an outermost call of the view, with all that it calls.
type tree struct {
	stack         *file.StackRecord
	first, events uint64 // among the events that the view keeps of the stack
	start, took   uint64

	pieces []file.Batch
}

var errFetched = errors.New("the rest of the stack is not needed")

func (v *View) walkSlowest(visitor Visitor) error {
	trees, err := v.findSlowest()
	show := func(t *tree, batch file.Batch, isFirst bool) error {
		if isFirst && visitor.Begin != nil {
			visitor.Begin(t.stack)
		}
		return visitor.Visit(batch)
	}
	for len(trees) > 0 && err == nil {
		n, events := 1, trees[0].events
		for ; n < len(trees) && events+trees[n].events <= mostFetched; n++ {
			events += trees[n].events
		}
		if n == 1 {
			err = v.fetch(trees[:1], show)
		} else {
			err = v.fetchInOrder(trees[:n], show)
		}
		trees = trees[n:]
	}
	return err
}

// findSlowest returns the longest first, and of equal ones the earliest.
func (v *View) findSlowest() ([]*tree, error) {
	var trees []*tree
	var least uint64 // no shorter call can be among them
	trim := func() {
		slices.SortStableFunc(trees, func(a, b *tree) int {
			return cmp.Or(cmp.Compare(b.took, a.took), cmp.Compare(a.stack.Wall(a.start), b.stack.Wall(b.start)))
		})
		if len(trees) >= v.Filter.Slowest {
			trees = trees[:v.Filter.Slowest]
			least = trees[len(trees)-1].took
		}
	}
	var current tree
	var at, depth uint64
	err := v.walkStacks(Visitor{
		Begin: func(s *file.StackRecord) { current.stack, at = s, 0 },
		Visit: func(batch file.Batch) error {
			for _, e := range batch.Events {
				at++
				if e.Kind == file.Enter {
					if depth == 0 {
						current.first, current.start = at-1, e.Time
					}
					depth++
					continue
				}
				depth--
				if depth == 0 && e.Time-current.start >= least {
					current.events, current.took = at-current.first, e.Time-current.start
					trees = append(trees, new(current))
				}
			}
			if len(trees)/2 >= v.Filter.Slowest {
				trim()
			}
			return nil
		},
	})
	trim()
	return trees, err
}

// treeVisitor takes the events of a tree, in one piece or in several.
type treeVisitor func(t *tree, piece file.Batch, isFirst bool) error

func (v *View) fetchInOrder(trees []*tree, visit treeVisitor) error {
	err := v.fetch(trees, func(t *tree, piece file.Batch, _ bool) error {
		t.pieces = append(t.pieces, piece.Clone())
		return nil
	})
	for _, t := range trees {
		for i := 0; i < len(t.pieces) && err == nil; i++ {
			err = visit(t, t.pieces[i], i == 0)
		}
		t.pieces = nil
	}
	return err
}

// fetch visits trees in the order of the trace.
func (v *View) fetch(trees []*tree, visit treeVisitor) error {
	byStack := map[*file.StackRecord][]*tree{}
	for _, t := range trees {
		byStack[t.stack] = append(byStack[t.stack], t)
	}
	cursor := v.Trace.NewCursor(true)
	for _, stack := range v.Stacks {
		wanted, at := byStack[stack], uint64(0)
		if wanted == nil {
			continue
		}
		slices.SortFunc(wanted, func(a, b *tree) int { return cmp.Compare(a.first, b.first) })
		err := v.walkStack(cursor, stack, func(batch file.Batch) error {
			from, to := at, at+uint64(len(batch.Events))
			for at = to; len(wanted) > 0 && wanted[0].first < to; wanted = wanted[1:] {
				t := wanted[0]
				piece := batch.Slice(int(max(t.first, from)-from), int(min(t.first+t.events, to)-from))
				if err := visit(t, piece, t.first >= from); err != nil || t.first+t.events > to {
					return err
				}
			}
			if len(wanted) == 0 {
				return errFetched
			}
			return nil
		})
		if err != nil && !errors.Is(err, errFetched) {
			return err
		}
	}
	return nil
}

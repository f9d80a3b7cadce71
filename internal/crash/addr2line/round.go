package addr2line

import (
	"fmt"
	"io"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/parallel"
)

const (
	// A round is formatted before any of it is written, which bounds the text held.
	roundQueries = 1 << 15
	chunkQueries = 256
	writeBytes   = 64 << 10
)

// round answers queries in order of address, since neighbours find their tables in the
// processor's cache, and then writes the answers in the order in which they were asked.
type round struct {
	order   []int32  // indexes of queries, by address
	answers [][]byte // by query
	chunks  []chunk
	workers []*worker
	output  []byte
}

// worker is one core's scratch space.
type worker struct {
	printer
	frames []codemap.Frame
	// The last function that was looked at for twins, and what was found.
	start, size uint64
	doubt       string
}

// chunk holds the answers to a stretch of the order.
type chunk struct {
	text     []byte
	problems []string
	folded   string // a warning of the first answer that may be of a twin
}

func (r *round) format(s *session, queries []query, addresses []uint64) {
	r.sort(addresses)
	count := (len(queries) + chunkQueries - 1) / chunkQueries
	r.answers, r.chunks = resized(r.answers, len(queries)), resized(r.chunks, count)
	for len(r.workers) < count { // enough even if more cores come into use
		r.workers = append(r.workers, &worker{printer: newPrinter(s.format, s.program.File.WordSize)})
	}
	var taken atomic.Int32
	take := func() *worker { return r.workers[taken.Add(1)-1] }
	_ = parallel.EachWith(count, take, func(w *worker, i int) error { // never fails
		c, stretch := chunk{text: r.chunks[i].text[:0]}, r.order[i*chunkQueries:min((i+1)*chunkQueries, len(queries))]
		var ends [chunkQueries + 1]int
		for j, index := range stretch {
			w.answer(&c, s.program, queries[index])
			ends[j+1] = len(c.text)
		}
		for j, index := range stretch {
			r.answers[index] = c.text[ends[j]:ends[j+1]]
		}
		r.chunks[i] = c
		return nil
	})
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// sort is a counting sort into as many buckets as there are addresses, which is close enough.
func (r *round) sort(addresses []uint64) {
	lowest := slices.Min(addresses)
	shift := max(bits.Len64(slices.Max(addresses)-lowest)-bits.Len(uint(len(addresses))), 0)
	starts := make([]int32, 2*len(addresses)+1)
	for _, address := range addresses {
		starts[(address-lowest)>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	r.order = resized(r.order, len(addresses))
	for i, address := range addresses {
		next := &starts[(address-lowest)>>shift]
		r.order[*next] = int32(i)
		*next++
	}
}

func (w *worker) answer(c *chunk, p *resolver, q query) {
	w.frames = w.frames[:0]
	var doubt string
	for address := range p.places(q) {
		var err error
		w.frames, err = p.AppendFrames(w.frames, address)
		if err != nil {
			c.problems = append(c.problems, err.Error())
		}
		if len(w.frames) > 0 {
			doubt = w.doubtAt(p, address)
			if doubt != "" && !w.JSON && c.folded == "" {
				c.folded = fmt.Sprintf("%s: %#x: %s (--json marks each address in folded functions)", p.File.Name, q.shown, doubt)
			}
			break
		}
	}
	c.text = w.appendAnswer(c.text, q.shown, w.frames, doubt)
}

// doubtAt says if the address that was just looked up is in folded functions. Neighbours share the answer.
func (w *worker) doubtAt(p *resolver, address uint64) string {
	if !w.MarksTwins && !w.JSON {
		return ""
	}
	if address-w.start >= w.size {
		s, _ := p.SymbolAt(address)
		w.start, w.size = s.Address, s.Size
		w.doubt = p.FoldingAt(address, w.frames[len(w.frames)-1], codemap.Caller{}).Remark()
	}
	return w.doubt
}

func (r *round) write(out io.Writer, warnings *warnings) error {
	for _, c := range r.chunks {
		for _, problem := range c.problems {
			warnings.once(problem)
		}
		if c.folded != "" && !warnings.hasToldOfTwins {
			warnings.hasToldOfTwins = true
			warnings.once(c.folded)
		}
	}
	for i, answer := range r.answers {
		r.output = append(r.output, answer...)
		if len(r.output) >= writeBytes || i == len(r.answers)-1 {
			if _, err := out.Write(r.output); err != nil {
				return err
			}
			r.output = r.output[:0]
		}
	}
	return nil
}

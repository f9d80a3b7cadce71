// Package addr2line answers addresses with source positions, in the text of GNU
// addr2line or as JSON.
//
// It serves two kinds of caller with one loop. perf and the sanitizers write a
// line and wait for the answer; a script sends a million. So whatever one read
// brings is a batch, which is answered on all cores and written before the next.
package addr2line

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
)

// Options says what to read and how to print it.
type Options struct {
	Program   string
	Section   string // if not empty, addresses count from its start
	DebugDirs []string
	Format
	Log status.Log
}

// Run answers each of the addresses or, if there are none, each line of in.
func Run(out io.Writer, in io.Reader, addresses []string, o Options) error {
	m, err := codemap.Open(o.Program, codemap.Options{DebugDirs: o.DebugDirs, Log: o.Log})
	if err != nil {
		return err
	}
	defer m.Close()
	s := session{out: out, format: o.Format, warnings: &warnings{log: o.Log, seen: map[string]bool{}}}
	if s.program, err = newProgram(m, o.Section, s.warnings); err != nil {
		return err
	}
	if len(addresses) > 0 {
		for _, text := range addresses {
			s.ask([]byte(text))
		}
		return s.answer()
	}
	return readLines(in, batchBytes, s.ask, s.answer)
}

const (
	batchBytes = 2 << 20
	// A round of chunks is formatted before any is written, which bounds the text held.
	chunkQueries = 256
	roundChunks  = 64
)

// session is the state that lasts from one batch to the next.
type session struct {
	out      io.Writer
	format   Format
	program  *program
	warnings *warnings

	queries   []query
	addresses []uint64
	workers   []*worker
	chunks    [roundChunks]chunk
}

// worker is one core's scratch space.
type worker struct {
	printer
	frames []codemap.Frame
}

// chunk is the answers to consecutive queries.
type chunk struct {
	text     []byte
	problems []string
}

func (s *session) ask(line []byte) {
	s.queries = append(s.queries, s.program.resolve(parseRequest(line)))
}

// answer writes the answers to all that was asked since the last call.
func (s *session) answer() error {
	queries := s.queries
	s.queries, s.addresses = s.queries[:0], s.addresses[:0]
	for _, q := range queries {
		for address := range s.program.places(q) {
			s.addresses = append(s.addresses, address)
			break
		}
	}
	s.program.Prepare(s.addresses)
	for round := range slices.Chunk(queries, roundChunks*chunkQueries) {
		for _, c := range s.formatRound(round) {
			for _, problem := range c.problems {
				s.warnings.once(problem)
			}
			if _, err := s.out.Write(c.text); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) formatRound(queries []query) []chunk {
	chunks := s.chunks[:(len(queries)+chunkQueries-1)/chunkQueries]
	for len(s.workers) < len(chunks) { // enough even if more cores come into use
		s.workers = append(s.workers, &worker{printer: newPrinter(s.format, s.program.File.WordSize)})
	}
	var taken atomic.Int32
	take := func() *worker { return s.workers[taken.Add(1)-1] }
	_ = parallel.EachWith(len(chunks), take, func(w *worker, i int) error { // never fails
		start := i * chunkQueries
		chunks[i] = w.fill(chunks[i], s.program, queries[start:min(start+chunkQueries, len(queries))])
		return nil
	})
	return chunks
}

func (w *worker) fill(old chunk, p *program, queries []query) chunk {
	c := chunk{text: old.text[:0]}
	for _, q := range queries {
		w.frames = w.frames[:0]
		for address := range p.places(q) {
			var err error
			if w.frames, err = p.AppendFrames(w.frames, address); err != nil {
				c.problems = append(c.problems, err.Error())
			}
			if len(w.frames) > 0 {
				break
			}
		}
		c.text = w.appendAnswer(c.text, q.shown, w.frames)
	}
	return c
}

// warnings keeps one damaged unit from being reported for each of its addresses.
type warnings struct {
	log  status.Log
	seen map[string]bool
}

func (w *warnings) once(problem string) {
	if !w.seen[problem] {
		w.seen[problem] = true
		w.log.Say("warning: " + problem)
	}
}

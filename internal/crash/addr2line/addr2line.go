// Package addr2line answers addresses with source positions, in the text of GNU
// addr2line or as JSON.
//
// It serves two kinds of caller with one loop. perf and the sanitizers write a
// line and wait for the answer; a script sends a million. So whatever one read
// brings is a batch, which is answered on all cores and written before the next.
package addr2line

import (
	"io"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/status"
)

// Options says what to read and how to print it.
type Options struct {
	Program   string
	Section   string // if not empty, addresses count from its start
	DebugDirs []string
	Lenient   bool // use as much of each line as makes sense, as GNU does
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
	s.isLenient = o.Lenient
	s.program, err = newResolver(m, o.Section, s.warnings)
	if err != nil {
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

const batchBytes = 2 << 20

// session is the state that lasts from one batch to the next.
type session struct {
	out       io.Writer
	format    Format
	program   *resolver
	warnings  *warnings
	isLenient bool

	queries   []query
	addresses []uint64
	keys      []uint64 // by query: its first address, or 0
	round     round
}

func (s *session) ask(line []byte) {
	if s.isLenient {
		s.queries = append(s.queries, s.program.resolve(parseRequest(line)))
		return
	}
	r := parseWhole(line)
	q := s.program.resolve(r)
	if r.isAddress && !s.program.fits(r.number) {
		q.kind = nowhere
	}
	s.queries = append(s.queries, q)
}

// answer writes the answers to all that was asked since the last call.
func (s *session) answer() error {
	queries := s.queries
	s.queries, s.addresses, s.keys = s.queries[:0], s.addresses[:0], s.keys[:0]
	for i, q := range queries {
		s.keys = append(s.keys, 0)
		for address := range s.program.places(q) {
			s.addresses, s.keys[i] = append(s.addresses, address), address
			break
		}
	}
	s.program.Prepare(s.addresses)
	for start := 0; start < len(queries); start += roundQueries {
		end := min(start+roundQueries, len(queries))
		s.round.format(s, queries[start:end], s.keys[start:end])
		if err := s.round.write(s.out, s.warnings); err != nil {
			return err
		}
	}
	return nil
}

// warnings keeps one damaged unit from being reported for each of its addresses.
type warnings struct {
	log            status.Log
	seen           map[string]bool
	hasToldOfTwins bool
}

func (w *warnings) once(problem string) {
	if !w.seen[problem] {
		w.seen[problem] = true
		w.log.Say("warning: " + problem)
	}
}

package export

import (
	"bufio"
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/view"
)

// The field numbers of pprof's profile.proto.
const (
	profileSampleType = 1
	profileSample     = 2
	profileMapping    = 3
	profileLocation   = 4
	profileFunction   = 5
	profileString     = 6
	profileComment    = 13

	valueTypeName = 1
	valueTypeUnit = 2

	sampleLocations = 1
	sampleValues    = 2

	mappingID           = 1
	mappingFile         = 5
	mappingHasFunctions = 7

	locationID      = 1
	locationMapping = 2
	locationLine    = 4

	lineFunction = 1
	lineNumber   = 2

	functionID        = 1
	functionName      = 2
	functionFile      = 4
	functionStartLine = 5
)

// callsSample names the first value of each sample.
const callsSample = "calls"

// pprofWriter streams a profile, whose fields may come in any order.
type pprofWriter struct {
	out      *bufio.Writer // keeps its first error for Flush
	strings  map[string]uint64
	mappings map[string]uint64
}

// writePprof writes a sample for each path, with its calls and its self time.
func writePprof(w io.Writer, v *view.View, log status.Log) error {
	t, err := buildTree(v, log)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	p := pprofWriter{bufio.NewWriterSize(compressed, outputBuffer), map[string]uint64{}, map[string]uint64{}}
	p.intern("")
	p.sampleType(callsSample, "count")
	p.sampleType("time", "nanoseconds") // the last is the default
	for _, warning := range view.Warnings(v.Trace) {
		_, _ = p.out.Write(message{}.number(profileComment, p.intern(status.Printable(warning))))
	}
	described := make([]bool, len(v.Functions))
	var path []int32
	var locations, sample message
	for i := 1; i < len(t); i++ {
		if f := t[i].function; !described[f] {
			described[f] = true
			p.function(uint64(f)+1, &v.Functions[f])
		}
		path, locations = t.path(path[:0], i), locations[:0]
		for _, function := range path {
			locations = locations.varint(uint64(function) + 1)
		}
		sample = sample[:0].nested(sampleLocations, locations).number(sampleValues, t[i].calls).number(sampleValues, t[i].self)
		p.field(profileSample, sample)
	}
	return cmp.Or(p.out.Flush(), compressed.Close())
}

func (p *pprofWriter) field(field uint64, m message) {
	_, _ = p.out.Write(message(p.out.AvailableBuffer()).nested(field, m))
}

func (p *pprofWriter) intern(s string) uint64 {
	index, found := p.strings[s]
	if !found {
		index = uint64(len(p.strings))
		p.strings[s] = index
		_, _ = p.out.Write(message{}.text(profileString, s))
	}
	return index
}

func (p *pprofWriter) sampleType(name, unit string) {
	p.field(profileSampleType, message{}.number(valueTypeName, p.intern(name)).number(valueTypeUnit, p.intern(unit)))
}

// function writes a function and its one location, under the same ID.
func (p *pprofWriter) function(id uint64, f *view.Function) {
	p.field(profileFunction, message{}.number(functionID, id).number(functionName, p.intern(f.Label)).
		number(functionFile, p.intern(f.File)).number(functionStartLine, uint64(f.Line)))
	line := message{}.number(lineFunction, id).number(lineNumber, uint64(f.Line))
	p.field(profileLocation, message{}.number(locationID, id).number(locationMapping, p.mapping(f.Module)).nested(locationLine, line))
}

// mapping says that a module's functions are named, or pprof would look for its file.
func (p *pprofWriter) mapping(module string) uint64 {
	if p.mappings[module] == 0 {
		id := uint64(len(p.mappings)) + 1
		p.mappings[module] = id
		p.field(profileMapping, message{}.number(mappingID, id).number(mappingFile, p.intern(module)).number(mappingHasFunctions, 1))
	}
	return p.mappings[module]
}

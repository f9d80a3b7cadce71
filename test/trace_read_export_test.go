package test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
)

func TestTraceReadExportFolded(t *testing.T) {
	withSmallTrace(t).wantPrinted("trace export --format folded", `
main 1996980
main;walk 1000
main;walk;walk 950
main;walk;walk;leaf 50
main;leaf 20
main;fail 1000
work 100
work;leaf 30
task 10
`)
}

func TestTraceReadExportPprof(t *testing.T) {
	s := withSmallTrace(t)
	s.innards("trace export -o calls.pprof")
	for flags, rows := range map[string][]string{
		"-unit=ns":            {`1996980ns .* 2000000ns \S+ main`, `1950ns .* 2000ns \S+ walk`, `100ns .* 100ns \S+ leaf`},
		"-sample_index=calls": {`3 .* 3 \S+ leaf`, `2 .* 3 \S+ walk`, `1 .* 6 \S+ main`},
	} {
		r := s.Try("go", "tool", "pprof", "-top", "-nodefraction=0", flags, "calls.pprof")
		top := regexp.MustCompile(" +").ReplaceAllString(r.Stdout, " ")
		for _, row := range rows {
			if !regexp.MustCompile("(?m)^ ?"+row+"$").MatchString(top) || r.Stderr != "" {
				t.Errorf("go tool pprof %s has no row %q:\n%s%s", flags, row, r.Stdout, r.Stderr)
			}
		}
	}
}

// protoFields is a protocol buffer decoded with no schema.
type protoFields struct {
	t       *testing.T
	numbers map[uint64]uint64
	bytes   map[uint64][][]byte
}

func decodeProto(t *testing.T, data []byte) protoFields {
	m := protoFields{t, map[uint64]uint64{}, map[uint64][][]byte{}}
	varint := func() uint64 {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			t.Fatal("bad varint")
		}
		data = data[size:]
		return value
	}
	for len(data) > 0 {
		switch key, value := varint(), varint(); {
		case key&7 == 0:
			m.numbers[key>>3] = value
		case key&7 == 2 && value <= uint64(len(data)):
			m.bytes[key>>3], data = append(m.bytes[key>>3], data[:value]), data[value:]
		default:
			t.Fatalf("bad field %d", key>>3)
		}
	}
	return m
}

func (m protoFields) text(field uint64) string { return string(bytes.Join(m.bytes[field], nil)) }

func (m protoFields) inner(field uint64) protoFields { return decodeProto(m.t, []byte(m.text(field))) }

// The numbers are those of Perfetto's trace_packet.proto and the files that it imports.
func TestTraceReadExportPerfetto(t *testing.T) {
	s := withSmallTrace(t)
	s.innards("trace export -o calls.pftrace")
	tracks, names, timelines := map[uint64]string{}, map[uint64]string{}, map[string]string{}
	for _, data := range decodeProto(t, s.Read("calls.pftrace")).bytes[1] {
		packet := decodeProto(t, data)
		if packet.numbers[10] == 0 {
			t.Error("a packet belongs to no sequence")
		}
		track, name, event := packet.inner(60), packet.inner(12).inner(2), packet.inner(11)
		names[name.numbers[1]] = name.text(2)
		switch id := track.numbers[1]; {
		case track.bytes[3] != nil:
			tracks[id] = track.inner(3).text(6)
		case track.bytes[4] != nil:
			tracks[id] = fmt.Sprint(track.inner(4).numbers[1], "/", track.inner(4).numbers[2])
		case id != 0:
			tracks[id] = tracks[track.numbers[5]] + "/" + track.text(2)
		}
		on, mark := tracks[event.numbers[11]], event.inner(4).text(10)
		switch event.numbers[9] {
		case 1:
			timelines[on] += strings.TrimSpace(fmt.Sprintf("(%s@%d %s", names[event.numbers[10]], packet.numbers[8], mark)) + " "
		case 2:
			timelines[on] += fmt.Sprintf("%s@%d)", mark, packet.numbers[8])
		}
	}
	want := map[string]string{
		"1/1": "(main@0 (walk@100 (walk@200 (leaf@300 @350)@1200)@2100)(leaf@3000 @3020)(fail@4000 unwound@5000)@2000000)",
		"1/2": "(work@500 (leaf@600 inferred @630)open@630)",

		"prog/prog thread 2, stack 1": "(task@700 @710)",
	}
	if !maps.Equal(timelines, want) {
		t.Errorf("the tracks are\n%v, want\n%v", timelines, want)
	}
}

// Perfetto drops a slice that is more than 512 deep in its track, and lets its end close another.
func TestTraceReadExportPerfettoSplitsDeepStacks(t *testing.T) {
	s := newShell(t)
	const levels = 1200
	s.Write("innards.trace", scriptedTrace(nil, "1.0"+strings.Repeat(" f@1", levels)+strings.Repeat(" @8", levels), "2.0 g@1 @2"))
	s.innards("trace export -o calls.pftrace")
	depths, slices := map[uint64]int{}, 0
	for _, data := range decodeProto(t, s.Read("calls.pftrace")).bytes[1] {
		event := decodeProto(t, data).inner(11)
		track := event.numbers[11]
		switch event.numbers[9] {
		case 1:
			depths[track]++
			slices++
		case 2:
			depths[track]--
		}
		if depths[track] < 0 || depths[track] > 512 {
			t.Fatalf("track %d is %d deep", track, depths[track])
		}
	}
	if slices != levels+1 {
		t.Errorf("it has %d slices", slices)
	}
}

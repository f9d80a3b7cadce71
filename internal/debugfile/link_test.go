package debugfile

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func reader(data string) *binio.Reader { return &binio.Reader{Data: []byte(data), Order: binio.Little} }

const (
	otherNote = "\x03\x00\x00\x00\x01\x00\x00\x00\x03\x00\x00\x00Go\x00\x00x\x00\x00\x00"
	idNote    = "\x04\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00GNU\x00id"
)

func TestBuildIDNote(t *testing.T) {
	notes := otherNote + idNote
	if got := BuildIDNote(*reader(notes), 4); string(got) != "id" {
		t.Errorf("got %q", got)
	}
	for size := range len(notes) {
		if got := BuildIDNote(*reader(notes[:size]), 4); got != nil {
			t.Errorf("%d bytes give %q", size, got)
		}
	}
}

func TestBuildIDWithoutSectionTable(t *testing.T) {
	s := newScratch(t)
	s.Do("gcc -o prog a.c b.c -Wl,--build-id=0x41424344")
	s.Do("llvm-objcopy --strip-sections prog")
	f, err := elffile.Parse("prog", s.Read("prog"))
	s.check(err)
	if got := BuildID(f); string(got) != "ABCD" {
		t.Errorf("got %q", got)
	}
}

var linkSamples = []struct {
	parse func(*binio.Reader) link
	data  string
	want  link
}{
	{parseDebugLink, "a.dbg\x00\x00\x00\x01\x02\x03\x04", link{name: "a.dbg", crc: 0x04030201}},
	{parseAltLink, "../x\x00i", link{name: "../x", id: []byte("i")}},
	{parseSup, "\x05\x00\x00x\x00\x02id", link{name: "x", id: []byte("id")}},
	{parseSup, "\x05\x00\x01\x00\x02id", link{isSupplement: true, id: []byte("id")}},
}

func TestLinks(t *testing.T) {
	for _, sample := range linkSamples {
		r := reader(sample.data)
		if got := sample.parse(r); r.Err != nil || !reflect.DeepEqual(got, sample.want) {
			t.Errorf("%q gives %+v, %v", sample.data, got, r.Err)
		}
		for size := range len(sample.data) {
			r := reader(sample.data[:size])
			sample.parse(r)
			if r.Err == nil {
				t.Errorf("%q is accepted", sample.data[:size])
			}
		}
	}
}

func FuzzBuildIDNote(f *testing.F) {
	f.Add(otherNote+idNote, uint64(4))
	f.Fuzz(func(t *testing.T, data string, align uint64) {
		if id := BuildIDNote(*reader(data), align); id != nil && (len(id) == 0 || !strings.Contains(data, "GNU\x00")) {
			t.Errorf("found %q", id)
		}
	})
}

func FuzzLinks(f *testing.F) {
	for _, sample := range linkSamples {
		f.Add(sample.data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, sample := range linkSamples {
			r := reader(data)
			if l := sample.parse(r); r.Err == nil && (!strings.Contains(data, l.name+"\x00") || !bytes.Contains(r.Data, l.id)) {
				t.Errorf("%+v is not in the input", l)
			}
		}
	})
}

// Package info says what a file carries, and what each command can do with it.
//
// A claim must agree with the command that it is about, so each comes from that
// command's own reader or check. Where reading everything would be slow, only
// headers are read, and the report says so.
package info

import (
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/target/dump"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// Options says where the files are that belong with the one examined.
type Options struct {
	DebugDirs []string
	Parent    string   // of uniquified CTF
	Files     []string // a core's program and libraries
	Sysroot   string   // the folder that a core's paths count from
}

// Report is all that is said of a file. Its JSON fields are kept for good.
type Report struct {
	Kind     Kind    `json:"kind"`
	Machine  string  `json:"machine"`  // empty if the file does not say
	BuildID  string  `json:"build_id"` // in hexadecimal; empty if there is none
	Contents []Item  `json:"contents"`
	Commands []Claim `json:"commands"`

	path  string
	about []string // what the text's first line adds to the machine and the kind
}

// Kind is a sort of file.
type Kind string

// The kinds. The last four are not ELF.
const (
	Program   Kind = "program"
	Library   Kind = "library"
	Object    Kind = "object"
	Kernel    Kind = "kernel"
	DebugFile Kind = "debug-file"
	Core      Kind = "core"
	Archive   Kind = "archive"
	RawCTF    Kind = "ctf"
	RawGSYM   Kind = "gsym"
	Trace     Kind = "trace"
)

// Item is one thing that a file may carry, or another file that it names.
type Item struct {
	Name   string `json:"name"`
	State  State  `json:"state"`
	Bytes  uint64 `json:"bytes,omitempty"` // of its sections, as they are stored
	Path   string `json:"path,omitempty"`  // of the other file, if it was found
	Detail string `json:"detail,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// State is what became of looking for an Item.
type State string

// The states.
const (
	Present   State = "present"
	Absent    State = "absent"
	Missing   State = "missing" // the file names it, and nothing that fits was found
	Damaged   State = "damaged"
	Unusable  State = "unusable" // it is stale, of a form that is not read, or rests on something damaged
	Undecided State = "unknown"
)

// Claim is what one command can do with the file.
type Claim struct {
	Command string `json:"name"`
	Works   Answer `json:"works"`
	Detail  string `json:"detail,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
}

// Answer is how far a command works.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	Partly  Answer = "partly"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Examine reports on the file at path. Damage inside a file of a known kind is part of the report, not an error.
func Examine(path string, o Options) (*Report, error) {
	mapping, err := elffile.Map(path)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	r, data := &Report{path: path}, mapping.Data
	_, isSunCTF := ctfwire.OrderOf(data, ctfwire.Magic)
	switch {
	case dump.FormatOf(data) != "":
		return r, r.examineDump(dump.FormatOf(data), o)
	case elffile.IsCore(data) || target.IsCompressed(data):
		return r, r.examineCore(data, o)
	case archive.Is(data):
		r.examineArchive(data, o)
	case isSunCTF || gnuctf.Is(data):
		r.examineRawCTF(data, o)
	case gsym.Is(data):
		r.examineRawGSYM(data)
	case file.Is(data):
		r.examineTrace(data)
	default:
		f, err := elffile.Parse(path, data)
		if errors.Is(err, elffile.ErrUnknownFormat) {
			return nil, fmt.Errorf("%w, nor CTF, GSYM or a trace", err)
		} else if err != nil {
			return nil, err
		}
		r.examineELF(f, o)
	}
	return r, nil
}

func (r *Report) add(item Item) { r.Contents = append(r.Contents, item) }

// item returns the item of that name, or the zero Item.
func (r *Report) item(name string) Item {
	if i := slices.IndexFunc(r.Contents, func(item Item) bool { return item.Name == name }); i >= 0 {
		return r.Contents[i]
	}
	return Item{}
}

// claim says the same of each of the commands.
func (r *Report) claim(c Claim, commands ...string) {
	for _, c.Command = range commands {
		r.Commands = append(r.Commands, c)
	}
}

// cause is a reader's error, less the name of the file that the report is about.
func (r *Report) cause(err error) string {
	switch e := err.(type) { //nolint:errorlint // only the outermost error's words open the message
	case *llvm.SectionError:
		return r.cause(e.Cause)
	case *mapfile.Error:
		if e.Path == r.path {
			return e.Cause.Error()
		}
	}
	return err.Error()
}

// addFault adds an item that its reader refused. The first item that a fault stops is the damaged one.
func (r *Report) addFault(item Item, err error) {
	item.State, item.Detail = Damaged, r.cause(err)
	if _, isRepeat := r.itemSaying(item.Detail); isRepeat || isSoundButUnusable(err) {
		item.State = Unusable
	}
	r.add(item)
}

func isSoundButUnusable(err error) bool {
	causes := []error{binio.ErrUnsupported, elffile.ErrUnknownRelocation, ctf.ErrConcatenated, errOtherBuild}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// refusal is the claim about a command whose reader failed. It points at the item that has the cause, if one does.
func (r *Report) refusal(err error) Claim {
	c := Claim{Works: No, Detail: r.cause(err)}
	if item, isRepeat := r.itemSaying(c.Detail); isRepeat {
		c.Detail = fmt.Sprintf("%s: %s, as above", item.Name, item.State)
	}
	return c
}

// itemSaying finds where the report has a detail already. Readers that meet one fault each make an error of their own.
func (r *Report) itemSaying(detail string) (Item, bool) {
	if i := slices.IndexFunc(r.Contents, func(item Item) bool { return item.Detail == detail }); i >= 0 {
		return r.Contents[i], true
	}
	return Item{}, false
}

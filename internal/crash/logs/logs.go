// Package logs copies a log and names the stack frames that it finds in it.
//
// Each line passes through four steps. It is cut from the stream (lines.go), freed
// of what carried it (unwrap.go), read as frames (frame.go and a file per family
// of formats), and each frame is placed in a file (modules.go, place.go). The
// recognisers only say what the text claims; all doubt is settled in the last step.
package logs

import (
	"bytes"
	"cmp"
	"io"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
)

// Options says where the programs of a log are, and what to write.
type Options struct {
	Name      string   // of the log, for messages
	Files     []string // preferred to the paths in the log
	Sysroot   string   // the folder that stands for "/" in those paths
	DebugDirs []string
	JSON      bool // write a record per frame instead of the copy
	Log       status.Log
}

// Filter copies the text of in to out, and adds source positions under each frame. It
// holds nothing back for long while it waits for input; see hold.go.
func Filter(out io.Writer, in io.Reader, o Options) error {
	files, err := openModules(o)
	if err != nil {
		return err
	}
	defer files.close()
	held := &holder{out: newWriter(out, o.JSON), warnings: warnings{log: o.Log}}
	f := &filter{name: o.Name, out: held, placer: placer{files: files}}
	f.parser.files, held.settle = files, f.settle
	files.logTime = lastWritten(in)
	text, err := inflated(in)
	if err != nil {
		return mapfile.Named(o.Name, err)
	}
	defer text.Close()
	err = readLines(impatientReader{textfile.NewReader(text), held}, o.Name, held, f.line)
	held.release()
	return cmp.Or(err, held.Flush())
}

type filter struct {
	name       string
	out        *holder
	unwrapper  unwrapper
	parser     parser
	placer     placer
	mayBeStale bool // files may have changed since the last frame
	afterBlank bool // an empty line came since then

	// The frames that wait for the end of their trace, and where the answer to each goes.
	waiting []frame
	places  []waitingPlace
}

type waitingPlace struct {
	found      *findings
	afterBlank bool
}

func (f *filter) line(l line) {
	var found *findings
	need := func() *findings {
		if found == nil {
			found = new(findings)
		}
		return found
	}
	if l.tooLong {
		need().problems = []error{problemf(f.name, "lines over %d KiB are copied without a search for frames", longestLine>>10)}
	}
	f.mayBeStale = f.mayBeStale || l.isFresh
	f.afterBlank = f.afterBlank || len(bytes.TrimSpace(l.text)) == 0
	for text := range f.unwrapper.split(l) {
		frames := f.parser.parse(text)
		if len(frames) > 0 {
			f.take(frames, l.ahead, need())
		} else if !f.parser.inTrace {
			f.placer.checkCode(text)
			f.endTrace()
			if path := f.placer.files.disowned(); path != "" {
				need().problems = append(need().problems, problemf(path, otherBuild, "its SHA-256 differs, so the frames above may be wrong"))
			}
		}
	}
	if found != nil {
		f.out.add(l, found)
	}
	if len(f.placer.witnesses) == 0 && len(f.waiting) == 0 {
		f.out.release()
	}
}

// take answers the frames of a line, or has them wait.
func (f *filter) take(frames []frame, ahead []byte, found *findings) {
	files := f.placer.files
	if f.mayBeStale {
		files.refresh()
		f.mayBeStale = false
	}
	if frames[0].format == formatESP {
		files.noteHashAhead(ahead)
	}
	for _, frame := range frames {
		if frame.isTop {
			f.endTrace()
		}
		if frame.format == formatHotSpot {
			f.parser.jvm.check(&frame, ahead)
			frame.module = files.jvmLibrary(frame.module, ahead)
		}
		place := waitingPlace{found, f.afterBlank}
		f.afterBlank = false
		if frame.needsBias {
			f.waiting, f.places = append(f.waiting, frame), append(f.places, place)
			continue
		}
		f.settle()
		f.answer(frame, place)
	}
}

func (f *filter) endTrace() {
	f.settle()
	f.placer.endTrace()
}

// settle answers the frames that wait.
func (f *filter) settle() {
	if len(f.waiting) == 0 {
		return
	}
	f.placer.survey(f.waiting)
	for i, frame := range f.waiting {
		f.answer(frame, f.places[i])
	}
	f.waiting, f.places = f.waiting[:0], f.places[:0]
}

func (f *filter) answer(frame frame, place waitingPlace) {
	a := f.placer.answer(frame, place.afterBlank)
	if a.problem != nil && !a.frame.resolved {
		place.found.problems = append(place.found.problems, a.problem)
	}
	place.found.answers = append(place.found.answers, a)
}

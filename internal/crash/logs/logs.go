// Package logs copies a log and names the stack frames that it finds in it.
//
// Each line passes through four steps. It is cut from the stream (lines.go), freed
// of what carried it (unwrap.go), read as frames (frame.go and a file per family
// of formats), and each frame is placed in a file (modules.go, place.go). The
// recognisers only say what the text claims; all doubt is settled in the last step.
package logs

import (
	"io"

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
// holds nothing back while it waits for input.
func Filter(out io.Writer, in io.Reader, o Options) error {
	files, err := openModules(o)
	if err != nil {
		return err
	}
	defer files.close()
	f := &filter{name: o.Name, out: newWriter(out, o.JSON), placer: placer{files: files}, warnings: warnings{log: o.Log}}
	f.parser.files = files
	return readLines(textfile.NewReader(in), o.Name, f.out, f.line)
}

type filter struct {
	name      string
	out       *writer
	unwrapper unwrapper
	parser    parser
	placer    placer
	warnings  warnings
	answers   []answer
}

func (f *filter) line(l line) {
	if l.tooLong {
		f.warn(problemf(f.name, "lines over %d KiB are copied without a search for frames", longestLine>>10))
	}
	f.answers = f.answers[:0]
	for text := range f.unwrapper.split(l) {
		frames := f.parser.parse(text)
		if len(frames) == 0 {
			f.placer.endTrace()
		}
		for _, frame := range frames {
			a := f.placer.answer(frame)
			if a.problem != nil && !frame.resolved {
				f.warn(a.problem)
			}
			f.answers = append(f.answers, a)
		}
	}
	f.out.add(l, f.answers)
}

// warn flushes first, so that on a terminal the message follows its cause.
func (f *filter) warn(problem error) {
	if f.warnings.isNew(problem) {
		_ = f.out.Flush() // the next flush reports a failure again
		f.warnings.say(problem)
	}
}

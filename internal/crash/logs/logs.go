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
	f.parser.files = files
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
}

func (f *filter) line(l line) {
	var answers []answer
	var problems []error
	if l.tooLong {
		problems = append(problems, problemf(f.name, "lines over %d KiB are copied without a search for frames", longestLine>>10))
	}
	f.mayBeStale = f.mayBeStale || l.isFresh
	f.placer.afterBlank = f.placer.afterBlank || len(bytes.TrimSpace(l.text)) == 0
	for text := range f.unwrapper.split(l) {
		frames := f.parser.parse(text)
		if len(frames) == 0 {
			f.placer.endTrace()
			if path := f.placer.files.disowned(); path != "" {
				problems = append(problems, problemf(path, otherBuild, "its SHA-256 differs, so the frames above may be wrong"))
			}
			continue
		}
		if f.mayBeStale {
			f.placer.files.refresh()
			f.mayBeStale = false
		}
		if frames[0].format == formatESP {
			f.placer.files.noteHashAhead(l.ahead)
		}
		for _, frame := range frames {
			a := f.placer.answer(frame)
			if a.problem != nil && !a.frame.resolved {
				problems = append(problems, a.problem)
			}
			answers = append(answers, a)
		}
	}
	f.out.add(l, answers, problems)
	if len(f.placer.witnesses) == 0 {
		f.out.release()
	}
}

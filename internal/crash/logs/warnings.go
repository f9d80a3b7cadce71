package logs

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/status"
)

// mostWarnings bounds the memory that a log with endless module names takes.
const mostWarnings = 100

// problem is why a frame has no answer.
type problem struct {
	subject string // a file or a module
	kind    string // the message without its particulars
	text    string
}

func problemf(subject, format string, args ...any) error {
	return &problem{subject, format, subject + ": " + fmt.Sprintf(format, args...)}
}

func (p *problem) Error() string { return p.text }

// warnings reports each kind of problem once for each subject.
type warnings struct {
	log  status.Log
	said map[string]bool
}

func topic(err error) string {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.subject + "\x00" + p.kind
	}
	return err.Error()
}

func (w *warnings) isNew(err error) bool { return len(w.said) <= mostWarnings && !w.said[topic(err)] }

func (w *warnings) say(err error) {
	if w.said == nil {
		w.said = map[string]bool{}
	}
	w.said[topic(err)] = true
	if len(w.said) > mostWarnings {
		err = errors.New("further warnings are left out (--json gives the reason for every frame)")
	}
	w.log.Warn(err)
}

package export

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/innards-dev/innards/internal/htmlpage"
)

// Is reports whether a file that starts so is an export in any Format.
func Is(start []byte) bool {
	return htmlpage.Is(start) || isPerfetto(start) || isPprof(start) || isFolded(start)
}

func isPerfetto(start []byte) bool {
	return bytes.HasPrefix(start, message{}.nested(tracePacket, firstPacket().number(packetSequence, 1)))
}

func isPprof(start []byte) bool {
	profile, err := gzip.NewReader(bytes.NewReader(start))
	if err != nil {
		return false
	}
	want := message{}.text(profileString, "").text(profileString, callsSample)
	found := make([]byte, len(want))
	_, err = io.ReadFull(profile, found)
	return err == nil && bytes.Equal(found, want)
}

// isFolded recognises folded stacks, in which every line ends in a count. So may those of a configuration,
// so they must also start at main, or have a caller and a callee.
func isFolded(start []byte) bool {
	lines := start[:bytes.LastIndexByte(start, '\n')+1]
	for line := range bytes.Lines(lines) {
		stack := bytes.TrimRight(line, "0123456789\n")
		if !bytes.HasSuffix(stack, []byte(" ")) || len(stack) == len(line)-1 {
			return false
		}
	}
	return bytes.HasPrefix(lines, []byte("main ")) || bytes.Count(lines, []byte(";")) > bytes.Count(lines, []byte("; "))
}

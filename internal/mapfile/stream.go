package mapfile

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// standardInput is nil unless the program has called UseStreams.
var standardInput func() ([]byte, error)

// UseStreams makes the path "-" stand for standard input, or for standard output where a file is written. Only a
// command line asks for that. To a user of the public packages, "-" is a file's name like any other.
func UseStreams() { standardInput = sync.OnceValues(readStandardInput) }

// IsStream reports whether path stands for a standard stream.
func IsStream(path string) bool { return path == "-" && standardInput != nil }

// readStandardInput keeps the bytes until the program ends, since an input may be opened several times.
func readStandardInput() ([]byte, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, errors.New("standard input is a terminal (redirect it, or name a file)")
	}
	// Most inputs are small. A core may not fit in memory, so the rest of a long one goes through a file.
	const inMemory = 64 << 20
	start, err := io.ReadAll(io.LimitReader(os.Stdin, inMemory))
	if err != nil || len(start) < inMemory {
		return start, err
	}
	spool, err := os.CreateTemp("", "innards-input-")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	if os.Remove(spool.Name()) != nil {
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer spool.Close()
	if _, err := spool.Write(start); err != nil {
		return nil, err
	}
	if _, err := io.Copy(spool, os.Stdin); err != nil {
		return nil, err
	}
	f, err := load(spool)
	if err != nil {
		return nil, err
	}
	return f.Data, nil
}

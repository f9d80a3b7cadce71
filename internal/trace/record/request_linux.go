package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// A recorder listens on a socket in its raw folder, which only its owner can enter. To connect is to ask for a snapshot.
// The answer brings two open files, so the copying is the asker's work, and the recorder never waits for it.
const (
	socketName    = "snapshot"
	socketNetwork = "unixpacket"
	longestAnswer = time.Minute
)

// answer comes with the recording's own file, and one with the rest of the snapshot.
type answer struct {
	Shared, Rest int64 // how many bytes to take of each
	Error        string
}

// socketIn names the socket through an open folder, since the path of a socket has at most 107 bytes.
func socketIn(folder *os.File) *net.UnixAddr {
	return &net.UnixAddr{Net: socketNetwork, Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName)}
}

// requests are those for snapshots.
type requests struct {
	folder   string
	listener *net.UnixListener
	askers   chan *net.UnixConn
	closed   chan struct{}
}

// listen gives up in silence, as on a file system with no sockets. Whoever asks for a snapshot is told.
func listen(path string, isWanted bool) *requests {
	r := &requests{folder: path, askers: make(chan *net.UnixConn), closed: make(chan struct{})}
	if !isWanted {
		return r
	}
	folder, err := os.Open(path)
	if err != nil {
		return r
	}
	defer folder.Close()
	r.listener, err = net.ListenUnix(socketNetwork, socketIn(folder))
	if err == nil {
		r.listener.SetUnlinkOnClose(false) // its name is gone with the descriptor
		go r.accept()
	}
	return r
}

func (r *requests) accept() {
	for {
		asker, err := r.listener.AcceptUnix()
		if err != nil {
			return
		}
		select {
		case r.askers <- asker:
		case <-r.closed:
			_ = asker.Close()
		}
	}
}

func (r *requests) close() {
	close(r.closed)
	if r.listener != nil {
		_ = r.listener.Close()
	}
}

func (s *session) serve(asker *net.UnixConn, folder string) {
	defer asker.Close()
	var a answer
	var rights []byte
	own := s.spill.out.(*os.File) // as for every recording that listens
	rest, err := os.CreateTemp(folder, socketName)
	if err == nil {
		defer rest.Close()
		_ = os.Remove(rest.Name())
		a.Shared, err = s.snapshot(rest)
		if err == nil {
			a.Rest, err = rest.Seek(0, io.SeekCurrent)
		}
	}
	if err != nil {
		a.Error = err.Error()
	} else {
		rights = unix.UnixRights(int(own.Fd()), int(rest.Fd()))
	}
	message, _ := json.Marshal(a)
	_, _, _ = asker.WriteMsgUnix(message, rights, nil) // the asker may have left
}

// Snapshot writes what has been recorded so far by the running recording whose trace is to be at a path.
func Snapshot(path, target string, log status.Log) error {
	recorder, err := dial(path)
	if err != nil {
		return mapfile.Named(path, err)
	}
	defer recorder.Close()
	a, files, err := receive(recorder)
	for _, f := range files {
		defer f.Close()
	}
	if err != nil {
		return mapfile.Named(path, err)
	}
	write := func(w io.Writer) error {
		_, err := io.CopyN(w, io.MultiReader(io.NewSectionReader(files[0], 0, a.Shared), io.NewSectionReader(files[1], 0, a.Rest)), a.Shared+a.Rest)
		return err
	}
	return safefile.Write(target, private, log, write)
}

// dial passes over the folders of recorders that were killed.
func dial(path string) (*net.UnixConn, error) {
	target, _, err := safefile.Target(path)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Dir(target))
	if err != nil {
		return nil, err
	}
	var found *net.UnixConn
	failure := errors.New("no recording into this file is running (name the -o of innards trace record)")
	for _, entry := range entries {
		number, isRaw := strings.CutPrefix(entry.Name(), rawPrefix(target))
		if !isRaw || !entry.IsDir() || strings.Trim(number, "0123456789") != "" {
			continue
		}
		switch recorder, err := dialFolder(filepath.Join(filepath.Dir(target), entry.Name())); {
		case err == nil && found != nil:
			_, _ = recorder.Close(), found.Close()
			return nil, errors.New("several recordings into this file are running (give each its own -o)")
		case err == nil:
			found = recorder
		case errors.Is(err, os.ErrPermission):
			failure = errors.New("the recording is another user's")
		case errors.Is(err, os.ErrNotExist):
			failure = errors.New("its recorder does not listen: that needs /proc, and a file system that can hold a socket")
		}
	}
	if found == nil {
		return nil, failure
	}
	return found, nil
}

func dialFolder(path string) (*net.UnixConn, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return net.DialUnix(socketNetwork, nil, socketIn(folder))
}

func receive(recorder *net.UnixConn) (a answer, files []*os.File, err error) {
	const filesSent, intBytes = 2, 4
	message, control := make([]byte, 16<<10), make([]byte, unix.CmsgSpace(filesSent*intBytes))
	_ = recorder.SetReadDeadline(time.Now().Add(longestAnswer))
	size, controlSize, _, _, err := recorder.ReadMsgUnix(message, control)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return a, nil, errors.New("its recorder has not answered for a minute")
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || (err == nil && size == 0):
		return a, nil, errors.New("the recording has just ended, so read the trace itself")
	case err != nil:
		return a, nil, err
	}
	if sent, err := unix.ParseSocketControlMessage(control[:controlSize]); err == nil && len(sent) == 1 {
		descriptors, _ := unix.ParseUnixRights(&sent[0])
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "the recording"))
		}
	}
	switch err := json.Unmarshal(message[:size], &a); {
	case err == nil && a.Error != "":
		return a, files, errors.New(status.Printable(a.Error))
	case err != nil || len(files) != filesSent:
		return a, files, errors.New("its recorder's answer is not understood (is that another version of innards?)")
	}
	return a, files, nil
}

package catch

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// Any user can connect, so what one connection may cost is limited. A report has at most 128 frames.
const (
	mostConnections = 256
	longestReport   = 1 << 20
)

// socket is an abstract Unix socket, which a process reaches whatever its user and root folder. A connection brings
// the ticket and then one report. Nothing here waits.
type socket struct {
	ticket      string // NAME:SECRET, or empty where there is no socket
	listener    int
	connections []*connection
}

type connection struct {
	fd       int
	received []byte
}

// listen cannot fail: without a socket, the handler falls back on the process's standard error.
func listen() *socket {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return &socket{listener: -1}
	}
	name := "innards-" + rand.Text()
	if unix.Bind(fd, &unix.SockaddrUnix{Name: "@" + name}) != nil || unix.Listen(fd, mostConnections) != nil {
		return &socket{listener: fd}
	}
	return &socket{ticket: name + ":" + rand.Text(), listener: fd}
}

// receive passes on the reports that have come whole, or at the end all. Each sender waits until take has returned.
func (s *socket) receive(unfinishedToo bool, take func(report []byte)) {
	for len(s.connections) < mostConnections {
		fd, _, err := unix.Accept4(s.listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			break
		}
		s.connections = append(s.connections, &connection{fd: fd})
	}
	s.connections = slices.DeleteFunc(s.connections, func(c *connection) bool {
		ended := c.read()
		if !ended && !unfinishedToo {
			return false
		}
		if report, isOurs := bytes.CutPrefix(c.received, []byte(s.ticket)); isOurs && len(report) > 0 {
			take(report)
		}
		_ = unix.Close(c.fd)
		return true
	})
}

// read takes what has arrived, and reports whether there will be no more.
func (c *connection) read() (ended bool) {
	chunk := make([]byte, 16<<10)
	for len(c.received) < longestReport {
		n, err := unix.Read(c.fd, chunk)
		if n <= 0 {
			return !errors.Is(err, unix.EAGAIN)
		}
		c.received = append(c.received, chunk[:n]...)
	}
	return true
}

func (s *socket) close() { _ = unix.Close(s.listener) }

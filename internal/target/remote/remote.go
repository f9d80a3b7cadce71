// Package remote reads a board's registers and memory from a server of GDB's remote protocol.
//
// It sends only qSupported, ?, qXfer:features:read, g, p and m. It ends by closing the connection, since D would
// let the board run, and it does without qCRC, for which OpenOCD runs code on the board.
package remote

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

// Patience is how long a server may take over one reply.
const Patience = 5 * time.Second

// ErrRefused is the cause given for memory that the server cannot read.
var ErrRefused = errors.New("the server cannot read it")

// Client is one connection. After any failure of that, all requests fail at once.
type Client struct {
	address  string
	conn     net.Conn
	in       *bufio.Reader
	patience time.Duration
	// credit is how much more waiting is allowed. Each reply earns some, so only a server that is slow throughout uses it up.
	credit    time.Duration
	room      int // for the body of a reply
	describes bool
	err       error
}

// Dial connects to HOST:PORT, which stops the board if it runs. An empty HOST is this machine.
func Dial(address string, patience time.Duration) (*Client, error) {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return nil, fmt.Errorf("%s: want HOST:PORT, such as localhost:3333", address)
	}
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok {
			err = failed.Err
		}
		return nil, fmt.Errorf("%s: no GDB server: %w", address, err)
	}
	c := &Client{address: address, conn: conn, in: bufio.NewReader(conn), patience: patience, credit: patience, room: 256}
	c.greet()
	if c.err != nil {
		c.Close()
		return nil, c.err
	}
	return c, nil
}

func (c *Client) greet() {
	const framing, leastRoom, mostRoom = 4, 8, 4096
	_, _ = io.WriteString(c.conn, "+") // OpenOCD waits for it; the request will meet any error
	for feature := range strings.SplitSeq(c.ask("qSupported"), ";") {
		if digits, isSize := strings.CutPrefix(feature, "PacketSize="); isSize {
			if size, err := strconv.ParseUint(digits, 16, 31); err == nil {
				c.room = min(max(int(size)-framing, leastRoom), mostRoom)
			}
		}
		c.describes = c.describes || feature == "qXfer:features:read+"
	}
	if state := c.ask("?"); strings.HasPrefix(state, "W") || strings.HasPrefix(state, "X") {
		c.fail("the server has no board attached")
	}
}

// Close leaves the board as it is, and the server free for another client.
func (c *Client) Close() { _ = c.conn.Close() }

// Err returns the failure that ended the conversation, or nil.
func (c *Client) Err() error { return c.err }

func (c *Client) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%s: %s", c.address, fmt.Sprintf(format, args...))
	}
}

func (c *Client) failOnReply(request, reply string) {
	c.fail("the server's reply to %s is garbled: %.24q", request, reply)
}

// ask returns the reply to a request, or "" after a failure.
func (c *Client) ask(request string) string {
	if c.err != nil {
		return ""
	}
	start := time.Now()
	reply, err := c.exchange(request, start.Add(c.patience))
	c.credit += c.patience/20 + c.patience/20_000*time.Duration(min(len(reply), c.room)) - time.Since(start)
	_, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		c.fail("the server did not answer within %v (is it a GDB server, with no other debugger connected?)", c.patience)
	case errors.Is(err, io.EOF), isNetwork:
		c.fail("the server closed the connection (is another debugger connected?)")
	case err != nil:
		c.fail("the server's reply is garbled: it sent %v (is it a GDB server?)", err)
	case c.credit < 0:
		c.fail("the server is too slow: its last reply took %v", time.Since(start).Round(time.Millisecond))
	default:
		return reply
	}
	return ""
}

func (c *Client) exchange(request string, deadline time.Time) (string, error) {
	const mostRetries = 3
	if err := c.conn.SetDeadline(deadline); err != nil {
		return "", err
	}
	for next, retries := frame(request), 0; ; {
		if _, err := io.WriteString(c.conn, next); err != nil {
			return "", err
		}
		body, err := readPacket(c.in)
		switch {
		case err == nil && isAside(string(body), request):
			next = "+"
		case err == nil:
			_, _ = io.WriteString(c.conn, "+") // the reply stands, and the next request will meet any error
			return string(body), nil
		case errors.Is(err, errChecksum) && retries < mostRetries:
			next, retries = "-", retries+1
		case errors.Is(err, errRejected) && retries < mostRetries:
			next, retries = frame(request), retries+1
		default:
			return "", err
		}
	}
}

// isAside reports whether a packet is console output, or news of a stop that was not asked for.
func isAside(body, request string) bool {
	isHex := func(digits string) bool {
		_, err := hex.DecodeString(digits)
		return err == nil
	}
	if output, isOutput := strings.CutPrefix(body, "O"); isOutput {
		return isHex(output)
	}
	return request != "?" && len(body) >= 3 && (body[0] == 'S' || body[0] == 'T') && isHex(body[1:3])
}

// isRefusal reports whether a reply is an error, or says that the request is not known. Data has an even length.
func isRefusal(reply string) bool {
	return reply == "" || (reply[0] == 'E' && len(reply) == 3) || strings.HasPrefix(reply, "E.")
}

// ReadMemory fills b, and asks for no other bytes.
func (c *Client) ReadMemory(b []byte, address uint64) error {
	for len(b) > 0 {
		size := min(len(b), c.room/2&^3) // a device's words must not be split
		request := fmt.Sprintf("m%x,%x", address, size)
		reply := c.ask(request)
		data, err := hex.DecodeString(reply)
		if c.err == nil && isRefusal(reply) {
			return ErrRefused
		}
		if err != nil || len(data) > size {
			c.failOnReply(request, reply)
		}
		if c.err != nil {
			return c.err
		}
		b, address = b[copy(b, data):], address+uint64(len(data))
	}
	return nil
}

package test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/innards-dev/innards/internal/testkit"
)

func listenOnLoopback(t *testing.T) *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// serveGDB takes one client after another. The function that it returns gives all that they sent, once they have left.
func serveGDB(t *testing.T, answer func(w io.Writer, request string)) (address string, received func() string) {
	listener := listenOnLoopback(t)
	var all bytes.Buffer
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			in := bufio.NewReader(io.TeeReader(conn, &all))
			for packet, err := in.ReadString('#'); err == nil; packet, err = in.ReadString('#') {
				_, request, _ := strings.Cut(strings.TrimSuffix(packet, "#"), "$")
				answer(conn, request)
			}
			_ = conn.Close()
		}
	})
	return listener.Addr().String(), func() string {
		_ = listener.Close()
		serving.Wait()
		return all.String()
	}
}

// gdbPacket escapes every slash, which it need not, and shortens runs of zeros.
func gdbPacket(body string) string {
	body = strings.NewReplacer("/", "}\x0f", "000000", `0*"`).Replace(body)
	var sum byte
	for _, b := range []byte(body) {
		sum += b
	}
	return fmt.Sprintf("+$%s#%02x", body, sum)
}

// pumpServer answers from what gdb saved, in packets of 64 bytes at most. Its first reply to a read has a wrong checksum.
func (s shell) pumpServer() func(w io.Writer, request string) {
	s.Do("arm-none-eabi-objcopy -O binary -j .text -j .rodata pump.elf flash.bin")
	memory := map[int][]byte{0: s.Read("flash.bin"), 0x20000000: s.Read("ram.bin"), 0xe000ed28: s.Read("scb.bin"), 0x40001000: []byte("uart0123")}
	documents := map[string]string{"target.xml": `<target><!-- <reg name="old"/> --><xi:include href="core.xml"/></target>`}
	var registers []string
	for i, m := range regexp.MustCompile(`(?m)^(r\d+|sp|lr|pc|xpsr) +(0x\w+)`).FindAllStringSubmatch(string(s.Read("gdb.txt")), -1) {
		var value uint32
		_, _ = fmt.Sscan(m[2], &value)
		registers = append(registers, fmt.Sprintf("%x", appendWords(nil, value)))
		documents["core.xml"] += fmt.Sprintf("<reg bitsize='32' name='%s' regnum='%d'/>", strings.ToUpper(m[1]), 2*i)
	}
	hasStumbled := false
	return func(w io.Writer, request string) {
		var at, size int
		reply, fields := "", strings.Split(request, ":")
		switch {
		case request == "qSupported":
			_, _ = fmt.Fprint(w, gdbPacket("T02thread:01;"), gdbPacket("O6869"))
			reply = "PacketSize=40;qXfer:features:read+"
		case request == "?":
			reply = "S05"
		case request == "g":
			reply = strings.Join(registers[:7], "")
		case request[0] == 'p':
			_, _ = fmt.Sscanf(request, "p%x", &at)
			reply = registers[at/2]
		case len(fields) == 5:
			_, _ = fmt.Sscanf(fields[4], "%x,%x", &at, &size)
			if rest := documents[fields[3]][at:]; len(rest) > size {
				reply = "m" + rest[:size]
			} else {
				reply = "l" + rest
			}
		case request[0] == 'm':
			_, _ = fmt.Sscanf(request, "m%x,%x", &at, &size)
			reply = "E0e"
			for start, data := range memory {
				if at >= start && at+size <= start+len(data) && size <= 30 {
					reply = fmt.Sprintf("%x", data[at-start:][:min(size, 20)])
				}
			}
			if !hasStumbled {
				_, _ = fmt.Fprint(w, "+$1234#00")
				hasStumbled = true
			}
		}
		_, _ = fmt.Fprint(w, gdbPacket(reply))
	}
}

func TestRemoteOnlyReads(t *testing.T) {
	s := newShell(t)
	s.dumpPump()
	address, received := serveGDB(t, s.pumpServer())
	board := "-e pump.elf --remote " + address
	s.wantPumpGlobals(board)
	s.wantPumpFault(board+" --args --locals", "arithmetic")
	wantContains(t, s.innards("print "+board+" *(char*)0x40001001 *(char*)0x40001001"), "'a'")
	s.says(1, "print "+board+" resets", "the server cannot read it")
	s.buildPump("-DRESETS=4")
	s.says(1, "print "+board+" curve", "another build")

	sent := received()
	reads := regexp.MustCompile(`\$(qSupported|\?|g|p[0-9a-f]+|m[0-9a-f]+,[0-9a-f]+|qXfer:features:read:[\w.:,]+)#[0-9a-f]{2}|[-+]`)
	if rest := reads.ReplaceAllString(sent, ""); rest != "" {
		t.Errorf("it sent more than reads: %q", rest)
	}
	if device := regexp.MustCompile(`m4000....,\w+`).FindAllString(sent, -1); len(device) != 1 || device[0] != "m40001001,1" {
		t.Errorf("it read the device with %q, want one read of one byte", device)
	}
}

func TestRemoteGivesUpOnBadServers(t *testing.T) {
	s := newShell(t)
	s.buildPump("")
	plain := func(memory string) func(io.Writer, string) {
		return func(w io.Writer, request string) {
			_, _ = fmt.Fprint(w, gdbPacket(map[byte]string{'?': "S05", 'g': strings.Repeat("00", 64), 'm': memory}[request[0]]))
		}
	}
	endless := func(first, next string, pause time.Duration) func(io.Writer, string) {
		return func(w io.Writer, _ string) {
			for _, err := io.WriteString(w, first); err == nil; _, err = io.WriteString(w, next) {
				time.Sleep(pause)
			}
		}
	}
	cases := []struct {
		says   string
		answer func(io.Writer, string)
	}{
		{"did not answer within 5s", func(io.Writer, string) {}},
		{"did not answer within 5s", endless("+$", "0", 200*time.Millisecond)},
		{"did not answer within 5s", endless("+", gdbPacket("O2e"), 200*time.Millisecond)},
		{"too slow", func(w io.Writer, request string) { time.Sleep(2 * time.Second); plain("E01")(w, request) }},
		{"no packet", endless("", "Open Debugger\r\n", time.Millisecond)},
		{"checksum", endless("", "+$OK#00", time.Millisecond)},
		{"garbled", plain("zz")},
		{"garbled", plain(strings.Repeat("12", 1000))},
		{"closed the connection", func(w io.Writer, _ string) { _ = w.(io.Closer).Close() }},
	}
	results := make([]testkit.Result, len(cases))
	var clients sync.WaitGroup
	for i, c := range cases {
		address, _ := serveGDB(t, c.answer)
		clients.Go(func() { results[i] = s.try("print -e pump.elf --remote " + address + " strokes") })
	}
	clients.Wait()
	for i, c := range cases {
		s.wantLine(results[i], 1, "innards: 127.0.0.1:", c.says)
	}
}

func TestRemoteWithQEMU(t *testing.T) {
	s := newShell(t)
	s.buildPump("")
	listener := listenOnLoopback(t)
	socket, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	words := strings.Fields(strings.Replace(pumpBoard, "file,id=out,path=printed.txt", "stdio,id=out", 1) +
		" -chardev socket,id=stub,fd=3,server=on,wait=off,nodelay=on -gdb chardev:stub")
	qemu := exec.CommandContext(t.Context(), testkit.Tool(t, "timeout"), append([]string{"60", testkit.Tool(t, words[0])}, words[1:]...)...)
	qemu.Dir, qemu.ExtraFiles = s.Root, []*os.File{socket}
	qemu.Cancel = func() error { return qemu.Process.Signal(os.Interrupt) }
	printed, _ := qemu.StdoutPipe()
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = qemu.Wait() })
	for lines := bufio.NewScanner(printed); lines.Text() != "halted"; {
		if !lines.Scan() {
			t.Fatal("the board did not fault")
		}
	}
	board := "-e pump.elf --remote " + listener.Addr().String()
	s.wantPumpFault(board, "arithmetic")
	s.wantPumpGlobals(board)
	wantContains(t, s.innards("print "+board+" resets"), "resets = 5")
}

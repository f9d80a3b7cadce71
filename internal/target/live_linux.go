package target

import (
	"fmt"
	"math"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// process is the memory of a live process.
type process struct {
	tracer *tracer
	memory *os.File
	code   []mapping // what is executable, by address
	// The last page read. Unwinding reads a stack word by word.
	page      [pageSize]byte
	pageStart uint64
	hasPage   bool
}

func (t *Target) attach(pid int) error {
	t.Name, t.PID = fmt.Sprintf("process %d", pid), pid
	host := arch.Host()
	if host == nil {
		return fmt.Errorf("%s: %s", t.Name, supported)
	}
	t.setProcessor(host)
	p := &process{tracer: newTracer(pid, host)}
	t.source = p
	var err error
	tasks := readTasks(pid)
	t.Threads, err = p.tracer.stop()
	if err == nil {
		t.describeThreads(tasks)
		t.readPointerAuth(p.tracer.pointerAuth)
		err = t.readProc(p)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	return nil
}

// readProc goes through a thread that is alive, which the main one need not be.
func (t *Target) readProc(p *process) (err error) {
	proc := fmt.Sprintf("/proc/%d", t.Threads[0].TID)
	p.memory, err = os.Open(proc + "/mem")
	if err != nil {
		return err
	}
	maps, err := os.ReadFile(proc + "/maps")
	if err != nil {
		return err
	}
	auxv, err := os.ReadFile(proc + "/auxv")
	if err != nil {
		return err
	}
	command, _ := os.ReadFile(proc + "/cmdline") // only for show
	t.auxv, t.liveRoot, t.shortName = t.decodeAuxv(auxv), proc+"/root", statusField(t.PID, "Name")
	t.Command = strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))
	program, _ := os.Readlink(proc + "/exe")
	for line := range strings.Lines(string(maps)) {
		m, executable := parseMapsLine(line)
		if executable {
			p.code = append(p.code, m)
		}
		if strings.HasPrefix(m.path, "/") {
			m.original = originalFile(proc, program, m)
			t.mappings = append(t.mappings, m)
		}
	}
	return nil
}

// parseMapsLine reads "start-end permissions offset device inode   path".
func parseMapsLine(line string) (m mapping, executable bool) {
	fields := strings.SplitN(line, " ", 6)
	if len(fields) < 6 {
		return m, false
	}
	start, end, _ := strings.Cut(fields[0], "-")
	m.start, _ = strconv.ParseUint(start, 16, 64)
	m.end, _ = strconv.ParseUint(end, 16, 64)
	m.offset, _ = strconv.ParseUint(fields[2], 16, 64)
	m.path = strings.TrimSpace(fields[5])
	return m, strings.Contains(fields[1], "x")
}

// originalFile reaches into containers, and back to files that were replaced. Only root may open map_files.
func originalFile(proc, program string, m mapping) string {
	switch {
	case !strings.HasSuffix(m.path, deletedSuffix):
		return proc + "/root" + m.path
	case m.path == program:
		return proc + "/exe"
	}
	return fmt.Sprintf("%s/map_files/%x-%x", proc, m.start, m.end)
}

func (p *process) read(b []byte, address uint64) int {
	if address > math.MaxInt64 {
		return 0
	}
	start := address &^ (pageSize - 1)
	if address-start+uint64(len(b)) > pageSize {
		n, _ := p.memory.ReadAt(b, int64(address))
		return n
	}
	if !p.hasPage || p.pageStart != start {
		_, err := p.memory.ReadAt(p.page[:], int64(start))
		p.pageStart, p.hasPage = start, err == nil
		if err != nil {
			return 0
		}
	}
	return copy(b, p.page[address-start:])
}

func (p *process) absence(uint64) error { return ErrNotMapped }

func (p *process) executable(address uint64) bool {
	i := sort.Search(len(p.code), func(i int) bool { return p.code[i].end > address })
	return i < len(p.code) && p.code[i].start <= address
}

func (p *process) resume() { p.tracer.resume() }

func (p *process) close() { _ = p.memory.Close() }

// threadIDs lists a process's threads in rising order, except that the one asked for is first.
func threadIDs(pid int) []int {
	entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	ids := []int{pid}
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil && id != pid {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids[1:])
	return ids
}

package steplog

import (
	"bufio"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Run says what to observe.
type Run struct {
	// Emulator is QEMU and its options. That of user mode is given the Program and the Arguments,
	// and a qemu-system-arm with a Cortex-M board is given the Program as its kernel.
	Emulator  []string
	Program   string // with its symbols
	Arguments []string
	MaxSteps  int64     // 0 for no limit
	Input     io.Reader // for the program, or a board's serial port; may be nil
	Output    io.Writer // for what the program and QEMU print; may be nil
}

// EmulatorOf returns the QEMU that runs a file in user mode, or "" if none is known.
func EmulatorOf(f *elf.File) string {
	target := elffile.Target{WordSize: 8}
	if f.Class == elf.ELFCLASS32 {
		target.WordSize = 4
	}
	if f.Data == elf.ELFDATA2MSB {
		target.Order = binio.Big
	}
	return arch.For(f.Machine, target).Emulator
}

// Board returns the Emulator for a Cortex-M machine, with semihosting and no network. Its clock
// counts instructions, since timers that kept real time would leave a logged run no time between interrupts.
func Board(machine string) []string {
	return []string{
		"qemu-system-arm", "-M", machine, "-display", "none", "-monitor", "none", "-serial", "stdio", "-nic", "none",
		"-semihosting", "-no-reboot", "-icount", "shift=5,sleep=off",
	}
}

// Observe runs a program until it exits, reaches MaxSteps, or the context ends. It is an
// error if it exits with a status other than 0. A program of user mode must have one thread and take no signal.
func Observe(ctx context.Context, r Run) (*Observation, error) {
	o, err := r.observe(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.Program, err)
	}
	return o, nil
}

func (r Run) observe(ctx context.Context) (*Observation, error) {
	file, err := elf.Open(r.Program)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d, err := dialectOf(file)
	if err != nil {
		return nil, err
	}
	symbols, err := readRoutines(file, d)
	if err != nil {
		return nil, err
	}
	options := []string{"-singlestep", "-d", "cpu,nochain,in_asm,int"}
	var bias uint64
	if file.Type == elf.ET_DYN {
		start, end := codeRange(file)
		loaded, err := r.findCode(ctx)
		if err != nil {
			return nil, err
		}
		bias = loaded - start
		// With no library to call, the dynamic linker runs only before the program does, and for much longer.
		if libraries, _ := file.ImportedLibraries(); len(libraries) == 0 {
			options = append(options, "-dfilter", fmt.Sprintf("%#x+%#x", loaded, end-start))
		}
	}
	f := newFollower(symbols, d.pushed)
	err = r.withLog(ctx, options, func(log io.Reader) error {
		steps := newParser(log, d)
		for r.MaxSteps == 0 || f.Steps < r.MaxSteps {
			s, err := steps.next()
			if hasEnded(ctx) { // and the last line may be cut short
				break
			}
			if err != nil {
				return err
			}
			s.pc -= bias
			f.add(s)
		}
		f.IsCut = true
		return nil
	})
	if err == nil && f.Steps == 0 {
		err = errors.New("QEMU logged no instruction")
	}
	return &f.Observation, err
}

func hasEnded(ctx context.Context) bool { return ctx.Err() != nil }

// codeRange returns the extent of the executable segments.
func codeRange(f *elf.File) (start, end uint64) {
	start = ^uint64(0)
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			start, end = min(start, p.Vaddr), max(end, p.Vaddr+p.Memsz)
		}
	}
	return start, end
}

// findCode asks QEMU where it loads the code of a position-independent program, which is the same each time.
func (r Run) findCode(ctx context.Context) (address uint64, err error) {
	r.Input, r.Output = nil, nil
	found := false
	err = r.withLog(ctx, []string{"-d", "page"}, func(log io.Reader) error {
		lines := bufio.NewScanner(log)
		for !found && lines.Scan() {
			address, found = valueAfter(lines.Bytes(), []byte("start_code  0x"))
		}
		return lines.Err()
	})
	if err == nil && !found {
		err = errors.New("QEMU did not say where it loads the program")
	}
	return address, err
}

// withLog starts QEMU and has its log read. If read returns io.EOF, QEMU must have exited with status 0. Otherwise it is stopped.
func (r Run) withLog(ctx context.Context, options []string, read func(log io.Reader) error) error {
	log, sink, err := newPipe()
	if err != nil {
		return err
	}
	defer log.Close()
	args := slices.Concat(r.Emulator[1:], options, []string{"-D", "/dev/fd/3"})
	if strings.Contains(r.Emulator[0], "qemu-system-") {
		args = append(args, "-kernel")
	}
	command := exec.CommandContext(ctx, r.Emulator[0], slices.Concat(args, []string{r.Program}, r.Arguments)...)
	command.Stdin, command.Stdout, command.Stderr, command.ExtraFiles = r.Input, r.Output, r.Output, []*os.File{sink}
	err = command.Start()
	_ = sink.Close()
	if err != nil {
		return err
	}
	err = read(batchReader{log})
	if errors.Is(err, io.EOF) {
		return command.Wait()
	}
	_ = command.Process.Kill()
	_ = command.Wait()
	return err
}

// pipeBytes is the most that Linux lets a pipe hold by default.
const pipeBytes = 1 << 20

// batchReader lets a pipe fill. QEMU writes once for each instruction, and to wake the reader each time costs more than all the rest.
type batchReader struct{ pipe io.Reader }

func (b batchReader) Read(buffer []byte) (int, error) {
	time.Sleep(2 * time.Millisecond)
	return b.pipe.Read(buffer)
}

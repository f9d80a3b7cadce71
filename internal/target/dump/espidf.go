package dump

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// ESP-IDF's dump is a header that starts with its length and version, then a body, and a checksum of those two.
// The body is an ELF core or, before version 0x100, a list of tasks.

const espFormat, espNoteOwner = "ESP-IDF dump", "ESP_CORE_DUMP_INFO"

// espSizes returns those of the header and the checksum, or zeros for data that is not such a dump.
func espSizes(data []byte) (header, checksum int) {
	const mostChips = 0x100
	if len(data) < 8 || binary.LittleEndian.Uint16(data[6:]) > mostChips || binary.LittleEndian.Uint32(data) > 1<<28 {
		return 0, 0
	}
	switch binary.LittleEndian.Uint16(data[4:]) {
	case 0x002, 0x100:
		return 20, crc32.Size
	case 0x003, 0x102:
		return 24, crc32.Size
	case 0x101:
		return 20, sha256.Size
	case 0x103:
		return 24, sha256.Size
	case 0x104:
		return 12, sha256.Size
	}
	return 0, 0
}

// isESP also asks for a plausible body, as the header has no magic number.
func isESP(data []byte) bool {
	const mostTasks = 1024
	header, _ := espSizes(data)
	if header == 0 || len(data) < header {
		return false
	}
	return elffile.IsELF(data[header:]) || (data[5] == 0 && binary.LittleEndian.Uint32(data[8:])-1 < mostTasks)
}

func parseESP(data []byte, p *arch.Processor) (d *Dump, err error) {
	header, checksum := espSizes(data)
	if !isESP(data) || int(binary.LittleEndian.Uint32(data)) < header+checksum {
		return nil, errors.New("the start of the ESP-IDF dump is missing, or its version is not supported")
	}
	size := int(binary.LittleEndian.Uint32(data))
	summed := data[:min(size-checksum, len(data))]
	if size <= len(data) && !bytes.Equal(espChecksum(summed, checksum), data[len(summed):size]) {
		return nil, errors.New("the ESP-IDF dump is damaged: its checksum is wrong")
	}
	if body := summed[header:]; elffile.IsELF(body) {
		d, err = parseCore(body, p)
	} else {
		d, err = parseESPTasks(summed, header, p)
	}
	if errors.Is(err, errOutOfStep) || (err == nil && size > len(data) && hasMovedNote(d, data)) {
		return nil, errOutOfStep
	}
	if err != nil && size > len(data) && !errors.Is(err, errOtherProcessor) {
		return nil, fmt.Errorf("the ESP-IDF dump is truncated, at %d of %d bytes", len(data), size)
	} else if err != nil {
		return nil, err
	}
	if size > len(data) {
		d.Warnings = nil
		d.warn("the ESP-IDF dump is truncated, at %d of %d bytes, so memory or registers are missing", len(data), size)
	}
	d.Format = espFormat
	return d, nil
}

var errOutOfStep = errors.New("bytes are missing from the middle of the ESP-IDF dump")

// hasMovedNote reports whether the note that follows the memory is there, and not where the headers say.
func hasMovedNote(d *Dump, data []byte) bool {
	const longest = 20 + 4 + 68 // its owner, a version and a hash
	at := bytes.LastIndex(data, []byte(espNoteOwner))
	return at >= 0 && at+longest <= len(data) && d.Hash == ""
}

func espChecksum(data []byte, size int) []byte {
	if size == crc32.Size {
		return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	}
	sum := sha256.Sum256(data)
	return sum[:]
}

// parseESPTasks reads the older body. Each task, the crashed one first, has three addresses, its control block and its stack.
func parseESPTasks(data []byte, header int, p *arch.Processor) (*Dump, error) {
	const xtensaChips = 1<<0 | 1<<2 | 1<<9
	chip := binary.LittleEndian.Uint16(data[6:])
	if frames := p.Board().ESPFrames; frames == nil || (len(frames) > 1) != (xtensaChips&(uint64(1)<<chip) != 0) {
		return nil, fmt.Errorf("the ESP-IDF dump is from %w than the firmware's, %s", errOtherProcessor, p.Name)
	}
	counts := binio.Reader{Data: data[8:header], Order: binio.Little}
	tasks, taskSize, others := counts.Uint32(), counts.Uint(4), counts.Uint32()
	d := &Dump{Special: map[string]uint64{}}
	r := binio.Reader{Data: data[header:], Order: binio.Little}
	isInStep := true
	take := func(address, size uint64) []byte {
		isInStep = isInStep && (r.Err != nil || size < uint64(binary.LittleEndian.Uint32(data)))
		held := r.Bytes(binio.AlignUp(size, 4))
		if r.Err != nil {
			return nil
		}
		d.Memory = append(d.Memory, Block{Address: address, Data: held[:size]})
		return held[:size]
	}
	for ; tasks > 0 && r.Len() > 0 && r.Err == nil; tasks-- {
		task, top, end := r.Uint(4), r.Uint(4), r.Uint(4)
		isInStep = isInStep && (r.Err != nil || (task != 0 && top != 0 && top <= end))
		take(task, taskSize)
		if stack := take(top, max(top, end)-top); stack != nil {
			d.Threads = append(d.Threads, Thread{Task: task, Registers: espFrame(stack, p), IsStacked: true})
		}
	}
	for ; others > 0 && r.Len() > 0 && r.Err == nil; others-- {
		take(r.Uint(4), r.Uint(4))
	}
	if isSummed := len(data)+crc32.Size >= int(binary.LittleEndian.Uint32(data)); !isInStep && !isSummed {
		return nil, errOutOfStep
	}
	return d, nil
}

// espFrame reads the registers at the top of a task's stack.
func espFrame(stack []byte, p *arch.Processor) map[string]uint64 {
	const callSize = 3 << 30 // in a return address of Xtensa, whose code is all in the second gigabyte
	frames := p.Board().ESPFrames
	if len(frames) == 1 || !bytes.HasPrefix(stack, make([]byte, 4)) {
		return words(strings.Fields(frames[0]), stack, p)
	}
	registers := words(strings.Fields(frames[1]), stack, p)
	if pc, hasPC := registers["pc"]; hasPC {
		registers["pc"] = pc&^callSize | 1<<30
	}
	return registers
}

// readESPNotes takes what ESP-IDF adds to a core, if it wrote this one.
func (d *Dump) readESPNotes(all []elffile.Note, p *arch.Processor) {
	const noteProgram, noteCrash, noteReason = 8266, 677, 679
	text := func(data []byte) string {
		before, _, _ := bytes.Cut(data, []byte{0})
		return strings.TrimSpace(string(before))
	}
	var crashed uint64
	for _, note := range all {
		switch {
		case note.Type == noteProgram && note.Owner == espNoteOwner && len(note.Data) >= 4:
			d.Format, d.Hash = espFormat, text(note.Data[4:])
		case note.Type == noteCrash && len(note.Data) >= 4:
			d.Format, crashed = espFormat, p.Order.Uint(note.Data[:4])
		case note.Type == noteReason:
			d.Reason = text(note.Data)
		}
	}
	for i := range d.Threads {
		d.Threads[i].IsStacked = d.Format == espFormat
		if !d.Threads[i].IsStacked {
			d.Threads[i].Task = 0 // gdb's is no address
		}
	}
	i := slices.IndexFunc(d.Threads, func(t Thread) bool { return t.Task == crashed })
	if i < 0 || crashed == 0 || p.Board().ESPFrames == nil {
		return
	}
	first := d.Threads[i]
	d.Threads = slices.Insert(slices.Delete(d.Threads, i, i+1), 0, first)
	// The cause is in the frame at the top of its stack.
	for _, block := range d.Memory {
		if frame := espFrame(block.Data, p); frame["pc"] == first.Registers["pc"] && frame["sp"] == first.Registers["sp"] && frame["a1"] == first.Registers["a1"] {
			d.Threads[0].Registers = frame
			break
		}
	}
}

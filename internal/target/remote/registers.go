package remote

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
)

// register is one of a target description.
type register struct {
	name         string
	number, size int // the size is in bytes
}

// Registers returns those that the server has and the processor's arch.Board names, by those names.
func (c *Client) Registers(p *arch.Processor) (map[string]uint64, error) {
	board, values := p.Board(), map[string]uint64{}
	registers := c.describe()
	all := c.ask("g")
	if isRefusal(all) {
		all = ""
	} else if strings.Trim(all, "0123456789abcdefABCDEFxX") != "" || len(all)%2 != 0 {
		c.failOnReply("g", all)
	}
	if registers == nil {
		registers = undescribed(p, len(all)/2)
	}
	for _, r := range registers {
		digits := all[:min(len(all), 2*r.size)]
		all = all[len(digits):]
		name, widest := board.Canonical(r.name), p.WordSize
		if number, isFloat := board.FloatNumber(strings.ToLower(r.name)); isFloat {
			name, widest = board.FloatName(number), 8
		}
		if _, isKnown := values[name]; isKnown || name == "" || r.size > widest {
			continue
		}
		if len(digits) < 2*r.size {
			digits = c.ask(fmt.Sprintf("p%x", r.number))
		}
		// A value that the server lacks is all x, and OpenOCD gives a byte for a register of a few bits.
		if data, err := hex.DecodeString(digits); err == nil && len(data) == r.size && slices.Contains([]int{1, 2, 4, 8}, r.size) {
			values[name] = p.Order.Uint(data)
		}
	}
	if !slices.ContainsFunc(registers, func(r register) bool { return board.Canonical(r.name) == "pc" && r.size == p.WordSize }) ||
		!slices.ContainsFunc(registers, func(r register) bool { return board.Canonical(r.name) == board.Names[3] }) {
		c.fail("the server's registers are not those of the firmware's processor, %s", p.Name)
	}
	return values, c.err
}

// undescribed returns the registers that GDB assumes for a reply to g of some size.
func undescribed(p *arch.Processor, size int) (registers []register) {
	board := p.Board()
	for number, name := range board.Plain {
		registers = append(registers, register{name, number, p.WordSize})
	}
	if last := board.PlainLast[size]; last != "" {
		registers = append(registers, register{size: size - (len(registers)+1)*p.WordSize}, register{name: last, size: p.WordSize})
	}
	return registers
}

// describe returns the registers in the order of their numbers, or nil if the server does not list them.
func (c *Client) describe() []register {
	if !c.describes {
		return nil
	}
	return parseDescription(c.readDocument)
}

// readDocument returns "" for one that the server lacks.
func (c *Client) readDocument(name string) string {
	var document strings.Builder
	for {
		request := fmt.Sprintf("qXfer:features:read:%s:%x,%x", name, document.Len(), c.room-1)
		reply := c.ask(request)
		if document.Len() == 0 && isRefusal(reply) {
			return ""
		}
		if rest, isLast := strings.CutPrefix(reply, "l"); isLast {
			return document.String() + rest
		}
		if len(reply) < 2 || reply[0] != 'm' || document.Len() > longestReply {
			c.failOnReply(request, reply)
			return ""
		}
		document.WriteString(reply[1:])
	}
}

// parseDescription reads target.xml and what it includes. It needs only the attributes of two empty elements, for
// which encoding/xml would add to the start-up of every command.
func parseDescription(read func(name string) string) (registers []register) {
	const mostDocuments = 32
	elements := regexp.MustCompile(`(?s)<!--.*?-->|<(reg|xi:include)\s[^>]*>`)
	attributes := regexp.MustCompile(`(\w+)\s*=\s*["']([\w.-]*)["']`)
	next, documents := 0, 0
	var include func(name string)
	include = func(name string) {
		documents++
		if documents > mostDocuments {
			return
		}
		for _, element := range elements.FindAllStringSubmatch(read(name), -1) {
			has := map[string]string{}
			for _, attribute := range attributes.FindAllStringSubmatch(element[0], -1) {
				has[attribute[1]] = attribute[2]
			}
			switch element[1] {
			case "xi:include":
				include(has["href"])
			case "reg":
				if number, err := strconv.ParseUint(has["regnum"], 0, 24); err == nil {
					next = int(number)
				}
				bits, _ := strconv.ParseUint(has["bitsize"], 10, 24)
				registers = append(registers, register{has["name"], next, int(bits+7) / 8})
				next++
			}
		}
	}
	include("target.xml")
	slices.SortStableFunc(registers, func(a, b register) int { return cmp.Compare(a.number, b.number) })
	return registers
}

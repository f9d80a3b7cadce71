package remote

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// A packet is $, a body, # and the sum of the body's bytes in two digits. Its receiver answers + or, to have it again, -.
// In a reply's body, * repeats the byte before it, and } escapes the byte after it:
//
//	$0* }]#5c     ' ' is 29 + 3, so three more zeros; ']' ^ 0x20 is '}'
//	0000}

// longestReply is far more than is ever asked for.
const longestReply = 1 << 20

var (
	errChecksum = errors.New("a wrong checksum")
	errRejected = errors.New("a refusal of each packet")
	errEncoding = errors.New("a broken escape or run")
	errNoPacket = errors.New("bytes that are no packet")
)

func checksum(body []byte) (sum byte) {
	for _, b := range body {
		sum += b
	}
	return sum
}

func frame(body string) string { return fmt.Sprintf("$%s#%02x", body, checksum([]byte(body))) }

// readPacket skips acknowledgements and a little noise, and returns the next body, decoded.
func readPacket(r *bufio.Reader) ([]byte, error) {
	const mostNoise = 256
	for noise := 0; ; noise++ {
		switch b, err := r.ReadByte(); {
		case err != nil:
			return nil, err
		case b == '$':
			return readBody(r)
		case b == '-':
			return nil, errRejected
		case noise == mostNoise:
			return nil, errNoPacket
		}
	}
}

func readBody(r *bufio.Reader) ([]byte, error) {
	var body []byte
	for len(body) < 3 || body[len(body)-3] != '#' {
		b, err := r.ReadByte()
		if err != nil {
			return nil, err
		}
		body = append(body, b)
		if len(body) > longestReply {
			return nil, errNoPacket
		}
	}
	body, digits := body[:len(body)-3], body[len(body)-2:]
	if sum, err := strconv.ParseUint(string(digits), 16, 8); err != nil || byte(sum) != checksum(body) {
		return nil, errChecksum
	}
	return decode(body)
}

// decode expands the runs first, since a sender escapes first.
func decode(body []byte) ([]byte, error) {
	const countBias, escapeBit = 29, 0x20
	var expanded, plain []byte
	for i := 0; i < len(body); i++ {
		if body[i] != '*' {
			expanded = append(expanded, body[i])
			continue
		}
		i++
		if i == 1 || i == len(body) || body[i] < countBias || len(expanded) > longestReply {
			return nil, errEncoding
		}
		expanded = append(expanded, bytes.Repeat(expanded[len(expanded)-1:], int(body[i]-countBias))...)
	}
	for i := 0; i < len(expanded); i++ {
		b := expanded[i]
		if b == '}' {
			i++
			if i == len(expanded) {
				return nil, errEncoding
			}
			b = expanded[i] ^ escapeBit
		}
		plain = append(plain, b)
	}
	return plain, nil
}

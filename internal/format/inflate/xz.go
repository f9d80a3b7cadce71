package inflate

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/crc64"

	"github.com/ulikunitz/xz/lzma"

	"github.com/innards-dev/innards/internal/binio"
)

// The container is read here, from its index, because the library learns the size only by
// inflating everything, and allocates whatever dictionary a block asks for.

const (
	xzMagic     = "\xfd7zXZ\x00"
	xzFrameSize = 12 // of a stream's header, and of its footer
	xzLZMA2     = 0x21
)

var errNotXZ = errors.New("it is not a whole xz stream")

type xzBlock struct {
	packed []byte // header, data, padding and check
	size   uint64
}

// XZ inflates packed, which is one stream.
func XZ(packed []byte) ([]byte, error) {
	blocks, size, err := xzIndex(packed)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	rest, checkKind := data, packed[len(xzMagic)+1]
	for _, block := range blocks {
		if err := block.inflate(rest[:block.size], checkKind); err != nil {
			return nil, damaged(err)
		}
		rest = rest[block.size:]
	}
	return data, nil
}

func xzIndex(packed []byte) (blocks []xzBlock, total uint64, err error) {
	stream := bytes.TrimRight(packed, "\x00")
	if len(stream) < 2*xzFrameSize || !bytes.HasPrefix(stream, []byte(xzMagic)) || !bytes.HasSuffix(stream, []byte("YZ")) {
		return nil, 0, damaged(errNotXZ)
	}
	body, footer := stream[xzFrameSize:len(stream)-xzFrameSize], stream[len(stream)-xzFrameSize:]
	indexSize := 4 * (uint64(binary.LittleEndian.Uint32(footer[4:])) + 1)
	if indexSize > uint64(len(body)) {
		return nil, 0, damaged(errNotXZ)
	}
	index := bytes.NewReader(body[len(body)-int(indexSize)+1:])
	body = body[:len(body)-int(indexSize)]
	count, err := binary.ReadUvarint(index)
	for ; count > 0 && err == nil; count-- {
		stored, storedErr := binary.ReadUvarint(index)
		size, sizeErr := binary.ReadUvarint(index)
		padded := (stored + 3) &^ 3
		if storedErr != nil || sizeErr != nil || padded == 0 || padded > uint64(len(body)) || total+size < total {
			return nil, 0, damaged(errNotXZ)
		}
		blocks, body, total = append(blocks, xzBlock{body[:padded], size}), body[padded:], total+size
	}
	if err != nil || len(body) > 0 {
		return nil, 0, damaged(errNotXZ)
	}
	return blocks, total, Check(len(packed), total)
}

func (b xzBlock) inflate(out []byte, checkKind byte) error {
	headerSize := 4 * (int(b.packed[0]) + 1)
	if headerSize > len(b.packed) {
		return errNotXZ
	}
	flags, header := b.packed[1], bytes.NewReader(b.packed[2:headerSize])
	for range flags>>6&1 + flags>>7 { // the sizes that the index has too
		_, _ = binary.ReadUvarint(header)
	}
	if filter, _ := header.ReadByte(); flags&3 != 0 || filter != xzLZMA2 {
		return fmt.Errorf("xz filters other than LZMA2 are %w", binio.ErrUnsupported)
	}
	// No match reaches back beyond the start of the block.
	stream, err := lzma.Reader2Config{DictCap: max(len(out), lzma.MinDictCap)}.NewReader2(bytes.NewReader(b.packed[headerSize:]))
	if err != nil {
		return err
	}
	if err := readExactly(stream, out); err != nil {
		return err
	}
	if !bytes.HasSuffix(b.packed, xzCheck(checkKind, out)) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

// xzCheck returns nothing for a stream that has no check, or one of an unknown kind.
func xzCheck(kind byte, data []byte) []byte {
	const isCRC32, isCRC64, isSHA256 = 1, 4, 10
	switch kind {
	case isCRC32:
		return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	case isCRC64:
		return binary.LittleEndian.AppendUint64(nil, crc64.Checksum(data, crc64.MakeTable(crc64.ECMA)))
	case isSHA256:
		sum := sha256.Sum256(data)
		return sum[:]
	}
	return nil
}

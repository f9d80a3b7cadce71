package inflate

import "encoding/binary"

// adler32 is zlib's checksum, taken eight bytes at a time: even and odd bytes
// lie in 16-bit lanes, and a multiplication weighs the lanes and adds them up.
func adler32(data []byte) uint32 {
	const (
		modulus, stretch = 65521, 1 << 20 // after which the sums still fit in 64 bits

		lanes, ones             = 0x00ff00ff00ff00ff, 0x0001000100010001
		evenWeights, oddWeights = 0x0008000600040002, 0x0007000500030001
	)
	sum, weighted := uint64(1), uint64(0)
	for len(data) > 0 {
		part := data[:min(len(data), stretch)]
		for data = data[len(part):]; len(part) >= 8; part = part[8:] {
			word := binary.LittleEndian.Uint64(part)
			even, odd := word&lanes, word>>8&lanes
			weighted += 8*sum + (even*evenWeights+odd*oddWeights)>>48
			sum += (even + odd) * ones >> 48
		}
		for _, b := range part {
			sum += uint64(b)
			weighted += sum
		}
		sum, weighted = sum%modulus, weighted%modulus
	}
	return uint32(weighted<<16 | sum)
}

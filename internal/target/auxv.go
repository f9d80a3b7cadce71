package target

// The keys of the auxiliary vector.
const (
	auxProgramHeaders = 3
	auxHeaderCount    = 5
	auxLoader         = 7
	auxEntry          = 9
	auxProgramName    = 31
	auxVDSO           = 33
)

// decodeAuxv reads pairs of words, a key and its value, up to the key 0.
func (t *Target) decodeAuxv(data []byte) map[uint64]uint64 {
	auxv := map[uint64]uint64{}
	word := t.Processor.WordSize
	for r := t.reader(data); r.Len() >= 2*word; {
		key, value := r.Uint(word), r.Uint(word)
		if key == 0 {
			break
		}
		auxv[key] = value
	}
	return auxv
}

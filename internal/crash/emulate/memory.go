package emulate

// Changes are the bytes that code would have stored, by their addresses.
type Changes map[uint64]Number

// Load returns some bytes of memory, with the Changes laid over it.
func (e *State) Load(address Number, size uint64) Number {
	if !address.IsKnown || size > e.wordSize() {
		return Number{}
	}
	data := make([]byte, size)
	isRead := e.memory.ReadMemory(data, address.Bits) == nil
	for i := range data {
		changed, isChanged := e.Changes[address.Bits+uint64(i)]
		if isChanged {
			data[i] = byte(changed.Bits)
		}
		if (isChanged && !changed.IsKnown) || (!isChanged && !isRead) {
			return Number{}
		}
	}
	return Known(e.processor.Order.Uint(data))
}

// Store adds to the Changes. One to an address that is not known is dropped.
func (e *State) Store(address Number, size uint64, n Number) {
	if !address.IsKnown || (e.Keeps != nil && e.Keeps(address.Bits)) {
		return
	}
	isLittle := e.processor.Order.Uint([]byte{1, 0}) == 1
	for i := range size {
		place := i
		if !isLittle {
			place = size - 1 - i
		}
		e.Changes[address.Bits+place] = Number{n.Bits >> (8 * i) & 0xff, n.IsKnown}
	}
}

// SlotOf returns the lowest aligned address at which a word was stored.
func (e *State) SlotOf(word uint64) (slot uint64, wasStored bool) {
	for at := range e.Changes {
		if at%e.wordSize() == 0 && (!wasStored || at < slot) && e.Load(Known(at), e.wordSize()) == Known(word) {
			slot, wasStored = at, true
		}
	}
	return slot, wasStored
}

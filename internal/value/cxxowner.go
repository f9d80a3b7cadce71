package value

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
)

// owner is a smart pointer.
type owner struct {
	pointer field
	// A shared or weak one points to a block with two counts, which follow its pointer to a vtable.
	block     field
	countSize uint64 // 0 for a word
	uncounted int64  // what each count is stored short of
	isWeak    bool
}

// gnuUnique has a tuple of its pointer and its deleter, whose first element is in the last base.
func gnuUnique(f *fitting) shape {
	heads := append([]field{{}}, f.whole.find("_M_t._M_t", "_M_t").members("_M_head_impl")...)
	return f.owner(owner{pointer: heads[len(heads)-1]})
}

func llvmUnique(f *fitting) shape { return f.owner(owner{pointer: f.whole.find("__ptr_")}) }

func gnuShared(f *fitting) shape {
	return f.owner(owner{pointer: f.whole.find("_M_ptr"), block: f.pointer(f.whole, "_M_refcount._M_pi"), countSize: 4})
}

func llvmShared(f *fitting) shape {
	return f.owner(owner{pointer: f.whole.find("__ptr_"), block: f.pointer(f.whole, "__cntrl_"), uncounted: 1})
}

func (f *fitting) owner(o owner) shape {
	f.need(o.pointer.is(ctype.Pointer))
	o.isWeak = f.template() == "weak_ptr"
	return &o
}

// counts returns how many shared and weak pointers there are. The shared ones together hold one weak count.
func (o *owner) counts(p *place) (shared, weak int64, isCounted bool) {
	if !o.block.exists() || p.get(o.block) == 0 {
		return 0, 0, false
	}
	size := o.countSize
	if size == 0 {
		size = p.wordSize()
	}
	count := func(index uint64) int64 {
		return binio.SignExtend(p.number(p.get(o.block)+p.wordSize()+index*size, size), 8*int(size)) + o.uncounted
	}
	shared, weak = count(0), count(1)
	if shared > 0 {
		weak--
	}
	p.check(shared >= 0 && weak >= 0 && (shared > 0 || o.isWeak) && (weak > 0 || !o.isWeak), "it counts %d shared and %d weak pointers", shared, weak)
	return shared, weak, p.err == nil
}

func (o *owner) read(r *reader, v *Value, p *place, _ int) {
	address := p.get(o.pointer)
	if p.err != nil {
		return
	}
	v.Number, v.target = hex(address), address
	shared, weak, isCounted := o.counts(p)
	if isCounted {
		v.UseCount, v.WeakCount = fmt.Sprint(shared), fmt.Sprint(weak)
	}
	if p.err == nil && (shared > 0 || !isCounted) {
		v.vtable = r.vtableOf(o.pointer.inner(), r.process, address)
	}
}

// follow returns the address of what is owned.
func (o *owner) follow(p *place) (uint64, error) {
	address := p.get(o.pointer)
	if o.isWeak {
		if shared, _, isCounted := o.counts(p); isCounted && shared == 0 {
			return 0, errors.New("the weak pointer has expired")
		}
	}
	return address, p.err
}

// noValue is the label of an empty optional.
const noValue = "nullopt"

// optional is a flag, and room for a value.
type optional struct{ flag, value field }

func anyOptional(f *fitting) shape {
	o := &optional{f.integer(f.whole, "_M_payload._M_engaged", "__engaged_"), f.whole.find("_M_payload._M_payload._M_value", "__val_")}
	f.need(o.value.exists())
	return o
}

func (o *optional) isEngaged(p *place) bool {
	flag := p.get(o.flag)
	p.check(flag <= 1, "its flag is %d", flag)
	return flag == 1
}

func (o *optional) read(r *reader, v *Value, p *place, depth int) {
	if o.isEngaged(p) {
		defer r.enter(false)()
		v.Target = new(r.read(o.value.object, p.address+o.value.offset, depth))
	} else if p.err == nil {
		v.Label = noValue
	}
}

func (o *optional) follow(p *place) (uint64, error) {
	if !o.isEngaged(p) && p.err == nil {
		return 0, errors.New("the optional has no value")
	}
	return p.address + o.value.offset, p.err
}

// pair is a struct as any other, but for an empty base that libstdc++ gives it.
type pair struct{}

func anyPair(f *fitting) shape {
	f.need(stores(f.whole.cType, "first") && stores(f.whole.cType, "second"))
	return pair{}
}

func (pair) read(r *reader, v *Value, p *place, depth int) {
	v.isPair = true
	r.readStruct(v, object{cType: v.class, isBase: true}, p.address, depth)
}

package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/symname"
)

// model is what a well-known function does with pointers, in place of what its code seems to do.
// Arguments count from 1, and 0 is none. A model with no fields is a function that keeps and moves no pointer.
type model struct {
	to, from, size int // it copies
	returns        int // that argument
	returnsInside  int // a pointer to somewhere after that argument
	allocates      bool
	allocatesInto  int // it stores a new block where that argument points
	// isText says that it reads and writes only text, by way of code that may call back. Its code gets no argument but a stream.
	isText bool
	stream int
	// starts is a function that it has called later, with the argument passes. That holds where its own code is not in the file.
	starts, passes int
}

var models = map[string]*model{}

func init() {
	for m, names := range map[*model]string{
		{to: 1, from: 2, size: 3, returns: 1}: `memcpy memmove __memcpy __memmove __memcpy_chk __memmove_chk
			__aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8 __aeabi_memmove __aeabi_memmove4 __aeabi_memmove8`,
		{to: 1, from: 2, size: 3, returnsInside: 1}: `mempcpy __mempcpy`,
		{to: 2, from: 1, size: 3}:                   `bcopy`,
		{returns: 1}:                                `memset __memset __memset_chk strcpy strncpy strcat strncat __strcpy_chk __strncpy_chk`,
		{returnsInside: 1}:                          `memchr memrchr strchr strrchr strstr strpbrk stpcpy`,
		{allocates: true}: `malloc calloc memalign aligned_alloc valloc strdup strndup sbrk _sbrk _sbrk_r _malloc_r _calloc_r _memalign_r
			_Znwj _Znwm _Znaj _Znam _ZnwjRKSt9nothrow_t _ZnwmRKSt9nothrow_t _ZnajRKSt9nothrow_t _ZnamRKSt9nothrow_t
			__cxa_allocate_exception __rust_alloc __rust_alloc_zeroed __gnat_malloc
			pvPortMalloc pvPortCalloc mem_malloc mem_calloc memp_malloc memp_malloc_pool heap_caps_malloc heap_caps_calloc
			k_malloc k_calloc k_aligned_alloc k_heap_alloc sys_heap_alloc rt_malloc rt_calloc chHeapAllocAligned tlsf_malloc
			kmalloc __kmalloc kmalloc_trace vmalloc vzalloc`,
		{allocates: true, returns: 1}: `realloc reallocarray __rust_realloc krealloc rt_realloc`,
		{allocates: true, returns: 2}: `_realloc_r`,
		{allocatesInto: 1}:            `posix_memalign`,
		{allocatesInto: 2}:            `_tx_byte_allocate _txe_byte_allocate _tx_block_allocate _txe_block_allocate k_mem_slab_alloc`,
		{isText: true}: `printf iprintf vprintf viprintf sprintf siprintf vsprintf vsiprintf snprintf sniprintf vsnprintf vsniprintf puts
			__printf_chk __sprintf_chk __snprintf_chk __vsnprintf_chk sscanf siscanf __isoc99_sscanf __assert_func __assert_fail
			strftime atoi atol atof`,
		{isText: true, stream: 1}: `fprintf fiprintf vfprintf vfiprintf __fprintf_chk`,
		{isText: true, stream: 2}: `fputs`,
		{starts: 1, passes: 2}:    `__cxa_atexit __cxa_thread_atexit __cxa_thread_atexit_impl`,
		{starts: 2, passes: 1}:    `__aeabi_atexit`,
		{}: `free cfree _free_r _ZdlPv _ZdaPv _ZdlPvj _ZdlPvm _ZdaPvj _ZdaPvm __cxa_free_exception __rust_dealloc __gnat_free
			vPortFree mem_free memp_free memp_free_pool heap_caps_free k_free k_heap_free sys_heap_free k_mem_slab_free rt_free
			chHeapFree tlsf_free kfree vfree _tx_byte_release _txe_byte_release _tx_block_release _txe_block_release
			strlen strnlen strcmp strncmp strcasecmp strncasecmp memcmp bcmp strspn strcspn bzero explicit_bzero
			__aeabi_memset __aeabi_memset4 __aeabi_memset8 __aeabi_memclr __aeabi_memclr4 __aeabi_memclr8`,
	} {
		for name := range strings.FieldsSeq(names) {
			models[name] = m
		}
	}
}

// modelOf returns nil for most functions. A clone may have lost arguments, so it has only a model that names none.
func modelOf(names []string) *model {
	for _, name := range names {
		name = symname.Unversioned(name)
		m := models[symname.Origin(name)]
		if m != nil && (!symname.IsClone(name) || *m == model{allocates: m.allocates}) {
			return m
		}
	}
	return nil
}

// NeedsNoCode reports whether a function's name tells all that it does with the pointers that it is given.
func NeedsNoCode(names []string) bool {
	m := modelOf(names)
	return m != nil && m.starts == 0
}

// isStartUpImport reports whether a function of another file is one that the compiler's start-up code calls, and that
// does nothing with what it is given. That is __dso_handle, which is only compared, or the table of clones for
// transactional memory. If that table is empty, its address is that of whichever variable comes next.
func (l *layout) isStartUpImport(f *function) bool {
	if f.Code != nil || len(f.Names) == 0 {
		return false
	}
	switch symname.Unversioned(f.Names[0]) {
	case "__cxa_finalize", "__gmon_start__":
		return true
	case "_ITM_registerTMCloneTable", "_ITM_deregisterTMCloneTable":
		return !slices.ContainsFunc(l.areas, func(a area) bool { return a.section != nil && a.section.Name == ".tm_clone_table" })
	}
	return false
}

// defies reports whether a function cannot be the one that a model is of, since it calls something that it is given.
// Nor is a model of use for a function that does nothing, which a linker may fold with one that returns its argument.
func (f *function) defies(m *model) bool {
	if f.Code == nil || m.stream != 0 {
		return false
	}
	if *m == (model{}) && len(f.Code.Calls)+len(f.Code.Stores) == 0 && !slices.ContainsFunc(f.Code.Vars, func(d lift.Definition) bool { return d.Kind == lift.Load }) {
		return true
	}
	d := dependence{function: f, of: make([]places, len(f.Code.Vars)), isSeen: make([]bool, len(f.Code.Vars))}
	f.callees = make([]*function, len(f.Code.Calls))
	return slices.ContainsFunc(f.Code.Calls, func(c lift.Call) bool { return c.Kind == lift.Indirect && d.ofTerm(c.Pointer)&^ownMemory != 0 })
}

// addOwnHooks adds those stores of a function with a model that set a global to a constant, as on its first call.
// Of any other global that it sets, nothing is proven.
func (s *solver) addOwnHooks(in *instance) {
	doubtful := s.newNode()
	s.put(doubtful, doubt)
	for _, store := range in.Code.Stores {
		switch {
		case store.Address.From != lift.Constant:
		case store.Value.From == lift.Constant:
			s.addStore(in, store.Address, s.nodeOf(in, store.Value), int64(store.Size))
		default:
			s.addStore(in, store.Address, doubtful, int64(store.Size))
		}
	}
}

func (s *solver) argument(c *call, number int) lift.Term {
	return argumentOf(c.Call, s.registers[number-1])
}

func argumentOf(c *lift.Call, place lift.Place) lift.Term {
	if a := c.Argument(place); a != nil {
		return a.Term
	}
	return lift.Term{Stride: 1, Flags: lift.Up}
}

func (s *solver) applyModel(c *call, m *model) {
	argument := func(number int) lift.Term { return s.argument(c, number) }
	s.give(c, doubt)
	if m.to != 0 {
		s.addCopy(c.caller, argument(m.to), argument(m.from), argument(m.size))
	}
	switch {
	case m.returns != 0:
		s.flow(c.caller, argument(m.returns), s.givenTo(c))
	case m.returnsInside != 0:
		s.addMove(s.nodeOf(c.caller, argument(m.returnsInside)), lift.Term{Stride: 1, Flags: lift.Up | lift.Indexed}, s.givenTo(c))
	case !m.allocates:
		s.give(c, anyNumber)
	}
	if m.starts != 0 {
		s.start(s.nodeOf(c.caller, argument(m.starts)), s.nodeOf(c.caller, argument(m.passes)))
	}
	if m.allocates {
		s.give(c, s.intern(position{object: newBlock(c.caller, c.At)}))
	}
	if m.allocatesInto != 0 {
		block := s.newNode()
		s.put(block, s.intern(position{object: newBlock(c.caller, c.At)}))
		s.addStore(c.caller, argument(m.allocatesInto), block, s.word)
	}
}

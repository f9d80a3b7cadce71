package calls

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
)

// A jump to a function with no hooks leaves no event. If that function then calls back,
// the callee may seem to be inside a call that was left:
//
//	main > [library: setjmp] > parse: longjmp        [library: error handler] > report
//
// So what is called from a module that may hold such a function is guarded. A dynamically linked module
// shows it by its imports. A static one always holds setjmp, so its code is searched for the callers.

// isCatcher reports whether control may come back to a function's caller, past frames that never return.
func isCatcher(name string) bool {
	return savesContext(name) || name == "__cxa_begin_catch"
}

func savesContext(name string) bool { return strings.Contains(name, "setjmp") || name == "getcontext" }

// isThrower reports whether a function is known to leave its caller's frame for good.
func isThrower(name string) bool {
	return strings.Contains(name, "longjmp") || strings.Contains(name, "throw") || name == "pthread_exit" || name == "setcontext"
}

// isAnonymous reports whether the module is static and stripped, so that nothing tells which function is setjmp.
func (m *Module) isAnonymous() bool {
	return !m.hasImports && (m.code == nil || len(m.code.Symbols().Functions()) == 0)
}

// mayHideCatcher reports whether a jump may come back to the code with no hooks that made a call.
func (p *point) mayHideCatcher() bool {
	m := p.module
	if m.image == nil {
		return false
	}
	if symbol, _ := m.symbolAt(p.address - 1); !m.hasImports && isOfRuntime(symbol.Name) {
		return false
	}
	if m.catches == perhaps {
		m.catches = no
		if m.importsCatcher() || m.hasUntracedCatcher() {
			m.catches = yes
		}
	}
	return m.catches == yes
}

func (m *Module) importsCatcher() bool {
	return slices.ContainsFunc(m.image.Externals, func(e program.External) bool { return isCatcher(e.Name) })
}

// isOfRuntime is for the functions of the C and C++ runtimes that start a thread, load a library or
// throw. Some call setjmp, but no traced code runs after a jump to them.
func isOfRuntime(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc([]string{"__libc_start", "libc_start", "start_thread", "_dl_", "__cxa_", "__gxx_"}, hasPrefix)
}

func (m *Module) hasUntracedCatcher() bool {
	if m.hasImports || m.code == nil {
		return false
	}
	functions := m.code.Symbols().Functions()
	catchers, hook := map[uint64]bool{}, uint64(0)
	for _, f := range functions {
		if f.Name == entryHook {
			hook = f.Address
		} else if isCatcher(f.Name) && (f.Name != "__cxa_begin_catch" || !m.onlyGCC) {
			catchers[f.Address] = true
		}
	}
	return len(catchers) > 0 && slices.ContainsFunc(functions, func(f program.Symbol) bool {
		var catches, isTraced bool
		part := m.partAt(f.Address)
		for b := range branches(m.machine, part.Code, part.Start, nil) {
			catches, isTraced = catches || (b.isCall && catchers[b.target]), isTraced || b.target == hook
		}
		return catches && !isTraced && !isOfRuntime(f.Name)
	})
}

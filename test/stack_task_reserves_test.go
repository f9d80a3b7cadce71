package test

import "testing"

// symbolsChanged returns the task "counts" of a port's image after objcopy has changed that.
func (s shell) symbolsChanged(options string) stackFigure {
	s.t.Helper()
	s.Do("arm-none-eabi-objcopy " + options + " image prog")
	return s.taskNamed("counts").stackFigure
}

func TestThreadXsStackCheckingTakesFromAStack(t *testing.T) {
	s := newShell(t)
	portCase{flags: "-mcpu=cortex-a9 -O0 -DTHREADX -DLEAVES", board: versatile, isUnknown: true}.paint(s)
	plain := s.symbolsChanged("").Bytes
	// The second stands for LTO, which may have inlined the handler.
	for _, symbol := range []string{"_tx_thread_stack_error_handler=.text:0,function", "kept.lto_priv.0=.text:0,function,local"} {
		if got := s.symbolsChanged("--add-symbol " + symbol); got.Bytes != plain+16 {
			t.Errorf("with %s the thread is %+v, want %d + 16", symbol, got, plain)
		}
	}
}

func TestZephyrsSettingsAreMissedWhereLTOHidesTheirCode(t *testing.T) {
	const lto = "--redefine-sym prepare=prepare.lto_priv.0"
	s := newShell(t)
	portCase{flags: "-mcpu=cortex-m3 -O2 -DZEPHYR", board: "mps2-an385", isUnknown: true}.paint(s)
	for options, isLost := range map[string]bool{"": false, lto: true, lto + " --add-symbol CONFIG_MAIN_STACK_SIZE=1024": false} {
		if got := s.symbolsChanged(options); hasReason(got.Unknowns, "missing-context") != isLost {
			t.Errorf("with %q the thread is %+v", options, got)
		}
	}
}

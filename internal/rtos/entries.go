package rtos

// EntryPort is a port for i386 or PowerPC, where an interrupt starts on the stack of the task that it interrupts.
// What its handlers put there is read from their code.
type EntryPort struct {
	RTOS      Name
	Processor string // as arch.Interrupts names it
	// Markers must all be in an image that has the port.
	Markers []string
	// Switchers and Threads are those that it has besides the Port's.
	Switchers, Threads []string
	// Ordinary are handlers that the port installs only for the lowest level of interrupts.
	Ordinary []string
	// Fault, if not "", is the common code of the exceptions that end a task or the program.
	Fault string
	// Unread are symbols of the configurations that the rest does not describe.
	Unread []string

	// Alignment is the most that is lost at the top of a stack, and Arguments what lies between that and the first function's frame.
	Alignment, Arguments int64
	// FirstFrame is the most that ESPFirstFrame takes from a new stack, if those two are right.
	FirstFrame int64
	// LeastContext is what some handler must be seen to put on a task's stack.
	LeastContext int64
	// StackPointer, if not "", is the variable from which a handler loads the top of the interrupt stack, unless it is on that already.
	StackPointer string
}

// EntryPorts returns FreeRTOS's IA32_flat, its PPC405_Xilinx and PPC440_Xilinx, and Zephyr's ia32.
func EntryPorts() []EntryPort {
	xilinxHandlers := []string{"vPortYield", "vPortTickISR", "vPortISRWrapper"}
	return []EntryPort{{
		RTOS: FreeRTOS, Processor: "i386", Markers: []string{"pxCurrentTCB", "vPortYieldCall", "vPortTimerHandler", "ulTopOfSystemStack"},
		Alignment: 32, Arguments: 8, FirstFrame: 60, LeastContext: 44, StackPointer: "ulTopOfSystemStack",
	}, {
		// The vectors are those of Xilinx's board support, and call the port's handlers through a table.
		RTOS: FreeRTOS, Processor: "PowerPC", Markers: []string{"pxCurrentTCB", "vPortYield", "vPortTickISR", "vPortStartFirstTask"},
		Switchers: xilinxHandlers, Ordinary: xilinxHandlers,
		Alignment: 8, Arguments: 8, FirstFrame: 168, LeastContext: 160,
	}, {
		RTOS: Zephyr, Processor: "i386", Markers: []string{"_kernel", "_interrupt_enter", "arch_swap", "CONFIG_X86"},
		Switchers: []string{"arch_swap"}, Threads: []string{"z_x86_thread_entry_wrapper"}, Fault: "_exception_enter",
		Unread:    []string{"CONFIG_USERSPACE", "CONFIG_DEMAND_PAGING", "CONFIG_LAZY_FPU_SHARING", "CONFIG_GDBSTUB"},
		Arguments: 20, LeastContext: 28, StackPointer: "_kernel", // four arguments, and the pointer that thread-local storage takes
	}}
}

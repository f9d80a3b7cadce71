package rtos

// Running is how a kernel looks in the memory of a board that has stopped.
type Running struct {
	RTOS Name
	// Current are the spellings of the variable that points at the running task, or at the struct that does.
	Current []string
	// Paint is the byte that a new stack may be filled with. Sentinel, if not 0, is a word that may come before it.
	Paint    byte
	Sentinel uint64

	// Switches are the routines that give the processor to the next task. The first that an image has is run to find a
	// task's registers. It is passed the next task and the last, in case it takes arguments.
	Switches []string
	// Savers are further routines that store a task's registers for a switch.
	Savers []string
	// Traps are handlers that keep the registers to themselves, and change stacks.
	Traps []string
	// TrapSave and TrapRestore are the routines that make such a handler of any code which calls both.
	TrapSave, TrapRestore string

	// Starts are the functions that run before any task.
	Starts []string

	// OverflowHook is the function that it calls when its check of a stack fails, with the task. It may be "".
	OverflowHook string
	// Fatals are the functions that handle an error it cannot go on from. They are passed an index of Reasons.
	Fatals, Reasons []string
}

// RunningKernels returns those whose tasks can be listed.
func RunningKernels() []Running {
	return []Running{{
		RTOS: FreeRTOS, Current: []string{"pxCurrentTCB", "pxCurrentTCBs"}, Paint: freeRTOSPaint,
		Switches: []string{
			"xPortPendSVHandler", "PendSV_Handler", "pend_sv_handler", "isr_pendsv", "freertos_risc_v_trap_handler", "vPortRestoreTaskContext",
		},
		Savers: []string{"freertos_risc_v_exception_handler", "freertos_risc_v_interrupt_handler", "freertos_risc_v_mtimer_interrupt_handler"},
		Starts: []string{"vTaskStartScheduler", "xPortStartScheduler", "prvPortStartFirstTask", "vStartFirstTask", "vPortStartFirstTask", "xPortStartFirstTask"},

		OverflowHook: "vApplicationStackOverflowHook",
	}, {
		RTOS: ThreadX, Current: []string{"_tx_thread_current_ptr"}, Paint: 0xef,
		Switches: []string{"__tx_PendSVHandler", "PendSV_Handler", "_tx_thread_schedule"},
		Savers:   []string{"_tx_thread_system_return", "_tx_thread_context_restore"},
		TrapSave: "_tx_thread_context_save", TrapRestore: "_tx_thread_context_restore",
		Starts: []string{"_tx_initialize_kernel_enter"},

		OverflowHook: "_tx_thread_stack_error_handler",
	}, {
		RTOS: Zephyr, Current: []string{"_kernel"}, Paint: 0xaa, Sentinel: 0xf0f0_f0f0,
		Switches: []string{"z_arm_pendsv", "z_riscv_switch"}, Traps: []string{"_isr_wrapper"},
		Starts: []string{"z_cstart"},

		Fatals:  []string{"arch_system_halt", "k_sys_fatal_error_handler", "z_fatal_error", "z_arm_fatal_error", "z_riscv_fatal_error"},
		Reasons: []string{2: "stack overflow", 3: "kernel oops", 4: "kernel panic"},
	}}
}

const freeRTOSPaint = 0xa5

// State is what a task is doing. Its text is the "state" of the JSON reports.
type State string

// The states. A task that is Blocked waits for an event or a time, and one that is Suspended for another task to resume it.
const (
	Active    State = "running"
	Ready     State = "ready"
	Blocked   State = "blocked"
	Suspended State = "suspended"
	Ended     State = "ended"
)

// TaskList is a variable of FreeRTOS that holds one list of tasks, or an array of lists.
type TaskList struct {
	Variable string
	State    State
}

// FreeRTOSLists returns the lists, of which each task is in one. That of the Suspended also has those that wait with no time limit.
func FreeRTOSLists() []TaskList {
	return []TaskList{
		{"pxReadyTasksLists", Ready}, {"xDelayedTaskList1", Blocked}, {"xDelayedTaskList2", Blocked},
		{"xSuspendedTaskList", Suspended}, {"xTasksWaitingTermination", Ended},
	}
}

// FreeRTOSAwaitsNotification is a value of a task's ucNotifyState.
const FreeRTOSAwaitsNotification = 1

// ThreadXMagic is the first word of each thread's control block.
const ThreadXMagic = 0x5448_5244

// ThreadXState translates tx_thread_state. It returns "" for a value that the kernel never stores.
func ThreadXState(state uint64) State {
	const ready, completed, terminated, suspended, priorityChange = 0, 1, 2, 3, 14
	switch {
	case state == ready, state == priorityChange:
		return Ready
	case state == completed, state == terminated:
		return Ended
	case state == suspended:
		return Suspended
	case state < priorityChange:
		return Blocked
	}
	return ""
}

// ZephyrState translates the bits of thread_state. A thread that sleeps is suspended, with a timeout.
func ZephyrState(bits uint64, hasTimeout bool) State {
	const pending, notStarted, dead, suspended = 1 << 1, 1 << 2, 1 << 3, 1 << 4
	switch {
	case bits&dead != 0:
		return Ended
	case bits&pending != 0, bits&(notStarted|suspended) != 0 && hasTimeout:
		return Blocked
	case bits&(notStarted|suspended) != 0:
		return Suspended
	}
	return Ready
}

package rtos

// Port is what the ports of a kernel have in common. What differs between them is read from their code.
type Port struct {
	RTOS Name
	// Markers are variables, any of which shows that an image has the kernel.
	Markers []string
	// Switchers are the functions that move the stack pointer to start the kernel or to change tasks.
	Switchers []string
	// Launchers move to the stack of the only task, in a build that never changes tasks, and call its function there.
	Launchers []string
	// Starters are those whose supervisor call starts the first task, and so never returns.
	Starters []string
	// Threads are the kernel's own functions that only ever run at the bottom of a task's stack.
	Threads []string
	// Trampoline, if not "", is called by a switcher only once that is on a task's stack.
	Trampoline string

	// TaskMode is the one of Arm's modes that tasks run in, or "" if those ports are not understood.
	// ModeSwitchers are further Switchers there, and the functions that write the status and end in the mode that they began in.
	TaskMode      string
	ModeSwitchers []string

	// SkipsTop says that a task starts at the aligned address below the last word of its stack, and not at its end.
	SkipsTop bool
	// Reserves are parts of a task's stack that some configurations keep for the kernel.
	Reserves []Reserve
	// Setting is among the symbols that give every build's configuration. If those were removed,
	// any of the ReserveSigns shows that there may be Reserves, and not how large they are.
	Setting      string
	ReserveSigns []string
	// KeepsTLSOnStack says that a task's thread-local variables are taken from its stack.
	KeepsTLSOnStack bool
	// SavesInControlBlock says that a Cortex-M's switch keeps the registers there, and not on the stack.
	SavesInControlBlock bool
	// CountsNesting says that a RISC-V trap moves to the interrupt stack unless it is on that already.
	CountsNesting bool

	// Dispatchers call the handlers that the array HandlerTable lists, the first of them straight from a vector.
	// Nothing changes the table, unless the image has one of the TableWriters.
	Dispatchers, TableWriters []string
	HandlerTable              string

	// InterruptStack, if the image has it, is the array that handlers run on, and InterruptStackSize a symbol whose value is
	// its usable size. With StartsOnInterruptStack the start-up runs there too, and lets no handler run until it has left.
	InterruptStack, InterruptStackSize string
	StartsOnInterruptStack             bool
	// InterruptStackTop is a constant from which the handlers load their stack pointer.
	InterruptStackTop string
}

// Reserve applies if the image has all the Symbols.
type Reserve struct {
	Symbols []string
	Bytes   int64 // or, if 0, the value of the first symbol
	Purpose string
	// Least is what the kernel raises a smaller value to, and Outside how much of it lies outside the size that a task is given.
	Least, Outside int64
	// Signs are names that DWARF has only if it applies, for one whose symbol is a function that may be inlined.
	// Witness is a name that DWARF always has if it describes the source that they are in.
	Signs   []string
	Witness string
}

// zephyrGuard is the size of Zephyr's smallest MPU guard. A stack has it on top of its size, unless it can hold a user thread.
// RISC-V's PMP guard always comes on top.
const zephyrGuard = 64

// Ports returns the kernels that switch tasks on bare hardware.
func Ports() []Port {
	return []Port{{
		RTOS: FreeRTOS, Markers: []string{"pxCurrentTCB", "pxCurrentTCBs"},
		Switchers: []string{
			"prvPortStartFirstTask", "vPortStartFirstTask", "vStartFirstTask", "xPortStartFirstTask",
			"prvRestoreContextOfFirstTask", "vRestoreContextOfFirstTask",
		},
		Starters:   []string{"prvPortStartFirstTask", "vStartFirstTask"},
		Threads:    []string{"prvIdleTask", "prvPassiveIdleTask", "prvTimerTask", "prvTaskExitError", "vPortTaskWrapper"},
		Trampoline: "vPortTaskWrapper", SkipsTop: true, KeepsTLSOnStack: true,
		Reserves: []Reserve{
			{
				Symbols: []string{"vApplicationStackOverflowHook"}, Bytes: 20, Purpose: "the overflow check",
				Signs: []string{"vApplicationStackOverflowHook", "ulCheckValue", "pcOverflowTaskName"}, Witness: "xStateListItem",
			},
			// ESP-IDF watches the first 32 bytes that are aligned to 32, which overlap those above.
			{Symbols: []string{"vPortSetStackWatchpoint"}, Bytes: 44, Purpose: "the watchpoint"},
		},
		InterruptStack: "xISRStack", InterruptStackTop: "xISRStackTop",
		TaskMode: "SYS", ModeSwitchers: []string{"vPortRestoreTaskContext", "vPortISRStartFirstTask"},
	}, {
		RTOS: ThreadX, Markers: []string{"_tx_thread_current_ptr"},
		Switchers:  []string{"_tx_thread_schedule", "_tx_thread_system_return", "_tx_thread_context_save", "_tx_thread_context_restore"},
		Threads:    []string{"_tx_thread_shell_entry", "_tx_timer_thread_entry"},
		Trampoline: "_tx_thread_shell_entry", SkipsTop: true, CountsNesting: true,
		Reserves: []Reserve{{
			Symbols: []string{"_tx_thread_stack_error_handler"}, Bytes: 16, Purpose: "stack checking",
			Signs: []string{"updated_stack_start"}, Witness: "saved_thread_ptr",
		}},
		TaskMode: "SVC", ModeSwitchers: []string{
			"_tx_thread_vectored_context_save", "_tx_thread_fiq_context_save", "_tx_thread_fiq_context_restore",
			"_tx_initialize_low_level", "_tx_thread_interrupt_control", "_tx_thread_interrupt_restore",
		},
	}, {
		RTOS: Zephyr, Markers: []string{"z_main_thread", "z_main_stack"},
		Switchers: []string{
			"z_arm_reset", "__start", "__initialize", "z_arm_prep_c", "z_prep_c", "z_arm_floating_point_init", "z_cstart", "arch_kernel_init",
			"z_arm_interrupt_stack_setup", "switch_to_main_thread", "arch_switch_to_main_thread", "z_riscv_switch",
		},
		Launchers:  []string{zephyrArmLauncher, zephyrRISCVLauncher},
		Threads:    []string{"z_thread_entry", "bg_thread_main", "work_queue_main"},
		Trampoline: "z_thread_entry", KeepsTLSOnStack: true, SavesInControlBlock: true, CountsNesting: true,
		Reserves: []Reserve{
			{Symbols: []string{"CONFIG_STACK_SENTINEL"}, Bytes: 4, Purpose: "the sentinel"},
			{Symbols: []string{"CONFIG_STACK_POINTER_RANDOM"}, Purpose: "the random offset"},
			{Symbols: []string{"CONFIG_THREAD_USERSPACE_LOCAL_DATA"}, Bytes: 16, Purpose: "user mode's data"},
			// Two words are taken even if there are no variables. If there are, this covers the rounding of the block.
			{Symbols: []string{"CONFIG_THREAD_LOCAL_STORAGE", "CONFIG_ARM"}, Bytes: 8, Purpose: "thread-local storage"},
			// On x86 it is one word, which points at itself.
			{Symbols: []string{"CONFIG_THREAD_LOCAL_STORAGE", "CONFIG_X86"}, Bytes: 4, Purpose: "thread-local storage"},
			{
				Symbols: []string{"CONFIG_ARM_MPU_REGION_MIN_ALIGN_AND_SIZE", "CONFIG_MPU_STACK_GUARD", "CONFIG_USERSPACE"},
				Least:   zephyrGuard, Purpose: "the MPU's guard",
			},
			{
				Symbols: []string{"CONFIG_MPU_STACK_GUARD_MIN_SIZE_FLOAT", "CONFIG_FPU_SHARING"},
				Least:   zephyrGuard, Outside: zephyrGuard, Purpose: "the larger guard of a thread that uses the FPU",
			},
		},
		Setting: "CONFIG_MAIN_STACK_SIZE",
		ReserveSigns: []string{
			"z_check_stack_sentinel", "z_stack_adjust_initialized", "arch_tls_stack_setup", "arch_user_mode_enter",
			"z_arm_mpu_stack_guard_and_fpu_adjust",
		},
		Dispatchers: []string{"_isr_wrapper", "plic_irq_handler"}, HandlerTable: "_sw_isr_table",
		TableWriters:   []string{"CONFIG_DYNAMIC_INTERRUPTS", "z_isr_install", "arch_irq_connect_dynamic"},
		InterruptStack: "z_interrupt_stacks", InterruptStackSize: "CONFIG_ISR_STACK_SIZE", StartsOnInterruptStack: true,
	}}
}

// PortOf returns nil for a kernel that is not among the Ports.
func PortOf(name Name) *Port {
	for _, p := range Ports() {
		if p.RTOS == name {
			return &p
		}
	}
	return nil
}

// With configUSE_PICOLIBC_TLS, FreeRTOS puts an aligned block at the top of each stack, even an empty one, and starts the
// task at the next aligned address strictly below it. The linker script gives the block's size and alignment as symbols.
const (
	PicolibcInitTLS      = "_init_tls"
	PicolibcSetTLS       = "_set_tls"
	PicolibcTLSSize      = "__tls_size"
	PicolibcTLSAlignment = "__tls_align"
)

// The ports of ESP-IDF, for Xtensa and RISC-V, take an interrupt's frame from the task's stack, and then move to their own.
const (
	// ESPFirstFrame takes the top of a new task's stack. It sets aside the coprocessors' save area and the thread-local
	// variables, puts an interrupt's frame below them, and returns the address of that.
	ESPFirstFrame = "pxPortInitialiseStack"
	// ESPXtensaEntry and ESPRISCVEntry move to the interrupt stack. Each marks its port, together with ESPMarker.
	ESPXtensaEntry = "_frxt_int_enter"
	ESPRISCVEntry  = "rtos_int_enter"
	ESPMarker      = "xTaskCreatePinnedToCore"
	// ESPLateSaveArea takes further save areas from the bottom of the stack, when a task first uses a RISC-V's coprocessor.
	ESPLateSaveArea = "pxPortGetCoprocArea"
)

// XtensaExit restores a task's first frame. FreeRTOS's ports for Xtensa keep its address there, but no task returns to it.
const XtensaExit = "_xt_user_exit"

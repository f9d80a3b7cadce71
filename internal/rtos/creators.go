package rtos

import "slices"

// Kernel is how one kernel makes and starts its tasks.
type Kernel struct {
	Name     Name
	Creators []Creator
	// Marks are the symbols of which a program with this kernel has at least one, whatever was inlined.
	Marks []string
	// Planted are functions whose address the kernel puts into a new task, and takes nowhere else.
	Planted []string
	// FirstFrame, if not "", is the function of the port that gives a new task the address that its entry returns to.
	// Delete, if it is passed zero, ends the task that calls it.
	FirstFrame, Delete string
	// Enders end a task or wait for its end, so that its stack may be used again.
	Enders []string
	// Starts run the kernel, and do not return though their code may seem to.
	Starts []string
	// Callbacks are the members through which it calls the program.
	Callbacks []Callback
	// Panic, if not "", ends the task whose assertion has failed, though its code seems to return.
	// It does return in a program that has the symbol PanicReturnsIf.
	Panic, PanicReturnsIf string
	// Trampoline, if not "", is the function in which every task starts, and which calls its entry.
	Trampoline string
	// Current, if not "", is the variable through which Trampoline finds the task's control block. The entry and its
	// argument are neighbours there. Otherwise Trampoline is passed the entry.
	Current string
	// Restart, if not "", is the function that has a task begin again with what its control block then holds.
	Restart string
	// Records, if not "", starts the names of the variables in which the kernel describes tasks. Nothing writes to them.
	Records string
	// CountsBytesIf is a symbol of the port that counts in bytes what the others count in words.
	CountsBytesIf string
	// Paint, if not 0, is the byte that the kernel may fill a new stack with.
	Paint byte
	// OwnStacks are the kernel's, with main's first. What each array has above its size, the kernel takes from any buffer.
	OwnStacks []OwnStack
}

// TimerTask is the static function of FreeRTOS that calls the timers' Callbacks.
const TimerTask = "prvTimerTask"

// Callback is a member, as "STRUCT.NAME", and all the functions that put a pointer into it.
type Callback struct {
	Member  string
	Setters []string
}

// OwnStack is the symbol of an array, and one whose value is the size that the kernel is told for it.
type OwnStack struct{ Array, Size string }

// Creator is a function that creates a task. One that another of them calls creates no second task.
type Creator struct {
	Function string
	// Entry is the task's function, which is passed Argument. Size is in bytes, unless InWords.
	Entry, Argument, Size, Name Argument
	InWords                     bool
	// Destructor is called on the task's stack once the entry has returned.
	Destructor Argument
	// MoreArguments is how many further arguments of the task follow Argument.
	MoreArguments int
	// StartsMain says that it only moves to the first of the kernel's OwnStacks, and calls the entry there.
	StartsMain bool
	// NameBounds leads to the first and last index of a Name that is an Ada string.
	NameBounds Argument
	// Buffer is the lowest address of a stack that the caller supplies.
	Buffer Argument
	// Attributes leads to those of a POSIX thread, which have its size and may have a buffer.
	Attributes Argument
	// Top is an address near the end of the stack, for a function that is not told the size.
	Top Argument
	// Block is the control block, by which a function that OnlyNames finds the task.
	Block     Argument
	OnlyNames bool
	// Output is where it stores one word. It writes to no other local variable of its caller that matters.
	Output Argument
	// IsInternal says that it only carries out what another Creator began, though not within that call, or starts that again.
	IsInternal bool
	// Event, if it is given, leads to a struct sigevent. That has the task's function, argument and attributes, if it asks for a thread.
	// With InRequest the argument is a struct aiocb, which holds one.
	Event     Argument
	InRequest bool
	// IsBare says that the task is only a stack, on which the C library keeps nothing.
	IsBare bool
	// IfImported says that it counts only in a shared library. Otherwise it is followed to pthread_create like any wrapper.
	IfImported bool
	// Companion, if not "", is a symbol that comes with the function, whose own name is too common to go by.
	Companion string
	// Context is what the kernel puts on the stack besides the task's frames, for one that the configuration describes.
	Context *int64
}

// Argument is where a Creator finds a value. The zero Argument is none.
type Argument struct {
	Number int // from 1
	// Member is a member of what the argument points to.
	Member string
	// Words are the indexes of the pointers that lead from the argument to the value.
	Words []int
}

// Kernels returns all that are known. Where one's functions are a layer on another, the tasks are those of the other.
func Kernels() []Kernel { return []Kernel{freeRTOS(), threadX(), zephyr(), ada(), posix()} }

// IsPlanted reports whether a function is among those that some kernel has Planted.
func IsPlanted(function string) bool {
	return slices.ContainsFunc(Kernels(), func(k Kernel) bool { return slices.Contains(k.Planted, function) })
}

func at(number int) Argument { return Argument{Number: number} }

// each returns a Creator for each of some functions that take their arguments alike.
func each(c Creator, functions ...string) (creators []Creator) {
	for _, c.Function = range functions {
		creators = append(creators, c)
	}
	return creators
}

// freeRTOS also serves CMSIS-RTOS, whose osThreadNew and osThreadCreate are followed like any other wrapper.
func freeRTOS() Kernel {
	usual := Creator{Entry: at(1), Name: at(2), Size: at(3), InWords: true, Argument: at(4)}
	dynamic, static := usual, usual
	dynamic.Output, static.Buffer = at(6), at(6)
	word := func(index int) Argument { return Argument{Number: 1, Words: []int{index}} } // of a TaskParameters_t
	restricted := Creator{Entry: word(0), Name: word(1), Size: word(2), InWords: true, Argument: word(3), Buffer: word(5), Output: at(2)}
	return Kernel{
		Name: FreeRTOS,
		Creators: append(slices.Concat(
			each(restricted, "xTaskCreateRestricted", "MPU_xTaskCreateRestricted", "xTaskCreateRestrictedStatic", "MPU_xTaskCreateRestrictedStatic"),
			each(dynamic, "xTaskCreate", "MPU_xTaskCreate", "xTaskCreatePinnedToCore", "xTaskGenericCreate", "prvCreateTask", "prvInitialiseNewTask"),
			each(static, "xTaskCreateStatic", "MPU_xTaskCreateStatic", "xTaskCreateStaticPinnedToCore", "xTaskCreateStaticAffinitySet", "prvCreateStaticTask")),
			Creator{Function: "xTaskCreateAffinitySet", Entry: at(1), Name: at(2), Size: at(3), InWords: true, Argument: at(4), Output: at(7)},
			// ARMv8-M's ports may pass the other end of the stack before the entry, which is then not found.
			Creator{Function: "pxPortInitialiseStack", Top: at(1), Entry: at(2), Argument: at(3)}),
		Marks:         []string{"pxCurrentTCB", "pxCurrentTCBs"},
		Planted:       []string{"prvTaskExitError"},
		FirstFrame:    "pxPortInitialiseStack",
		Delete:        "vTaskDelete",
		Enders:        []string{"vTaskDelete"},
		Starts:        []string{"vTaskStartScheduler", "xPortStartScheduler", "prvPortStartFirstTask", "vStartFirstTask", "xPortStartFirstTask"},
		Trampoline:    "vPortTaskWrapper", // which ESP-IDF may have
		CountsBytesIf: "xTaskCreatePinnedToCore",
		Callbacks: []Callback{
			{"tmrTimerControl.pxCallbackFunction", []string{"xTimerCreate", "xTimerCreateStatic", "prvInitialiseNewTimer"}},
			{"tmrCallbackParameters.pxCallbackFunction", []string{"xTimerPendFunctionCall", "xTimerPendFunctionCallFromISR"}},
		},
		Paint: freeRTOSPaint,
	}
}

func threadX() Kernel {
	return Kernel{
		Name: ThreadX,
		Creators: append(
			each(Creator{Block: at(1), Name: at(2), Entry: at(3), Argument: at(4), Buffer: at(5), Size: at(6)}, "_txe_thread_create", "_tx_thread_create"),
			Creator{Function: "_tx_thread_reset", IsInternal: true}),
		Marks: []string{"_tx_thread_current_ptr"}, Planted: []string{"_tx_thread_shell_entry"},
		Trampoline: "_tx_thread_shell_entry", Current: "_tx_thread_current_ptr", Restart: "_tx_thread_reset",
		Starts: []string{"_tx_initialize_kernel_enter"},
		Enders: []string{"_tx_thread_terminate", "_tx_thread_delete", "_txe_thread_terminate", "_txe_thread_delete"},
	}
}

// These start main in a Zephyr with CONFIG_MULTITHREADING=n.
const (
	zephyrArmLauncher   = "z_arm_switch_to_main_no_multithreading"
	zephyrRISCVLauncher = "z_riscv_switch_to_main_no_multithreading"
)

// zephyr has no entry for K_THREAD_DEFINE or work queues: the kernel's own code passes them to z_setup_new_thread.
func zephyr() Kernel {
	return Kernel{
		Name: Zephyr,
		Creators: []Creator{
			{Function: "z_impl_k_thread_create", Block: at(1), Buffer: at(2), Size: at(3), Entry: at(4), Argument: at(5), MoreArguments: 2},
			{Function: "z_setup_new_thread", Block: at(1), Buffer: at(2), Size: at(3), Entry: at(4), Argument: at(5), MoreArguments: 2, Name: at(10)},
			{Function: "arch_new_thread", Block: at(1), Entry: at(4), Argument: at(5), MoreArguments: 2},
			{Function: "z_impl_k_thread_name_set", Block: at(1), Name: at(2), OnlyNames: true},
			{Function: zephyrArmLauncher, Entry: at(1), StartsMain: true},
			{Function: zephyrRISCVLauncher, Entry: at(1), StartsMain: true},
		},
		OwnStacks: []OwnStack{
			{"z_main_stack", "CONFIG_MAIN_STACK_SIZE"}, {"z_interrupt_stacks", "CONFIG_ISR_STACK_SIZE"}, {"z_idle_stacks", "CONFIG_IDLE_STACK_SIZE"},
		},
		Marks: []string{"z_thread_entry"}, Planted: []string{"z_thread_entry"}, Trampoline: "z_thread_entry", Records: "_k_thread_data_",
		Enders: []string{"z_impl_k_thread_abort", "z_impl_k_thread_join"},
		Panic:  "assert_post_action", PanicReturnsIf: "CONFIG_ASSERT_TEST",
	}
}

// ada has the calls that GNAT compiles a task object into, with its Storage_Size. They are numbered by words,
// of which a pointer to an array takes two.
func ada() Kernel {
	const restricted = "system__tasking__restricted__stages__create_restricted_task"
	return Kernel{Name: Ada, Creators: []Creator{
		{Function: "system__tasking__stages__create_task", Size: at(2), Entry: at(11), Name: at(15), NameBounds: at(16)},
		{Function: restricted, Size: at(3), Entry: at(8), Name: at(12), NameBounds: at(13)},
		{Function: restricted + "_sequential", Size: at(3), Entry: at(8), Name: at(11), NameBounds: at(12)},
		{Function: "system__task_primitives__operations__create_task", IsInternal: true},
	}}
}

func posix() Kernel {
	const start = "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE"
	enders := []string{
		"pthread_join", "pthread_tryjoin_np", "pthread_timedjoin_np", "pthread_clockjoin_np", "swapcontext", "setcontext", "wait", "waitpid", "waitid", "wait4",
	}
	return Kernel{Name: POSIX, Enders: enders, Creators: slices.Concat([]Creator{
		{Function: "pthread_create", Output: at(1), Attributes: at(2), Entry: at(3), Argument: at(4)},
		{Function: "thrd_create", Output: at(1), Entry: at(2), Argument: at(3)},
		// libstdc++'s std::thread calls the third virtual function of an object that a unique_ptr owns, and then the second, which deletes it.
		{
			Function: start, Output: at(1), Argument: Argument{Number: 2, Words: []int{0}},
			Entry: Argument{Number: 2, Words: []int{0, 0, 2}}, Destructor: Argument{Number: 2, Words: []int{0, 0, 1}},
		},
		{Function: "clone", Companion: "__clone", Entry: at(1), Top: at(2), Argument: at(4), IsBare: true},
		{Function: "__clone", IfImported: true, Entry: at(1), Top: at(2), Argument: at(4), IsBare: true}, // glibc's other name for it
		{Function: "makecontext", Buffer: Argument{Number: 1, Words: []int{2}}, Size: Argument{Number: 1, Words: []int{4}}, Entry: at(2), IsBare: true},
		// Each request of its list has an event of its own.
		{Function: "lio_listio"}, {Function: "lio_listio64"},
	},
		each(Creator{Event: at(2)}, "timer_create", "mq_notify"),
		each(Creator{Event: at(4)}, "getaddrinfo_a"),
		each(Creator{Event: at(1), InRequest: true}, "aio_read", "aio_write", "aio_read64", "aio_write64"),
		each(Creator{Event: at(2), InRequest: true}, "aio_fsync", "aio_fsync64"),
		// OpenMP's threads have the default size, or that of the environment.
		each(Creator{Entry: at(1), IfImported: true}, "GOMP_parallel", "GOMP_parallel_sections", "GOMP_parallel_reductions",
			"GOMP_parallel_start", "GOMP_parallel_sections_start", "GOMP_parallel_loop_static", "GOMP_parallel_loop_static_start",
			"GOMP_parallel_loop_dynamic_start", "GOMP_parallel_loop_guided_start", "GOMP_parallel_loop_runtime_start",
			"GOMP_parallel_loop_dynamic", "GOMP_parallel_loop_guided", "GOMP_parallel_loop_runtime", "GOMP_parallel_loop_nonmonotonic_dynamic",
			"GOMP_parallel_loop_nonmonotonic_guided", "GOMP_parallel_loop_nonmonotonic_runtime", "GOMP_parallel_loop_maybe_nonmonotonic_runtime"),
		each(Creator{Entry: at(3), IfImported: true}, "__kmpc_fork_call", "__kmpc_fork_call_if", "__kmpc_fork_teams"),
		// These libraries call pthread_create where it is not seen.
		each(Creator{Entry: at(2), Argument: at(3), IfImported: true}, "g_thread_new", "g_thread_try_new", "uv_thread_create", "PR_CreateThread"),
		each(Creator{Entry: at(3), Argument: at(4), IfImported: true}, "uv_thread_create_ex", "apr_thread_create"),
		each(Creator{Entry: at(1), Argument: at(3), IfImported: true}, "SDL_CreateThread", "SDL_CreateThreadRuntime"),
		each(Creator{Entry: at(1), Argument: at(4), IfImported: true}, "SDL_CreateThreadWithStackSize"),
		// By these glibc calls clone for pthread_create and posix_spawn.
		each(Creator{IsInternal: true}, "__clone_internal", "__clone_internal_fallback", "__spawnix"),
	)}
}

// IsPanic reports whether a function is the Panic of a kernel, in a program that defines some symbols.
func IsPanic(function string, defines func(symbol string) bool) bool {
	return slices.ContainsFunc(panicking, func(k Kernel) bool { return k.Panic == function && !defines(k.PanicReturnsIf) })
}

var panicking = slices.DeleteFunc(Kernels(), func(k Kernel) bool { return k.Panic == "" })

// SizeSetter reports whether a function sets up the attributes of a POSIX thread, which are its first argument. It returns
// the argument that is the size of the stack, 0 if that is reset to the default, or -1 if it is left alone.
func SizeSetter(function string) (size int, isSetter bool) {
	switch function {
	case "pthread_attr_init", "pthread_attr_destroy":
		return 0, true
	case "pthread_attr_setstacksize":
		return 2, true
	case "pthread_attr_setstack":
		return 3, true
	case "pthread_attr_setdetachstate", "pthread_attr_setguardsize", "pthread_attr_setinheritsched", "pthread_attr_setschedparam",
		"pthread_attr_setschedpolicy", "pthread_attr_setscope", "pthread_attr_setaffinity_np", "pthread_attr_setsigmask_np":
		return -1, true
	}
	return 0, false
}

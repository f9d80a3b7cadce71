package rtos

// StackEnds names the symbols at the two ends of a stack.
type StackEnds struct{ Top, Bottom string }

// MainStackEnds returns the names that linker scripts commonly give to the ends of the main stack, the likeliest first.
func MainStackEnds() []StackEnds {
	return []StackEnds{
		{"__StackTop", "__StackLimit"}, {"_estack", "_sstack"}, {"__stack_end__", "__stack_start__"}, {"_stack_start", "_stack_end"},
		{"__stack_top", "__stack_bottom"}, {"_stack_top", "_stack_bottom"}, {"__stack", "__stack_limit"}, {"__stack_end", "__stack_start"},
		{"__main_stack_end__", "__main_stack_base__"}, {"Image$$ARM_LIB_STACK$$ZI$$Limit", "Image$$ARM_LIB_STACK$$ZI$$Base"},
	}
}

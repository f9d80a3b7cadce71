// Package rtos describes the kernels that run tasks: how each one is recognized, and how it creates and starts a task.
// It holds only facts, and reads no file.
package rtos

// Name identifies a kernel. Its text is the "rtos" of the JSON reports, and so never changes.
type Name string

// The kernels. User is one that the configuration describes.
const (
	FreeRTOS Name = "freertos"
	ThreadX  Name = "threadx"
	Zephyr   Name = "zephyr"
	Ada      Name = "ada"
	POSIX    Name = "posix"
	User     Name = "user"
)

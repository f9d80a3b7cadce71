// Package value shows the memory of a program by its C types.
package value

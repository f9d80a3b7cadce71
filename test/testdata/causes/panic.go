package main

import (
	"errors"
	"os"
	"runtime/debug"
	"sync"
)

var nowhere *int

func climb(n int) int { return climb(n+1) + 1 }

func descend(n int) int { return descend(n-1) * 3 }

func main() {
	debug.SetMaxStack(1 << 20)
	switch os.Args[1] {
	case "error":
		panic(errors.New("out of cheese"))
	case "small":
		panic(int8(-3))
	case "real":
		panic(1.5)
	case "nil":
		*nowhere = 1
	case "twice", "twice-other":
		defer func() { *nowhere = 2 }()
		if os.Args[1] == "twice" {
			panic("first")
		}
		panic(errors.New("first"))
	case "done":
		new(sync.WaitGroup).Done()
	case "done-other":
		new(sync.WaitGroup).Add(-2)
	case "climb":
		climb(0)
	case "descend":
		descend(0)
	case "deadlock":
		select {}
	case "fatal":
		new(sync.Mutex).Unlock()
	}
}

package main

import (
	"errors"
	"os"
	"sync"
)

var nowhere *int

func main() {
	switch os.Args[1] {
	case "error":
		panic(errors.New("out of cheese"))
	case "nil":
		*nowhere = 1
	case "done":
		new(sync.WaitGroup).Done()
	case "done-other":
		new(sync.WaitGroup).Add(-2)
	case "fatal":
		new(sync.Mutex).Unlock()
	}
}

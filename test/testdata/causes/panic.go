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
	case "fatal":
		new(sync.Mutex).Unlock()
	}
}

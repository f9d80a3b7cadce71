package symbolize_test

import (
	"fmt"
	"log"

	"github.com/innards-dev/innards/symbolize"
)

// This program has no DWARF, only what `innards embed --strip` left in it.
func Example() {
	program, err := symbolize.Open("testdata/shop", symbolize.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer program.Close()

	frames, err := program.Frames(0x400110)
	if err != nil {
		log.Print(err)
	}
	for _, frame := range frames {
		fmt.Printf("%s at %s:%d, inlined: %v\n", frame.Function, frame.File, frame.Line, frame.Inlined)
	}
	// Output:
	// withdraw at /src/shop.c:11, inlined: true
	// pay at /src/shop.c:16, inlined: false
}

package view

import (
	"testing"

	"github.com/innards-dev/innards/internal/trace/file"
)

func TestProjectsAreNotTakenForToolchains(t *testing.T) {
	for source, want := range map[string]string{
		"/p/include/c++/api.h":                          "",
		"/p/include/c++/17/api.h":                       "",
		"/p/include/c++/v1/app/api.h":                   "",
		"/p/lib/gcc/shim.c":                             "",
		"/p/lib/clang/include/shim.h":                   "",
		"/p/obj-x86_64-linux-gnu/include/made.h":        "",
		"/usr/src/p/include/api.h":                      "",
		"/opt/p/include/api.h":                          "",
		"/sysroot/usr/include/stdio.h":                  "/usr/include",
		"/opt/gcc/include/c++/14.2.0/bits/move.h":       "/opt/gcc/include/c++/14.2.0",
		"/opt/llvm/bin/../include/c++/v1/vector":        "/opt/llvm/include/c++/v1",
		"/opt/llvm/include/c++/v1/__utility/move.h":     "/opt/llvm/include/c++/v1",
		"/usr/lib/gcc/x86_64-linux-gnu/12/include/a.h":  "/usr/lib/gcc/x86_64-linux-gnu/12/include",
		"/usr/lib/llvm-22/lib/clang/22/include/cpuid.h": "/usr/lib/llvm-22/lib/clang/22/include",
		"/usr/arm-linux-gnueabihf/include/stdlib.h":     "/usr/arm-linux-gnueabihf/include",
	} {
		if got := SystemFolder(source); got != want {
			t.Errorf("%s is in %q, want %q", source, got, want)
		}
	}
	for module, want := range map[string]bool{"/p/libm.so": false, "/lib/libm.so.6": true} {
		if IsSystem(&file.Function{Name: "f", Module: module, File: "/p/m.c"}) != want {
			t.Errorf("%s is the system's: want %t", module, want)
		}
	}
}

package test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The address after the call in line 4 is also that of the load in line 5, so only the report's words can tell which is meant.
func TestKernelReportsThatGiveAnExactAddress(t *testing.T) {
	s := newShell(t)
	s.Write("m.c", "int *get(void);\nint use(void)\n{\n\tint *p = get();\n\treturn *p;\n}\n#ifdef CHECKS\nvoid __asan_load4(void) {}\n#endif\n")
	for _, c := range []struct{ target, log, want string }{
		{"x86_64", "BUG: KFENCE: use-after-free read in @\n\nUse-after-free read at 0x1000 (in kfence-#7):\n @\nallocated by task 1:\n @", "554"},
		{"aarch64", "BUG: KFENCE: out-of-bounds write in @\n @\n @", "554"},
		{"armv7a", "BUG: KFENCE: invalid read in @\n @", "55"},
		{"x86_64", "BUG: KFENCE: memory corruption in @\n @\nBUG: KFENCE: invalid free in @\n @", "4444"},
		{"x86_64", "BUG: KASAN: slab-use-after-free in @\nBUG: KMSAN: uninit-value in @\nBUG: KCSAN: data-race in a / b\n @", "444"},
		{"aarch64", "BUG: KASAN: slab-use-after-free in @\nBUG: KASAN: double-free in @", "54"},
		{"aarch64 -DCHECKS", "BUG: KASAN: slab-use-after-free in @", "4"},
		{"aarch64", "WARNING: CPU: 0 PID: 1 at x @\n @", "55"},
		{"armv7a", "WARNING: CPU: 0 PID: 1 at x @\n warn_slowpath_fmt from @\nPC is at @", "445"},
		{"x86_64", " asm_sysvec_apic_timer_interrupt+0x1a/0x20\n @\n @", "54"},
		{"x86_64", " asm_common_interrupt+0x1a/0x20\n\nFreed by task 1:\n @\n ? asm_exc_page_fault+0x1a/0x20\n @", "44"},
		{"armv7a", " __irq_svc+0x88/0xb0\n @\n @", "54"},
		{"x86_64", "CFI failure at @\n--- interrupt: 300 at @\nRPC: <@>\nPC: <@>", "5545"},
	} {
		s.Do("clang -g -O2 -c m.c -o m.ko --target=" + c.target)
		rows := regexp.MustCompile(`(?m)^0x(\w+) +5 `).FindStringSubmatch(s.Do("llvm-dwarfdump --debug-line m.ko"))
		size := regexp.MustCompile(`(\d+) FUNC .* use\n`).FindStringSubmatch(s.Do("readelf -sW m.ko") + "\n")
		bytes, _ := strconv.Atoi(size[1])
		s.Write("log", strings.ReplaceAll(c.log, "@", fmt.Sprintf("use+0x%s/%#x [m]", strings.TrimLeft(rows[1], "0"), bytes))+"\n")
		out, got := s.try("symbolize -e m.ko log").Stdout, ""
		for _, line := range regexp.MustCompile(`m\.c:(\d)`).FindAllStringSubmatch(out, -1) {
			got += line[1]
		}
		if got != c.want {
			t.Errorf("%s: got lines %s, want %s:\n%s", c.target, got, c.want, out)
		}
	}
}

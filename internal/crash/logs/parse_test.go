package logs

import (
	"slices"
	"strings"
	"testing"
)

// framesOf returns the frames of a log, without their labels.
func framesOf(t *testing.T, log string) (frames []frame) {
	t.Helper()
	var u unwrapper
	p := parser{files: &modules{listed: map[string]string{}}}
	err := readLines(strings.NewReader(log), "log", newWriter(nil, true), func(l line) {
		for text := range u.split(l) {
			for _, f := range p.parse(text) {
				f.label, f.isPair, f.mayBeStepped, f.mayBeOops = "", false, false, false
				frames = append(frames, f)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return frames
}

const pc = 0x5581d2a02b41

var samples = map[string][]frame{
	"./shop(+0x2b41) [0x5581d2a02b41]":   {{format: formatGlibc, module: "./shop", pc: pc, origin: fromBias, offset: 0x2b41}},
	"./shop(+0x2B41)[0x5581D2A02B41":     {{format: formatGlibc, module: "./shop", pc: pc, origin: fromBias, offset: 0x2b41}},
	"./shop(run+0) [0x5581d2a02b41]":     {{format: formatGlibc, module: "./shop", pc: pc, origin: fromSymbol, symbol: "run"}},
	"./shop() [0x401216]":                {{format: formatGlibc, module: "./shop", pc: 0x401216}},
	"./shop[0x401216]":                   {{format: formatGlibc, module: "./shop", pc: 0x401216}},
	"host shop[12]: [0x401216]":          {{format: formatGlibc, pc: 0x401216}},
	"(worker) [0x401216]":                {{format: formatGlibc, pc: 0x401216}},
	"a() [0x401216] b() [0x401217]":      {{format: formatGlibc, module: "a", pc: 0x401216}, {format: formatGlibc, module: "b", pc: 0x401217}},
	"sql/run.cc:88(job)[0x5581d2a02b41]": {{format: formatMariaDB, pc: pc, symbol: "job", resolved: true}},
	"??:0(job)[0x5581d2a02b41]":          {{format: formatMariaDB, pc: pc, symbol: "job"}},
	"/db/mysqld(run(THD*, bool)+0x5d) [0x1a02b41]": {
		{format: formatGlibc, module: "/db/mysqld", pc: 0x1a02b41, origin: fromSymbol, symbol: "run(THD*, bool)", offset: 0x5d}},
	"postgres: ann shop [local] SELECT(RunJob+0x5d)[0x8a2b41]": {
		{format: formatGlibc, module: "postgres: ann shop [local] SELECT", pc: 0x8a2b41, origin: fromSymbol, symbol: "RunJob", offset: 0x5d}},
	"EIP:\nr *:1[0x401216]\n\nBacktrace:\nr *:1[0x401300]\nr *:1[0x401216]": {
		{format: formatGlibc, module: "r *:1", pc: 0x401216, exact: true},
		{format: formatGlibc, module: "r *:1", pc: 0x401300},
		{format: formatGlibc, module: "r *:1", pc: 0x401216, exact: true}},

	"    #3 0x5581d2a02b41  (/opt/shop+0x2b41) (BuildId: 9F2c41d7)": {
		{format: formatSanitizer, module: "/opt/shop", buildID: "9f2c41d7", pc: pc, origin: fromBias, offset: 0x2b41, exact: true, stepped: true}},
	"#3 0x5581d2a02b41 in pay(int) src/cart.c:88:5":                                   {{format: formatSanitizer, pc: pc, symbol: "pay(int)", exact: true, stepped: true, resolved: true}},
	" #0 0x00005581d2a02b41 (./shop+0x2b41)":                                          {{format: formatLLVM, module: "./shop", pc: pc, origin: fromBias, offset: 0x2b41}},
	"#1 <null> <null> (shop+0x2b41)":                                                  {{format: formatSanitizer, module: "shop", origin: fromBias, offset: 0x2b41, exact: true, stepped: true}},
	"#2  0x00005581d2a02b41 in pay (n=n@entry=3) at cart.c:88":                        {{format: formatGDB, pc: pc, symbol: "pay", resolved: true}},
	"#1  <signal handler called>\n#2  0x00005581d2a02b41 in ?? () from /lib/a.so":     {{format: formatGDB, pc: pc, module: "/lib/a.so", exact: true}},
	"#1  <signal handler called>\n#2  f () at a.c:1\n#3  0x00005581d2a02b41 in ?? ()": {{format: formatGDB, pc: pc}},
	"#0  0x00005581d2a02b41 pay":                                                      {{format: formatElfutils, pc: pc, symbol: "pay", exact: true}},
	"#2  0x00005581d2a02b41 - 1 pay - /opt/shop":                                      {{format: formatElfutils, pc: pc, symbol: "pay", module: "/opt/shop"}},
	"#4  0x00005581d2a02b41 n/a (shop + 0x2b41)":                                      {{format: formatSystemd, module: "shop", pc: pc, origin: fromMapping, offset: 0x2b41}},
	"#4  0x00005581d2a02b41 pay (shop)":                                               {{format: formatSystemd, module: "shop", pc: pc, symbol: "pay"}},
	"03-02 10:11:12.130  811  811 F DEBUG   :   #02 pc 0000000000002b40  /data/base.apk!libshop.so (offset 0x8000) (pay(int)+64) (BuildId: 9f2c41d7)": {
		{format: formatAndroid, module: "libshop.so", buildID: "9f2c41d7", origin: fromBias, offset: 0x2b40, symbol: "pay(int)", within: 65, exact: true}},

	"<4>[   41.207113]  ? shop_ioctl.cold+0x4d/0x1a0 [shop]": {
		{format: formatKernel, module: "shop", origin: fromSymbol, symbol: "shop_ioctl.cold", offset: 0x4d, size: 0x1a0, guessed: true}},
	"RIP: 0010:f+0x4/0x10 [shop 9f2c41d7]": {
		{format: formatKernel, module: "shop", buildID: "9f2c41d7", origin: fromSymbol, symbol: "f", offset: 4, size: 0x10, exact: true}},
	"Backtrace:0x400d2b41:0x3ffb4e100x400d1c0a:0x3ffb4e30 0x400d\n1c20:0x3ffb4e50 |<-CORRUPTED": {
		{format: formatESP, pc: 0x400d2b41, exact: true}, {format: formatESP, pc: 0x400d1c0a}, {format: formatESP, pc: 0x400d1c20}},
	"E: r12/ip:  0x00000001 r14/lr:  0x00001c0b\nE: Faulting instruction address (r15/pc): 0x00002b40": {
		{format: formatZephyr, pc: 0x1c0b, isLink: true}, {format: formatZephyr, pc: 0x2b40, exact: true}},
	"E:      ra: 80000a3e\nE:    mepc: 80000a2a\nE: mstatus: 00001880": {
		{format: formatZephyr, pc: 0x80000a3e, isLink: true}, {format: formatZephyr, pc: 0x80000a2a, exact: true}},
	"abort() was called at PC 0x42009351 on core 0": {{format: formatESP, pc: 0x42009354}},
	" #3 0x5581d2a02b41 _Z3runP3THD at sql/run.cc:88\n #4 0x10a02b41 <unknown>": {
		{format: formatMySQL, pc: pc, symbol: "_Z3runP3THD", exact: true, resolved: true}, {format: formatMySQL, pc: 0x10a02b41, exact: true}},
	"RIP: 0010:f+0x4/0x10\n f+0x4/0x10": {
		{format: formatKernel, origin: fromSymbol, symbol: "f", offset: 4, size: 0x10, exact: true},
		{format: formatKernel, origin: fromSymbol, symbol: "f", offset: 4, size: 0x10}},

	"PC: @     0x5581d2a02b41  (unknown)  pay()\n    @     0x5581d2a02b50         32  main\n    @     0x5581d2a02b41  (unknown)  (unknown)": {
		{format: formatAbseil, pc: pc, symbol: "pay()", exact: true, isTop: true, isSettled: true, needsBias: true},
		{format: formatAbseil, pc: pc + 15, symbol: "main", isSettled: true, needsBias: true},
		{format: formatAbseil, pc: pc, exact: true, isSettled: true, needsBias: true}},
	"host shop[1]:     @     0x5581d2a02b41 (/opt/shop+0x2b40)": {
		{format: formatGlog, pc: pc, module: "/opt/shop", origin: fromBias, offset: 0x2b41, needsBias: true}},
	" 3# 0x00005581D2A02B41 in ./shop":                        {{format: formatBoost, pc: pc, module: "./shop", needsBias: true}},
	"   3:     0x5581d2a02b41 - shop::pay::h5e170978594e1535": {{format: formatRust, pc: pc, symbol: "shop::pay", needsBias: true}},
	" 3: 0x5581d2a02b41 pay(int, char) [/opt/shop]\n 4: 0x5581d2a02b41  [node]": {
		{format: formatNode, pc: pc, symbol: "pay(int, char)", module: "/opt/shop", needsBias: true}, {format: formatNode, pc: pc, module: "node", needsBias: true}},
	"==41==    by 0x10AB40: ??? (in /opt/shop)": {{format: formatValgrind, pc: 0x10ab40, module: "/opt/shop", exact: true, stepped: true, needsBias: true}},
	"#  SIGSEGV (0xb) at pc=0x0000000000000000, pid=41, tid=42\n# C  [libshop.so+0x2000]": {
		{format: formatHotSpot, module: "libshop.so", origin: fromMapping, offset: 0x2000}},
	"# C  [libshop.so+0x2b41]": {{format: formatHotSpot, module: "libshop.so", origin: fromMapping, offset: 0x2b41, mayBeExact: true}},
	"#  SIGSEGV (0xb) at pc=0x00007f3a5c602b41, pid=41, tid=42\n# C  [libshop.so+0x2b41]  pay+0x1c\nV  [libjvm.so+0x171]  run(int)+0x1  (run.cpp:3)": {
		{format: formatHotSpot, module: "libshop.so", origin: fromMapping, offset: 0x2b41, symbol: "pay", within: 0x1d, exact: true},
		{format: formatHotSpot, module: "libjvm.so", origin: fromMapping, offset: 0x171, symbol: "run(int)", within: 2}},
	"traps: shop[41] trap int3 ip:5581d2a02b41 sp:7ffc400f7170 error:0 in shop[2b41,5581d2a02000+1000]": {
		{format: formatSegfault, module: "shop", pc: pc, origin: fromSegment, mapping: mapping{pc - 0xb41, 0x1000, 0x2b41, true}, exact: true, isTop: true, isPastEnd: true}},
	"#2   0x5581d2a02b41 ?? in shop+0x2b41 (inferred by a scan of the stack)\n#3   pay at cart.c:88 (shop+0x2b40) [scanned]": {
		{format: formatInnards, pc: pc, module: "shop", origin: fromBias, offset: 0x2b41, guessed: true, needsBias: true},
		{format: formatInnards, module: "shop", origin: fromBias, offset: 0x2b40, symbol: "pay", exact: true, stepped: true, guessed: true, resolved: true}},
	"#2   0x5581d2a02b41 pay at cart.c in shop+0x2b41": {
		{format: formatInnards, pc: pc, module: "shop", origin: fromBias, offset: 0x2b41, symbol: "pay", needsBias: true}},
	"E:    mepc: 80000a2a\nE: call trace:\nE:       0: sp: 80004f10 ra: 80000a2a [f+0x2]\nE:       1: sp: 80004f14 ra: 80000a3e": {
		{format: formatZephyr, pc: 0x80000a2a, exact: true}, {format: formatZephyr, pc: 0x80000a2a, exact: true},
		{format: formatZephyr, pc: 0x80000a3e, isLink: true, guessed: true}},
	"E: EIP: 0x00100a2a\nE: call trace:\nE:      0: 0x00100a3e\nE:      0x00100a4e (0x1)\nE: >>> ZEPHYR FATAL ERROR 0\n1: 0x00100a3e": {
		{format: formatZephyr, pc: 0x100a2a, exact: true}, {format: formatZephyr, pc: 0x100a3e, isLink: true}, {format: formatZephyr, pc: 0x100a4e, isLink: true}},
	"E:  **  PC 0x400d2b41 VADDR (nil)\nE:  **  A0 0x800d1c0a  SP 0x3ffb4e10  A2 0x1  A3 0x2": {
		{format: formatZephyr, pc: 0x400d2b41, exact: true}, {format: formatZephyr, pc: 0x400d1c0a, isLink: true}},
	"E: r12: 0x0 r13: 0x0  pc: 0x80000a2a\nE:  blink: 0x80000a3e status32: 0x80082006": {
		{format: formatZephyr, pc: 0x80000a2a, exact: true}, {format: formatZephyr, pc: 0x80000a3e, isLink: true}},

	"new object @ 0x5581d2a02b41 of 3 bytes\nmapped at 0x401216: ok (twice)\n1: 0x401216 - first entry\n2: 0x401216 free [ok]\n3# 0x401216 in use": nil,
	"shop[41]: segfault at 404010 ip 0000000000404010 sp 00007ffc400f7170 error 15 in shop[404000+1000]\nlast RIP: 0x401216\nC  [note]":            nil,
	`#0  panic_abort (details=0x3fc8ea9c "abort() was called at PC 0x42009351 on core 0") at panic.c:472`:                                          nil,
	"[(nil)]\n[0x0]\ntable[0x10]\ntable[0x2000] = 3\n#1 fan\n#2 0x10 bytes\nr14/lr: 0xfffffffd\n0x400d2b41:0x3ffb4e10\nf+0x20/0x10":                nil,
}

func TestFormats(t *testing.T) {
	for log, want := range samples {
		if got := framesOf(t, log); !slices.Equal(got, want) {
			t.Errorf("%q\n got %+v\nwant %+v", log, got, want)
		}
	}
}

func TestWrappers(t *testing.T) {
	const a, b = "/opt/shop(+0x2b41) [0x5581d2a02b41]", "/opt/shop(run+0x1) [0x5581d2a02b51]"
	want := framesOf(t, a+"\n"+b+"\n")
	for _, log := range []string{
		"\ufeff" + a + "\r\n" + b + "\r\n",
		a + "\r" + b,
		a + "^M\n" + b + "^M\n",
		a + "#015#012#011" + b,
		"\x1b[1;31m" + a + "\x1b(B\x1b[m\n/opt/shop(\x1b[33mrun\x1b[0m+0x1) [0x5581d2a02b51]",
		`{"log":"\u001b[31m` + strings.ReplaceAll(a, "/", `\/`) + `\n\t` + strings.ReplaceAll(b, "+", `\u002B`) + `\n","n":1}`,
		`{"log":"{\"trace\":\"` + a + `\\n` + b + `\"}"}`,
		`["` + a + `", "` + b + `"]`,
		strings.Repeat(" ", 50) + a[:24] + "=\r\n" + a[24:] + "=20\r\n" + strings.ReplaceAll(b, " ", "\u00a0"),
		strings.Repeat("=", 60) + "\n" + a + "\n" + b,
	} {
		if got := framesOf(t, log); len(got) != 2 || !slices.Equal(got, want) {
			t.Errorf("%q\n got %+v\nwant %+v", log, got, want)
		}
	}
}

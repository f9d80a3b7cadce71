package test

import (
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// This release of the server listens on every interface, so it runs in a network namespace that has only loopback.
const withDebuginfod = `ip link set lo up
debuginfod -F -p 8002 -d :memory: served 2>server.log &
trap "kill $!" EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002
until DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo ./one && DEBUGINFOD_CACHE_PATH=$PWD/probe debuginfod-find debuginfo $2; do
	rm -rf probe
	sleep 0.1
done >/dev/null 2>&1
export DEBUGINFOD_CACHE_PATH=$PWD/cache
"$1" addr2line -fps -e one main
"$1" types one origin
"$1" addr2line -fps -e unserved main 2>&1
DEBUGINFOD_MAXSIZE=100 DEBUGINFOD_CACHE_PATH=$PWD/small "$1" addr2line -e one main 2>&1
rm -r served
debuginfod-find debuginfo ./one`

func TestAgainstTheDebuginfodServer(t *testing.T) {
	s := newShell(t)
	testkit.Tool(t, "debuginfod")
	testkit.Tool(t, "ip")
	if s.Try("unshare", "-rn", "true").Status != 0 {
		testkit.Missing(t, "user namespaces")
	}
	s.Write("a.c", "struct point { long x, y, z; char *name; } origin;\nint main(void) { return N; }\n")
	id := s.sh(`mkdir served
		gcc -g -DN=1 -o served/one a.c; gcc -g -DN=2 -o served/two a.c; gcc -DN=3 -o unserved a.c
		dwz -m served/common -M /absent/common served/one served/two
		objcopy -g served/one one
		readelf -n served/common | awk '/Build ID/ { printf "%s", $3 }'`)
	s.Env = []string{"no_proxy=127.0.0.1"}
	output := s.Run("timeout", "60", "unshare", "-rn", "sh", "-ec", withDebuginfod, "sh", innards, id)
	// The miss is quiet, and the last line shows that elfutils takes our download from the cache.
	wantContains(t, output, "main at a.c:2\nstruct point origin; /* 32 bytes */\nmain at ??:?\n", "larger than 100 bytes", s.Path("cache"))
}

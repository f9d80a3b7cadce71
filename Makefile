GO ?= go
export CGO_ENABLED := 0
# Go caches what it compiles by its flags. With the same ones everywhere, each package is compiled once.
export GOFLAGS := $(shell $(GO) env GOFLAGS 2>/dev/null) -trimpath
export GO
unexport DEBUGINFOD_URLS

PREFIX ?= /usr/local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-arm64 freebsd-amd64 windows-amd64
# Further flags of go build, for the platforms that are not this machine's.
CROSSFLAGS ?=

# Large inputs for tests and benchmarks are unpacked here, outside the checkout.
INPUTS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/innards-inputs
FUZZTIME ?= 30s

HOST = $(shell $(GO) env GOHOSTOS)-$(shell $(GO) env GOHOSTARCH)
TARGET = $(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)
# The version comes from a repository only if it is this project's own, and git can read it.
HAS_GIT = $(shell test -e .git && git rev-parse HEAD >/dev/null 2>&1 && echo true || echo false)
# On Linux the binary starts in internal/launch, which notes the signals that it inherits before Go changes them.
ENTRY = $(if $(filter linux-amd64 linux-arm64,$(or $*,$(TARGET))),-E innards_entry)
BUILD = $(GO) build -buildvcs=$(HAS_GIT) -ldflags='-s -w $(ENTRY)'
SOURCES := $(shell find cmd ctf ctype docs internal packaging scripts symbolize tools/manpages go.mod README.md -type f ! -path "*/testdata/*")

# No built-in rule may take a stored file for a target.
.SUFFIXES:
.PHONY: all build install uninstall cross dist demo test test-real test-race test-install lint fuzz bench inputs clean

all: build
	scripts/stage bin/innards $(HOST) build/prefix

build:
	$(BUILD) -o bin/innards ./cmd/innards

# After make, this has nothing to do, so that `sudo make install` needs no Go and leaves no files of root's here.
build/prefix: $(SOURCES)
	@$(MAKE) --no-print-directory all

install: build/prefix
	scripts/install '$(DESTDIR)' '$(PREFIX)' build/prefix

uninstall:
	scripts/install '$(DESTDIR)' '$(PREFIX)'

cross: $(PLATFORMS:%=cross-%)

cross-%:
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		$(BUILD) $(if $(filter $(HOST),$*),,$(CROSSFLAGS)) -o build/cross/$*/ ./cmd/innards

dist: build cross
	scripts/dist $(PLATFORMS)

demo: build
	@examples/tour.sh

test:
	@skips=$$(mktemp); \
	INNARDS_SKIP_LOG=$$skips $(GO) test -count=1 -timeout 20m ./...; status=$$?; \
	INNARDS_SKIP_LOG=$$skips $(GO) test -C test/browser -count=1 -timeout 15m ./... || status=1; \
	if [ -s $$skips ]; then echo; echo 'Skipped (scripts/install-tools installs the tools):'; \
		sort -u $$skips | awk -F ': ' '{ tests[$$2] = tests[$$2] " " $$1 } END { for (why in tests) print why ":" tests[why] }' | sort; fi; \
	rm -f $$skips; exit $$status

test-real: inputs
	@INNARDS_INPUTS=$(INPUTS) $(MAKE) --no-print-directory test

test-race:
	CGO_ENABLED=1 INNARDS_RACE=1 $(GO) test -race -count=1 -timeout 90m ./...

test-install: dist
	scripts/check-install

lint:
	@unformatted=$$(gofmt -l .); [ -z "$$unformatted" ] || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GO) tool -modfile=tools/lint.mod golangci-lint run
	$(GO) vet -C test/browser ./...
	linter=$$($(GO) tool -modfile=tools/lint.mod -n golangci-lint) && cd test/browser && $$linter run
	shellcheck .ci/run scripts/* examples/*.sh

fuzz:
	@GO=$(GO) scripts/fuzz $(FUZZTIME)

bench: build inputs
	$(GO) run ./tools/bench -inputs $(INPUTS) $(BENCH)

inputs:
	@scripts/fetch-inputs $(INPUTS)

clean:
	rm -rf bin build

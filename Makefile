GO ?= go
export CGO_ENABLED := 0
unexport DEBUGINFOD_URLS

# Large inputs for tests and benchmarks are unpacked here, outside the checkout.
INPUTS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/innards-inputs
FUZZTIME ?= 30s

.PHONY: build demo test test-real lint fuzz bench inputs clean

build:
	$(GO) build -trimpath -ldflags='-s -w' -o bin/innards ./cmd/innards

demo: build
	@examples/tour.sh

test:
	@skips=$$(mktemp); \
	INNARDS_SKIP_LOG=$$skips $(GO) test -count=1 -timeout 15m ./...; status=$$?; \
	INNARDS_SKIP_LOG=$$skips $(GO) test -C test/browser -count=1 -timeout 15m ./... || status=1; \
	if [ -s $$skips ]; then echo; echo 'Skipped (scripts/install-tools installs the tools):'; \
		sort -u $$skips | awk -F ': ' '{ tests[$$2] = tests[$$2] " " $$1 } END { for (why in tests) print why ":" tests[why] }' | sort; fi; \
	rm -f $$skips; exit $$status

test-real: inputs
	@INNARDS_INPUTS=$(INPUTS) $(MAKE) --no-print-directory test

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

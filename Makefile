GO ?= go
# Extra flags for `go test`, such as -race.
TESTFLAGS ?=
# Which benchmarks `make bench` runs.
BENCH ?= .
# How long `make fuzz` runs each target, as a count or a time, and which targets.
FUZZTIME ?= 20000x
FUZZ ?= Fuzz
# The scratch folder of `make hello`.
HELLO ?= /tmp/tend-hello

LINT_VERSION := v2.15.0
LINT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tend/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build dist hello cluster-demo test test-system test-locals crash undos power-cuts soak lint fuzz limits bench bench-system docs promises fixtures clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w' -o bin/tend .

# Archives and packages, in dist/. VERSION and ARCHES may be set.
dist:
	GO=$(GO) packaging/dist

hello: build
	bin/tend run examples/hello --var root=$(HELLO) --state-dir bin/hello-state

# Three nodes on loopback, in a scratch folder.
cluster-demo: build
	TEND=bin/tend examples/cluster/demo/run.sh

test:
	$(GO) test -timeout 30m $(TESTFLAGS) ./...

# Needs root. Boots real systemd hosts in private namespaces.
test-system:
	.ci/prepare-tools
	.ci/prepare-hosts
	GO=$(GO) .ci/test-system

# Needs root. A user swaps links while tend works, for some minutes.
test-locals:
	$(GO) test ./integration/locals -run Swaps -timeout 0 -locals.rounds 2000 -locals.seed 7

# Kills tend 1,000 times, in the middle of its work.
crash:
	$(GO) test ./integration/crash -count 1 -v -timeout 0 -crash.kills 1000

# Plays 10,000 drawn series of programs, and checks what undo and rollback leave.
undos:
	$(GO) test ./integration/undo -count 1 -v -timeout 0 -run Drawn -undo.scenarios 10000

# Needs root, loop devices and mkfs.ext4. Each of 1,000 kills also cuts the power of a disk of the test's own.
power-cuts:
	$(GO) test -exec 'unshare --mount' ./integration/crash -count 1 -v -timeout 0 -crash.kills 1000 -crash.power

# Needs root. Five nodes under drift, reloads, deploys and faults, for half an hour.
soak:
	CGO_ENABLED=0 $(GO) test -tags system ./integration/cluster -run 'TestSoak$$' -count 1 -v -timeout 0 -soak.for 30m

lint: $(LINT)
	$(LINT) run ./...
	$(GO) vet -tags system ./...

$(LINT):
	GOBIN=$(dir $(LINT)) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# Go keeps an input that fails under the package's testdata/fuzz, where it becomes a test.
fuzz:
	@grep -rHo --include='*_test.go' '^func Fuzz[[:alnum:]]*' . | grep '$(FUZZ)' | sort | { \
	  while IFS=': ' read -r file _ target; do \
	    echo "$${file%/*} $$target"; \
	    $(GO) test $(TESTFLAGS) "$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 300x </dev/null || failed="$$failed $$target"; \
	  done; \
	  [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }; }

# Tries the stated limits, within and far beyond. The binary runs under caps on memory and time.
limits:
	$(GO) test ./integration -run StatedLimits -v -timeout 60m -limits.all
	$(GO) test ./internal/api -run AreLimited -v

bench:
	$(GO) test -p 1 ./integration ./integration/cluster ./internal/cluster ./internal/deploy/runs ./internal/resources/account -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 90m

bench-system:
	.ci/prepare-tools
	.ci/prepare-hosts
	CGO_ENABLED=0 $(GO) test -tags system ./integration/system -run '^$$' -bench . -benchtime 20x -timeout 30m
	CGO_ENABLED=0 $(GO) test -tags system ./integration/console -run '^$$' -bench . -benchtime 1x

# Rewrites the reference pages from the schemas.
docs:
	$(GO) test ./integration -run TestReferencePages -update

# Adds what is new to the lists in promises/. HOW=afresh rewrites them, which breaks what it drops.
promises:
	$(GO) test ./promises -promises.$(or $(HOW),add)
	$(GO) test ./app ./internal/api ./internal/cli ./internal/observe/feeds -run Promised -promises.$(or $(HOW),add)

# Records what later releases must open, as in RELEASE=1.1. A new release starts from the sources of the last.
fixtures:
	@test -n '$(RELEASE)' || { echo 'name the release, as in RELEASE=1.1'; exit 1; }
	@test -z "$$(git tag --list 'v$(RELEASE).*')" || { echo '$(RELEASE) is released, so its fixtures stay as they are'; exit 1; }
	cd integration/releases/testdata && { test -d $(RELEASE) || cp -R "$$(ls | sort -V | tail -n 1)" $(RELEASE); }
	TEND_TEST_RECORD=$(RELEASE) $(GO) test ./integration/releases -count 1 -v -run TestRecord

clean:
	rm -rf bin dist

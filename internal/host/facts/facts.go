// Package facts gathers what there is to know about the host. It reads only local
// files and the kernel. Other than for EC2, on request, it sends nothing over any network.
package facts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/watch"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/resource"
)

// maxFileSize is the size of the largest file of facts.
const maxFileSize = 16 << 20

// ErrNone matches the error for a fact that the host definitely lacks.
var ErrNone = errors.New("this host has no")

// Fact is one thing that can be known about the host.
type Fact struct {
	Name string
	// Doc is Markdown. Its first sentence is the summary.
	Doc  string
	Type *types.Type
	// Read may fail with ErrNone, or with watch.ErrBusy.
	Read func() (value.Value, error)
	// Watches names the events after which it may have changed.
	Watches []resource.Watch
	// Poll, if set, is how often to look for a change that sends no event.
	Poll time.Duration
}

// Inventory gathers every fact, under the names by which a program reads it
// from `host`; those of `net` are under "net". A fact that the host lacks is
// null. So is one that cannot be read: the error names it, and the rest stands.
func Inventory(ctx context.Context, name string, labels map[string]string, factsDirs []string) (value.Value, error) {
	var problems []error
	gather := func(facts ...Fact) (entries []value.Entry) {
		for _, fact := range facts {
			v, err := readPatiently(ctx, fact)
			if err != nil && !errors.Is(err, ErrNone) {
				problems = append(problems, fmt.Errorf("%s: %w", fact.Name, err))
			}
			entries = append(entries, value.Field(fact.Name, v))
		}
		return entries
	}
	custom := Fact{Name: "facts", Read: func() (value.Value, error) { return Custom(ctx, factsDirs) }}
	entries := append(gather(append(Host(), custom)...),
		value.Field("name", value.Str(name)),
		value.Field("labels", value.StrMap(labels)),
		value.Field("net", value.Record(gather(Network()...)...)))
	return value.Record(entries...), errors.Join(problems...)
}

func readPatiently(ctx context.Context, fact Fact) (value.Value, error) {
	for {
		v, err := fact.Read()
		if err == nil {
			return v, nil
		}
		if !errors.Is(err, watch.ErrBusy) {
			return value.Null(), err
		}
		if !routine.Sleep(ctx, 50*time.Millisecond) {
			return value.Null(), err
		}
	}
}

func strField(name, text string) value.Entry { return value.Field(name, value.Str(text)) }

func intField[N int | int64 | uint64](name string, n N) value.Entry {
	return value.Field(name, value.Int(int64(n)))
}

// fields makes fields that share a type.
func fields(t *types.Type, names ...string) []types.Field {
	list := make([]types.Field, len(names))
	for i, name := range names {
		list[i] = types.Field{Name: name, Type: t}
	}
	return list
}

func watchFiles(paths ...string) []resource.Watch {
	watches := make([]resource.Watch, len(paths))
	for i, path := range paths {
		watches[i] = resource.Watch{Path: path, Follow: true}
	}
	return watches
}

// readFirst reads the first of paths that exists, or gives "" if none does.
func readFirst(paths ...string) (string, error) {
	for _, path := range paths {
		if content, err := watch.ReadSettled(path, maxFileSize); !errors.Is(err, fs.ErrNotExist) {
			return string(content), err
		}
	}
	return "", nil
}

// readKernel reads a file under /proc or /sys, which nobody leaves half-written.
func readKernel(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimSpace(string(content)), err
}

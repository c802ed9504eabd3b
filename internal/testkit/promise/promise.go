// Package promise holds the code to the lists in the folder promises, which have one line for each thing that users may rely on.
package promise

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	add    = flag.Bool("promises.add", false, "add new lines to the lists of promises; none is ever taken out")
	afresh = flag.Bool("promises.afresh", false, "rewrite the lists of promises, and so break those that the code no longer keeps")
)

// List is what the code offers.
type List []string

// Add adds one line.
func (l *List) Add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

// Hold fails the test unless the list is the one that is recorded under a name.
func (l List) Hold(t *testing.T, name string) {
	t.Helper()
	if err := l.hold(filepath.Join(Root(t), "promises", name+".txt"), *add, *afresh); err != nil {
		t.Error(err)
	}
}

func (l List) hold(path string, add, afresh bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var recorded List
	if !afresh {
		recorded = strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	}
	var faults []error
	name := "promises/" + filepath.Base(path)
	if gone := recorded.without(l); gone != nil {
		faults = append(faults, fmt.Errorf("this is a break: %s promises what the code has removed or changed. Put it back; see docs/compatibility.md\n%s", name, gone.excerpt()))
	}
	if fresh := l.without(recorded); add || afresh {
		faults = append(faults, os.WriteFile(path, []byte(slices.Concat(recorded, fresh).String()), 0o644))
	} else if fresh != nil {
		faults = append(faults, fmt.Errorf("%s lacks these. If they are to be kept for good, run `make promises`\n%s", name, fresh.excerpt()))
	}
	return errors.Join(faults...)
}

func (l List) without(others List) (rest List) {
	others = slices.Sorted(slices.Values(others))
	for _, line := range l {
		if _, found := slices.BinarySearch(others, line); !found {
			rest = append(rest, line)
		}
	}
	return rest
}

func (l List) excerpt() string {
	const most = 40
	if l = slices.Compact(slices.Sorted(slices.Values(l))); len(l) > most {
		return fmt.Sprintf("%sand %d more\n", l[:most], len(l)-most)
	}
	return l.String()
}

func (l List) String() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(l))), "\n") + "\n"
}

// Root gives the top of the repository.
func Root(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("there is no go.mod above the test's folder", err)
	return ""
}

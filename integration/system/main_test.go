//go:build system

// Package system tests the built binary on real hosts. See internal/testkit/testhost.
package system

import (
	"strings"
	"testing"

	"tend/internal/model/report"
)

// entryOf finds a resource in a report. Its outcome is empty if it is not there.
func entryOf(r report.Report, kind, name string) report.Resource {
	for _, entry := range r.Resources {
		if entry.Kind == kind && entry.Name == name {
			return entry
		}
	}
	return report.Resource{}
}

// expectOutcome ends the test unless a resource has that outcome, with all the words in its error.
func expectOutcome(t testing.TB, r report.Report, kind, name string, want report.Outcome, words ...string) {
	t.Helper()
	entry := entryOf(r, kind, name)
	if entry.Outcome != want {
		t.Fatalf("%s[%q] should be %s, but the report is %+v", kind, name, want, r)
	}
	for _, word := range words {
		if !strings.Contains(entry.Error, word) {
			t.Fatalf("the error of %s should say %q, but is: %s", entry.ID, word, entry.Error)
		}
	}
}

// expectEvery ends the test unless the report has resources, and each has that outcome.
func expectEvery(t testing.TB, r report.Report, want report.Outcome) {
	t.Helper()
	if len(r.Resources) == 0 {
		t.Fatalf("the report has no resources: %+v", r)
	}
	for _, entry := range r.Resources {
		expectOutcome(t, r, entry.Kind, entry.Name, want)
	}
}

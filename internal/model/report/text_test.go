package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/base/style"
	"tend/resource"
)

func TestAnAbridgedStatusReadsTheSame(t *testing.T) {
	entries := []Resource{{Outcome: Kept, Note: "standby"}, {Outcome: Repaired, Flapping: true}}
	for _, count := range new(Summary).counts() {
		entries = append(entries, Resource{Outcome: count.outcome})
	}
	whole, abridged := New(entries), New(slices.Clone(entries))
	abridged.Abridge()
	got, want := abridged.StatusText(style.Style{}, false), whole.StatusText(style.Style{}, false)
	if got != want || !strings.Contains(got, "11 resources") || len(abridged.Resources) != 8 {
		t.Errorf("with %d entries it reads\n%s\nand whole\n%s", len(abridged.Resources), got, want)
	}
}

func TestANewTextHasTheUsualDiff(t *testing.T) {
	for _, text := range []string{"", "\n", "a", "a\n", "a\n\nb", "a\nb\nc\nd\ne\nf\ng\nh\n"} {
		want := strings.TrimPrefix(udiff.Unified("a", "b", "", text), "--- a\n+++ b\n")
		if got := unified(&resource.Text{After: text}); got != want {
			t.Errorf("for %q got %q, want %q", text, got, want)
		}
	}
}

package textedit

import (
	"fmt"
	"strings"
	"testing"
)

// An edit may take out most lines of a long file. Work is counted in allocations, of which hashing a line takes one.
func TestManyRemovalsGoBackInOnePass(t *testing.T) {
	const lines = 2000
	var text strings.Builder
	for i := range lines / 4 {
		fmt.Fprintf(&text, "#\n# note %d\nkept %[1]d\n#\n", i)
	}
	uncomment := Cutter(func(doc *Doc) (cuts []Cut, _ error) {
		for i, line := range doc.Lines() {
			if line[0] == '#' {
				cuts = append(cuts, doc.Replace("text", i, 1))
			}
		}
		return cuts, nil
	})
	work := testing.AllocsPerRun(1, func() {
		before := NewDoc(text.String())
		var back Hunks
		after, _, _ := uncomment.Make(before)
		if err := back.Note(before, uncomment, Whole(before), true); err != nil {
			t.Fatal(err)
		}
		if undone, _ := back.Revert(after, Whole); undone.Text != before.Text {
			t.Error("the undo gives another text")
		}
	})
	if work > 100*lines {
		t.Errorf("%d lines take %.0f allocations", lines, work)
	}
}

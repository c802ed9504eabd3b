package textedit

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tend/internal/base/style"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// Cut replaces some whole lines, or none, with others.
type Cut struct {
	// Drop lines go, from line At on.
	At, Drop int
	// Add holds the new lines, without their ends.
	Add []string
	// Lead goes before Add, and is shared with other edits, as a new section's heading is.
	Lead []string
	// Change describes the cut. Its diff is filled in.
	Change resource.Change
}

// Cutter is an Edit of whole lines. It gives cuts that are in order and do not overlap.
type Cutter func(doc *Doc) ([]Cut, error)

// Make implements Edit.
func (c Cutter) Make(doc *Doc) (*Doc, []resource.Change, error) {
	cuts, err := c(doc)
	if err != nil {
		return nil, nil, err
	}
	after, changes := doc.Cut(cuts...)
	return after, changes, nil
}

// Cut makes the cuts, and leaves every other byte as it is.
func (d *Doc) Cut(cuts ...Cut) (*Doc, []resource.Change) {
	if len(cuts) == 0 {
		return d, nil
	}
	var out strings.Builder
	var changes []resource.Change
	done := 0
	for _, cut := range cuts {
		out.WriteString(d.Text[done:d.Start(cut.At)])
		done = d.Start(cut.At + cut.Drop)
		added := slices.Concat(cut.Lead, cut.Add)
		if len(added) > 0 {
			switch text := out.String(); {
			case strings.HasSuffix(text, "\r"):
				out.WriteByte('\n')
			case text != "" && !strings.HasSuffix(text, "\n"):
				out.WriteString(d.EOL())
			}
			end := d.endOf(cut)
			if end == "" && added[len(added)-1] == "" {
				// An empty line is nothing without its end.
				end = d.EOL()
			}
			out.WriteString(strings.Join(added, d.EOL()) + end)
		}
		cut.Change.Text = Diff(joined(d.Lines()[cut.At:cut.At+cut.Drop]), joined(added), cut.At)
		changes = append(changes, cut.Change)
	}
	out.WriteString(d.Text[done:])
	return &Doc{Text: out.String(), crlf: d.crlf}, changes
}

// endOf gives what ends the last line of a cut: whatever ended the lines that it replaces.
func (d *Doc) endOf(cut Cut) string {
	if cut.Drop == 0 {
		return d.EOL()
	}
	last := cut.At + cut.Drop - 1
	return d.Text[d.Start(last)+len(d.Lines()[last]) : d.Start(last+1)]
}

func joined(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// Diff gives a diff of just the lines that change, or nil if they are not fit
// to show. It has no context, since the next line may hold another edit's secret.
func Diff(before, after string, skipped int) *resource.Text {
	for _, text := range [...]string{before, after} {
		if len(text) > safefile.MaxDiffSize || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return nil
		}
	}
	return &resource.Text{Before: before, After: after, Skipped: skipped}
}

// Brief fits text on one short line, for the From or To of a change.
func Brief(text string) string {
	const longest = 120
	text = style.Clip(text, longest)
	if text == "" || !strconv.CanBackquote(text) {
		return strconv.Quote(text)
	}
	return text
}

// KeepOne gives the cuts that leave one of some rival lines: the first that
// is right, or else the first, rewritten. Further right ones stay too.
func KeepOne(rivals []int, isRight func(line int) bool, rewrite, remove func(line int) Cut) []Cut {
	var cuts []Cut
	kept := slices.ContainsFunc(rivals, isRight)
	for _, line := range rivals {
		switch {
		case !kept:
			cuts, kept = append(cuts, rewrite(line)), true
		case !isRight(line):
			cuts = append(cuts, remove(line))
		}
	}
	return cuts
}

// Each gives one cut for each of some lines.
func Each(lines []int, cut func(line int) Cut) []Cut {
	cuts := make([]Cut, len(lines))
	for i, line := range lines {
		cuts[i] = cut(line)
	}
	return cuts
}

// HasBreak reports whether text would not stay one line for every reader.
func HasBreak(text string) bool { return strings.ContainsAny(text, "\r\n\x00") }

// Replace gives a cut whose change to field quotes the lines that go and come.
func (d *Doc) Replace(field string, at, drop int, add ...string) Cut {
	change := resource.Change{Field: field, From: summary(d.Lines()[at : at+drop]), To: summary(add)}
	return Cut{At: at, Drop: drop, Add: add, Change: change}
}

func summary(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	first := Brief(strings.ReplaceAll(lines[0], "\t", " "))
	if len(lines) > 1 {
		return first + " …"
	}
	return first
}

package textedit

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"tend/resource"
)

// Span is the lines from From up to To.
type Span struct{ From, To int }

// Hunks is the way back from a Cutter's cuts. It finds its lines by their
// text, so it takes back those that are still as they were made, wherever they now are.
type Hunks []Hunk

// Hunk is the way back from one cut.
type Hunk struct {
	// Old is what the cut took out, and Copies how often that was in the file.
	Old    []Raw `json:"old,omitempty"`
	Copies int   `json:"copies,omitempty"`
	// Ours has each set of lines that has stood in its place.
	Ours []Made `json:"ours,omitempty"`
	// Loose sums leave out white space, which an edit may copy from whatever it finds.
	Loose bool `json:"loose,omitempty"`
	// Removed is set if nothing may stand in the place of Old.
	Removed bool  `json:"removed,omitempty"`
	Lead    []Raw `json:"lead,omitempty"`
	// At is where the cut was, and Above the sum of the line before it.
	At    int    `json:"at"`
	Above uint64 `json:"above"`
	// Unterminated is set if the file had no final line end.
	Unterminated bool `json:"unterminated,omitempty"`
	// CRLF is how the lines ended, should none be left to tell.
	CRLF bool `json:"crlf,omitempty"`
}

// Made stands for lines that a cut added, which may be secret.
type Made struct {
	Sums []uint64 `json:"sums"`
	// Others counts the copies that were in the file already, and are not ours to take.
	Others int `json:"others,omitempty"`
}

// Whole gives the spans that cover doc.
func Whole(doc *Doc) []Span { return []Span{{0, len(doc.Lines())}} }

// Sum stands for a text that must not be stored.
func Sum(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

func sumsOf(lines []string, loose bool) []uint64 {
	sums := make([]uint64, len(lines))
	for i, line := range lines {
		if loose {
			line = strings.Join(strings.Fields(line), "")
		}
		sums[i] = Sum(line)
	}
	return sums
}

func (d *Doc) sums(loose bool) []uint64 {
	key := "sums"
	if loose {
		key = "loose sums"
	}
	return Parsed(d, key, func(d *Doc) []uint64 { return sumsOf(d.Lines(), loose) })
}

// occurrences lists where in the spans the wanted items follow one another.
func occurrences[T comparable](items, wanted []T, spans []Span) (starts []int) {
	for _, span := range spans {
		for i := span.From; len(wanted) > 0 && i+len(wanted) <= span.To; i++ {
			if slices.Equal(items[i:i+len(wanted)], wanted) {
				starts = append(starts, i)
			}
		}
	}
	return starts
}

// copies counts the occurrences of some lines. An edit may ask for each line of a file, so single ones are indexed.
func (d *Doc) copies(wanted []string, spans []Span) (count int) {
	if len(wanted) != 1 {
		return len(occurrences(d.Lines(), wanted, spans))
	}
	places := Parsed(d, "places", func(d *Doc) map[string][]int {
		places := map[string][]int{}
		for i, line := range d.Lines() {
			places[line] = append(places[line], i)
		}
		return places
	})[wanted[0]]
	for _, span := range spans {
		from, _ := slices.BinarySearch(places, span.From)
		to, _ := slices.BinarySearch(places, span.To)
		count += to - from
	}
	return count
}

func convert[To, From ~string](texts []From) []To {
	converted := make([]To, len(texts))
	for i, text := range texts {
		converted[i] = To(text)
	}
	return converted
}

// Note records what cutter would do within some spans of doc. What is covered already stays as it is.
func (h *Hunks) Note(doc *Doc, cutter Cutter, spans []Span, loose bool) error {
	cuts, err := cutter(doc)
	earlier := len(*h)
	for _, cut := range cuts {
		old := doc.Lines()[cut.At : cut.At+cut.Drop]
		oldSums, ours := sumsOf(old, loose), sumsOf(cut.Add, loose)
		at := slices.IndexFunc((*h)[:earlier], func(known Hunk) bool {
			return known.made(oldSums) || known.made(ours) || len(old) > 0 && slices.Equal(convert[string](known.Old), old)
		})
		if at < 0 {
			at, *h = len(*h), append(*h, Hunk{
				Old: convert[Raw](old), Copies: doc.copies(old, spans), Loose: loose, CRLF: doc.EOL() == "\r\n",
				Lead: convert[Raw](cut.Lead), At: cut.At, Unterminated: doc.Unterminated() && !strings.HasSuffix(doc.Text, "\r"),
			})
			if cut.At > 0 {
				(*h)[at].Above = doc.sums(loose)[cut.At-1]
			}
		}
		// Lines that an earlier cut took out are the file's own, whoever writes them again.
		givesBack := func(known Hunk) bool {
			return slices.Equal(sumsOf(convert[string](known.Old), loose), ours) && doc.copies(convert[string](known.Old), spans) < known.Copies
		}
		if hunk, giver := &(*h)[at], slices.IndexFunc((*h)[:earlier], givesBack); len(ours) == 0 || giver >= 0 && giver != at {
			hunk.Removed = true
		} else if !hunk.made(ours) {
			hunk.Ours = append(hunk.Ours, Made{Sums: ours, Others: len(hunk.find(doc, ours, spans))})
		}
	}
	return err
}

func (h *Hunk) made(sums []uint64) bool {
	return slices.ContainsFunc(h.Ours, func(ours Made) bool { return slices.Equal(ours.Sums, sums) })
}

// find lists where lines with these sums start, but for those that are part of Old.
func (h *Hunk) find(doc *Doc, sums []uint64, spans []Span) []int {
	olds := occurrences(doc.Lines(), convert[string](h.Old), spans)
	return slices.DeleteFunc(occurrences(doc.sums(h.Loose), sums, spans), func(at int) bool {
		return slices.ContainsFunc(olds, func(old int) bool { return at >= old && at+len(sums) <= old+len(h.Old) })
	})
}

func (h *Hunk) distance(line int) int { return max(line-h.At, h.At-line) }

// Make implements Edit, for cuts that may be anywhere in the file.
func (h Hunks) Make(doc *Doc) (*Doc, []resource.Change, error) {
	doc, changes := h.Revert(doc, Whole)
	return doc, changes, nil
}

// Revert takes the cuts back, within the spans that scope gives.
func (h Hunks) Revert(doc *Doc, scope func(*Doc) []Span) (*Doc, []resource.Change) {
	if len(h) > 0 && h[0].CRLF && !strings.Contains(doc.Text, "\n") {
		doc = &Doc{Text: doc.Text, crlf: true}
	}
	// What a later spec wrote may be what an earlier one took out, so it goes first. Removed lines come back from the top.
	var written, removed Hunks
	for _, hunk := range h {
		if len(hunk.Ours) > 0 {
			written = append(written, hunk)
		} else {
			removed = append(removed, hunk)
		}
	}
	slices.Reverse(written)
	doc, changes := written.revertEach(doc, scope)
	refills := removed.refills(doc, scope(doc))
	doc, refilled := doc.Cut(refills...)
	doc, rest := removed[len(refills):].revertEach(doc, scope)
	return doc, slices.Concat(changes, refilled, rest)
}

func (h Hunks) revertEach(doc *Doc, scope func(*Doc) []Span) (_ *Doc, changes []resource.Change) {
	for _, hunk := range h {
		// Each round takes one copy of ours, so it ends. Putting removed lines back takes one round.
		for again := true; again; {
			cut, ok := hunk.reversal(doc, scope(doc))
			if !ok {
				break
			}
			after, change := doc.Cut(doc.Replace("text", cut.At, cut.Drop, cut.Add...))
			// An empty line keeps its end, as in a cut.
			if lines := after.Lines(); hunk.Unterminated && cut.At+cut.Drop == len(doc.Lines()) && len(lines) > 0 && lines[len(lines)-1] != "" {
				after = &Doc{Text: strings.TrimSuffix(after.Text, doc.EOL()), crlf: doc.EOL() != "\n"}
			}
			doc, changes, again = after, append(changes, change...), cut.Drop > 0
		}
	}
	return doc, changes
}

// refills gives a cut for each of the first hunks that took out one line, whose gap is still where it was.
// One write for them all spares a pass over the file for each.
func (h Hunks) refills(doc *Doc, spans []Span) (cuts []Cut) {
	refilled := map[Raw]int{}
	for i, hunk := range h {
		old, at := convert[string](hunk.Old), hunk.At-i
		isInScope := slices.ContainsFunc(spans, func(span Span) bool { return span.From <= at && at <= span.To })
		if !hunk.Removed || len(old) != 1 || !isInScope || i > 0 && at < cuts[i-1].At ||
			hunk.Unterminated && at == len(doc.Lines()) || doc.copies(old, spans)+refilled[hunk.Old[0]] >= hunk.Copies {
			break
		}
		above := doc.Lines()[max(at-1, 0):at]
		if i > 0 && cuts[i-1].At == at {
			above = cuts[i-1].Add
		}
		if len(above) > 0 && sumsOf(above, hunk.Loose)[0] != hunk.Above || len(above) == 0 && hunk.Above != 0 {
			break
		}
		cuts = append(cuts, doc.Replace("text", at, 0, old...))
		refilled[hunk.Old[0]]++
	}
	return cuts
}

func (h *Hunk) reversal(doc *Doc, spans []Span) (Cut, bool) {
	old := convert[string](h.Old)
	lacking := doc.copies(old, spans) < h.Copies
	for _, ours := range slices.Backward(h.Ours) {
		found := h.find(doc, ours.Sums, spans)
		if len(found) <= ours.Others {
			continue
		}
		cut := Cut{At: slices.MinFunc(found, func(a, b int) int { return h.distance(a) - h.distance(b) }), Drop: len(ours.Sums)}
		if !lacking {
			return h.withLead(doc, spans, cut), true
		}
		cut.Add = old
		return cut, true
	}
	if !h.Removed || !lacking || len(spans) == 0 {
		return Cut{}, false
	}
	return Cut{At: h.place(doc, spans), Add: old}, true
}

// withLead widens the removal of the last lines in a section to the heading that was made for them.
func (h *Hunk) withLead(doc *Doc, spans []Span, cut Cut) Cut {
	for _, span := range spans {
		for i := span.From; i < span.To; i++ {
			if (i < cut.At || i >= cut.At+cut.Drop) && strings.TrimSpace(doc.Lines()[i]) != "" {
				return cut
			}
		}
	}
	for _, lead := range slices.Backward(h.Lead) {
		if cut.At == 0 || doc.Lines()[cut.At-1] != string(lead) {
			break
		}
		cut.At, cut.Drop = cut.At-1, cut.Drop+1
	}
	return cut
}

// place finds where removed lines go back: after the line that was above them, or else near where they were.
func (h *Hunk) place(doc *Doc, spans []Span) int {
	best, anchored := spans[0].From, false
	for _, span := range spans {
		for at := span.From; at <= span.To; at++ {
			follows := at > 0 && doc.sums(h.Loose)[at-1] == h.Above
			if follows && !anchored || follows == anchored && h.distance(at) < h.distance(best) {
				best, anchored = at, follows
			}
		}
	}
	return best
}

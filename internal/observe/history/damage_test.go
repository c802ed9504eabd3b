package history

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tend/internal/model/report"
	"tend/internal/testkit/testns"
)

type harm struct {
	do func(r *rig, segments []segment)
	// fault is what Verify says. atEnd is set if a writer notices it too.
	fault string
	atEnd bool
}

func editing(at int, change func([][]byte) [][]byte) func(*rig, []segment) {
	return func(r *rig, all []segment) { r.edit(all[(at+len(all))%len(all)], change) }
}

func harms() map[string]harm {
	alter := func(l [][]byte) [][]byte {
		l[3] = bytes.Replace(l[3], []byte("noted"), []byte("NOTED"), 1)
		return l
	}
	return map[string]harm{
		"an edit":           {editing(0, alter), "line 4: event 3 has been altered", false},
		"an edit at last":   {editing(-1, alter), "has been altered", true},
		"a removed line":    {editing(0, func(l [][]byte) [][]byte { return slices.Delete(l, 5, 7) }), "events 5 to 6 are missing", false},
		"swapped lines":     {editing(0, func(l [][]byte) [][]byte { l[2], l[3] = l[3], l[2]; return l }), "event 2 is out of place", false},
		"a doubled line":    {editing(1, func(l [][]byte) [][]byte { return slices.Insert(l, 2, l[2]) }), "is out of place", false},
		"a shorter segment": {editing(1, func(l [][]byte) [][]byte { return l[:4] }), "are missing before 0", false},
		"a cut end":         {editing(-1, func(l [][]byte) [][]byte { return l[:len(l)-1] }), "event 200 is missing at the end", true},
		"half a last line":  {editing(-1, func(l [][]byte) [][]byte { l[len(l)-1] = l[len(l)-1][:30]; return l }), "event 200 is missing at the end", true},
		"added rubbish":     {editing(-1, func(l [][]byte) [][]byte { return append(l, []byte("rubbish\n")) }), "it is no event", true},
		"all rubbish":       {editing(-1, func([][]byte) [][]byte { return [][]byte{{1, 0, 2}} }), "the header has been altered", true},
		"an emptied file":   {editing(-1, func([][]byte) [][]byte { return nil }), "is empty", true},
		"no oldest segment": {func(r *rig, s []segment) { r.must(s[0].remove()) }, "at the start", false},
		"no middle segment": {func(r *rig, s []segment) { r.must(s[1].remove()) }, "are missing before 0", false},
		"no newest segment": {func(r *rig, s []segment) { r.must(s[len(s)-1].remove()) }, "to 200 are missing at the end", true},
		"no folder":         {func(r *rig, s []segment) { r.must(os.RemoveAll(s[0].folder)) }, "events 1 to 200 are missing", true},
		"a forged index": {func(_ *rig, s []segment) {
			x := storedIndex(s[0], &bytes.Buffer{})
			x.entries = x.entries[entrySize:]
			x.save(s[0])
		}, "may hide events", false},
		"a forged last event": {editing(-1, func(l [][]byte) [][]byte {
			var line bytes.Buffer
			_, _ = appendLine(&line, hashOf(l[len(l)-2]), &Event{Seq: 200, Outcome: report.Kept})
			return append(l[:len(l)-1], line.Bytes())
		}), "the chain has been made anew", true},
	}
}

func TestHarmIsShownAndOutlived(t *testing.T) {
	t.Parallel()
	for name, harm := range harms() {
		for _, when := range []string{"while closed", "while open"} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, smallStore)
				r.add(200)
				if r.expectIntact(); when == "while closed" {
					r.close()
				} else {
					r.awaitTick()
				}
				harm.do(r, r.segments())
				if r.expectIn(r.faults(), harm.fault); r.store == nil {
					r.open()
				}
				r.expectToGoOn(harm.atEnd)
			})
		}
	}
}

// awaitTick makes sure that an edit changes a file's time.
func (r *rig) awaitTick() {
	r.await("a tick", func() bool {
		r.must(os.WriteFile(r.path("tick"), []byte("tick"), fileMode))
		tick, _ := os.Stat(r.path("tick"))
		mark, _ := os.Stat(r.path(markName))
		return tick.ModTime().After(mark.ModTime())
	})
}

func (r *rig) expectToGoOn(notices bool) {
	r.store.Append(repair("/later"), nil)
	r.settle()
	if noticed := strings.Contains(r.warnings(), "damaged"); noticed != notices || len(r.notes(actionDamaged)) > 0 != notices {
		r.Errorf("it warns: %q", r.warnings())
	}
	if later := r.events(Query{Name: "/later"}); len(later) != 1 || later[0].Seq <= 200 {
		r.Errorf("the next event is %+v", later)
	}
	if seqs := seqsOf(r.events(Query{})); !slices.IsSorted(seqs) || len(slices.Compact(slices.Clone(seqs))) != len(seqs) {
		r.Errorf("the seqs are %v", seqs)
	}
	damages := len(r.notes(actionDamaged))
	if r.open().add(1); r.faults() == "" || len(r.notes(actionDamaged)) != damages {
		r.Errorf("after another start, the faults are %q and the notes %+v", r.faults(), r.notes(actionDamaged))
	}
}

func TestALostMarkIsDamage(t *testing.T) {
	t.Parallel()
	r := newRig(t, Retention{})
	r.add(3)
	r.close()
	r.must(os.Remove(r.path(markName)))
	r.expectIn(r.faults(), "the end cannot be checked")
	r.open().add(1)
	r.expectIn(r.faults(), "tells of damage: sequence.json was missing")
}

func TestReadingDamageWarnsOfIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallStore)
	r.add(200)
	r.edit(r.segments()[0], func(l [][]byte) [][]byte { l[5] = []byte("rubbish\n"); return l })
	if got := len(r.events(Query{})); got != 199 {
		t.Errorf("%d events are left", got)
	}
	r.expectIn(r.warnings(), "00000000000000000001.jsonl is not as it was written")
}

func TestAnUnreadableSegmentIsGotOver(t *testing.T) {
	t.Parallel()
	if !testns.Unprivileged(t) {
		return
	}
	r := newRig(t, Retention{})
	r.add(3)
	r.close()
	r.must(os.Chmod(r.segments()[0].path(), 0))
	r.open().add(1)
	if events := r.events(Query{}); len(events) != 2 || events[0].Action != actionDamaged {
		t.Errorf("%+v", events)
	}
	r.expectIn(r.faults(), "permission denied")
}

func TestATornWriteIsNoTampering(t *testing.T) {
	t.Parallel()
	for _, torn := range []string{`{"seq":4,"ti`, "\x00\x00\x00\x00\"}\n{\"seq\":5}\n"} {
		r := newRig(t, Retention{})
		r.add(3)
		left, err := os.ReadFile(r.path(markName))
		r.must(err)
		r.close()
		r.must(os.WriteFile(r.path(markName), left, fileMode))
		r.edit(r.segments()[0], func(l [][]byte) [][]byte { return append(l, []byte(torn)) })
		r.expectIntact()
		r.open().add(1)
		r.expectIntact()
		if r.newest().Seq != 5 || len(r.notes(actionCrashed)) != 1 || r.warnings() != "" {
			t.Errorf("%+v; %s", r.events(Query{}), r.warnings())
		}
	}
}

func TestANewerFormatIsLeftUntouched(t *testing.T) {
	t.Parallel()
	for _, name := range []string{markName, folderName + "/00000000000000000001.jsonl"} {
		r, newer := newRig(t, Retention{}), []byte(`{"format":2}`+"\n")
		r.add(1)
		r.close()
		r.must(os.WriteFile(r.path(name), newer, fileMode))
		r.open().add(1)
		r.expectIn(r.warnings(), "a newer version of tend")
		if _, err := r.store.Events(t.Context(), Query{}); !errors.Is(err, errNewerFormat) {
			t.Errorf("reading gives %v", err)
		}
		r.close()
		if text, _ := os.ReadFile(r.path(name)); !bytes.Equal(text, newer) || len(r.segments()) != 1 {
			t.Errorf("%s has become %q", name, text)
		}
	}
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if !testns.Mount(t) {
		return
	}
	r := newRig(t, Retention{})
	r.close()
	r.must(syscall.Mount("tmpfs", r.config.StateDir, "tmpfs", 0, "size=256k"))
	defer func() {
		r.close()
		r.must(syscall.Unmount(r.config.StateDir, 0))
	}()
	fill := func() {
		if err := os.WriteFile(r.path("filler"), make([]byte, 1<<20), fileMode); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
	}
	r.open().add(3)
	fill()
	r.add(100)
	r.expectIn(r.warnings(), "no space left on device")
	if r.expectIntact(); r.newest().Seq != 3 {
		t.Errorf("event %d is given, though it is not on disk", r.newest().Seq)
	}
	r.must(os.Remove(r.path("filler")))
	r.await("the store to heal by itself", func() bool { return r.warnings() == "" })
	if r.newest().Seq != 103 {
		t.Errorf("the newest is %d", r.newest().Seq)
	}

	fill()
	r.add(100)
	r.close()
	r.must(os.Remove(r.path("filler")))
	if lost := r.open().notes(actionLost); len(lost) != 1 || lost[0].Count != 100 {
		t.Errorf("lost: %+v", lost)
	}
	r.expectIntact()
}

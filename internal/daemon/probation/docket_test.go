package probation

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"tend/internal/model/deploy"
	"tend/internal/model/report"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

func TestADocketGetsOverALineThatWasCutShort(t *testing.T) {
	d := docketIn(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(more string) {
		text, err := os.ReadFile(string(d))
		must(err)
		must(os.WriteFile(string(d), append(text, more...), 0o600))
	}
	must(d.open(docketHead{Run: 2}))
	for want := range 3 {
		write(`[{"kind":"fi`)
		head, effects, err := d.reopen(2)
		if err != nil || head == nil || len(effects) != want {
			t.Fatalf("want %d effects, got %v, %v, %v", want, head, effects, err)
		}
		must(d.add([]deploy.Effect{{Irreversible: true}}))
	}
	if head, _, err := d.reopen(3); head != nil || err != nil {
		t.Errorf("another run has got %v, %v", head, err)
	}
	write("[nonsense\n")
	if _, _, err := d.reopen(2); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
}

func TestADocketOutlastsAFullDiskAndThenAReadOnlyOne(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	disk := scarcity.Disk(t, t.TempDir(), "size=1m")
	d := docketIn(disk)
	expect := func(want int, before error) {
		t.Helper()
		if head, effects, err := d.reopen(2); before != nil || err != nil || head == nil || len(effects) != want {
			t.Fatalf("want %d effects after %v, got %v, %d, %v", want, before, head, len(effects), err)
		}
	}
	expect(0, d.open(docketHead{Run: 2}))
	// Its start fits in the file's last block.
	long := []deploy.Effect{{Resource: report.Resource{Error: strings.Repeat("x", os.Getpagesize())}}}
	free := scarcity.Fill(t, disk)
	if err := d.add(long); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v", err)
	}
	end := scarcity.ReadOnly(t, disk)
	expect(0, nil)
	end()
	free()
	expect(1, d.add(long))
}

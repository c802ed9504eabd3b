package probation

import (
	"os"
	"strings"
	"testing"

	"tend/internal/model/deploy"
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

package inventory

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/internal/model/value"
)

func TestConditions(t *testing.T) {
	facts := Facts{
		"os.family": {"debian"}, "os.version": {"3.10"}, "kernel.release": {"6.12.9-1-amd64"}, "memory": {"8589934592"},
		"addresses": {"192.0.2.1", "2001:db8::1"}, "labels.note": {"a=b, c"}, "facts.load": {"0.25"}, "facts.word": {"many"},
	}
	for want, conditions := range map[bool][]string{
		true: {
			"os.family=debian", "host.os.family == debian", "os.family=d?b*", "os.family!=redhat", "os.family~^(deb|red)", "os.family!~hat",
			"memory>8e9", "memory.total>=8GiB", "memory<9GB", "os.version>3.9", "kernel.release<6.100", "facts.load<0.3",
			"addresses=2001:*", "labels.note=a=b, c", "os", "!labels.zone", "labels.zone!=a",
		},
		false: {
			"os.family=deb", "os.family=debia.", "os.family!=deb*", "memory>8GiB", "os.version<=3.9", "addresses!=192.0.2.1",
			"labels.zone", "labels.no", "labels.zone=*", "!os", "cpus<4", "facts.word>1", "facts.word<1",
		},
	} {
		for _, text := range conditions {
			if c, err := ParseCondition(text); err != nil || c.Holds(facts) != want {
				t.Errorf("%s: want %v, and no error: %v", text, want, err)
			}
		}
	}
	for text, words := range map[string]string{
		"": "no fact", "=x": "no fact", "os.famly=x": "os.family", "zone=a": "labels.KEY", "os.id~(": "missing closing",
		"memory>lots": "expected a number", "memory>8G": "8GiB", "cpus>": "expected a number", "cpus!4": "expected one of",
		"name=" + strings.Repeat("x", 2000): "at most",
	} {
		if _, err := ParseCondition(text); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%.20q gives %v, want %q", text, err, words)
		}
	}
}

func TestFactsAreFlat(t *testing.T) {
	disk := func(name string) value.Value {
		return value.Record(value.Field("name", value.Str(name)), value.Field("label", value.Null()))
	}
	facts := Facts{}
	facts.Add("facts", value.Map(value.Field("disks", value.List(disk("sda"), disk("sdb"))), value.Field("disks2", value.Int(2))))
	name, err := ParseName("host.facts.disks")
	if diff := cmp.Diff(map[string]string{"host.facts.disks.name": "sda,sdb"}, facts.Show([]Name{name})); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for posted := range Posted() {
		if name, err := ParseName(posted); err != nil || name.Origin != Store {
			t.Errorf("%s is posted, but is looked for in %v: %v", posted, name.Origin, err)
		}
	}
}

package app

import (
	"slices"
	"testing"

	"tend/internal/model/confine"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
)

func TestWhatCollectorsAcceptFitsTheKinds(t *testing.T) {
	set, err := schema.NewSet(kinds(&fleet.Link{})...)
	if err != nil {
		t.Fatal(err)
	}
	for name, rule := range confine.Rules() {
		kind := set.Kind(name)
		if kind == nil || rule.Target != "" && kind.Field(rule.Target) == nil {
			t.Fatalf("the rule for %s names no kind, or no field of it as the target", name)
		}
		for _, harmless := range rule.Harmless {
			if field := kind.Field(harmless); field == nil || field.Path || field.Source || harmless == rule.Target {
				t.Errorf("%s.%s is no field, or leads to another place", name, harmless)
			}
		}
	}
	for _, kind := range set.Kinds() {
		for _, field := range kind.Fields {
			if field.Path && field.Required && confine.Rules()[kind.Name].Target != field.Name {
				t.Errorf("a collector need not fix %s.%s", kind.Name, field.Name)
			}
			if kind.Name != "export" && kind.Name != "share" && slices.Contains([]string{"tagged", "labels", "allow", "grace", "forever", "body"}, field.Name) {
				t.Errorf("%s.%s has the name of a field of export or collect", kind.Name, field.Name)
			}
		}
	}
}

// Nothing else tells when a spec stops fitting one of these optional interfaces.
func TestTheNetworkKindsLingerAndShareAFeed(t *testing.T) {
	set, err := schema.NewSet(kinds(&fleet.Link{})...)
	if err != nil {
		t.Fatal(err)
	}
	if !set.Kind("address").Lingers || set.Kind("interface").Feed == nil {
		t.Error("an address must linger, and an interface give the feed of the kernel's mirror")
	}
}

package service

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/model/core"
	"tend/resource"
)

func TestBadDeclarationsAreRefused(t *testing.T) {
	for _, c := range []struct {
		name   string
		fields conformance.Fields
		want   string
	}{
		{"two\nlines", nil, "made of letters"},
		{"app\n", nil, "made of letters"},
		{"../app", nil, "made of letters"},
		{"app*", nil, "made of letters"},
		{strings.Repeat("a", 250), nil, "at most 255"},
		{"getty@", nil, "a template is not a unit"},
		{"app", conformance.Fields{"state": "running", "masked": true}, "cannot be started"},
		{"app", conformance.Fields{"enabled": true, "masked": true}, "cannot be started"},
		{"app", conformance.Fields{"state": "absent", "enabled": true}, "contradicts"},
	} {
		if err := conformance.Faults(t, Kinds()[0], c.name, c.fields); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %v: got %v, want %q", c.name, c.fields, err, c.want)
		}
	}
}

func TestRelationsFollowFromTheName(t *testing.T) {
	for _, c := range []struct {
		name, unit string
		need       resource.Claim
	}{
		{"nginx", "nginx.service", resource.Claim{Class: "pkg", Name: "nginx"}},
		{"nginx.service", "nginx.service", core.Entries("/etc/systemd/system/nginx.service.d")},
		{"php8.2-fpm", "php8.2-fpm.service", resource.Claim{Class: "pkg", Name: "php8.2-fpm"}},
		{"getty@tty2", "getty@tty2.service", resource.Path("/lib/systemd/system/getty@.service")},
		{"backup.timer", "backup.timer", resource.Path("/etc/systemd/system/backup.service")},
		{`srv-a\x2db.mount`, `srv-a\x2db.mount`, resource.Path(`/etc/systemd/system/srv-a\x2db.mount`)},
	} {
		relations := conformance.Declare(t, Kinds()[0], c.name, nil).Spec().(resource.Related).Relations()
		if relations.Owns[0].Name != c.unit || !slices.Contains(relations.Follows, c.need) {
			t.Errorf("%s should own %s and need %v, but has %+v", c.name, c.unit, c.need, relations)
		}
	}
}

func TestWithoutSystemdTheErrorSaysSo(t *testing.T) {
	s := &spec{Name: "app", State: "running", systemd: newSystemd(t.TempDir())}
	if _, err := s.Check(t.Context(), &resource.Env{}); !errors.Is(err, errNoSystemd) {
		t.Errorf("got %v", err)
	}
}

func TestUndoRefusesARecordFromALaterRelease(t *testing.T) {
	_, err := (&spec{Name: "app"}).Undo(t.Context(), &resource.Env{}, resource.Prior(`{"version": 2}`))
	if err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

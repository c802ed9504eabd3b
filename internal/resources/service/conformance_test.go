//go:build system

package service

import (
	"crypto/rand"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/internal/host/watch"
	"tend/internal/testkit/testhost"
	"tend/resource"
)

func systemctl(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command("systemctl", args...).CombinedOutput(); err != nil {
		t.Fatalf("systemctl %v: %v\n%s", args, err, output)
	}
}

func freshUnit(t *testing.T) string {
	t.Helper()
	name := rand.Text() + ".service"
	const text = "[Service]\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
	if err := os.WriteFile("/lib/systemd/system/"+name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

// subject is a fresh unit. Each drift is a verb of systemctl.
func subject(t *testing.T, fields conformance.Fields, want string, drifts ...string) conformance.Subject {
	s := conformance.Subject{Name: freshUnit(t), Fields: fields, Want: want}
	s.Observe = func() string {
		// Both exit with a code other than 0 to say no.
		active, _ := exec.Command("systemctl", "is-active", s.Name).Output()
		enabled, _ := exec.Command("systemctl", "is-enabled", s.Name).Output()
		return strings.Join(strings.Fields(string(active)+string(enabled)), " ")
	}
	for _, drift := range drifts {
		s.Drifts = append(s.Drifts, conformance.Drift{Name: drift, Do: func() { systemctl(t, append(strings.Fields(drift), s.Name)...) }})
	}
	return s
}

func TestConformance(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	conformance.Run(t, Kinds()[0],
		conformance.Case{Name: "running", Setup: func(t *testing.T) conformance.Subject {
			fields := conformance.Fields{"state": "running", "enabled": true, "settle": time.Duration(0)}
			return subject(t, fields, "active enabled", "stop", "kill", "disable --no-reload", "mask --no-reload")
		}},
		conformance.Case{Name: "absent", Setup: func(t *testing.T) conformance.Subject {
			s := subject(t, conformance.Fields{"state": "absent"}, "inactive disabled", "start", "enable", "enable --runtime")
			systemctl(t, "enable", "--now", s.Name)
			return s
		}},
		conformance.Case{Name: "masked", Setup: func(t *testing.T) conformance.Subject {
			s := subject(t, conformance.Fields{"state": "stopped", "masked": true}, "inactive masked", "unmask")
			systemctl(t, "start", s.Name)
			return s
		}},
	)
}

// systemd loads a stopped unit when it is asked about, and drops it again. If that were an event, a daemon would never rest.
func TestCheckingIsNoEvent(t *testing.T) {
	if !testhost.Inside(t) {
		return
	}
	for _, name := range []string{freshUnit(t), "no-such-unit"} {
		r := conformance.Declare(t, Kinds()[0], name, conformance.Fields{"state": "stopped"})
		hub := watch.New(slog.New(slog.DiscardHandler))
		var events atomic.Int32
		hub.Subscribe(r.Spec().(resource.Watched).Watches(), func() { events.Add(1) })
		// Signals and answers share a connection, so each check follows the signals of the one before.
		for range 5 {
			r.MustConverge()
		}
		hub.Close()
		if n := events.Load(); n > 0 {
			t.Errorf("checking %s caused %d events", name, n)
		}
	}
}

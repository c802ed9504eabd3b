package probe

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/conformance"
	"tend/resource"
)

type fields = conformance.Fields

func site(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/down":
		w.WriteHeader(http.StatusServiceUnavailable)
	case "/moved":
		http.Redirect(w, r, "/down", http.StatusFound)
	case "/hangs":
		<-r.Context().Done()
	default:
		fmt.Fprintf(w, "ok for %s with %s", r.Host, r.Header.Get("X-Token"))
	}
}

// expect tries a probe once. It must pass if failure is empty, and otherwise fail with those words.
func expect(t *testing.T, f fields, failure string) {
	t.Helper()
	r := conformance.Declare(t, Kinds()[0], "it", f)
	r.Env.Daemon = true
	changes, err := r.Converge()
	if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
		t.Errorf("%v: got %v, want %q", f, err, failure)
	}
	if len(changes) > 0 || r.Outputs != (outputs{Healthy: failure == ""}) {
		t.Errorf("%v: the changes are %v, and the outputs %v", f, changes, r.Outputs)
	}
}

func TestConformance(t *testing.T) {
	conformance.Run(t, Kinds()[0], conformance.Case{Name: "a command", Setup: func(t *testing.T) conformance.Subject {
		mood := filepath.Join(t.TempDir(), "mood")
		set := func(text string) {
			if err := os.WriteFile(mood, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		set("well")
		return conformance.Subject{
			Name: "it", Fields: fields{"run": []string{"cat", mood}, "match": "^well"}, Want: "{Healthy:true}",
			Observe: func() string {
				text, _ := os.ReadFile(mood)
				return string(text)
			},
			Drifts: []conformance.Drift{
				{Name: "it falls ill", Do: func() { set("ill") }, Want: "{Healthy:false}", Fails: true, Silent: true},
				{Name: "it recovers", Do: func() { set("well") }, Want: "{Healthy:true}", Silent: true},
			},
		}
	}})
}

func TestOnlyFailuresInARowCount(t *testing.T) {
	var status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer server.Close()
	r := conformance.Declare(t, Kinds()[0], "it", fields{"http": server.URL, "failure_threshold": 3})
	r.Env.Daemon = true
	const answers, health = "-+--+----+-", "-++++++--++"
	for i, answer := range answers {
		status.Store(map[rune]int32{'+': http.StatusOK, '-': http.StatusBadGateway}[answer])
		_, err := r.Converge()
		if want := health[i] == '+'; (err == nil) != want || r.Outputs != (outputs{Healthy: want}) {
			t.Errorf("after %s: got %v, %v", answers[:i+1], r.Outputs, err)
		}
	}
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(site))
	defer server.Close()
	expect(t, fields{"http": server.URL, "match": "^ok"}, "")
	expect(t, fields{"http": server.URL, "match": "^fine"}, `the body does not match "^fine"`)
	expect(t, fields{"http": server.URL, "headers": fields{"host": "shop.test", "X-Token": "t"}, "match": "shop.test with t$"}, "")
	expect(t, fields{"http": server.URL + "/down"}, "/down: the status is 503 Service Unavailable")
	expect(t, fields{"http": server.URL + "/down", "status": 503}, "")
	expect(t, fields{"http": server.URL + "/moved"}, "")
	expect(t, fields{"http": server.URL + "/moved", "status": 200}, "302")
	expect(t, fields{"http": server.URL + "/hangs", "attempt_timeout": 50 * time.Millisecond}, "no answer within 50ms")
	expect(t, fields{"http": conformance.Secret(server.URL + "/down?key=hunter2")}, "503")
	expect(t, fields{"http": strings.Replace(server.URL, "//", "//ada:hunter2@", 1) + "/down?key=hunter2"}, "GET "+server.URL+"/down: the status")
}

func TestHTTPSChecksTheCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(site))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca, junk := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "junk.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := errors.Join(os.WriteFile(ca, certificate, 0o600), os.WriteFile(junk, []byte("junk"), 0o600)); err != nil {
		t.Fatal(err)
	}
	expect(t, fields{"http": server.URL, "ca_file": ca}, "")
	expect(t, fields{"http": server.URL}, "certificate")
	expect(t, fields{"http": server.URL, "ca_file": ca, "headers": fields{"Host": "other.test"}}, "not other.test")
	expect(t, fields{"http": server.URL, "ca_file": junk}, "holds no PEM certificate")
}

func TestTCP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(site))
	address := server.Listener.Addr().String()
	expect(t, fields{"tcp": address}, "")
	server.Close()
	expect(t, fields{"tcp": address}, "connection refused")
}

func TestCommand(t *testing.T) {
	expect(t, fields{"run": "echo $MOOD", "env": fields{"MOOD": "well"}, "match": "well"}, "")
	expect(t, fields{"run": "echo unwell", "match": "^well"}, "its output does not match")
	expect(t, fields{"run": "echo no leader >&2; exit 2"}, "exit code 2: no leader")
	expect(t, fields{"run": "echo $KEY; exit 2", "env": fields{"KEY": conformance.Secret("hunter2")}}, "exit code 2")
	expect(t, fields{"run": []string{"sleep", "1000"}, "attempt_timeout": 50 * time.Millisecond}, "no answer within 50ms")
}

func TestOnlyApplyWaits(t *testing.T) {
	var tries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) < 5 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()
	r := conformance.Declare(t, Kinds()[0], "it", fields{"http": server.URL})
	if _, err := r.Plan(); !errors.Is(err, resource.ErrMissing) || tries.Load() != 1 {
		t.Errorf("a plan gave %v after %d tries", err, tries.Load())
	}
	if expect(t, fields{"http": server.URL}, "502"); tries.Load() != 2 {
		t.Errorf("a daemon made %d tries", tries.Load()-1)
	}
	if r.MustConverge(); tries.Load() != 5 || r.Outputs != (outputs{Healthy: true}) {
		t.Errorf("an apply gave %v after %d tries in all", r.Outputs, tries.Load())
	}
}

func TestApplyGivesUpWithTheLastRealFailure(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	var tries atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 3 {
			giveUp()
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer server.Close()
	r := conformance.Declare(t, Kinds()[0], "it", fields{"http": server.URL})
	plan, err := r.Spec().Check(ctx, &r.Env)
	if err == nil || !strings.Contains(err.Error(), "502") || plan.Outputs != (outputs{}) {
		t.Errorf("got %v, %v", plan.Outputs, err)
	}
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	const url = "http://localhost/"
	for want, f := range map[string]fields{
		"needs one of":     {},
		"only one of":      {"http": url, "run": "true"},
		"must be a URL":    {"http": "localhost:80"},
		"a host and a":     {"tcp": "localhost"},
		"from 100":         {"http": url, "status": 42},
		"one line":         {"http": url, "headers": fields{"A": "b\r\nC: d"}},
		"regular":          {"http": url, "match": "("},
		"at least 10ms":    {"http": url, "interval": time.Duration(0)},
		"be at least 1":    {"http": url, "failure_threshold": 0},
		"is only for http": {"run": "true", "status": 200},
		"is only for run":  {"http": url, "user": "ada"},
	} {
		if err := conformance.Faults(t, Kinds()[0], "it", f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", f, err, want)
		}
	}
}

// Package feedtest has local receivers for the feeds. Each holds to its protocol's documented limits and errors.
package feedtest

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"tend/internal/observe/history"
)

const patience = time.Minute

// Event is what a feed sends.
type Event struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	history.Event
	Omitted string `json:"omitted"`
}

// Await polls until a condition holds.
func Await(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// WriteFile gives the path of a new file with this text.
func WriteFile(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// Interceptor may answer a request in a receiver's place, and says whether it has.
type Interceptor func(w http.ResponseWriter, r *http.Request, body []byte) (answered bool)

// Receiver is what the HTTP receivers share.
type Receiver struct {
	URL string
	// CAFile is set for one that speaks TLS.
	CAFile string

	tb          testing.TB
	mu          sync.Mutex
	interceptor Interceptor
	bodies      [][]byte
	events      []Event
}

// start has serve called with the lock held.
func (s *Receiver) start(tb testing.TB, useTLS bool, serve func(http.ResponseWriter, *http.Request, []byte)) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		s.mu.Lock()
		intercept := s.interceptor
		s.bodies = append(s.bodies, body)
		if s.mu.Unlock(); err != nil || intercept != nil && intercept(w, r, body) {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		serve(w, r, body)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if useTLS {
		server.StartTLS()
		s.CAFile = WriteFile(tb, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	} else {
		server.Start()
	}
	tb.Cleanup(server.Close)
	s.tb, s.URL = tb, server.URL
}

// Intercept sets what sees each request first, or with nil, removes it.
func (s *Receiver) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.interceptor = intercept
}

// Down has every connection cut with no answer, until Up.
func (s *Receiver) Down() {
	s.Intercept(func(http.ResponseWriter, *http.Request, []byte) bool { panic(http.ErrAbortHandler) })
}

// Up ends Down.
func (s *Receiver) Up() { s.Intercept(nil) }

// Requests counts those that have come, answered or not.
func (s *Receiver) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.bodies)
}

// Traffic gives the bodies of all requests.
func (s *Receiver) Traffic() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Join(s.bodies, []byte("\n"))
}

// Events gives those that the receiver has kept, in order.
func (s *Receiver) Events() []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

// AwaitEvent waits until the receiver has kept an event that matches.
func (s *Receiver) AwaitEvent(matches func(Event) bool) Event {
	s.tb.Helper()
	Await(s.tb, "an event at "+s.URL, func() bool { return slices.ContainsFunc(s.Events(), matches) })
	events := s.Events()
	return events[slices.IndexFunc(events, matches)]
}

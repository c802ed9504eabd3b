package api_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/daemon"
	"tend/internal/daemon/office"
	"tend/internal/lang"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/observe/history"
	"tend/internal/resources/fs"
)

// startAlone runs a lone node with a console.
func (v *voter) startAlone(console office.ConsoleOptions) (stop func()) {
	console.Listen = v.host + ":7402"
	stop = v.run("lone", daemon.Options{Console: console})
	v.connect()
	return stop
}

// run starts a daemon with an empty program. Its log is the file log in v.root.
func (v *voter) run(name string, options daemon.Options) (stop func()) {
	kinds, err := schema.NewSet(fs.Kinds()...)
	v.check(err)
	program := filepath.Join(v.TempDir(), "main.tend")
	v.check(os.WriteFile(program, nil, 0o600))
	log, err := os.Create(filepath.Join(v.root, "log"))
	v.check(err)
	options.Path, options.Jobs = program, 1
	options.Config = lang.Config{Kinds: kinds, Fleet: &fleet.Link{}, Name: name, StateDir: v.stateDir}
	options.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() {
		defer log.Close()
		ended <- daemon.Run(ctx, options, nil)
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		v.check(<-ended)
	})
	v.Cleanup(stop)
	v.local.Add(api.Door{URL: "http://tend", Transport: control.Client{StateDir: v.stateDir}.Transport()})
	v.await("the daemon", func() bool {
		_, err := control.Client{StateDir: v.stateDir}.Status(v.Context())
		return err == nil
	})
	return stop
}

// onBoth runs a test against a voter and against a lone node.
func onBoth(t *testing.T, test func(*voter)) {
	t.Parallel()
	t.Run("voter", func(t *testing.T) { test(startVoter(t)) })
	t.Run("lone", func(t *testing.T) {
		v := newVoter(t)
		v.startAlone(office.ConsoleOptions{})
		test(v)
	})
}

// browser keeps cookies, speaks HTTP/2, and checks certificates in the usual way.
type browser struct {
	*voter
	client  http.Client
	session api.Session
	// cookies are those of the last answer.
	cookies []*http.Cookie
}

func (v *voter) browser(otherCAs ...*x509.Certificate) *browser {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(must(v, api.GetSession, api.None{}).CA))
	for _, ca := range otherCAs {
		roots.AddCert(ca)
	}
	jar, err := cookiejar.New(nil)
	v.check(err)
	b := &browser{voter: v, client: http.Client{Jar: jar, Timeout: patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}}
	v.Cleanup(b.client.CloseIdleConnections)
	return b
}

// fetch sends what the console would, and then the headers, which are names and values in turn.
func (b *browser) fetch(line, body string, headers ...string) *http.Response {
	b.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(b.Context(), method, b.remote.URL+path, strings.NewReader(body))
	b.check(err)
	for header := range slices.Chunk(append([]string{"Origin", b.remote.URL, "Content-Type", "application/json", "X-CSRF-Token", b.session.CSRF}, headers...), 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := b.client.Do(request)
	b.check(err)
	b.cookies = response.Cookies()
	return response
}

func (b *browser) gets(status int, text, line, body string, headers ...string) []byte {
	b.Helper()
	response := b.fetch(line, body, headers...)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if b.check(err); response.StatusCode != status || !strings.Contains(string(answer), text) {
		b.Fatalf("%s: %d %s, want %d with %q", line, response.StatusCode, answer, status, text)
	}
	return answer
}

func (b *browser) signIn(method, body string) *browser {
	b.Helper()
	b.check(json.Unmarshal(b.gets(200, "csrf", "POST /v1/signin/"+method, body), &b.session))
	return b
}

func (b *browser) with(token string) *browser {
	b.Helper()
	return b.signIn("token", `{"token": "`+token+`"}`)
}

func (v *voter) awaitDecision(action, by, subject string) {
	v.Helper()
	v.await(action+" by "+by+" in the history", func() bool {
		page := must(v, api.NodeHistory, api.HistoryQuery{NodeRef: api.NodeRef{Node: api.Self}, Query: history.Query{Type: history.Decision}})
		return slices.ContainsFunc(page.Events, func(e history.Event) bool {
			return e.Action == action && e.By == by && strings.Contains(e.Subject, subject)
		})
	})
}

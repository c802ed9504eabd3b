package fetch

import (
	"crypto/sha512"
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

	"tend/internal/conformance"
	"tend/internal/model/value"
	"tend/resource"
)

type fields = conformance.Fields

func kindOf(t *testing.T, name string) resource.Kind { return conformance.Find(t, Kinds(), name) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func contentOf(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return "(none)"
	}
	return string(data)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%s\nbut want\n%s", got, want)
	}
}

// expectFailure converges, and expects an error with these words that has left the host alone.
func expectFailure(t *testing.T, r *conformance.Resource, words string) error {
	t.Helper()
	_, checkErr := r.Check()
	_, err := r.Converge()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error should say %q, but is %v", words, err)
	}
	if checkErr == nil && !errors.Is(err, resource.ErrUntouched) {
		t.Fatalf("the failure should have changed nothing: %v", err)
	}
	return err
}

type server struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func payload(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "payload") }

func TestDownloadConforms(t *testing.T) {
	subject := func(checksum, before string) func(*testing.T) conformance.Subject {
		return func(t *testing.T) conformance.Subject {
			path := filepath.Join(t.TempDir(), "sub", "file")
			if before != "" {
				write(t, path, before)
			}
			return conformance.Subject{
				Name: path, Fields: fields{"url": serve(t, payload).URL, "checksum": checksum, "mode": "0750"},
				Observe: func() string { return describeTree(filepath.Dir(path)) }, Want: "file 750 payload",
				Drifts: []conformance.Drift{
					{Name: "an edit of the same size", Do: func() { write(t, path, "PAYLOAD") }},
					{Name: "a chmod", Do: func() { must(t, os.Chmod(path, 0o777)) }},
					{Name: "a removal", Do: func() { must(t, os.RemoveAll(filepath.Dir(path))) }},
				},
			}
		}
	}
	conformance.Run(t, kindOf(t, "download"),
		conformance.Case{Name: "sha256", Setup: subject("sha256:"+digestOfText("payload"), "")},
		conformance.Case{Name: "sha512", Setup: subject(fmt.Sprintf("%X", sha512.Sum512([]byte("payload"))), "old")},
		conformance.Case{Name: "no checksum", Setup: subject("", "old")},
		conformance.Case{Name: "absent", Setup: func(t *testing.T) conformance.Subject {
			path := filepath.Join(t.TempDir(), "file")
			write(t, path, "old")
			return conformance.Subject{
				Name: path, Fields: fields{"state": "absent"}, Observe: func() string { return contentOf(path) }, Want: "(none)",
				Drifts: []conformance.Drift{{Name: "it returns", Do: func() { write(t, path, "again") }}},
			}
		}},
	)
}

func TestDownloadFetchesOnlyWhenItMust(t *testing.T) {
	s, path := serve(t, payload), filepath.Join(t.TempDir(), "file")
	r := conformance.Declare(t, kindOf(t, "download"), path, fields{"url": s.URL})
	expectRequests := func(want int64) {
		t.Helper()
		if got := s.requests.Load(); got != want {
			t.Fatalf("there were %d requests, not %d", got, want)
		}
	}
	_, err := r.Plan()
	must(t, err)
	expectRequests(0)
	r.MustConverge()
	r.Redeclare(fields{"url": s.URL, "mode": "0600"})
	r.MustConverge()
	expectRequests(1)
	r.Redeclare(fields{"url": s.URL + "/other"})
	r.MustConverge()
	r.Redeclare(fields{"url": s.URL, "checksum": digestOfText("payload")})
	r.MustConverge()
	expectRequests(2)
}

func TestDownloadFailureKeepsTheFile(t *testing.T) {
	cutShort := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		payload(w, r)
	}
	circle := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }
	for words, c := range map[string]struct {
		handler  http.HandlerFunc
		requests int64
	}{
		"its checksum is " + digestOfText("payload"): {payload, 1},
		"404 Not Found":           {http.NotFound, 1},
		"unexpected EOF":          {cutShort, 2},
		"redirected more than 10": {circle, 11},
	} {
		s, folder := serve(t, c.handler), t.TempDir()
		write(t, folder+"/file", "old")
		address := strings.Replace(s.URL, "//", "//ada:hunter2@", 1) + "/?token=hunter2"
		r := conformance.Declare(t, kindOf(t, "download"), folder+"/file", fields{"url": address, "checksum": digestOfText("other"), "retries": 1})
		plan, _ := r.Plan()
		if shown := expectFailure(t, r, words).Error() + r.Log() + conformance.Summary(plan.Changes); strings.Contains(shown, "hunter2") {
			t.Errorf("credentials show in %s", shown)
		}
		if got := s.requests.Load(); got != c.requests {
			t.Errorf("%s: there were %d requests, not %d", words, got, c.requests)
		}
		expect(t, describeTree(folder), "file 644 old")
	}
}

func TestDownloadRetriesFromTheStart(t *testing.T) {
	var s *server
	s = serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch s.requests.Load() {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "a long beginning")
		default:
			payload(w, r)
		}
	})
	path := filepath.Join(t.TempDir(), "file")
	conformance.Declare(t, kindOf(t, "download"), path, fields{"url": s.URL}).MustConverge()
	expect(t, contentOf(path), "payload")
}

func TestDownloadKeepsCredentialsFromOtherServers(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s", user, r.Header.Get("X-Token"), r.Referer())
	}
	other := serve(t, echo)
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/near": "/echo", "/far": other.URL}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		} else {
			echo(w, r)
		}
	})
	for start, want := range map[string]string{"/near": "ada|sesame|", "/far": "||"} {
		path := filepath.Join(t.TempDir(), "file")
		conformance.Declare(t, kindOf(t, "download"), path, fields{
			"url": strings.Replace(own.URL, "//", "//ada:pw@", 1) + start, "headers": mapOf("X-Token", conformance.Secret("sesame")),
		}).MustConverge()
		expect(t, contentOf(path), want)
	}
}

func TestDownloadThroughAProxy(t *testing.T) {
	origin := serve(t, payload)
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) })
	path := filepath.Join(t.TempDir(), "file")
	conformance.Declare(t, kindOf(t, "download"), path, fields{"url": origin.URL + "/a", "proxy": proxy.URL}).MustConverge()
	expect(t, contentOf(path), origin.URL+"/a")
}

func TestDownloadOverTLS(t *testing.T) {
	plain := serve(t, payload)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/plain" {
			http.Redirect(w, r, plain.URL, http.StatusFound)
		}
		payload(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	folder := t.TempDir()
	write(t, folder+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	r := conformance.Declare(t, kindOf(t, "download"), folder+"/file", fields{"url": s.URL})
	_ = expectFailure(t, r, "unknown authority")
	r.Redeclare(fields{"url": s.URL + "/plain", "ca_file": folder + "/ca.pem"})
	_ = expectFailure(t, r, "from https to plain http")
	r.Redeclare(fields{"url": s.URL, "ca_file": folder + "/ca.pem"})
	r.MustConverge()
	expect(t, contentOf(folder+"/file"), "payload")
}

func TestFaultsAreFoundWithoutAHost(t *testing.T) {
	const address = "https://example.com/x"
	for _, c := range []struct {
		kind, name string
		fields     fields
		words      string
	}{
		{"download", "/x", fields{}, "url: must be set"},
		{"download", "/x", fields{"url": "ftp://example.com/x"}, "url:"},
		{"download", "/x", fields{"url": address, "checksum": "sha512:" + digestOfText("")}, "checksum:"},
		{"download", "/x", fields{"url": address, "headers": mapOf("A", conformance.Secret("b\r\nC: d"))}, "headers:"},
		{"download", "/x", fields{"url": address, "proxy": "proxy"}, "proxy:"},
		{"archive", "label", fields{"source": "/a.tar"}, "dest:"},
		{"archive", "/x", fields{}, "source:"},
		{"archive", "/x", fields{"source": "/a.tar", "strip": -1}, "strip:"},
		{"git", "/x", fields{"url": "--upload-pack=a:b"}, "url:"},
		{"git", "/x", fields{"url": address, "ref": "-f"}, "ref:"},
		{"git", "/x", fields{"url": address, "ref": "a\nb"}, "ref:"},
	} {
		if err := conformance.Faults(t, kindOf(t, c.kind), c.name, c.fields); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s %v should be refused with %q, but gave %v", c.kind, c.fields, c.words, err)
		}
	}
}

func mapOf(key string, item value.Value) value.Value { return value.Map(value.Field(key, item)) }

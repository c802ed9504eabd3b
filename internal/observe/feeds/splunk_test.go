package feeds

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/host/durable"
	"tend/internal/observe/feeds/feedtest"
)

func toSplunk(hec *feedtest.HEC) Options {
	route := direct()
	route.CA = hec.CAFile
	return Options{Splunk: SplunkOptions{URL: hec.URL, TokenFile: hec.TokenFile, Route: route}}
}

func TestSplunkBatchesFitTheCollector(t *testing.T) {
	for _, c := range []feedtest.HECOptions{{}, {Acks: true}, {MaxContentLength: 100_000}} {
		t.Run(fmt.Sprint(c.Acks, c.MaxContentLength), func(t *testing.T) {
			n, hec := newNode(t), feedtest.NewHEC(t, c)
			var names []string
			for i := range pageSize + 200 {
				names = append(names, fmt.Sprint(i))
				n.append(repair(names[i], strings.Repeat("+<é>\n", 200)))
			}
			options := toSplunk(hec)
			options.Splunk.URL, options.Backfill = hec.URL+"/services/collector/event", time.Hour
			n.start(options)()
			if n.expectNames(hec.Events(), names...); hec.Requests() > 100 || c.MaxContentLength == 0 && hec.Requests() > 9 || n.warned() != "" {
				t.Errorf("it took %d requests, with the warnings %q", hec.Requests(), n.warned())
			}
		})
	}
}

func TestSplunkSendsAgainWhatTheIndexerLost(t *testing.T) {
	n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{Acks: true, LostBatches: 2})
	n.timing.ack = 100 * time.Millisecond
	n.start(toSplunk(hec))
	n.repairs("a")
	hec.AwaitEvent(named("a"))
	if n.awaitCalm(); !strings.Contains(n.logged(), "has not acknowledged") {
		t.Error(n.logged())
	}
}

func TestSplunkNamesTheBadEventOfABatch(t *testing.T) {
	for _, acks := range []bool{false, true} {
		t.Run(fmt.Sprint(acks), func(t *testing.T) {
			n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{Acks: acks, Malformed: named("bad")})
			options := toSplunk(hec)
			options.Backfill = n.together("a", "b", "bad", "bad", "c")
			n.start(options)()
			n.expectNames(hec.Events(), "a", "b", "", "", "c")
			n.awaitWarning("lost 2 events; event 4 was refused, and only a stand-in was sent: HTTP 400 Bad Request: Invalid data format (code 6)")
		})
	}
}

func TestSplunkTokenIsRetriedAndReread(t *testing.T) {
	n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{})
	n.check(os.Remove(hec.TokenFile))
	n.start(toSplunk(hec))
	n.repairs("a", "b")
	n.awaitWarning("cannot read a credential from " + hec.TokenFile)
	n.check(durable.Write(hec.TokenFile, []byte("stale"), 0o600))
	n.awaitWarning("HTTP 403 Forbidden: Invalid token (code 4)")
	n.awaitFailures(2 * patience)
	n.check(durable.Write(hec.TokenFile, []byte(hec.Token), 0o600))
	hec.AwaitEvent(named("b"))
	n.awaitCalm()
	if n.expectNames(hec.Events(), "a", "b"); strings.Count(n.logged(), "\n") != 2 || !strings.Contains(n.logged(), "works again") {
		t.Error(n.logged())
	}
}

func TestSplunkFaultsOfItsOwnDropNothing(t *testing.T) {
	n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{})
	options := toSplunk(hec)
	options.Splunk.Index = "missing"
	stop := n.start(options)
	n.repairs("a", "b")
	n.awaitWarning("Incorrect index (code 7)")
	for _, c := range []struct {
		status        int
		body, warning string
	}{
		{http.StatusServiceUnavailable, `{"text":"Server is busy","code":9}`, "Server is busy (code 9)"},
		{http.StatusOK, `<html>Sign in</html>`, "not as an HTTP Event Collector does"},
	} {
		hec.Intercept(func(w http.ResponseWriter, _ *http.Request, _ []byte) bool {
			http.Error(w, c.body, c.status)
			return true
		})
		n.awaitWarning(c.warning)
	}
	stop()
	hec.Up()
	n.start(toSplunk(hec))()
	n.expectNames(hec.Events(), "a", "b")
}

func TestAPrivateCAThroughAProxy(t *testing.T) {
	n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{TLS: true})
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || "https://"+r.Host != hec.URL || r.Header.Get("Authorization") != "" {
			t.Errorf("the proxy got %s %s with %v", r.Method, r.Host, r.Header)
			return
		}
		server, err := net.Dial("tcp", r.Host)
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		tunnels.Add(1)
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, server)
		}()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)

	options := toSplunk(hec)
	options.Splunk.CA = ""
	stop := n.start(options)
	n.repairs("a")
	n.awaitWarning("certificate signed by unknown authority")
	stop()
	options.Splunk.CA, options.Splunk.Proxy = hec.CAFile, proxy.URL
	n.start(options)()
	if n.expectNames(hec.Events(), "a"); tunnels.Load() == 0 {
		t.Error("the proxy was not used")
	}
}

func TestAFeedWaitsForItsCA(t *testing.T) {
	n, hec := newNode(t), feedtest.NewHEC(t, feedtest.HECOptions{TLS: true})
	options := toSplunk(hec)
	options.Splunk.CA = filepath.Join(t.TempDir(), "ca.pem")
	n.start(options)
	n.repairs("a")
	n.awaitWarning("cannot read the CA")
	n.check(os.WriteFile(options.Splunk.CA, []byte("text"), 0o600))
	n.awaitWarning("holds no PEM certificate")
	n.check(os.Rename(hec.CAFile, options.Splunk.CA))
	hec.AwaitEvent(named("a"))
}

package feeds

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
)

func (n *node) get(path string, status int, texts ...string) string {
	n.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + n.exporter.listener.Addr().String() + path)
	n.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if n.check(err); response.StatusCode != status {
		n.Errorf("%s gives %s: %s", path, response.Status, body)
	}
	for _, text := range texts {
		if !strings.Contains(string(body), text) {
			n.Errorf("%s lacks %q", path, text)
		}
	}
	return string(body)
}

// withEveryMetric starts a node that is in a cluster, and has a feed that fails.
func withEveryMetric(t *testing.T) *node {
	n, hook := newNode(t), feedtest.NewWebhook(t)
	n.state = State{
		Summary: report.Summary{Kept: 7, Failed: 1, Unknown: 2}, Deployment: &report.Deployment{Environment: "a\"b\n\xff", Run: 3},
		Cluster: &fleet.Footing{Connected: true, Voters: 3, VotersAlive: 2},
	}
	hook.Down()
	options := toWebhook(hook)
	options.Metrics = "127.0.0.1:0"
	n.start(options)
	n.repairs("/etc/motd")
	n.CountRun("file", report.Repaired, time.Millisecond)
	n.awaitFailures(1)
	return n
}

func TestMetricsHaveBoundedLabels(t *testing.T) {
	n := withEveryMetric(t)
	for i := range 5000 {
		n.CountRun(fmt.Sprint("kind", i), report.Failed, 0)
	}
	text := n.get("/metrics", http.StatusOK,
		`tend_resources{outcome="unknown"} 2`, `tend_runs_total{outcome="unknown"} 0`,
		`tend_resources{outcome="kept"} 7`, `tend_runs_total{outcome="undone"} 0`, `tend_runs_total{outcome="failed"} 5000`,
		`tend_kind_runs_total{kind="file",outcome="repaired"} 1`, `tend_kind_runs_total{kind="other",outcome="failed"} 4501`,
		`tend_repair_duration_seconds_bucket{le="0.001"} 1`, `tend_feed_up{feed="webhook"} 0`, "tend_cluster_voters_alive 2", "process_resident_memory_bytes")
	if strings.Contains(text, "motd") {
		t.Error("a metric names a resource")
	}
}

func TestHealthAsksTheEngine(t *testing.T) {
	n := newNode(t)
	n.timing.engine = 10 * time.Millisecond
	n.start(Options{Metrics: "127.0.0.1:0"})
	n.get("/healthz", http.StatusOK)
	n.get("/readyz", http.StatusServiceUnavailable, "has not converged yet")
	n.change(func() { n.ready = true })
	n.get("/readyz", http.StatusOK)
	n.change(func() { n.stuck = true })
	n.get("/healthz", http.StatusServiceUnavailable, "the engine does not answer")
	n.get("/readyz", http.StatusServiceUnavailable)
	if text := n.get("/metrics", http.StatusOK, "tend_engine_up 0"); strings.Contains(text, "tend_resources") {
		t.Error("counts that are not known are given as 0")
	}
	n.get("/debug/pprof/", http.StatusNotFound)
}

func TestATakenPortIsWaitedFor(t *testing.T) {
	n := newNode(t)
	other, err := net.Listen("tcp", "127.0.0.1:0")
	n.check(err)
	n.start(Options{Metrics: other.Addr().String()})
	n.awaitWarning("address already in use")
	other.Close()
	n.awaitCalm()
}

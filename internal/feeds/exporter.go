package feeds

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
)

// The port takes no credentials, so these keep its callers from starving the engine of descriptors or time.
const (
	mostConnections = 64
	mostScrapes     = 4
)

// exporter serves Prometheus and health checks.
type exporter struct{ net.Listener }

func listen(address string) (*exporter, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &exporter{netutil.LimitListener(listener, mostConnections)}, nil
}

func (e *exporter) serve(ctx context.Context, m *meter) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{m}, m.set.runs.took,
		collectors.NewGoCollector(), collectors.NewBuildInfoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: mostScrapes, DisableCompression: true}))
	routes.Handle("GET /healthz", m.health(func() bool { return true }))
	routes.Handle("GET /readyz", m.health(m.probe.HasConverged))

	log := m.set.node.Log
	server := &http.Server{
		Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second, MaxHeaderBytes: 16 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	log.Info("serving metrics", "address", e.Addr().String())
	if err := server.Serve(e); ctx.Err() == nil {
		log.Error("metrics are no longer served", "error", err)
	}
}

func (m *meter) health(ready func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), m.set.pace.engine)
		defer cancel()
		switch w.Header().Set("Cache-Control", "no-store"); {
		case m.probe.Ping(ctx) != nil:
			http.Error(w, errStuck.Error(), http.StatusServiceUnavailable)
		case !ready():
			http.Error(w, "the node has not converged yet", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	}
}

type collector struct{ *meter }

// Describe says nothing, since the series depend on what the node is part of.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for _, s := range c.read(context.Background()).samples() {
		kind, labels := prometheus.GaugeValue, prometheus.Labels{}
		if strings.HasSuffix(s.name, "_total") {
			kind = prometheus.CounterValue
		}
		for _, l := range s.labels {
			labels[l.name] = strings.ToValidUTF8(l.value, "?")
		}
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("tend_"+s.name, s.help, nil, labels), kind, s.value)
	}
}

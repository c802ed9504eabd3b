package feeds

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"tend/internal/base/routine"
)

// The port takes no credentials, so these keep its callers from starving the engine of descriptors or time.
const (
	mostConnections = 64
	mostScrapes     = 4
)

// exporter serves Prometheus and health checks.
type exporter struct {
	address string
	// listener is nil, and obstacle set, until the port has been had.
	listener net.Listener
	obstacle atomic.Pointer[error]
}

// listen fails only for an address that can never work. A port may come free, and the program may bring the address up.
func listen(address string) (*exporter, error) {
	e := &exporter{address: address}
	err := e.bind()
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, err
	}
	return e, nil
}

func (e *exporter) bind() error {
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		e.obstacle.Store(&err)
		return err
	}
	e.listener = netutil.LimitListener(listener, mostConnections)
	e.obstacle.Store(nil)
	return nil
}

func (e *exporter) warnings() []string {
	if err := e.obstacle.Load(); err != nil {
		return []string{"cannot serve metrics: " + (*err).Error()}
	}
	return nil
}

func (e *exporter) close() {
	if e.listener != nil {
		e.listener.Close()
	}
}

func (e *exporter) serve(ctx context.Context, m *meter) {
	if err := e.obstacle.Load(); err != nil {
		m.set.node.Log.Warn("cannot serve metrics yet; all else goes on", "error", *err)
	}
	for e.listener == nil && e.bind() != nil {
		if !routine.Sleep(ctx, m.set.pace.longestRetry) {
			return
		}
	}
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
	log.Info("serving metrics", "address", e.listener.Addr().String())
	if err := server.Serve(e.listener); ctx.Err() == nil {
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

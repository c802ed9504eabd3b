package feeds

import (
	"reflect"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"tend/internal/model/report"
	"tend/internal/testkit/promise"
)

func TestPromisedMetrics(t *testing.T) {
	full := reading{answers: true, runs: map[runKey]uint64{{"file", report.Repaired}: 1}, feeds: make([]feedReading, 1)}
	for _, part := range reflect.ValueOf(&full.State).Elem().Fields() {
		if part.Kind() == reflect.Pointer {
			part.Set(reflect.New(part.Type().Elem()))
		}
	}
	var list promise.List
	for _, s := range full.samples() {
		// The labels share a line, since one more changes what a query adds up.
		var labels []string
		for _, l := range s.labels {
			if labels = append(labels, l.name); len(s.labels) == 1 && l.name == "outcome" || l.name == "result" {
				list.Add("tend_%s has %s=%q", s.name, l.name, l.value)
			}
		}
		list.Add("tend_%s %v", s.name, labels)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(newRunCounts().took)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		list.Add("%s histogram", family.GetName())
	}
	list.Hold(t, "metrics")
}

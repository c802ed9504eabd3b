package cluster

import (
	"fmt"
	"testing"

	"tend/integration/internal/crowd"
	"tend/integration/internal/rig"
	"tend/internal/api"
	"tend/internal/api/control"
)

// BenchmarkFleetOfThousand times GET /v1/fleet on a voter's socket, decoding included. The 1,000 clients are only records in its store.
func BenchmarkFleetOfThousand(b *testing.B) {
	voter := newLab(b).found("voter")
	voter.check(crowd.Plant(b.Context(), voter.path("state"), voter.name, 1000))
	var client api.Client
	client.Add(api.Door{URL: control.URL, Transport: control.Client{StateDir: voter.path("state")}.Transport()})
	ask := func(query api.FleetQuery, want int) error {
		fleet, err := api.GetFleet.Call(b.Context(), &client, query)
		if err == nil && len(fleet.Nodes) != want {
			err = fmt.Errorf("%d nodes, want %d", len(fleet.Nodes), want)
		}
		return err
	}
	voter.await(func() error { return ask(api.FleetQuery{Standing: []string{"compliant"}}, 931) })
	var status, search rig.Samples
	for range 20 {
		status.Time(func() { voter.check(ask(api.FleetQuery{}, 1001)) })
		search.Time(func() {
			voter.check(ask(api.FleetQuery{Where: api.Repeated{"memory>1e6", "labels.zone=a"}, Facts: []string{"os.version"}}, 334))
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(status.Percentile(50), "status-ms")
	b.ReportMetric(search.Percentile(50), "inventory-ms")
}

package daemon

import (
	"context"
	"slices"
	"strings"

	"tend/internal/catalog/drawing"
	"tend/internal/daemon/why"
	"tend/internal/host/facts"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/resource"
)

// witness is the daemon as others may ask it.
type witness struct {
	*daemon
	history.Reader
}

func (d *daemon) witness() witness { return witness{d, d.history} }

func (w witness) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	return why.Explainer{Node: w.Name, Session: w.Session, History: w.history, Do: w.do}.Why(ctx, id)
}

func (w witness) Resume(ctx context.Context, id, by, reason string) error {
	return w.pauses.Resume(ctx, id, by, reason)
}

func (w witness) Report(context.Context) (report.Report, error) { return w.Status(), nil }

func (w witness) Brief(context.Context) (report.Report, error) {
	r := w.Status()
	r.Resources = slices.DeleteFunc(r.Resources, func(entry report.Resource) bool {
		return entry.Outcome == report.Kept && entry.Note == "" && !entry.Flapping && !entry.Paused
	})
	for i := range r.Resources {
		r.Resources[i].Changes, r.Resources[i].Source = []report.Change{}, nil
	}
	return r, nil
}

func (w witness) Graph(context.Context) (drawing.Graph, error) {
	declared, done := w.Running().Look()
	defer done()
	return drawing.Of(declared), nil
}

// Facts gathers only the groups that are asked for, since the custom facts run scripts.
func (w witness) Facts(ctx context.Context, names []string) (inventory.Facts, error) {
	wants := func(root string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+".", root+".") })
	}
	gathered := inventory.Facts{}
	if wants("facts") {
		custom, err := facts.Custom(ctx, w.FactsDirs)
		if err != nil {
			return nil, err
		}
		gathered.Add("facts", custom)
	}
	if wants("ec2") {
		found, err := facts.WithEC2(ctx, value.Null(), w.AWS)
		if err != nil {
			return nil, err
		}
		gathered.Add("", found)
	}
	for _, fact := range facts.Network() {
		if name := "net." + fact.Name; wants(name) || slices.Contains(names, "net") {
			found, err := fact.Read()
			if err != nil {
				return nil, err
			}
			gathered.Add(name, found)
		}
	}
	return gathered.Only(names), nil
}

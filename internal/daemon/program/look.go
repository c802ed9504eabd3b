package program

import (
	"tend/internal/catalog"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

// Look keeps the catalog still until done is called. It, and all else in this file, may be called from any goroutine.
func (p *Program) Look() (declared *catalog.Catalog, done func()) {
	p.mu.RLock()
	return p.Catalog, p.mu.RUnlock
}

// Origin gives where a resource is declared, or nil, and the nodes that it came from, if it was collected.
func (p *Program) Origin(id resource.ID) (source *diag.Position, exporter string) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.origin(id)
}

func (p *Program) origin(id resource.ID) (source *diag.Position, exporter string) {
	span, exporter := p.Catalog.Origin(id)
	if !span.IsZero() {
		source = new(span.Position())
	}
	return source, exporter
}

// Annotate adds the program's holds and positions to the engine's report.
func (p *Program) Annotate(r *report.Report) {
	for _, trouble := range p.Troubles() {
		hold := report.Hold{Flat: trouble.Cause.Flat(), Pending: trouble.Cause.Reason == value.Pending, Resource: trouble.Resource}
		r.Holds, r.Converged = append(r.Holds, hold), false
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	for i := range r.Resources {
		entry := &r.Resources[i]
		source, exporter := p.origin(entry.ID)
		if entry.Source = source; entry.Outcome == report.Failed && exporter != "" {
			entry.Error = "exported by " + exporter + ": " + entry.Error
		}
	}
}

// Canonical spells a name as its kind does, if it can.
func (p *Program) Canonical(id resource.ID) resource.ID {
	if kind := p.Compiled.Kinds().Kind(id.Kind); kind != nil && id.Name != "" {
		if name, err := kind.Canonical(id.Name); err == nil {
			id.Name = name
		}
	}
	return id
}

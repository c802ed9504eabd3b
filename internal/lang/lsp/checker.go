package lsp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"tend/internal/lang/assist"
	"tend/internal/model/diag"
)

// round is one look at all that is open.
type round struct {
	// ctx ends when there is a newer round.
	ctx  context.Context
	open documents
	unit encoding
	// edited is the URI that goes first, or empty.
	edited string
}

// checker publishes diagnostics. At most one round waits, so fast typing leaves no work behind.
type checker struct {
	language Language
	out      *writer
	next     chan round
	// outdate belongs to the caller of request, and shown to run.
	outdate context.CancelFunc
	shown   map[string]json.RawMessage
}

func newChecker(language Language, out *writer) *checker {
	return &checker{language: language, out: out, next: make(chan round, 1), outdate: func() {}, shown: map[string]json.RawMessage{}}
}

func (c *checker) request(ctx context.Context, open documents, unit encoding, edited string) {
	c.outdate()
	select {
	case <-c.next:
	default:
	}
	ctx, c.outdate = context.WithCancel(ctx)
	c.next <- round{ctx, maps.Clone(open), unit, edited}
}

func (c *checker) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-c.next:
			c.check(r)
		}
	}
}

func (c *checker) check(r round) {
	buffers, places := r.open.buffers(), r.open.locator(r.unit)
	found, covered := findings{}, map[string]bool{}
	for _, uri := range slices.Concat([]string{r.edited}, slices.Sorted(maps.Keys(r.open))) {
		d := r.open[uri]
		if d == nil || covered[assist.RealPath(d.path)] {
			continue
		}
		verdict := c.verdict(r.ctx, buffers, d.path)
		if r.ctx.Err() != nil {
			return
		}
		for _, path := range append(verdict.Covered, d.path) {
			covered[assist.RealPath(path)] = true
		}
		for _, fault := range verdict.Errors {
			found.add(fault, severityError, places, uri)
		}
		for _, doubt := range verdict.Warnings {
			found.add(doubt, severityWarning, places, uri)
		}
		if uri == r.edited {
			c.publish(uri, d, found[uri])
		}
	}
	uris := slices.Concat(slices.Collect(maps.Keys(r.open)), slices.Collect(maps.Keys(found)), slices.Collect(maps.Keys(c.shown)))
	slices.Sort(uris)
	for _, uri := range slices.Compact(uris) {
		c.publish(uri, r.open[uri], found[uri])
	}
}

func (c *checker) verdict(ctx context.Context, buffers assist.Buffers, path string) Verdict {
	defer survive(c.out.log)
	return c.language.Check(ctx, buffers, path)
}

// publish sends nothing that the editor has already. d is nil for a file that is not open.
func (c *checker) publish(uri string, d *document, list []diagnostic) {
	params := publishParams{URI: uri, Diagnostics: append([]diagnostic{}, list...)}
	if d != nil {
		params.Version = &d.version
	}
	body := encode(params)
	if !bytes.Equal(body, c.shown[uri]) {
		c.out.send(message{Method: "textDocument/publishDiagnostics", Params: body})
	}
	if c.shown[uri] = body; d == nil && len(list) == 0 {
		delete(c.shown, uri)
	}
}

// maxShown is the most diagnostics for one file.
const maxShown = 200

// findings holds diagnostics by URI.
type findings map[string][]diagnostic

// add puts a fault that has no place at the start of the document that was checked.
func (f findings) add(fault diag.Diagnostic, severity int, places locator, checked string) {
	at, placed := places.locate(fault.Span)
	d := diagnostic{Range: at.Range, Severity: severity, Source: "tend", Message: diag.Flat{Message: fault.Message, Hint: fault.Hint}.String()}
	if !placed {
		at.URI, d.Message = checked, fault.String()
	}
	for _, note := range fault.Notes {
		if where, ok := places.locate(note.Span); ok {
			d.Related = append(d.Related, related{where, note.Message})
		}
	}
	// Two programs may share a file.
	same := func(other diagnostic) bool { return other.Range == d.Range && other.Message == d.Message }
	if len(f[at.URI]) < maxShown && !slices.ContainsFunc(f[at.URI], same) {
		f[at.URI] = append(f[at.URI], d)
	}
}

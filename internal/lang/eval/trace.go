package eval

import (
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// trace says what a value was computed from. Traces share their parts, so a long chain of variables stays cheap.
type trace struct {
	origins []origin
	live    bool
	// leaves caches the origins that are not traces, from all levels.
	leaves []origin
}

// origin is one of: another trace, a source, a read of an output, or just the fact of being live.
type origin struct {
	via   *trace
	input *Input
	read  outputRead
}

// outputRead is where a program reads the outputs of a resource.
type outputRead struct {
	of   value.Ref
	span diag.Span
}

func (o origin) isLive() bool {
	if o.via != nil {
		return o.via.live
	}
	return o.input == nil || o.input.Live
}

// traceOf joins origins. It gives earlier, which may be nil, if that says the same.
func traceOf(origins []origin, earlier *trace) *trace {
	switch {
	case len(origins) == 0:
		return nil
	case len(origins) == 1 && origins[0].via != nil:
		return origins[0].via
	case earlier != nil && slices.Equal(origins, earlier.origins):
		return earlier
	}
	return &trace{origins: slices.Clone(origins), live: slices.ContainsFunc(origins, origin.isLive)}
}

func (t *trace) isLive() bool { return t != nil && t.live }

// flatten lists the distinct leaves, in the order of their first reads.
func (t *trace) flatten() []origin {
	if t == nil {
		return nil
	}
	if t.leaves == nil {
		// The parts are flattened first, since many statements may share them.
		for _, o := range t.origins {
			if o.via != nil && o.via.leaves == nil {
				o.via.leaves = o.via.collect(nil, map[origin]bool{})
			}
		}
		t.leaves = t.collect(nil, map[origin]bool{})
	}
	return t.leaves
}

func (t *trace) collect(leaves []origin, seen map[origin]bool) []origin {
	origins := t.origins
	if t.leaves != nil {
		origins = t.leaves
	}
	for _, o := range origins {
		if key := o.identity(); !seen[key] {
			if seen[key] = true; o.via != nil {
				leaves = o.via.collect(leaves, seen)
			} else {
				leaves = append(leaves, o)
			}
		}
	}
	return leaves
}

// identity leaves out the place of a read.
func (o origin) identity() origin {
	o.read.span = diag.Span{}
	return o
}

// outputs adds the resources whose outputs were read to those already known.
func (t *trace) outputs(known []outputRead) []outputRead {
	all := slices.Clip(known)
	for _, o := range t.flatten() {
		if o.read.of.Kind != "" && !slices.ContainsFunc(known, func(r outputRead) bool { return r.of == o.read.of }) {
			all = append(all, o.read)
		}
	}
	return all
}

func (t *trace) paths() []string {
	var paths []string
	for _, o := range t.flatten() {
		if o.input == nil {
			continue
		}
		if source, ok := o.input.Source.(builtin.PathSource); ok {
			paths = append(paths, source.HostPath())
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// readsDeclarations reports whether it rests on what live statements declare.
func (t *trace) readsDeclarations() bool { return slices.Contains(t.flatten(), origin{}) }

// sharesLiveInput reports whether both were computed from one same live input.
func (t *trace) sharesLiveInput(other *trace) bool {
	for _, a := range t.flatten() {
		if a.isLive() && a != (origin{}) && slices.ContainsFunc(other.flatten(), func(b origin) bool {
			return a.input == b.input && a.read.of.ID == b.read.of.ID
		}) {
			return true
		}
	}
	return false
}

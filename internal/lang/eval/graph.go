package eval

import (
	"container/heap"
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/model/value"
)

// cell holds a variable or an input.
type cell struct {
	value value.Value
	trace *trace

	// expr is computed in frame. For an argument that is the caller's, and home the instance's.
	expr        ir.Expr
	frame, home *frame
	variable    *ir.Var
	input       *Input

	watcher *watcher
	readers []*link
	// readIn is the last run that read it.
	readIn uint64
	// settable marks a cell that may be given a new value from outside.
	settable, computed, running bool
}

// watcher is the bookkeeping of a cell or site that read something that can change.
type watcher struct {
	cell     *cell
	site     *site
	links    []*link
	depth    int32
	dirty    bool
	serial   uint64
	verified uint64
}

// link says that a watcher read a cell. index is its place among the cell's readers.
type link struct {
	cell   *cell
	reader *watcher
	index  int
}

// graph is the state of change propagation.
type graph struct {
	revision, serial uint64
	queue            queue
	// orphans may have no readers left.
	orphans []*cell

	current run
	// reads and origins are stacks; each run in progress owns a stretch of them.
	reads   []*cell
	origins []origin
}

// run is one evaluation of a cell or site.
type run struct {
	id             uint64
	reads, origins int
	steps          int64
	// site and key say where it stands, and calls counts the built-ins that asked.
	site  *site
	key   string
	calls map[string]int
}

func (e *Evaluator) beginRun(at *site, key string) (outer run) {
	e.Runs++
	e.serial++
	outer, e.current = e.current, run{id: e.serial, reads: len(e.reads), origins: len(e.origins), site: at, key: key}
	return outer
}

// endRun links w, which may be nil, to what the run read. It gives nil if there was nothing.
func (e *Evaluator) endRun(outer run, w *watcher, owner watcher) *watcher {
	reads := e.reads[e.current.reads:]
	e.reads, e.origins, e.current = e.reads[:e.current.reads], e.origins[:e.current.origins], outer
	switch {
	case len(reads) == 0:
		e.unlink(w)
		return nil
	case w == nil:
		e.serial++
		w = &watcher{cell: owner.cell, site: owner.site, depth: owner.depth, serial: e.serial}
	}
	w.dirty, w.verified = false, e.revision
	if slices.EqualFunc(w.links, reads, func(l *link, c *cell) bool { return l.cell == c }) {
		return w
	}
	e.unlink(w)
	w.links = make([]*link, len(reads))
	for i, c := range reads {
		w.links[i] = &link{c, w, len(c.readers)}
		c.readers = append(c.readers, w.links[i])
	}
	return w
}

func (e *Evaluator) unlink(w *watcher) {
	if w == nil {
		return
	}
	for _, l := range w.links {
		readers := l.cell.readers
		last := len(readers) - 1
		readers[l.index], readers[last].index = readers[last], l.index
		readers[last] = nil
		if l.cell.readers = readers[:last]; last == 0 {
			e.orphans = append(e.orphans, l.cell)
		}
	}
	w.links, w.dirty = nil, false
}

// releaseOrphans forgets the cells that nothing reads, so that their inputs can be dropped.
func (e *Evaluator) releaseOrphans() {
	for i := 0; i < len(e.orphans); i++ {
		switch c := e.orphans[i]; {
		case len(c.readers) > 0:
		case c.input != nil:
			e.unwanted = append(e.unwanted, c.input)
		case c.watcher != nil:
			e.unlink(c.watcher)
			c.value, c.trace, c.watcher, c.computed = value.Value{}, nil, nil, false
		default:
			e.releaseEntry(c)
		}
	}
	e.orphans = nil
}

// depend notes that the current run read c, and reports whether that is news.
func (e *Evaluator) depend(c *cell) bool {
	if c.readIn == e.current.id {
		return false
	}
	c.readIn = e.current.id
	if c.settable || c.watcher != nil || c.running {
		e.reads = append(e.reads, c)
	}
	return true
}

func (e *Evaluator) read(c *cell) value.Value {
	e.freshen(c)
	if e.depend(c) && c.trace != nil {
		e.origins = append(e.origins, origin{via: c.trace})
	}
	if c.running {
		return invalid(c.expr, "this depends on itself, through the output of a component")
	}
	return c.value
}

// freshen makes c current. What it read is brought up to date first, and marks it if that is a change.
func (e *Evaluator) freshen(c *cell) {
	w := c.watcher
	if c.expr == nil || c.running || c.computed && (w == nil || !w.dirty && w.verified == e.revision) {
		return
	}
	if c.computed {
		w.verified, c.running = e.revision, true
		cyclic := false
		for i := 0; i < len(w.links) && !w.dirty && !cyclic; i++ {
			e.freshen(w.links[i].cell)
			cyclic = w.links[i].cell.running
		}
		if c.running = false; !w.dirty && !cyclic {
			return
		}
	}
	e.compute(c)
}

func (e *Evaluator) compute(c *cell) {
	outer := e.beginRun(c.home.site, c.variable.Key)
	c.running = true
	v := e.eval(c.expr, scope{frame: c.frame})
	if v.IsNull() && c.variable.NullIsUnset && c.expr != c.variable.Value {
		v = e.eval(c.variable.Value, scope{frame: c.home})
	}
	t := traceOf(e.origins[e.current.origins:], c.trace)
	c.watcher = e.endRun(outer, c.watcher, watcher{cell: c, depth: c.home.site.depth + 1})
	c.running, c.computed = false, true
	if c.watcher != nil && len(c.readers) == 0 {
		e.orphans = append(e.orphans, c)
	}
	e.assign(c, v, t)
}

// assign stores a value, and marks the readers if it is a change.
func (e *Evaluator) assign(c *cell, v value.Value, t *trace) bool {
	changed := len(c.readers) > 0 && (t != c.trace || !value.Identical(v, c.value))
	c.value, c.trace = v, t
	if changed {
		e.markReaders(c)
	}
	return changed
}

func (e *Evaluator) markReaders(c *cell) {
	for _, l := range c.readers {
		if !l.reader.dirty {
			l.reader.dirty = true
			heap.Push(&e.queue, l.reader)
		}
	}
}

func (e *Evaluator) drain() {
	for len(e.queue) > 0 {
		switch w := heap.Pop(&e.queue).(*watcher); {
		case !w.dirty:
		case w.site != nil:
			e.runSite(w.site)
		case len(w.cell.readers) > 0:
			e.freshen(w.cell)
		}
	}
}

// queue gives outer statements first, since they may do away with inner ones.
type queue []*watcher

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(w any)   { *q = append(*q, w.(*watcher)) }

func (q queue) Less(i, j int) bool {
	return q[i].depth < q[j].depth || q[i].depth == q[j].depth && q[i].serial < q[j].serial
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	w := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return w
}

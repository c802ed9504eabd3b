package plugin

import (
	"log/slog"
	"sync"
	"time"

	"tend/internal/host/child"
	"tend/internal/model/schema"
)

// linger is how long a process that no program retains is kept after a request, as for the next step of an undo.
const linger = 2 * time.Second

// Host keeps one process for each version of a plugin that is in use. It is safe for concurrent use.
type Host struct {
	log *slog.Logger

	mu     sync.Mutex
	closed bool
	guests map[schema.Plugin]*guest
	// turns keeps two versions of one plugin from working at once.
	turns    map[string]child.Turn
	stopping sync.WaitGroup

	// shelf guards the copies that are kept for undo.
	shelf sync.Mutex
}

// guest is a plugin that is in use.
type guest struct {
	*child.Child
	plugin *Plugin
	// users and idle are guarded by the Host, and sent by the child's turn.
	users int
	idle  *time.Timer
	sent  int
}

// NewHost makes a Host, which costs nothing until a plugin is used. It must be closed.
func NewHost(log *slog.Logger) *Host {
	return &Host{log: log, guests: map[schema.Plugin]*guest{}, turns: map[string]child.Turn{}}
}

// family is the same for the versions of a plugin, and differs between those of one program.
func (p *Plugin) family() string { return p.manifest.Kinds[0].Name }

// Retain keeps the plugins running between requests until release is called. It starts none. The Host may be nil.
func (h *Host) Retain(plugins []*Plugin) (release func()) {
	if h == nil {
		return func() {}
	}
	guests := make([]*guest, len(plugins))
	for i, p := range plugins {
		guests[i] = h.hold(p)
	}
	return sync.OnceFunc(func() {
		for _, g := range guests {
			h.release(g, 0)
		}
	})
}

func (h *Host) hold(p *Plugin) *guest {
	h.mu.Lock()
	defer h.mu.Unlock()
	g := h.guests[p.Plugin]
	if g == nil {
		if h.turns[p.family()] == nil {
			h.turns[p.family()] = child.NewTurn()
		}
		g = &guest{plugin: p}
		g.Child = child.New(child.Config{Command: p.command, Greet: g.greet, Turn: h.turns[p.family()], Log: h.log.With("plugin", p.Path)})
		if h.guests[p.Plugin] = g; h.closed {
			g.Stop()
		}
	}
	if g.users++; g.idle != nil {
		g.idle.Stop()
	}
	return g
}

func (h *Host) release(g *guest, after time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if g.users--; g.users > 0 || h.closed {
		return
	}
	g.idle = time.AfterFunc(after, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if g.users == 0 && h.guests[g.plugin.Plugin] == g {
			delete(h.guests, g.plugin.Plugin)
			h.stopping.Go(g.Stop)
		}
	})
}

// inUse gives the plugin if the Host has it, or nil.
func (h *Host) inUse(id schema.Plugin) *Plugin {
	h.mu.Lock()
	defer h.mu.Unlock()
	if g := h.guests[id]; g != nil {
		return g.plugin
	}
	return nil
}

// Close returns once every process has ended.
func (h *Host) Close() {
	h.mu.Lock()
	h.closed = true
	for _, g := range h.guests {
		h.stopping.Go(g.Stop)
	}
	clear(h.guests)
	h.mu.Unlock()
	h.stopping.Wait()
}

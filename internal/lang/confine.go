package lang

import (
	"tend/internal/lang/builtin"
	"tend/internal/model/value"
)

// Folder gives the absolute folder of the program's entry.
func (p *Program) Folder() string { return p.sources.folder }

// Readings is what an evaluation had read at one moment.
type Readings struct {
	values map[builtin.Source]value.Value
}

// Readings may be called from any goroutine.
func (e *Evaluation) Readings() Readings { return Readings{e.inputs.Readings()} }

// Secrets lists the secrets that were read, and the files that they came from.
func (r Readings) Secrets() (values []value.Value, paths []string) {
	for source, v := range r.values {
		if !v.IsSecret() {
			continue
		}
		values = append(values, v)
		if file, ok := source.(builtin.PathSource); ok {
			paths = append(paths, file.HostPath())
		}
	}
	return values, paths
}

// Confined gives the program as Config.Confine would have it, in its own folder. It watches and
// stores nothing. Where it may not read the host, it takes the value that lent has, if there is one.
// It never takes a secret, since what it then declared could spell that out.
func (p *Program) Confined(lent Readings) *Program {
	runtime, host := *p.runtime, p.runtime.host
	runtime.hub, runtime.host = nil, &builtin.Host{Node: host.Node, Fleet: host.Fleet, ReadOnly: true, Now: host.Now}
	if runtime.host.Confine = p.Folder(); len(lent.values) > 0 {
		runtime.host.Lend = func(source builtin.Source) (value.Value, bool) {
			v, found := lent.values[source]
			return v, found && !v.IsSecret()
		}
	}
	code, faults := p.whole()
	if faults != nil {
		code = p.code // Its evaluation meets the same.
	}
	return &Program{runtime: &runtime, sources: p.sources, kinds: p.kinds, plugins: p.plugins, digest: p.digest, code: code, transcript: p.transcript}
}

package source

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tend/internal/base/pathname"
	"tend/internal/host/facts"
	"tend/internal/lang/builtin"
	"tend/resource"
)

// customFactsPoll is how often custom facts are read with no event: a script's output changes without one.
const customFactsPoll = time.Minute

// HostFact is the name of one of facts.Host.
type HostFact string

// NetworkFact is the name of one of facts.Network.
type NetworkFact string

func (f HostFact) String() string    { return "host." + string(f) }
func (f NetworkFact) String() string { return "net." + string(f) + "()" }

// Watches names the fact's events.
func (f HostFact) Watches(*builtin.Host) []resource.Watch {
	return named(facts.Host(), string(f)).Watches
}

// Watches names the fact's events.
func (f NetworkFact) Watches(*builtin.Host) []resource.Watch {
	return named(facts.Network(), string(f)).Watches
}

// Load reads the fact.
func (f HostFact) Load(context.Context, *builtin.Host) builtin.Reading {
	return loadFact(named(facts.Host(), string(f)))
}

// Load reads the fact.
func (f NetworkFact) Load(context.Context, *builtin.Host) builtin.Reading {
	return loadFact(named(facts.Network(), string(f)))
}

func named(all []facts.Fact, name string) facts.Fact {
	return all[slices.IndexFunc(all, func(f facts.Fact) bool { return f.Name == name })]
}

func loadFact(fact facts.Fact) builtin.Reading {
	v, err := fact.Read()
	return polled(fact.Poll, v, err)
}

// CustomFacts is the map of the facts in the host's facts folders.
type CustomFacts struct{}

func (CustomFacts) String() string { return "host.facts" }

// Slow is for the scripts.
func (CustomFacts) Slow() {}

// Watches follows the folders.
func (CustomFacts) Watches(host *builtin.Host) []resource.Watch {
	return watchFolders(host.FactsDirs...)
}

// Load reads the files and runs the scripts.
func (CustomFacts) Load(ctx context.Context, host *builtin.Host) builtin.Reading {
	v, err := facts.Custom(ctx, host.FactsDirs)
	return polled(customFactsPoll, v, err)
}

// Sampled is part of a source that is read at an interval.
type Sampled struct {
	unwatched
	Every time.Duration
}

// LoadAverage is the system's load.
type LoadAverage struct{ Sampled }

func (LoadAverage) String() string { return "sys.load()" }

// Load takes a sample.
func (l LoadAverage) Load(context.Context, *builtin.Host) builtin.Reading {
	v, err := facts.Load()
	return polled(l.Every, v, err)
}

// Memory is how much memory is in use.
type Memory struct{ Sampled }

func (Memory) String() string { return "sys.memory()" }

// Load takes a sample.
func (m Memory) Load(context.Context, *builtin.Host) builtin.Reading {
	v, err := facts.Memory()
	return polled(m.Every, v, err)
}

// Disk is how full the filesystem that holds a path is.
type Disk struct {
	Sampled
	Path string
}

func (d Disk) String() string { return fmt.Sprintf("sys.disk(%q)", d.Path) }

// Load takes a sample.
func (d Disk) Load(context.Context, *builtin.Host) builtin.Reading {
	v, err := facts.Disk(d.Path)
	if pathname.IsAbsent(err) {
		v, err = absent("there is nothing at %s", d.Path), nil
	}
	return polled(d.Every, v, err)
}

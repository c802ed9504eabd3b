//go:build system

package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// trialProgram has every node stand in two elections, keep a local file, and collect from all. It needs a version.
const trialProgram = markProgram + `
let free = !fs.exists("${vars.root}/barred")
election "one" { eligible = free }
election "two" { eligible = free, seats = 2 }
file "${vars.root}/seats/one" { content = "${@election["one"].term}", while = @election["one"] }
file "${vars.root}/seats/two" { content = "${@election["two"].term}", while = @election["two"] }
file "${vars.root}/roster" { content = str.join(["${m.name}:${m.role}:${m.alive}" for m in cluster.members], " ") }
collect file "${vars.common}/*" {}
export file "${vars.common}/${host.name}" { content = version }
export file "${vars.common}/${host.name}.${version}" { content = version }
`

// versionFile has the version of a node that follows deploys.
const versionFile = "version"

// trial is a cluster on a network of its own, whose history is recorded, and is checked when the test ends.
type trial struct {
	*network
	witness *witness
	history history
	// script is every node's program, but for its version.
	script string
	// common is the path at which each node sees its own inFolder.
	common string
	// versions has the members, and the version that each exports.
	versions map[*node]int
	// ticket is a token that the newcomers start with, until they are seen to have joined.
	ticket    string
	newcomers []*node
}

// emptyTrial has no nodes yet.
func emptyTrial(t *testing.T, script string, flags ...string) *trial {
	t.Helper()
	common := t.TempDir()
	// A node that has been away has many removals to catch up on.
	l := newLab(t, append(flags, "--removal-limit", "100", "--var", "common="+common)...)
	return &trial{
		network: newNetwork(l), witness: newWitness(l), script: script, common: common, versions: map[*node]int{},
		history: history{seats: map[string]int{"one": 1, "two": 2}, withdrawn: map[string]time.Time{}},
	}
}

// newTrial founds a cluster in which a, b and c vote, with some clients.
func newTrial(t *testing.T, clients int, voterGrace string) *trial {
	t.Helper()
	tr := emptyTrial(t, trialProgram, "--voter-grace", voterGrace)
	tr.ticket = tr.enlist().start("--cluster-init").token("--uses", "100")
	for range 2 + clients {
		tr.admit().awaitLoaded()
	}
	tr.recover()
	// A token names the voters of its day.
	tr.ticket = tr.nodes[0].token("--uses", "100")
	return tr
}

// run plays a part, and then has the cluster recover. The history is checked even if either fails.
func (tr *trial) run(part func(*trial)) {
	tr.Helper()
	defer tr.judge()
	part(tr)
	tr.recover()
}

func (tr *trial) narrate(what string, nodes ...*node) {
	tr.Helper()
	tr.Log(clock(time.Now()), what, strings.Join(namesOf(nodes), " "))
}

func namesOf(nodes []*node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.name)
	}
	return names
}

// enlist makes a node, and does not start it. prepare may change it before it has a program.
func (tr *trial) enlist(prepare ...func(*node)) *node {
	tr.Helper()
	name := fmt.Sprint("n", len(tr.nodes))
	if len(tr.nodes) < 26 {
		name = string(rune('a' + len(tr.nodes)))
	}
	n := tr.add(name)
	tr.plug(n)
	tr.witness.watch(n)
	n.prefix = append(n.prefix, "unshare", "--mount", "sh", "-c", `mount --no-mtab --bind "$0" "$1" && shift && exec "$@"`, n.path(inFolder), tr.common)
	for _, change := range prepare {
		change(n)
	}
	tr.edit(n)
	return n
}

// admit starts a new node, and does not wait for it to join.
func (tr *trial) admit(prepare ...func(*node)) *node {
	tr.Helper()
	n := tr.enlist(prepare...).launch("--join", tr.ticket)
	tr.newcomers = append(tr.newcomers, n)
	return n
}

// edit changes one export of each node, and replaces the other.
func (tr *trial) edit(nodes ...*node) {
	tr.Helper()
	for _, n := range nodes {
		tr.history.withdrawn[tr.passingExport(n)] = time.Now()
		tr.versions[n]++
		if version := fmt.Sprint(tr.versions[n]); n.followsDeploys() {
			n.write(versionFile, version)
		} else {
			n.write(programFile, fmt.Sprintf("let version = %q\n%s", version, tr.script))
		}
	}
}

func (tr *trial) passingExport(n *node) string { return fmt.Sprint(n.name, ".", tr.versions[n]) }

// dismiss takes a node out of the cluster for good, by a command.
func (tr *trial) dismiss(n, through *node, command ...string) {
	tr.Helper()
	tr.history.withdrawn[n.name], tr.history.withdrawn[tr.passingExport(n)] = time.Now(), time.Now()
	delete(tr.versions, n)
	through.tend(command...)
}

// all gives the members, but for some.
func (tr *trial) all(but ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(tr.nodes), func(n *node) bool { return tr.versions[n] == 0 || slices.Contains(but, n) })
}

// absence gives the one that a node is in, and begins one if need be.
func (tr *trial) absence(n *node) *absence {
	h := &tr.history
	i := slices.IndexFunc(h.absences, func(gap absence) bool { return gap.node == n.name && gap.to.IsZero() })
	if i < 0 {
		i, h.absences = len(h.absences), append(h.absences, absence{node: n.name, from: time.Now()})
	}
	return &h.absences[i]
}

func (tr *trial) crash(n *node) {
	tr.Helper()
	tr.absence(n).crashed = true
	n.kill()
}

func (tr *trial) suspend(n *node) {
	tr.Helper()
	tr.absence(n)
	n.freeze()
}

// revive thaws or starts the nodes that need it.
func (tr *trial) revive(nodes ...*node) {
	tr.Helper()
	for _, n := range nodes {
		switch {
		case n.frozen:
			n.thaw()
		case n.isRunning():
			continue
		case n.daemon != nil:
			tr.Fatalf("%s ended by itself: %v", n.name, n.awaitExit())
		case slices.Contains(tr.newcomers, n):
			n.launch("--join", tr.ticket)
		default:
			n.start()
		}
		tr.absence(n).to = time.Now()
	}
}

// judge ends the recording, and checks it. With -artifacts, the whole logs are kept.
func (tr *trial) judge() {
	tr.Helper()
	tr.witness.dismiss()
	h, now, names := tr.history, time.Now(), map[string]string{}
	for i := range h.absences {
		h.absences[i].to = cmp.Or(h.absences[i].to, now)
	}
	for _, n := range tr.nodes {
		names[n.folder] = n.name
		tr.check(os.WriteFile(filepath.Join(tr.ArtifactDir(), n.name+".log"), []byte(n.log()), 0o644))
		claimed, cutShort := n.claims()
		h.cutShort = append(h.cutShort, cutShort...)
		for _, s := range claimed {
			end := now
			if i := slices.IndexFunc(h.absences, func(gap absence) bool { return gap.node == n.name && gap.crashed && gap.to.After(s.from) }); i >= 0 {
				end = h.absences[i].from
			}
			s.to = cmp.Or(s.to, end)
			h.claimed = append(h.claimed, s)
		}
	}
	for _, s := range tr.witness.acted {
		s.node, s.to = names[s.node], cmp.Or(s.to, now)
		h.acted = append(h.acted, s)
	}
	for _, s := range tr.witness.sightings {
		s.collector = names[s.collector]
		h.sightings = append(h.sightings, s)
	}
	tr.Logf("%d stints were logged and %d seen; collected files changed %d times", len(h.claimed), len(h.acted), len(h.sightings))
	if len(h.claimed) == 0 || len(h.acted) == 0 || len(h.sightings) == 0 {
		tr.Error("a part of the history was not recorded")
	}
	if err := cmp.Or(tr.witness.err, h.check()); err != nil {
		tr.Error(err)
	}
}

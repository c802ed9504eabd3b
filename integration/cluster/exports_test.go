package cluster

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
)

// backendsProgram collects into the folder in. Each refresh writes what is there to loaded.
const backendsProgram = `
dir "${vars.root}/in" { purge = true }
collect file "${vars.root}/in/*" { labels = {role = "web"}, notify = @exec["reload"] }
exec "reload" { run = "echo $(cat in/* 2>/dev/null) >loaded", cwd = vars.root, refresh_only = true }
file "${vars.root}/weights" { content = json.encode(cluster.shared("weight")) }
file "${vars.root}/alive" { content = str.join([m.name for m in cluster.members if m.alive], " ") }
`

// backend exports a file to a collector's folder.
func backend(collector *node, name, fields string) string {
	return fmt.Sprintf("export file %q { %s }\n", collector.path("in/"+name), fields)
}

func (l *lab) foundCollector(flags ...string) *node {
	l.Helper()
	n := l.add("lb", flags...)
	n.write(programFile, backendsProgram)
	return n.start("--cluster-init")
}

// joinExporter adds a node that never votes, and has a role that its token vouches for.
func (l *lab) joinExporter(name, role, program string) *node {
	l.Helper()
	token := l.running().token("--no-vote", "--label", "role="+role)
	n := l.add(name)
	n.write(programFile, program)
	return n.start("--join", token)
}

// awaitHolds waits until there are just as many holds as texts, and each text is in one.
func (n *node) awaitHolds(texts ...string) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		for _, text := range texts {
			if !slices.ContainsFunc(status.Holds, func(hold report.Hold) bool { return strings.Contains(hold.Message, text) }) {
				return fmt.Errorf("no hold says %q", text)
			}
		}
		if len(status.Holds) != len(texts) {
			return fmt.Errorf("want %d holds", len(texts))
		}
		return nil
	})
}

func TestExportsOutlastTheirNodeForTheirGrace(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	lb := l.foundCollector()
	web1 := l.joinExporter("web1", "web", backend(lb, "1", `content = "<one> "`)+`share "weight" { value = 1 }`)
	web2 := l.joinExporter("web2", "web", backend(lb, "2", `content = "brief ", grace = 1s`)+
		backend(lb, "3", `content = "lasting", forever = true`)+`share "weight" { value = 2, grace = 1s }`)
	lb.awaitContent("loaded", "<one> brief lasting\n")
	lb.awaitContent("weights", `{"web1":1,"web2":2}`)
	lb.awaitContent("alive", "lb web1 web2")

	web1.stop()
	web2.kill()
	lb.awaitContent("loaded", "<one> lasting\n")
	lb.awaitContent("weights", `{"web1":1}`)
	lb.awaitContent("alive", "lb")

	if status := web1.start().converged(); status.Summary.Repaired != 0 {
		t.Errorf("a restart posted again: %+v", status.Resources)
	}
	web2.start()
	lb.awaitContent("loaded", "<one> brief lasting\n")

	web1.stop()
	web1.load("# nothing\n")
	web1.start()
	lb.awaitContent("loaded", "brief lasting\n")
	lb.awaitContent("weights", `{"web2":2}`)

	web2.stop()
	lb.tend("cluster", "remove", "web2")
	lb.awaitContent("loaded", "\n")
	lb.awaitContent("weights", `{}`)
	lb.converged()
}

func TestAnExportThatLapsedIsPostedAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	lb := l.foundCollector()
	web := l.joinExporter("web", "web", backend(lb, "a", `content = "a", grace = 1s`))
	lb.awaitContent("loaded", "a\n")
	web.freeze()
	lb.awaitContent("loaded", "\n")
	web.thaw()
	lb.awaitContent("loaded", "a\n")
}

func TestBadExportsDoNotFreezeTheCollector(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	lb := l.foundCollector()
	old := l.joinExporter("old", "web", backend(lb, "a", `content = "old "`))
	lb.awaitContent("loaded", "old\n")
	old.kill()

	l.joinExporter("db", "db", backend(lb, "db", `content = "unasked"`)).converged()
	bad := backend(lb, "a", `content = "new "`) + backend(lb, "root", `content = "x", mode = "4755"`) +
		backend(lb, "shadow", `source = "/etc/shadow"`) + backend(lb, "../alive", `content = "outside"`)
	rebuilt := l.joinExporter("rebuilt", "web", bad)
	refusals := []string{"by rebuilt is refused: it sets setuid", "by rebuilt is refused: it sets source"}
	lb.awaitHolds(append(refusals, `content is "old " from old, but "new " from rebuilt`)...)

	lb.restart()
	rebuilt.load(bad + backend(lb, "b", `content = "good"`))
	lb.awaitContent("loaded", "old good\n")

	lb.tend("cluster", "remove", "old")
	lb.awaitContent("loaded", "new good\n")
	lb.awaitHolds(refusals...)
	lb.awaitContent("alive", "db lb rebuilt")
}

func TestCollectorsFailStatic(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	voter := l.found("voter")
	lb := l.joinExporter("lb", "lb", backendsProgram)
	drifting := `file "${vars.root}/local" { content = "kept" }` + "\n"
	web := l.joinExporter("web", "web", drifting+backend(lb, "a", `content = "before"`)+`share "weight" { value = 1 }`)
	lb.awaitContent("loaded", "before\n")
	lb.awaitContent("weights", `{"web":1}`)
	lb.converged()
	web.converged()

	voter.kill()
	web.load(drifting + backend(lb, "a", `content = "after"`) + `share "weight" { value = 1 }`)
	web.awaitLog("cannot post to the cluster")
	web.write("local", "drift")
	web.awaitContent("local", "kept")

	lb.stop()
	lb.check(os.Remove(lb.path("in/a")))
	lb.check(os.Remove(lb.path("weights")))
	lb.start()
	lb.awaitContent("in/a", "before")
	lb.awaitContent("weights", `{"web":1}`)

	// A node that has lost what it knew must not take that for an empty cluster.
	lb.stop()
	lb.check(os.RemoveAll(lb.path("state/cluster/known")))
	lb.start()
	lb.awaitHolds("to collect file", "cluster.shared", "cluster.members")
	lb.stop()
	if output, err := lb.try(lb.programArgs("apply")...); err == nil || !strings.Contains(output, "has never read its exports") {
		t.Errorf("apply gave %v:\n%s", err, output)
	}
	lb.check(rig.HasContent(lb.path("in/a"), "before"))

	voter.start()
	web.converged()
	lb.tend(lb.programArgs("apply")...)
	lb.check(rig.HasContent(lb.path("loaded"), "after\n"))
}

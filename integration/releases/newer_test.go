package releases

import (
	"encoding/json"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"tend/internal/host/boltfile"
	"tend/internal/host/state"
	"tend/internal/model/report"
	"tend/resource"
)

// everything lists each entry of the stage, with its time and its content's checksum.
const everything = `cd ..; find . -exec stat -c '%n %a %y' {} + | sort; find . -type f -exec cksum {} + | sort`

func (n node) expectRefusal(file string, commands ...string) {
	n.Helper()
	before := n.sh(everything)
	for _, command := range commands {
		_, err := n.try("sh", "-c", "exec tend "+command)
		if err == nil || !strings.Contains(err.Error(), file) || !strings.Contains(err.Error(), "use a newer tend") {
			n.Errorf("with a newer %s, tend %s gives %v", file, command, err)
		}
		if n.sh(everything) != before {
			n.Fatalf("with a newer %s, tend %s has changed something", file, command)
		}
	}
}

func TestANewerStateFolderIsRefusedUntouched(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		lone, member := unpacked(t, fixtures, "lone"), unpacked(t, fixtures, "member")
		lone.sh(`cp -R "$1/nodes" "$1/programs" "$1/cluster.backup" ..`, fixtures)
		const program = " ../nodes/lasting.tend"

		member.sh(`echo '{"version": 999}' > state/format.json`)
		member.expectRefusal("format.json", "run", "apply"+program, "plan"+program, "status", "history", "secret keygen",
			"secret rotate db", "cluster leave", "cluster restore ../cluster.backup --force --listen "+listen)
		member.sh("rm state/format.json")

		lone.expectEachFileRefused("run" + program)
		member.expectEachFileRefused("run")

		check(t, boltfile.Transact(lone.path("state/state.db"), bbolt.Options{}, func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("meta")).Put([]byte("version"), []byte("999"))
		}))
		lone.expectRefusal("state.db", "run"+program, "apply"+program, "plan"+program)
	})
}

// expectEachFileRefused raises the version of one file at a time. What is a kind's or a revision's own fails only that.
func (n node) expectEachFileRefused(command string) {
	for _, name := range strings.Fields(n.sh(`cd state; find * -name '*.json' ! -path 'kinds/*' ! -path 'undo/*' ! -path 'revisions/*'`)) {
		path := n.path("state/" + name)
		text, err := os.ReadFile(path)
		check(n.T, err)
		check(n.T, os.WriteFile(path, raised(text), 0o600))
		n.expectRefusal(name, command)
		check(n.T, os.WriteFile(path, text, 0o600))
	}
}

func raised(document []byte) []byte {
	return regexp.MustCompile(`"(version|format)": ?\d+`).ReplaceAll(document, []byte(`"$1":999`))
}

func TestANewerWayBackIsKeptAndNotTried(t *testing.T) {
	forEachRelease(t, func(t *testing.T, fixtures string) {
		if !enterStage(t) {
			return
		}
		n := unpacked(t, fixtures, "lone")
		n.sh(`cp -R "$1/nodes" "$1/programs" ..`, fixtures)
		store, err := state.Open(n.path("state"), slog.New(slog.DiscardHandler))
		check(t, err)
		priors := map[resource.ID]string{}
		for _, id := range store.IDs() {
			if prior := store.Get(id).Undo.Prior; len(prior) > 0 {
				priors[id] = string(raised(prior))
				store.Update(id, func(r *state.Record) { r.Undo.Prior = raised(prior) })
			}
		}
		check(t, store.Close())

		const kept = "find host state/undo -type f ! -name term -exec cksum {} + | sort; ls -l host/link host/jobs"
		before := n.sh(kept)
		output, _ := n.try(binary, "apply", "../nodes/lasting.tend", "--config", "../nodes/lone.toml", "--json")
		if after := n.sh(kept); after != before || len(priors) < 10 {
			t.Errorf("with %d newer records, there was\n%s\nand there is\n%s", len(priors), before, after)
		}
		var result report.Report
		check(t, json.Unmarshal([]byte(output), &result))
		for _, r := range result.Resources {
			if priors[r.ID] != "" && r.Outcome != report.Blocked && !strings.Contains(r.Error, "999") {
				t.Errorf("%s is %s, and does not name the version: %s", r.ID, r.Outcome, r.Error)
			}
		}
		store, err = state.Peek(n.path("state"))
		check(t, err)
		for id, want := range priors {
			if got := string(store.Get(id).Undo.Prior); got != want {
				t.Errorf("the record of %s has become %s", id, got)
			}
		}
	})
}

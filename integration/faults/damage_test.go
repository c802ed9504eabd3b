package faults

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/host/durable"
)

var everyDamage = flag.Bool("damage.all", false, "try every sort of damage on every file, rather than two on each")

type damage struct {
	name  string
	spoil func(path string, content []byte) error
}

func damages() []damage {
	return []damage{
		{"truncated", func(path string, content []byte) error { return os.Truncate(path, int64(len(content)/3)) }},
		{"flipped", func(path string, content []byte) error {
			// In a database, every copy of the record is hit, since only one is in use.
			flipped := bytes.ReplaceAll(content, []byte(`"mode":420`), []byte(`"mode":422`))
			if bytes.Equal(flipped, content) {
				flipped[len(bytes.TrimSpace(content))*2/3] ^= 1
			}
			return os.WriteFile(path, flipped, 0o600)
		}},
		{"zeroed", func(path string, content []byte) error { return os.WriteFile(path, make([]byte, len(content)), 0o600) }},
		{"missing", func(path string, _ []byte) error { return os.Remove(path) }},
		{"a folder", func(path string, _ []byte) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }},
		{"a FIFO", func(path string, _ []byte) error { return errors.Join(os.Remove(path), syscall.Mkfifo(path, 0o600)) }},
	}
}

// staying uses what a lone node keeps, and leaving has two sorts of way back.
const staying = bystander + `
	election "e" {}
	file "${root}/term" { content = "${@election["e"].leading}" }
	exec "secret" { run = "echo $PASSWORD", env = {"PASSWORD": secret.password("p")}, always = true }
`

func leaving(text string) string {
	return `file "${root}/undoable" { content = "` + text + `", on_remove = "undo" }
		line "l" { path = "${root}/private", text = "key=` + text + `", match = "^key=", on_remove = "undo" }`
}

// lived gives a host whose daemon has run and stopped.
func lived(t *testing.T) *host {
	t.Helper()
	h := newHost(t)
	h.write("undoable", "theirs")
	h.must(os.WriteFile(h.path("private"), []byte("key=theirs\n"), 0o600))
	h.program(staying + leaving("one"))
	h.start()
	h.stop()
	return h
}

// stateFiles lists them by patterns, since the names of some depend on the host's folder.
func (h *host) stateFiles() (patterns []string) {
	h.must(fs.WalkDir(os.DirFS(h.path("state")), ".", func(name string, entry fs.DirEntry, err error) error {
		if parts := strings.Split(name, "/"); err == nil && parts[0] == "undo" && len(parts) == 3 && strings.HasSuffix(name, ".age") {
			patterns = append(patterns, "undo/*/*.age")
		} else if err == nil && parts[0] == "undo" && len(parts) == 3 {
			patterns = append(patterns, "undo/*/"+strings.Repeat("?", len(parts[2])))
		} else if err == nil && entry.Type().IsRegular() {
			patterns = append(patterns, name)
		}
		return err
	}))
	return patterns
}

func TestADamagedStateFileStopsNothingAndMisleadsNoUndo(t *testing.T) {
	t.Parallel()
	files := lived(t).stateFiles()
	t.Log(files)
	for i, pattern := range files {
		for j, damage := range damages() {
			if !*everyDamage && pattern != "state.db" && (i+j)%len(damages()) > 1 {
				continue
			}
			t.Run(strings.ReplaceAll(pattern, "?", "")+" "+damage.name, func(t *testing.T) {
				t.Parallel()
				survive(lived(t), pattern, damage)
			})
		}
	}
}

func survive(h *host, pattern string, damage damage) {
	found, _ := filepath.Glob(h.path("state/" + pattern))
	sound, err := os.ReadFile(found[0])
	h.must(err)
	h.must(damage.spoil(found[0], sound))
	spoilt, _ := durable.Read(found[0])

	h.program(staying + leaving("two"))
	h.launch()
	if strings.HasPrefix(pattern, "secrets/") && damage.name != "missing" {
		// A password must not change by accident, so what uses it waits for the file to be restored.
		h.awaitReported("p.json")
		h.expectRepair("bystander", "b")
		h.must(errors.Join(os.Remove(found[0]), os.WriteFile(found[0], sound, 0o600)))
	}
	h.awaitContent("undoable", "two")
	h.awaitContent("private", "key=two\n")
	generation := h.awaitConverged().Daemon.Generation
	h.program(staying)
	var warnings []string
	h.await(func() error {
		r := h.awaitConverged()
		if warnings = r.Warnings; r.Daemon.Generation == generation {
			return errors.New("no reload yet")
		}
		return nil
	})
	h.stop()

	// Each is as it was before tend came, or else is left as it is, with a warning and the evidence.
	for name, texts := range map[string][2]string{"undoable": {"theirs", "two"}, "private": {"key=theirs\n", "key=two\n"}} {
		if rig.HasContent(h.path(name), texts[0]) == nil {
			continue
		}
		h.must(rig.HasContent(h.path(name), texts[1]))
		h.must(holdsAll(strings.Join(warnings, "\n"), []string{"will not be undone"}))
		h.must(holdsAll(h.log(), []string{"will not be undone"}))
		if len(spoilt) > 0 && !h.keeps(spoilt) {
			h.Error("the damaged file is gone")
		}
	}
	if info, err := os.Stat(h.path("undoable")); err != nil || info.Mode().Perm()&0o002 != 0 {
		h.Errorf("a mode that was never there has been put back: %v, %v", info, err)
	}
}

// keeps reports whether any file in the state folder has this content.
func (h *host) keeps(content []byte) (kept bool) {
	h.must(filepath.WalkDir(h.path("state"), func(path string, _ fs.DirEntry, err error) error {
		found, _ := durable.Read(path)
		kept = kept || bytes.Equal(found, content)
		return err
	}))
	return kept
}

func TestDamageUnderARunningDaemonIsMadeGoodFromMemory(t *testing.T) {
	t.Parallel()
	h := lived(t)
	h.start("--resync", "1s")
	h.must(errors.Join(os.Truncate(h.path("state/state.db"), 5000), os.Remove(h.path("state/control.sock")), os.Remove(h.path("state/lock"))))
	h.must(holdsAll(h.tend("apply", "main.tend"), []string{"another tend"}))
	h.awaitReported("no record was lost")
	h.stop()

	h.program(staying)
	h.start()
	h.must(errors.Join(rig.HasContent(h.path("undoable"), "theirs"), os.RemoveAll(h.path("state/damaged"))))
	h.awaitWell()
	h.stop()
}

func TestNoCommandWaitsOnAFIFOInTheStateFolder(t *testing.T) {
	t.Parallel()
	h := lived(t)
	setAside := []string{"lock", "litter", "state.db", "state.key", "sequence.json", "control.sock", "access.json", "seats/term.json"}
	for _, name := range append([]string{"format.json", "pauses.json", "damaged/old/why.txt"}, setAside...) {
		path := h.path("state/" + name)
		h.must(errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o700), syscall.Mkfifo(path, 0o600)))
	}
	h.must(holdsAll(h.tend("plan", "main.tend"), []string{"it is not a file"}))
	h.must(holdsAll(h.tend("history"), []string{"it is not a file"}))
	h.launch()
	for _, name := range setAside {
		h.awaitLog(name + " could not be used (it is not a file)")
	}
	// Pauses that cannot be read stand for a pause of everything.
	h.awaitStatus("pauses.json", "it is not a file")
	h.tend("resume")
	h.expectRepair("bystander", "b")
	h.stop()
}

func TestAFIFOIsRefusedAsAPartOfTheProgram(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.must(syscall.Mkfifo(h.path("pipe.tend"), 0o600))
	h.must(holdsAll(h.tend("apply", "pipe.tend"), []string{"pipe.tend", "not a regular file"}))
	for _, text := range []string{
		`import "./pipe.tend"`,
		`file "${root}/f" { content = template("pipe.tend", {}) }`,
		`file "${root}/f" { content = yaml.load("pipe.tend") }`,
		`file "${root}/f" { content = secret.decrypt("pipe.tend") }`,
	} {
		h.program(text)
		h.must(holdsAll(h.tend("apply", "main.tend"), []string{"pipe.tend", "not a regular file"}))
	}
}

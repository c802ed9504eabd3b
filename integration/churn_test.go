package integration

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var churnSeeds = flag.Uint64("churn-seeds", 4, "how many seeds TestChurn runs")

// churnProgram chains every way in which one statement can wait for another.
const churnProgram = `
let out = "${vars.root}/out"
file "${out}/base" { content = fs.read("${vars.root}/text") + "%d" }
file "${out}/copy" { content = fs.read("${out}/base") }
exec "read" { run = "cat ${out}/copy", watch = ["${out}/copy"] }

component item() {
  dir "${out}/items/${name}" {}
  file "${out}/items/${name}/file" { content = name + @exec["read"].stdout }
}
dir "${out}/items" {}
for name in str.split(fs.read("${vars.root}/names"), " ") {
  item name { on_remove = "undo", notify = @exec["list"]? }
}
if @exec["read"].stdout != "" {
  exec "list" { run = "cat items/*/file >listing", cwd = out, refresh_only = true }
}
if str.starts_with(fs.read("${out}/copy"), "a") {
  file "${out}/flag" { content = "set", on_remove = "undo" }
}
`

// churn is what the program's inputs were last set to.
type churn struct {
	node
	random  *rand.Rand
	daemon  *daemonProcess
	text    string
	names   []string
	version int
}

// TestChurn changes inputs, edits the program, tampers and kills in a seeded
// order, and then requires just the files that the last inputs call for.
func TestChurn(t *testing.T) {
	for seed := range *churnSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			c := &churn{node: newNode(t), random: rand.New(rand.NewPCG(seed, 0))}
			c.setText()
			c.setNames()
			c.edit()
			c.start()
			for range 12 {
				for range 1 + c.random.IntN(4) {
					[]func(){c.setText, c.setNames, c.edit, c.tamper, c.loseInput, c.crash}[c.random.IntN(6)]()
				}
				c.converged()
				if got, want := c.found(), c.wanted(); !maps.Equal(got, want) {
					t.Fatalf("got  %v\nwant %v\n%s", got, want, c.daemon.log())
				}
			}
		})
	}
}

func (c *churn) start() {
	c.daemon = c.node.daemon("main.tend", "--var", "root="+c.folder, "--removal-limit", "100", "--resync", "0")
}

func (c *churn) setText() {
	c.text = []string{"a", "b", "ab"}[c.random.IntN(3)]
	c.write("text", c.text)
}

func (c *churn) setNames() {
	c.names = []string{"w"}
	for _, name := range []string{"x", "y", "z"} {
		if c.random.IntN(2) == 0 {
			c.names = append(c.names, name)
		}
	}
	c.write("names", strings.Join(c.names, " "))
}

func (c *churn) edit() {
	c.version++
	c.write("main.tend", fmt.Sprintf(churnProgram, c.version))
}

func (c *churn) tamper() {
	c.write([]string{"out/base", "out/copy", "out/items/w/file"}[c.random.IntN(3)], "drift")
}

func (c *churn) loseInput() {
	c.check(os.Remove(c.path("names")))
	c.tend("status")
	c.setNames()
}

func (c *churn) crash() {
	c.check(c.daemon.end(syscall.SIGKILL))
	c.start()
}

func (c *churn) wanted() map[string]string {
	content := fmt.Sprint(c.text, c.version)
	files := map[string]string{"base": content, "copy": content}
	for _, name := range c.names {
		files["items/"+name+"/file"] = name + content
		files["listing"] += name + content
	}
	if strings.HasPrefix(content, "a") {
		files["flag"] = "set"
	}
	return files
}

func (c *churn) found() map[string]string {
	files := map[string]string{}
	c.check(fs.WalkDir(os.DirFS(c.path("out")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(c.path("out"), path))
		files[path] = string(content)
		return err
	}))
	return files
}

package faults

import (
	"strings"
	"testing"
)

func TestAFailingCommandGivesAwayNoPartOfAnothersSecret(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("key", "correct-horse-battery")
	h.program(`
		file "${root}/conf" { content = "user = me\npassword = ${secret.file("${root}/key")}\n" }
		exec "the value alone" { run = "echo bad value $(cut -d' ' -f3 conf); exit 1", cwd = root, always = true }
		exec "a line that is cut" { run = "tail -1 conf; printf %01987d 0; exit 1", cwd = root, always = true }
		@file["${root}/conf"] -> @exec["the value alone"]
		@file["${root}/conf"] -> @exec["a line that is cut"]`)
	for _, output := range []string{h.tend("apply", "main.tend"), h.tend("history", "--json")} {
		if h.must(holdsAll(output, []string{"bad value me (secret)", "… (secret)"})); strings.Contains(output, "battery") {
			t.Error(output)
		}
	}
}

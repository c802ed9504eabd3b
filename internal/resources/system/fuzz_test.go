package system

import (
	"path"
	"slices"
	"strings"
	"testing"

	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

func FuzzFstab(f *testing.F) {
	f.Add("# static\nUUID=1 / ext4 rw 0 1\n/dev/b\t/mnt/a\\040b/c xfs\n", "/mnt/a b", "/dev/a", "ro,x=\"1,2\"")
	f.Add("a /srv none bind # ours\r\nb /srv/ tmpfs", "/srv", "#a\\", "")
	f.Add("", "/mnt/my\u00a0disk", "//host/a\u3000b", "")
	f.Fuzz(func(t *testing.T, file, point, device, options string) {
		m := &mount{Path: path.Clean("/" + point), Device: device, State: "mounted"}
		if options != "" {
			m.Options = []string{options}
		}
		if m.Validate() != nil {
			return
		}
		before := textedit.NewDoc(file)
		after, _, _ := textedit.Cutter(m.cuts).Make(before)
		entries, ours := m.entries(after)
		if cuts, _ := m.cuts(after); len(cuts) > 0 || len(ours) == 0 || entries[ours[0]].device != device {
			t.Fatalf("%q became %q, which does not hold", file, after.Text)
		}
		others := func(doc *textedit.Doc) []fstabEntry {
			return slices.DeleteFunc(parseFstab(doc), func(e fstabEntry) bool { return e.point == m.Path })
		}
		if !slices.Equal(others(before), others(after)) {
			t.Fatalf("other entries changed: %q became %q", file, after.Text)
		}
	})
}

// shellWords reads as much of the shell's syntax as quoted words have.
func shellWords(line string) []string {
	words, quoted := []string{""}, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\'':
			quoted = !quoted
		case c == ' ' && !quoted:
			words = append(words, "")
		default:
			if c == '\\' && !quoted {
				i++
			}
			words[len(words)-1] += line[i : i+1]
		}
	}
	return words
}

func FuzzCron(f *testing.F) {
	f.Add("*/15 9-17 1,2 jan-mar mon-fri", "date", `+%F \% 'a' \\`, " x")
	f.Add("@daily", "a b", "", "")
	f.Fuzz(func(t *testing.T, schedule, program, argument, variable string) {
		argv := []string{program, argument}
		c := &cron{Label: schedule, State: present, Schedule: schedule, User: "root", Run: resource.Command{Argv: argv}, Env: map[string]string{"V": variable}}
		if c.Validate() != nil {
			return
		}
		lines := strings.Split(c.content(), "\n")
		if len(lines) != 4 {
			t.Fatalf("the file is not a comment, a variable and a job: %q", lines)
		}
		when, command, _ := strings.Cut(lines[2], " root ")
		if strings.Trim(when, lettersAndDigits+" @*/,-") != "" {
			t.Fatalf("cron cannot read the schedule %q", when)
		}
		if strings.Count(command, "%") != strings.Count(command, `\%`) || !slices.Equal(shellWords(strings.ReplaceAll(command, `\%`, "%")), argv) {
			t.Fatalf("%q is written as %q", argv, command)
		}
	})
}

func FuzzSysctlKey(f *testing.F) {
	f.Add("net.ipv4.conf.eth0.100.forwarding")
	f.Add("net/ipv4/conf/eth0.100/forwarding")
	f.Add("net.ipv4.conf.eth0/100.forwarding")
	f.Fuzz(func(t *testing.T, key string) {
		s := &sysctl{Key: key, State: absent}
		if key == "" || s.Validate() != nil {
			return
		}
		if path.Clean(s.livePath()) != s.livePath() || path.Dir(s.filePath()) != "/etc/sysctl.d" {
			t.Fatalf("%q leads to %s and %s", key, s.livePath(), s.filePath())
		}
	})
}

package edit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/conformance"
)

func TestASettingThatSSHDWouldNotReachFails(t *testing.T) {
	const include, dropIn = "Include sshd_config.d/*.conf\n", "sshd_config.d/50-cloud.conf"
	for name, c := range map[string]struct{ main, included, edited, shadow string }{
		"behind an include":     {include, "# x\npasswordauthentication=yes\n", "sshd_config", dropIn + ":2"},
		"behind quotes":         {"Include \"no such\" 'sshd_config.d'/*.conf\n", "PasswordAuthentication yes\n", "sshd_config", dropIn + ":1"},
		"behind a sibling":      {include, "PasswordAuthentication yes\n", "sshd_config.d/99-mine.conf", dropIn + ":1"},
		"behind the main file":  {"PasswordAuthentication yes\n" + include, "", "sshd_config.d/00-mine.conf", "sshd_config:1"},
		"ahead of an include":   {"PasswordAuthentication yes\n" + include, "PasswordAuthentication yes\n", "sshd_config", ""},
		"ahead of a sibling":    {include, "PasswordAuthentication yes\n", "sshd_config.d/00-mine.conf", ""},
		"the same value":        {include, "PasswordAuthentication No # agreed\n", "sshd_config", ""},
		"only in a Match block": {include, "Match User a\nPasswordAuthentication yes\n", "sshd_config", ""},
		"a loop of includes":    {include, "Include sshd_config\n", "sshd_config", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "sshd_config", c.main)
			at := func(name string) string { return filepath.Join(filepath.Dir(b.path), name) }
			b.must(os.Mkdir(at("sshd_config.d"), 0o755))
			b.must(os.WriteFile(at(dropIn), []byte(c.included), 0o644))
			b.must(os.WriteFile(at("sshd_config.d/.hidden.conf"), []byte("PasswordAuthentication yes\n"), 0o644))
			r := conformance.Declare(t, conformance.Find(t, b.kinds, "setting"), "PasswordAuthentication", fields{"path": at(c.edited), "value": false, "create": true})
			if c.shadow == "" {
				r.MustConverge()
				return
			}
			_, err := r.Converge()
			expectError(t, err, "another value at "+at(c.shadow)+";")
			b.expect(c.main)

			file, _, _ := strings.Cut(c.shadow, ":")
			r.Manage(at(file))
			if r.MustConverge(); !strings.Contains(r.Log(), c.shadow) {
				t.Errorf("there is no warning in %q", r.Log())
			}
		})
	}
}

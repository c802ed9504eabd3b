package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A config file gives only flags, each as one argument, or an error that names the file.
func FuzzConfigFile(f *testing.F) {
	const pasted = "resync =\u00a0'1m'"
	f.Add("\uFEFFstate_dir = '/a'\r\nlabel = {role = 'a b'}\n[splunk]\nurl = 'https://x'\n[var]\nn = [1, 2024-01-31]\n")
	f.Add(pasted)
	path := filepath.Join(f.TempDir(), "config.toml")
	_, parsed, err := parse([]string{"run", "."})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		defer os.Remove(path)
		args, err := withConfigFile([]string{"run", "."}, parsed, path)
		if err != nil {
			if !strings.HasPrefix(err.Error(), path+":") || text == pasted && !strings.Contains(err.Error(), "no-break space") {
				t.Fatalf("the error lacks the place or the cause: %v", err)
			}
			return
		}
		for _, flag := range args[1 : len(args)-1] {
			if !strings.HasPrefix(flag, "--") || !strings.Contains(flag, "=") {
				t.Fatalf("it gives %q", args)
			}
		}
	})
}

func FuzzWindowFlag(f *testing.F) {
	f.Add("mon-fri,sun 22:00-04:00 Europe/Oslo")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := parseWindow(text)
		spelled := strings.TrimSpace(strings.Join(w.Days, ",") + " " + w.From + "-" + w.To + " " + w.Zone)
		if err == nil && spelled != strings.Join(strings.Fields(text), " ") {
			t.Fatalf("%q is read as %q", text, spelled)
		}
	})
}

package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func FuzzOSRelease(f *testing.F) {
	f.Add("# note\nID=ubuntu\nID_LIKE='a debian'\nVERSION_ID=\"24.04\"\n", "Debian 12 (bookworm)")
	f.Add("", "Bob's \"$5\" `OS`\\")
	f.Fuzz(func(t *testing.T, others, name string) {
		if name == "" || strings.ContainsFunc(name, unicode.IsControl) {
			return
		}
		// These are the escapes that os-release(5) asks for.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(name)
		if got, _ := parseOSRelease(others + "\nPRETTY_NAME=\"" + quoted + "\"\n").Field("name"); got.Str() != name {
			t.Fatalf("%q is read as %q", name, got.Str())
		}
	})
}

func FuzzScriptFacts(f *testing.F) {
	f.Add("# note\na=b: c\n empty =\n")
	f.Add("a: b=c\n")
	f.Add("\n{\"a\": 1}")
	f.Fuzz(func(t *testing.T, output string) {
		found, err := scriptFacts("script", output)
		if err != nil && !strings.HasPrefix(err.Error(), "script:") {
			t.Fatalf("the error has no place: %v", err)
		}
		for name, fact := range found.All() {
			if fact.Origin() == nil {
				t.Fatalf("%s has no origin", name)
			}
		}
		if long := qualify("db", output); !strings.EqualFold(strings.Split(long, ".")[0], "db") {
			t.Fatalf("as a hosts file, it gives db the name %q", long)
		}
	})
}

func TestABareCarriageReturnHidesNoFact(t *testing.T) {
	if found, err := keyValues("f", "a=1\rb=2\r"); err == nil || !strings.Contains(err.Error(), "f:1: a carriage return") {
		t.Errorf("got %s, %v", found, err)
	}
}

func FuzzMemoryInfo(f *testing.F) {
	f.Add("MemFree:  12 kB\nHugePages_Total:  0\n", uint32(16303412))
	f.Add("SwapFree: -4 kB\nVmallocTotal: 9007199254740992 kB", uint32(0))
	f.Fuzz(func(t *testing.T, before string, kilobytes uint32) {
		sizes := parseMemoryInfo(fmt.Sprintf("%s\nMemTotal: %8d kB\n", before, kilobytes))
		if sizes["MemTotal"] != 1024*int64(kilobytes) || slices.Min(slices.Collect(maps.Values(sizes))) < 0 {
			t.Errorf("got %v", sizes)
		}
	})
}

package pkg

import (
	"net/url"
	"slices"
	"strings"
	"testing"
)

// Whatever precedes it, a whole record is read as it would be alone.
func FuzzPackageRecords(f *testing.F) {
	f.Add("Package: dpkg\nStatus: hold ok installed\nArchitecture: amd64\nProvides: a (= 1), b\nDescription: x\n more\n")
	f.Add("kernel x86_64 0 6.1 2.el9 kernel(x86-64) vm\n")
	f.Add("a:i386:\n  Installed: 1\n  Candidate: 2\n")
	f.Add("Removing:\n a  noarch\n    replacing b\n1:a-1.0-2.*\nname = \"b\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		stanzas := parseStanzas(text + "\n\nPackage: last\nStatus: install ok installed\nArchitecture: all\nVersion: 7\n")
		if found := indexStanzas(stanzas).packages["last"]; found.condition != working || found.version != "7" || found.held || found.essential {
			t.Errorf("dpkg has %+v", found)
		}
		if found := parseRPMs(text+"\nlast noarch 0 7 1\n", nil).packages["last"]; found.version != "7-1" {
			t.Errorf("rpm has %+v", found)
		}
		if found := parsePolicy(text+"\nlast:\n  Installed: 6\n  Candidate: 7\n", "amd64"); found["last"] != "7" {
			t.Errorf("apt offers %v", found)
		}
		if removed := parseDNFRemovals(text + "\nRemoving:\n last noarch\n"); !slices.Contains(removed, "last") {
			t.Errorf("dnf removes %q", removed)
		}
		if held := parseVersionlocks(text+"\nlast-0:7-1.*\n", text); !slices.Contains(held, "last") || slices.ContainsFunc(held, func(name string) bool { return !strings.Contains(text+"last", name) }) {
			t.Errorf("dnf holds %q", held)
		}
	})
}

func FuzzAPrivateSourcesPasswordIsConcealed(f *testing.F) {
	f.Add("user", "/debian?a=b", "E: Failed to fetch ")
	f.Fuzz(func(t *testing.T, user, rest, words string) {
		const password = "hunter2hunter2"
		source := "URIs: https://" + url.UserPassword(user, password).String() + "@host/" + rest
		if said := conceal(words+" "+password+" is wrong", source); strings.Contains(said, password) {
			t.Errorf("with %q, the tool says %q", source, said)
		}
	})
}

package pkg

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/internal/conformance"
	"tend/internal/model/value"
)

// What runs a package manager is tested on real hosts, in integration/system.

const statusFile = `Package: dpkg
Essential: yes
Status: install ok installed
Architecture: amd64
Version: 1.21.22

Package: pending
Status: hold ok triggers-pending
Architecture: all
Version: 2
Provides: mail-agent, awk (= 1)
Description: a package
 Status: purge ok not-installed

Package: foreign
Status: install ok installed
Architecture: i386
Version: 3

Package: both
Status: deinstall ok config-files
Architecture: amd64
Version: 4
Provides: gone

Package: both
Status: install ok installed
Architecture: i386
Version: 5

Package: torn
Status: install reinstreq unpacked
Architecture: amd64
Version: 6

Package: journaled
Status: install ok installed
Architecture: amd64
Version: 7`

func TestReadsDpkgsDatabase(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"status": statusFile,
		"0000":   "Package: journaled\nStatus: install ok half-configured\nArchitecture: amd64\nVersion: 8\n",
		"tmp.i":  "Package: journaled\nStatus: purge ok not-installed\nArchitecture: amd64\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	have, err := readDpkg(filepath.Join(folder, "status"), folder)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"dpkg": "present 1.21.22 false", "dpkg:amd64": "present 1.21.22 false", "pending": "present 2 true",
		"foreign": "absent  false", "foreign:i386": "present 3 false", "both": "removed 4 false", "both:i386": "present 5 false",
		"torn": "half-installed 6 false", "journaled": "half-configured 8 false",
	} {
		found := have.packages[name]
		if got := fmt.Sprintf("%s %s %t", found, found.version, found.held); got != want {
			t.Errorf("%s is %q, not %q", name, got, want)
		}
	}
	if got := slices.Sorted(maps.Keys(have.provided)); !slices.Equal(got, []string{"awk", "mail-agent"}) {
		t.Errorf("the provided names are %q", got)
	}
}

func TestMatchesRPMVersions(t *testing.T) {
	have := parseRPMs("kernel x86_64 0 6.1 1.el9 kernel\nkernel x86_64 2 6.2 3.el9 kernel\n", nil)
	for pattern, want := range map[string]bool{
		"6.1": true, "6.1-1.el9": true, "2:6.2-3.el9": true, "6.2-*": true, "6": false, "6.1-3.el9": false, "1:6.2": false,
	} {
		if got := have.packages["kernel.x86_64"].hasVersion(pattern); got != want {
			t.Errorf("%s matches: %t", pattern, got)
		}
	}
}

func TestReadsVersionlocks(t *testing.T) {
	got := parseVersionlocks("# Added on Monday-a-b\nnginx-core-1:1.20.1-14.el9.*\n!banned-0:1-1.*\n0:old-1-2.*\n", "[[packages]]\nname = \"bash\"\n")
	if !slices.Equal(got, []string{"nginx-core", "old", "bash"}) {
		t.Errorf("the holds are %q", got)
	}
}

func TestConcealsEverySpellingOfAURL(t *testing.T) {
	got := conceal("https://example.com/t0ken%7Ex/deb Release, a:b@example.com, lists/example.com_t0ken~x_deb_Release",
		"URIs: https://a:b@example.com/t0ken%7Ex/deb/\n")
	if want := "https://(secret) Release, (secret)(secret), lists/(secret)_(secret)_deb_Release"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFaultsAreFoundWithoutAHost(t *testing.T) {
	type fields = conformance.Fields
	const address = "https://example.com/debian"
	for _, c := range []struct {
		kind, name string
		fields     fields
		words      string
	}{
		{"pkg", "--purge", fields{}, "a package's name"},
		{"pkg", "a\nb", fields{}, "name"},
		{"pkg", "bash-", fields{}, "end with a dash"},
		{"pkg", "lib*", fields{}, "a package's name"},
		{"pkg", "a", fields{"version": "1 b"}, "version:"},
		{"pkg", "a", fields{"version": "latest"}, `state = "latest"`},
		{"pkg", "a", fields{"version": "absent"}, `state = "absent"`},
		{"pkg", "a", fields{"version": "1", "state": "absent"}, "version:"},
		{"pkg", "a", fields{"held": true, "state": "latest"}, "held:"},
		{"repo", "../a", fields{"url": address}, "a repository's name"},
		{"repo", "a", fields{}, "url: must be set"},
		{"repo", "a", fields{"url": address + "\nTrusted: yes"}, "url:"},
		{"repo", "a", fields{"url": address, "provider": "apt"}, "suites:"},
		{"repo", "a", fields{"url": address, "description": "a\ngpgcheck=0"}, "description:"},
		{"repo", "a", fields{"url": address, "options": value.Map(value.Field("a", value.Str("b\nc")))}, "options:"},
		{"repo", "a", fields{"url": address, "key_source": "/etc/tend/https:/example.com/key"}, "with a download"},
		{"repo", "a", fields{"url": address, "key": "ABCD1234"}, "key:"},
		{"repo", "a", fields{"url": address, "key_source": "/key", "trusted": true}, "trusted:"},
	} {
		err := conformance.Faults(t, conformance.Find(t, Kinds(), c.kind), c.name, c.fields)
		if err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s %q %v should be refused with %q, but gave %v", c.kind, c.name, c.fields, c.words, err)
		}
	}
}

package modules

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for spec, want := range map[string]struct{ url, ref, localName string }{
		"git+https://host/org/repo.git//sub/dir?ref=v1.2": {"https://host/org/repo.git", "v1.2", "host/org/repo/sub/dir"},
		"git+ssh://git@host:2222/repo.git?ref=team/next":  {"ssh://git@host:2222/repo.git", "team/next", "host:2222/repo"},
		"git+file:///srv/repo/":                           {"file:///srv/repo", "", "srv/repo"},
		"git+file:///srv/repo//a.tend":                    {"file:///srv/repo", "", "srv/repo/a.tend"},
	} {
		got, err := Parse(spec)
		if err != nil || got.URL != want.url || got.Ref != want.ref || LocalName(spec) != want.localName {
			t.Errorf("%s: got %#v, %q, %v", spec, got, LocalName(spec), err)
		}
	}
}

func TestBadAddresses(t *testing.T) {
	for spec, want := range map[string]string{
		"https://host/repo.git":                "is written",
		"git@host:org/repo.git":                "git+ssh://",
		"git+ssh://git@host:org/repo.git":      "starts a port",
		"git+ftp://host/repo":                  "starts with git+https",
		"git+https:///repo":                    "no host",
		"git+file://repo":                      "absolute",
		"git+ssh://-v/repo":                    "dash",
		"git+ssh://-v@host/repo":               "dash",
		"git+https://ada:hunter2@host/repo":    "credential helper",
		"git+https://host/repo?ref=--quiet":    "not the name of a tag",
		"git+https://host/repo?ref=a:b":        "not the name of a tag",
		"git+https://host/repo?ref=":           "only ?ref=",
		"git+https://host/repo?tag=v1":         "only ?ref=",
		"git+https://host/repo//a/../../other": "leads out",
	} {
		if _, err := Parse(spec); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestJoinStaysInsideAModule(t *testing.T) {
	root := "/site/.tend/modules/" + strings.Repeat("a", 64)
	for _, c := range []struct{ dir, path, want string }{
		{"/site/roles", "../../x", "/x"},
		{root + "/sub", "../x", root + "/x"},
		{root + "/sub", "..", root},
		{root + "/sub", "../../x", ""},
		{root, "/site/main.tend", ""},
		{root + "/.tend/modules/" + strings.Repeat("b", 64), "../x", ""},
	} {
		if got, err := Join(c.dir, c.path); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s from %s: got %q, %v", c.path, c.dir, got, err)
		}
	}
}

func TestARemoteModuleCannotImportALocalRepository(t *testing.T) {
	s := Open(t.TempDir())
	pin := Pin{Source: Source{URL: "https://host/repo"}, Hash: hashPrefix + strings.Repeat("a", 64)}
	s.used[s.folder(pin)] = pin
	if _, err := s.Locate(s.folder(pin), "git+file://"+t.TempDir(), func(string) {}); err == nil || !strings.Contains(err.Error(), "another host") {
		t.Errorf("got %v", err)
	}
}

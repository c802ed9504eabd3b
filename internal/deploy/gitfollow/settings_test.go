package gitfollow

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"git@git.example.com:ops/control.git": "ssh", "ssh://git@git.example.com:7999/ops/control.git": "ssh", "https://git.example.com/control.git": "https",
		"file:///srv/control.git": "file", "/srv/control.git": "file",
		"": "", "control": "", "--upload-pack=x": "", "-x:y": "", "host:-x": "", "ext::sh -c x": "", "ext::ssh://host/x": "", "git://git.example.com/x": "",
		"ssh://-oProxyCommand=x/y": "", "ssh://-x@host/y": "", "file://host/x": "", "https:///x": "", "/srv/a\nb": "",
		"https://me:hunter2@git.example.com/x": "", "https://hunter2@git.example.com/x": "",
	} {
		if got, err := protocolOf(address); got != want || (err == nil) != (want != "") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %q, %v", address, got, err)
		}
	}
}

func TestSetupsThatAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Setup){
		"needs its server's host keys":   func(s *Setup) { s.URL = "git@git.example.com:control.git" },
		"host key 1 is not":              func(s *Setup) { s.HostKeys = []string{"SHA256:abc"} },
		"not a plain path":               func(s *Setup) { s.Folder = "../a" },
		"1s at least":                    func(s *Setup) { s.Poll = 1 },
		"name a branch":                  func(s *Setup) { s.Branches = nil },
		`"--force" is not the name`:      func(s *Setup) { s.Branches[0].Name = "--force" },
		`"a:b" is not the name`:          func(s *Setup) { s.Branches[0].Name = "a:b" },
		"not the name of an environment": func(s *Setup) { s.Branches[0].Environment = "a/b" },
		"only one branch":                func(s *Setup) { s.Branches = append(s.Branches, Branch{Name: "next", Environment: "production"}) },
		"16 characters or more":          func(s *Setup) { s.WebhookSecret = "short" },
		"not an SSH private key":         func(s *Setup) { s.DeployKey = "ssh-ed25519 AAAA" },
	} {
		setup := Setup{Settings: Settings{URL: "/srv/control.git", Branches: []Branch{{Name: "main", Environment: "production"}}}}
		if spoil(&setup); setup.validate() == nil || !strings.Contains(setup.validate().Error(), want) {
			t.Errorf("got %v, want %q", setup.validate(), want)
		}
	}
}

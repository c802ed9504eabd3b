package install

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Package is a .deb or an .rpm for a new machine to fetch. The zero value is for an image that has tend.
type Package struct{ URL, SHA256 string }

// Validate says what is wrong with it.
func (p Package) Validate() error {
	if p == (Package{}) {
		return nil
	}
	if sum, err := hex.DecodeString(p.SHA256); err != nil || len(sum) != 32 {
		return errors.New("a package's SHA-256 is 64 hex digits, as sha256sum prints them")
	}
	if p.extension() != ".deb" && p.extension() != ".rpm" {
		return fmt.Errorf("%q is not the http or https URL of a .deb or an .rpm", p.URL)
	}
	return nil
}

func (p Package) extension() string {
	parsed, err := url.Parse(p.URL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	return path.Ext(parsed.Path)
}

// fetchScript takes a URL, a hash and an extension. It is one command, since cloud-init goes on after one that fails.
const fetchScript = `set -e
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
file=$folder/tend$3
curl --fail --silent --show-error --location --retry 10 --retry-connrefused --output "$file" "$1"
echo "$2  $file" | sha256sum --check --quiet
if [ "$3" = .deb ]; then
  chmod 755 "$folder"
  apt-get -o DPkg::Lock::Timeout=600 install --yes "$file"
else
  rpm --upgrade --replacepkgs "$file"
fi
`

type cloudFile struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
	Content     string `yaml:"content"`
}

// UserData gives a cloud-config that has a new machine join with a token.
func UserData(token string, from Package) (string, error) {
	config := struct {
		Files    []cloudFile `yaml:"write_files"`
		Commands [][]string  `yaml:"runcmd"`
	}{Files: []cloudFile{{TokenPath, "0600", token + "\n"}, {ConfigPath, "0644", JoinConfig}}}
	if from != (Package{}) {
		config.Commands = append(config.Commands, []string{"sh", "-c", fetchScript, "sh", from.URL, strings.ToLower(from.SHA256), from.extension()})
	}
	// A daemon in the image may have started before its config was written. To wait for it within cloud-init's own unit could deadlock.
	config.Commands = append(config.Commands, []string{"systemctl", "enable", "tend"}, []string{"systemctl", "restart", "--no-block", "tend"})
	text, err := yaml.Marshal(config)
	return "#cloud-config\n" + string(text), err
}

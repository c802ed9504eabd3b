package gitfollow

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/crypto/ssh"

	"tend/internal/base/lazy"
	"tend/internal/host/gitrepo"
	"tend/internal/model/fleet"
)

const (
	defaultPoll = time.Minute
	leastPoll   = time.Second
	mostListed  = 100
	leastSecret = 16
	mostText    = 4 << 10
)

// Settings say what is followed. They hold no secret.
type Settings struct {
	URL string `json:"url"`
	// Folder is where in the repository main.tend is, if not at the top.
	Folder   string   `json:"folder,omitempty"`
	Branches []Branch `json:"branches"`
	// Poll is a minute by default. It may be "never".
	Poll fleet.Duration `json:"poll,omitempty"`
	// HostKeys are lines of a known_hosts file. No other SSH server is accepted.
	HostKeys []string `json:"host_keys,omitempty"`
}

// Branch feeds one environment.
type Branch struct {
	Name        string `json:"name"`
	Environment string `json:"environment"`
	AutoApprove bool   `json:"auto_approve,omitempty"`
}

// Setup is all that an admin sets. A secret that is left out stays as it was, or else is generated.
type Setup struct {
	Settings
	// DeployKey is an SSH private key with no passphrase.
	DeployKey     string `json:"deploy_key,omitempty"`
	WebhookSecret string `json:"webhook_secret,omitempty"`
}

func (s Setup) validate() error {
	protocol, err := protocolOf(s.URL)
	switch {
	case err != nil:
		return err
	case protocol == "ssh" && len(s.HostKeys) == 0:
		return errors.New("an SSH repository needs its server's host keys, as ssh-keyscan prints them; compare them with those that the server's owner publishes")
	case s.Folder != "" && (s.Folder == "." || !fs.ValidPath(s.Folder) || !isLine(s.Folder)):
		return fmt.Errorf("the folder %.80q is not a plain path in the repository", s.Folder)
	case s.Poll > 0 && time.Duration(s.Poll) < leastPoll:
		return fmt.Errorf("the time between polls is %s at least", leastPoll)
	case len(s.Branches) == 0:
		return errors.New("name a branch to follow, and its environment")
	case len(s.Branches) > mostListed || len(s.HostKeys) > mostListed:
		return fmt.Errorf("there may be %d branches, and as many host keys", mostListed)
	case s.WebhookSecret != "" && (len(s.WebhookSecret) < leastSecret || !isLine(s.WebhookSecret)):
		return fmt.Errorf("a webhook's secret is one line of %d characters or more", leastSecret)
	}
	if s.DeployKey != "" {
		if _, err := ssh.ParsePrivateKey([]byte(s.DeployKey)); err != nil || len(s.DeployKey) > 4*mostText {
			return errors.New("the deploy key is not an SSH private key with no passphrase")
		}
	}
	for i, line := range s.HostKeys {
		if _, _, _, _, _, err := ssh.ParseKnownHosts([]byte(line)); err != nil || len(line) > mostText || strings.Contains(line, "\n") {
			return fmt.Errorf("host key %d is not a line of a known_hosts file, as in \"git.example.com ssh-ed25519 AAAA…\"", i+1)
		}
	}
	return validateBranches(s.Branches)
}

func validateBranches(branches []Branch) error {
	for i, b := range branches {
		switch {
		case !gitrepo.IsRef(b.Name) || len(b.Name) > 255:
			return fmt.Errorf("%.80q is not the name of a branch", b.Name)
		case !environmentName().MatchString(b.Environment):
			return fmt.Errorf("%.80q is not the name of an environment", b.Environment)
		case slices.ContainsFunc(branches[:i], func(other Branch) bool { return other.Environment == b.Environment }):
			return fmt.Errorf("the environment %s can follow only one branch", b.Environment)
		}
	}
	return nil
}

var (
	environmentName = lazy.Regexp(`^[A-Za-z0-9][\w.-]{0,62}$`)
	// scpLike matches user@host:path, and not git's transport::address.
	scpLike = lazy.Regexp(`^(\w[\w.-]*@)?\w[\w.-]*:[\w~./]`)
)

func isLine(text string) bool {
	return len(text) <= mostText && !strings.ContainsFunc(text, unicode.IsControl)
}

// protocolOf never quotes the address in an error, since that may hold a password.
func protocolOf(address string) (string, error) {
	malformed := errors.New("a repository's URL is like git@host:org/repo.git, ssh://git@host/repo.git, https://host/repo.git or file:///srv/repo.git")
	switch {
	case !isLine(address):
		return "", malformed
	case strings.HasPrefix(address, "/"):
		return "file", nil
	case !strings.Contains(address, "://") && scpLike().MatchString(address):
		return "ssh", nil
	}
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, parsed.Scheme+"://") || !slices.Contains(strings.Split(gitrepo.Protocols, ":"), parsed.Scheme) ||
		(parsed.Hostname() == "") != (parsed.Scheme == "file") || strings.HasPrefix(parsed.Host, "-") || strings.HasPrefix(parsed.User.Username(), "-") {
		return "", malformed
	}
	// Over HTTP, a token often stands where the user does.
	if _, hasPassword := parsed.User.Password(); hasPassword || parsed.User != nil && parsed.Scheme != "ssh" {
		return "", errors.New("credentials in a URL would be shown to every viewer; use SSH and the deploy key")
	}
	return parsed.Scheme, nil
}

// Package login is the way to a cluster's API from anywhere, and the file that keeps it between commands.
package login

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tend/internal/api"
	"tend/internal/host/durable"
	"tend/internal/host/safepath"
	"tend/internal/model/report"
)

// Login has a token, with where to show it and whom to trust there.
type Login struct {
	Version   int      `json:"version"`
	Addresses []string `json:"addresses"`
	Token     string   `json:"token"`
	api.Trust
	// Voters and ClusterCA are as a voter last told them.
	Voters    []string `json:"voters,omitempty"`
	ClusterCA string   `json:"cluster_ca,omitempty"`
}

// New takes addresses with commas between them. caFile may also be the PEM text itself.
func New(addresses, token, caFile, pin string) (*Login, error) {
	l := &Login{Version: report.Version, Addresses: strings.Split(addresses, ","), Token: strings.TrimSpace(token), Trust: api.Trust{Pin: pin}}
	if strings.HasPrefix(caFile, "-----BEGIN") {
		l.CA = caFile
	} else if caFile != "" {
		text, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA: %w", err)
		}
		if l.CA = string(text); len(text) == 0 {
			return nil, fmt.Errorf("the CA's file %s is empty", caFile)
		}
	}
	return l, nil
}

func loginPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "tend", "login.json"), err
}

// Read gives nil if there is none.
func Read() (*Login, error) {
	path, err := loginPath()
	if err != nil {
		return nil, nil //nolint:nilerr // A user without a home has no login.
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Whoever can change it chooses where programs and keys are sent.
	if info, err := os.Stat(path); err == nil && (info.Mode()&0o077 != 0 || !safepath.Trusted(info.Sys().(*syscall.Stat_t).Uid)) {
		return nil, fmt.Errorf("%s is not private to this user; run tend login again, with a new token if others have seen this one", path)
	}
	l := &Login{}
	if json.Unmarshal(text, l) != nil || l.Version != report.Version || len(l.Addresses) == 0 {
		return nil, fmt.Errorf("%s is damaged; run tend login again, or tend logout", path)
	}
	return l, nil
}

// Save replaces the stored login.
func (l *Login) Save() error {
	path, err := loginPath()
	if err != nil {
		return err
	}
	if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return durable.WriteJSON(path, l)
}

// Forget deletes the stored login. Its error is fs.ErrNotExist if there is none.
func Forget() error {
	path, err := loginPath()
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Open gives a client the login's doors: first those that it names, and then the voters that it has heard of.
func (l *Login) Open(client *api.Client) error {
	for i, address := range slices.Concat(l.Addresses, l.Voters) {
		trust, name := l.Trust, ""
		if i >= len(l.Addresses) {
			trust, name = api.Trust{CA: l.ClusterCA}, api.Alias
		}
		door, err := trust.Door(address, name, l.Token)
		if err != nil {
			return err
		}
		client.Add(door)
	}
	return nil
}

// Learn reports whether a voter has told anything new. A login that trusts the cluster's CA follows its rotation.
func (l *Login) Learn(session api.Session) bool {
	if slices.Equal(l.Voters, session.Voters) && l.ClusterCA == session.CA {
		return false
	}
	pins := api.Pins(session.CA)
	if slices.ContainsFunc(strings.Split(pins, ","), func(pin string) bool { return strings.Contains(api.Pins(l.CA)+l.Pin, pin) }) {
		l.Trust = api.Trust{Pin: pins}
	}
	l.Voters, l.ClusterCA = session.Voters, session.CA
	return true
}

// Package install has what puts the daemon on a new machine.
package install

import (
	_ "embed"
	"strings"
)

// Where an installed daemon has its files.
const (
	ConfigPath = "/etc/tend/config.toml"
	TokenPath  = "/etc/tend/join-token"
	// MarkerPath exists once the daemon has first converged.
	MarkerPath = "/var/lib/tend/converged"
)

// JoinConfig is the config file of a daemon that joins with the token at TokenPath.
const JoinConfig = `join-file      = "` + TokenPath + `"
converged-file = "` + MarkerPath + `"
`

//go:embed tend.service
var unit string

// Unit gives the systemd unit for a binary, whose path must need no quoting.
func Unit(binary string) string { return strings.Replace(unit, "/usr/bin/tend", binary, 1) }

package service

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"tend/internal/host/command"
	"tend/resource"
)

// A SysV init script becomes a unit through a generator. systemd runs it, but does not know its links.
const (
	initScripts   = "/etc/init.d"
	sysvGenerator = "/lib/systemd/system-generators/systemd-sysv-generator"
)

// runlevelFolders hold the links that start init scripts at boot.
func runlevelFolders() []string {
	return []string{"/etc/rcS.d", "/etc/rc2.d", "/etc/rc3.d", "/etc/rc4.d", "/etc/rc5.d"}
}

func runlevelWatches() (watches []resource.Watch) {
	for _, folder := range runlevelFolders() {
		watches = append(watches, resource.Watch{Path: folder, Scope: resource.Children, Follow: true})
	}
	return watches
}

// findInitScript names the script that the unit is made from, or will be at the next reload.
func (u *unit) findInitScript() string {
	switch {
	case u.fileState == "generated" && strings.Contains(u.sourcePath, "/init.d/"):
		return path.Base(u.sourcePath)
	case !u.exists() && u.id.isService() && isProgram(path.Join(initScripts, u.id.stem())) && isProgram(sysvGenerator):
		return u.id.stem()
	}
	return ""
}

func isProgram(at string) bool {
	found, err := os.Stat(at)
	return err == nil && found.Mode().IsRegular() && found.Mode()&0o100 != 0
}

// initScriptState looks for a link such as S20name.
func initScriptState(script string) string {
	const prefixLength = len("S20")
	starts := func(link os.DirEntry) bool {
		name := link.Name()
		return len(name) > prefixLength && name[0] == 'S' && name[prefixLength:] == script
	}
	for _, folder := range runlevelFolders() {
		links, _ := os.ReadDir(folder) // No folder is no links.
		if slices.ContainsFunc(links, starts) {
			return "enabled"
		}
	}
	return "disabled"
}

// relinkInitScript leaves the work to systemctl, which knows the distribution's tool for it.
func relinkInitScript(ctx context.Context, u *unit, action string) error {
	argv := []string{"systemctl", "--no-reload", "--no-ask-password", strings.ToLower(action), "--", string(u.id)}
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: argv}})
	if err == nil {
		err = result.Err()
	}
	if err != nil {
		return fmt.Errorf("systemctl: %w", err)
	}
	return nil
}

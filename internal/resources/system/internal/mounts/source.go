package mounts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/resource"
)

// Source is what is to be mounted.
type Source struct {
	Device string `json:"device"`
	// Type may be empty or auto.
	Type string `json:"type,omitempty"`
	Bind bool   `json:"bind,omitempty"`
}

// IsLocal reports whether the device is a path on this host.
func (s Source) IsLocal() bool {
	return strings.HasPrefix(s.Device, "/") && !strings.HasPrefix(s.Device, "//") && !strings.Contains(s.Type, "ceph")
}

func (s Source) isTag() bool {
	tag, _, tagged := strings.Cut(s.Device, "=")
	return tagged && (tag == "UUID" || tag == "LABEL" || tag == "PARTUUID" || tag == "PARTLABEL")
}

// Untagged gives the device, by its path if it is named by a tag such as UUID.
func (s Source) Untagged(ctx context.Context) (string, error) {
	if !s.isTag() {
		return s.Device, nil
	}
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: []string{"findfs", s.Device}}})
	if err != nil {
		return "", err
	}
	if result.Code != 0 {
		return "", resource.Missing(result.Explain(errors.New("there is no such filesystem")))
	}
	return strings.TrimSpace(result.Stdout), nil
}

// Find gives the file, folder or block device that the source names, or nil if
// it names none. One that is not there is resource.Missing.
func (s Source) Find(ctx context.Context) (fs.FileInfo, error) {
	if !s.isTag() && !s.IsLocal() {
		return nil, nil
	}
	at, err := s.Untagged(ctx)
	if err != nil {
		return nil, err
	}
	found, err := os.Stat(at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, resource.Missing(fmt.Errorf("the device %s does not exist", at))
	}
	return found, err
}

// Is reports whether m is a mount of the source.
func (s Source) Is(ctx context.Context, m *Mount) (bool, error) {
	// A name that the table repeats needs no device node, which a container may lack.
	if !s.Bind && s.IsLocal() && m.Source == s.Device && (m.root == "/" || m.Type == "btrfs") {
		return true, nil
	}
	found, err := s.Find(ctx)
	switch {
	case err != nil:
		return false, err
	case s.Bind:
		return isSameFile(found, m.Point), nil
	case found == nil:
		// A filesystem with no device takes any name, but a remote one is told by it.
		named := strings.ContainsAny(s.Device, ":/") || m.Type == "zfs" || m.Type == "9p" || m.Type == "virtiofs"
		sameName := strings.EqualFold(strings.TrimRight(m.Source, "/"), strings.TrimRight(s.Device, "/"))
		return s.hasType(m.Type) && (sameName || !named || strings.HasPrefix(m.Type, "fuse")), nil
	case found.Mode()&fs.ModeDevice != 0:
		return deviceNumber(found) == m.device || deviceNumber(found) == deviceNumberAt(m.Source), nil
	}
	return isSameFile(found, m.Backing()), nil
}

func (s Source) hasType(live string) bool {
	family := func(name string) string {
		name, _, _ = strings.Cut(name, ".")
		return strings.NewReplacer("nfs4", "nfs", "smb3", "cifs", "glusterfs", "fuse", "sshfs", "fuse").Replace(name)
	}
	return s.Type == "" || s.Type == "auto" || family(s.Type) == family(live)
}

// Backing gives the file behind a loop device, or else the source as it is.
func (m *Mount) Backing() string {
	if name, isLoop := strings.CutPrefix(m.Source, "/dev/loop"); isLoop {
		if file, err := os.ReadFile("/sys/block/loop" + name + "/loop/backing_file"); err == nil {
			return strings.TrimSuffix(string(file), "\n")
		}
	}
	return m.Source
}

func isSameFile(found fs.FileInfo, at string) bool {
	other, err := os.Stat(at)
	return err == nil && os.SameFile(found, other)
}

func deviceNumber(device fs.FileInfo) string {
	number := device.Sys().(*syscall.Stat_t).Rdev
	return fmt.Sprintf("%d:%d", unix.Major(number), unix.Minor(number))
}

func deviceNumberAt(at string) string {
	found, err := os.Stat(at)
	if err != nil {
		return ""
	}
	return deviceNumber(found)
}

package system

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/internal/host/safepath"
	"tend/resource"
)

// mount and umount take names, and follow any link. So where another user could
// swap a name, they get that of a descriptor, and are told to take it as it is.

// attach mounts the source at the point.
func (l *liveMount) attach(ctx context.Context) error {
	point, err := safepath.Hold(l.point)
	if err != nil {
		return err
	}
	defer point.Release()
	device, pinned := l.source.Device, point.Pinned()
	if l.source.IsLocal() {
		source, err := safepath.Hold(device)
		if err != nil {
			return err
		}
		defer source.Release()
		device, pinned = source.Name, pinned || source.Pinned()
	} else if pinned {
		if device, err = l.source.Untagged(ctx); err != nil {
			return err
		}
	}
	options, later := l.options, []string(nil)
	if point.Pinned() {
		options, later = l.firstOptions()
	}
	argv := mountCommand(pinned, "-o", strings.Join(options, ","), "--source", device, "--target", point.Name)
	if l.source.Type != "" && l.source.Type != "auto" {
		argv = append(argv, "-t", l.source.Type)
	}
	err = run(ctx, argv...)
	for _, propagation := range later {
		if err == nil {
			err = l.alter(ctx, "--make-"+propagation)
		}
	}
	return err
}

// firstOptions holds back the options for which mount makes a second call: by then the
// descriptor is of what lies beneath the mount. A bind mount gets its flags from the remount that follows.
func (l *liveMount) firstOptions() (first, propagation []string) {
	for _, option := range l.options {
		switch strings.TrimPrefix(option, "r") {
		case "shared", "slave", "private", "unbindable":
			propagation = append(propagation, option)
		case "bind":
			first = append(first, option)
		default:
			if !l.source.Bind {
				first = append(first, option)
			}
		}
	}
	if first == nil {
		first = []string{"defaults"}
	}
	return first, propagation
}

// alter runs mount on what is mounted at the point.
func (l *liveMount) alter(ctx context.Context, args ...string) error {
	point, err := safepath.Hold(l.point)
	if err != nil {
		return err
	}
	defer point.Release()
	return run(ctx, mountCommand(point.Pinned(), append(args, "--target", point.Name)...)...)
}

func mountCommand(pinned bool, args ...string) []string {
	if pinned {
		return slices.Concat([]string{"mount", "--no-canonicalize"}, args)
	}
	return slices.Concat([]string{"mount"}, args)
}

// detach unmounts what is at the point, and with whole also what is mounted beneath that.
func (l *liveMount) detach(ctx context.Context, whole bool) error {
	point, err := safepath.Hold(l.point)
	if err != nil {
		return err
	}
	point.Release()
	switch {
	case point.Pinned():
		return unmountInPlace(point.Path, whole)
	case whole:
		return run(ctx, "umount", "--recursive", "--", point.Path)
	}
	return run(ctx, "umount", "--", point.Path)
}

// unmountInPlace holds the folder above the point, since a descriptor of the mount would keep it busy.
func unmountInPlace(point string, whole bool) error {
	above, err := safepath.Resolve(path.Dir(point), unix.O_DIRECTORY)
	if err != nil {
		return fmt.Errorf("umount failed: %s: %w", point, err)
	}
	defer unix.Close(above)
	flags := unix.UMOUNT_NOFOLLOW
	if whole {
		flags |= unix.MNT_DETACH
	}
	name, err := safepath.Pin(above)
	if err == nil {
		err = unix.Unmount(name+"/"+path.Base(point), flags)
	}
	if err != nil {
		return fmt.Errorf("umount failed: %s: %w", point, err)
	}
	return nil
}

func run(ctx context.Context, argv ...string) error {
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: argv}})
	if err == nil {
		err = result.Err()
	}
	if err != nil {
		return fmt.Errorf("%s failed: %w", argv[0], err)
	}
	return nil
}

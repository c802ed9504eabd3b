package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/model/value"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

const sysctlPoll = 2 * time.Second

type sysctl struct {
	Key     string  `tend:"key,name" doc:"The parameter, with dots or slashes, as in \"net.ipv4.ip_forward\"."`
	Value   *string `tend:"value,orint" doc:"Its value: a number, or a string such as \"4096 87380 6291456\"."`
	Persist bool    `tend:"persist" doc:"Keep it in /etc/sysctl.d for the next boot. When false, its file is removed."`
	State   string  `tend:"state" enum:"present,absent" doc:"Absent removes the file, and leaves the running kernel's value alone."`
}

// In a key with dots, a slash stands for a dot in a name, and the reverse.
func swapSeparators(text string) string { return strings.NewReplacer(".", "/", "/", ".").Replace(text) }

// names gives the way to the parameter beneath /proc/sys.
func (s *sysctl) names() []string {
	if at := strings.IndexAny(s.Key, "./"); at >= 0 && s.Key[at] == '/' {
		return strings.Split(s.Key, "/")
	}
	names := strings.Split(swapSeparators(s.Key), "/")
	if last := len(names) - 1; isPerInterface(names) {
		// No parameter there has a dot, so all the rest is the interface, as in eth0.100.
		return append(names[:3:3], strings.Join(names[3:last], "."), names[last])
	}
	return names
}

func isPerInterface(names []string) bool {
	return len(names) >= 5 && names[0] == "net" && (names[2] == "conf" || names[2] == "neigh")
}

// canonical spells the key as sysctl.d wants it.
func (s *sysctl) canonical() string { return swapSeparators(strings.Join(s.names(), "/")) }

func (s *sysctl) livePath() string { return "/proc/sys/" + strings.Join(s.names(), "/") }

func (s *sysctl) filePath() string {
	return "/etc/sysctl.d/99-tend-" + strings.Join(s.names(), ".") + ".conf"
}

func (s *sysctl) Validate() error {
	const longestKey = 200
	names := s.names()
	isBad := func(name string) bool {
		return !consistsOf(name, lettersAndDigits+"_-.@+:") || consistsOf(name, ".")
	}
	var f textedit.Faults
	f.Refuse(len(names) < 2 || slices.ContainsFunc(names, isBad) || s.Key[0] == '-' || len(s.Key) > longestKey,
		"", `the name must be a kernel parameter, such as "net.ipv4.ip_forward"`)
	f.Refuse(s.State == present && s.Value == nil, "value", "is required")
	f.OneLine("value", s.value())
	return f.Err()
}

func (s *sysctl) value() string {
	if s.Value == nil {
		return ""
	}
	return *s.Value
}

func (s *sysctl) Relations() resource.Relations {
	r := ownFile(s.filePath(), s.State == absent)
	if names := s.names(); isPerInterface(names) {
		r.Follows = append(r.Follows, resource.Claim{Class: "interface", Name: names[3]})
	}
	return r
}

func (s *sysctl) Watches() []resource.Watch { return []resource.Watch{{Path: s.filePath()}} }

func (s *sysctl) Scheduling() resource.Scheduling {
	if s.State == absent {
		return resource.Scheduling{}
	}
	return resource.Scheduling{Poll: sysctlPoll}
}

func (s *sysctl) entry(env *resource.Env) *safefile.Entry {
	content := "# Managed by tend\n" + s.canonical() + " = " + s.value() + "\n"
	return ownEntry(env, s.filePath(), s.State == present && s.Persist, content)
}

func (s *sysctl) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	var live resource.Plan
	var liveErr error
	if s.State == present {
		live, liveErr = s.planLive(*s.Value)
	}
	file, err := s.entry(env).Plan(ctx, env)
	return inOrder(live, briefly(file, s.filePath())), errors.Join(liveErr, err)
}

func (s *sysctl) read() (string, error) {
	text, err := os.ReadFile(s.livePath())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", resource.Missing(fmt.Errorf("the kernel has no %s: %w; is its module loaded, or its interface there?", s.Key, err))
	case errors.Is(err, unix.EIO):
		return "", nil // some, such as stable_secret, answer so until they are set
	}
	return strings.TrimSuffix(string(text), "\n"), err
}

func (s *sysctl) write(text string) error {
	file, err := os.OpenFile(s.livePath(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\n")
	return errors.Join(err, file.Close())
}

// sameValue allows for the kernel's own white space, and its own base for numbers.
func sameValue(have, want string) bool {
	return slices.EqualFunc(strings.Fields(have), strings.Fields(want), func(a, b string) bool {
		x, errA := strconv.ParseInt(a, 10, 64)
		y, errB := strconv.ParseInt(b, 0, 64)
		return a == b || errA == nil && errB == nil && x == y
	})
}

func (s *sysctl) planLive(want string) (resource.Plan, error) {
	change := resource.Change{Field: "value", To: s.shown(want)}
	have, err := s.read()
	if err != nil {
		return resource.Plan{Changes: []resource.Change{change}}, err
	}
	if sameValue(have, want) {
		return resource.Plan{}, nil
	}
	change.From = s.shown(have)
	return resource.Plan{Changes: []resource.Change{change}, Apply: func(context.Context) error { return s.set(have, want) }}, nil
}

// shown hides what the kernel itself keeps from other users, if it is more than a number.
func (s *sysctl) shown(text string) string {
	if _, err := strconv.ParseInt(text, 10, 64); err != nil && isPrivate(s.livePath()) {
		return value.Redacted
	}
	return textedit.Brief(strings.Join(strings.Fields(text), " "))
}

// set leaves the old value unless the kernel takes the whole of the new one.
func (s *sysctl) set(old, want string) error {
	err := s.write(want)
	now, readErr := s.read()
	switch {
	case err != nil:
		err = fmt.Errorf("the kernel refused the value of %s: %w", s.Key, err)
	case readErr != nil || sameValue(now, want):
		return readErr
	default:
		err = fmt.Errorf("the kernel reads %s back as %s; declare it that way", s.Key, s.shown(now))
	}
	if now != old {
		if undoErr := s.write(old); undoErr != nil {
			return errors.Join(err, undoErr)
		}
	}
	return resource.Untouched(err)
}

func (s *sysctl) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := decodePrior[textedit.Raw](earlier)
	if err != nil {
		return nil, err
	}
	if p.Live == nil && s.State == present {
		have, err := s.read()
		if err != nil {
			return nil, err
		}
		// A secret that is in place already must not be stored, and needs no way back.
		if len(env.Secrets) == 0 || !sameValue(have, *s.Value) {
			p.Live = new(textedit.Raw(have))
		}
	}
	if p.File, err = captureEntry(ctx, env, p.File, s.entry(env)); err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

func (s *sysctl) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	p, err := decodePrior[textedit.Raw](encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	var live resource.Plan
	if p.Live != nil {
		if live, err = s.planLive(string(*p.Live)); errors.Is(err, resource.ErrMissing) {
			live, err = resource.Plan{}, nil // it has gone with its interface or module
		}
		for i := range live.Changes {
			if isPrivate(s.filePath()) {
				live.Changes[i].From = value.Redacted
			}
		}
	}
	file, fileErr := safefile.Restore(ctx, env, s.filePath(), p.File)
	return inOrder(live, briefly(file, s.filePath())), errors.Join(err, fileErr)
}

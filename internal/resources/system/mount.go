package system

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"tend/internal/host/watch"
	"tend/internal/model/core"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/mounts"
	"tend/resource"
)

const (
	mounted   = "mounted"
	unmounted = "unmounted"
)

type mount struct {
	Path    string   `tend:"path,name,path" doc:"The mount point. It is created if it is missing."`
	State   string   `tend:"state" enum:"mounted,unmounted,absent" doc:"Unmounted keeps the entry in /etc/fstab; absent removes that too."`
	Device  string   `tend:"device" doc:"What is mounted: a block device, UUID=… or LABEL=…, an image file, a remote share, the source of a bind mount, or any name for a tmpfs."`
	Type    string   `tend:"fstype" doc:"The type of filesystem. Unset, mount works it out."`
	Options []string `tend:"options,orone" doc:"Mount options, as a list or with commas. Unset, those of an existing mount and entry stay."`
	Dump    *int     `tend:"dump" doc:"The fifth field of the entry; 0 in a new one."`
	Pass    *int     `tend:"pass" doc:"The order in which it is checked at boot; 0, for never, in a new entry."`
	Persist bool     `tend:"persist" doc:"Manage its entry in /etc/fstab. When false, that file is left alone."`
	editing

	units *unitReloader
}

// mountMemo is what a mount remembers between runs.
type mountMemo struct {
	Version int `json:"version"`
	// Spellings has what the table showed for each option when it was last known to be in force.
	Spellings spellings       `json:"spellings,omitempty"`
	Fstab     json.RawMessage `json:"fstab,omitempty"`
}

func (m *mount) options() []string {
	if len(m.Options) == 0 {
		return nil
	}
	return mounts.SplitOptions(strings.Join(m.Options, ","))
}

func (m *mount) Validate() error {
	var f textedit.Faults
	options := m.options()
	f.Refuse(textedit.HasBreak(m.Path), "", "a mount point must not hold a line end")
	f.Refuse(m.Path == "/" && m.State != mounted, "state", "/ is never unmounted")
	f.Refuse(m.Device == "" && (m.State == mounted || m.State == unmounted && m.Persist), "device", "is required")
	f.OneLine("device", m.Device)
	f.Refuse(strings.HasPrefix(m.Device, "-"), "device", "must not begin with a dash")
	f.Refuse(mounts.IsBind(options) && m.Device != "" && !path.IsAbs(m.Device), "device", "must be an absolute path for a bind mount")
	f.Refuse(m.Type != "" && (!consistsOf(m.Type, lettersAndDigits+"._-") || m.Type[0] == '-'), "fstype", "must be the name of one filesystem type")
	f.Refuse(m.Type == "swap", "fstype", "swap is not mounted; manage its entry with line")
	f.OneLine("options", strings.Join(options, ""))
	f.Refuse(slices.ContainsFunc(options, func(o string) bool { return o == "" || o != strings.TrimSpace(o) }), "options", "must have no empty option, and no space around one")
	f.Refuse(strings.Count(strings.Join(options, ""), `"`)%2 == 1, "options", "has a quote that is not closed")
	f.Refuse(slices.Contains(options, "remount") || slices.Contains(options, "move"), "options", "must describe the mount; remount and move are actions")
	f.Refuse(m.Dump != nil && *m.Dump < 0, "dump", "must not be negative")
	f.Refuse(m.Pass != nil && *m.Pass < 0, "pass", "must not be negative")
	return f.Err()
}

func (m *mount) Relations() resource.Relations {
	// It only makes the path, so that a dir can manage the mode and the owner.
	r := resource.Relations{
		Owns: []resource.Claim{core.Mount(m.Path)}, Makes: []resource.Claim{resource.Path(m.Path)},
		Absent: m.State != mounted, Tree: m.Path != "/",
	}
	if m.Persist {
		r.Edits, r.Follows = []resource.Claim{resource.Content(fstabFile)}, []resource.Claim{resource.Path(fstabFile)}
	}
	if m.Path != "/" {
		r.Needs = append(r.Needs, resource.Path(path.Dir(m.Path)))
	}
	if r.Absent {
		// An absent dir can go only after the unmount.
		r.Follows = append(r.Follows, resource.Path(m.Path))
	}
	if (mounts.Source{Device: m.Device, Type: m.Type}).IsLocal() && path.Clean(m.Device) != m.Path {
		r.Follows = append(r.Follows, resource.Path(path.Clean(m.Device)))
	}
	return r
}

func (m *mount) Watches() []resource.Watch {
	watches := []resource.Watch{{Feed: watch.Mounts{}}}
	if m.Persist {
		watches = append(watches, fstabTarget().Watches()...)
	}
	if mounts.IsBind(m.options()) {
		// A source that is replaced leaves the mount showing the old one.
		watches = append(watches, resource.Watch{Path: path.Clean(m.Device), Follow: true})
	}
	return watches
}

func (m *mount) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

func (m *mount) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	var memo mountMemo
	_ = env.Recall(&memo) // without it, the worst is one remount
	file, earlier, err := m.planFstab(ctx, env, &memo)
	if err != nil {
		return resource.Plan{}, err
	}
	live := m.live(env, earlier)
	if live.spellings = memo.Spellings; live.spellings == nil {
		live.spellings = spellings{}
	}
	remember := func() error {
		return env.Remember(mountMemo{Version: 1, Spellings: live.spellings, Fstab: memo.Fstab})
	}
	plan, err := live.plan(ctx)
	if apply := plan.Apply; apply != nil {
		plan.Apply = func(ctx context.Context) error { return errors.Join(apply(ctx), remember()) }
	}
	return inOrder(plan, m.units.after(env, inFile(fstabFile, file))), errors.Join(err, remember())
}

// planFstab also gives the entry that is there now, which may be zero.
func (m *mount) planFstab(ctx context.Context, env *resource.Env, memo *mountMemo) (plan resource.Plan, earlier fstabEntry, err error) {
	if !m.Persist {
		m.editor.Forget(env.ID)
		return plan, earlier, nil
	}
	own := *env
	own.Memo = memo.Fstab
	plan, err = m.editor.Plan(ctx, &own, fstabTarget(), textedit.Cutter(m.cuts))
	if memo.Fstab = own.Memo; err != nil {
		return plan, earlier, err
	}
	doc, err := m.editor.Read(ctx, fstabFile)
	if err != nil {
		return plan, earlier, err
	}
	if entries, ours := m.entries(doc); len(ours) > 0 {
		earlier = entries[ours[0]]
	}
	return plan, earlier, nil
}

// live gives what should be mounted. What the resource leaves unset comes from its entry.
func (m *mount) live(env *resource.Env, earlier fstabEntry) *liveMount {
	entry := m.over(earlier)
	options := mounts.SplitOptions(entry.options)
	return &liveMount{
		env: env, point: m.Path, wanted: m.State == mounted,
		source:  mounts.Source{Device: m.Device, Type: entry.fstype, Bind: mounts.IsBind(options)},
		options: options, managesOptions: len(m.Options) > 0, booted: mounts.SplitOptions(earlier.options),
	}
}

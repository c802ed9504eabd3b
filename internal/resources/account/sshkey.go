package account

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path"
	"slices"

	"tend/resource"
)

type sshKey struct {
	Label     string   `tend:"name,name" doc:"A label, which does not go into the file."`
	State     string   `tend:"state" enum:"present,absent" doc:"Whether the key is authorized. An absent key is removed whatever its options and comment."`
	User      string   `tend:"user,required" doc:"The user whom the key lets in."`
	Keys      []string `tend:"key,required,orone" doc:"A whole public key line, as in a .pub file, or a list of them."`
	Options   []string `tend:"options,orone" doc:"Options of sshd for each key, such as \"restrict\" or \"from=10.0.0.0/8\". A value is quoted for you, unless it is in double quotes already."`
	Exclusive bool     `tend:"exclusive" doc:"Remove all other keys from the file. It must then be the only ssh_key for that file, so list all the keys in it."`
	Path      string   `tend:"path,path" doc:"The file, where sshd's AuthorizedKeysFile is not ~/.ssh/authorized_keys."`

	db *database
}

func (k *sshKey) Validate() error {
	var f faults
	f.names("user", k.User)
	f.refuse(k.Exclusive && k.State == absent, "exclusive", "cannot be set for an absent key; key = [] with exclusive removes all keys")
	f.refuse(k.Path == "/", "path", "must name a file")
	_, err := k.declared()
	return append(f, err).err()
}

// declared gives the keys as they go into the file. One that is listed twice counts once.
func (k *sshKey) declared() (keys []keyLine, err error) {
	options, err := joinOptions(k.Options)
	if err != nil {
		return nil, resource.Invalid("options", "%v", err)
	}
	for i, line := range k.Keys {
		key, err := declaredKey(line, options)
		at := slices.IndexFunc(keys, func(earlier keyLine) bool { return slices.Equal(earlier.blob, key.blob) })
		if err == nil && at >= 0 && keys[at].options != key.options {
			err = errors.New("repeats an earlier key, with other options")
		}
		switch {
		case err != nil && len(k.Keys) > 1:
			return nil, resource.Invalid("key", "key %d %v", i+1, err)
		case err != nil:
			return nil, resource.Invalid("key", "%v", err)
		case at < 0:
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (k *sshKey) edit() (keyEdit, error) {
	edit := keyEdit{keyPlace: keyPlace{k.User, k.Path}, only: k.Exclusive, enforces: k.State == present}
	keys, err := k.declared()
	for _, key := range keys {
		if edit.Keys = append(edit.Keys, key.fingerprint()); edit.enforces {
			edit.Lines = append(edit.Lines, placedLine{Text: []byte(key.String() + "\n"), At: math.MaxInt})
		}
	}
	return edit, err
}

func (k *sshKey) Relations() (r resource.Relations) {
	if k.User == "" {
		return r
	}
	edit, _ := k.edit() // Validate reports the fault.
	for _, fingerprint := range edit.Keys {
		r.Owns = append(r.Owns, edit.claim(fingerprint))
	}
	// Only the host knows the home, so the usual place stands for the user's file.
	file := cmp.Or(k.Path, path.Join(usualHome(k.User), usualKeyFile))
	r.Needs = []resource.Claim{resource.User(k.User)}
	if r.Absent = k.State == absent; k.Exclusive {
		r.Owns = append(r.Owns, resource.Content(file))
	} else {
		r.Edits = append(r.Edits, resource.Content(file))
	}
	if !r.Absent {
		r.Follows = []resource.Claim{resource.Path(file)}
	}
	return r
}

// Watches has the file that says where the home is. Each check adds what it finds there.
func (k *sshKey) Watches() []resource.Watch { return k.db.watches("passwd") }

func (k *sshKey) Scheduling() resource.Scheduling {
	return resource.Scheduling{Batch: resource.Batch{Key: "ssh_key " + k.User, Whole: true}}
}

// keyMemo lists the keys that the resource has authorized, so that one which is replaced stops working.
type keyMemo struct {
	versioned
	Placed []keyEdit `json:"placed"`
}

func (k *sshKey) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	edit, err := k.edit()
	if err != nil {
		return resource.Plan{}, err
	}
	if f, err := k.db.findKeyFile(ctx, edit.keyPlace); err == nil {
		env.Watch(f.watches()...)
	}
	step := &keyStep{db: k.db, env: env}
	if _, err := step.consider(ctx, edit); err != nil {
		return step.plan(err)
	}
	memo := keyMemo{versioned: versioned{formatVersion}}
	if edit.enforces {
		memo.Placed = []keyEdit{{keyPlace: edit.keyPlace, Keys: edit.Keys}}
	}
	for _, former := range formerKeys(env, edit) {
		due, err := step.consider(ctx, former.sparing(env))
		if err != nil {
			return step.plan(err)
		}
		if due {
			memo.Placed = append(memo.Placed, former)
		}
	}
	return step.plan(env.Remember(memo))
}

// formerKeys gives the edits that remove what the resource authorized before, and no longer does.
func formerKeys(env *resource.Env, current keyEdit) (edits []keyEdit) {
	memo := recall[keyMemo](env)
	if memo == nil {
		return nil
	}
	for _, placed := range memo.Placed {
		if placed.keyPlace == current.keyPlace {
			if current.only {
				continue
			}
			placed.Keys = without(placed.Keys, current.Keys)
		}
		if len(placed.Keys) > 0 {
			edits = append(edits, placed)
		}
	}
	return edits
}

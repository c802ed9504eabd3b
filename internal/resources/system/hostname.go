package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/watch"
	"tend/internal/resources/internal/textedit"
	"tend/resource"
)

const hostnameFile = "/etc/hostname"

type hostname struct {
	Name  string `tend:"name,name" doc:"The host's name, short or with its domain."`
	State string `tend:"state" enum:"present,absent" doc:"Absent takes this name out of /etc/hostname, and leaves the running host's name alone."`
	editing
}

func (h *hostname) Validate() error {
	const longest, longestLabel = 64, 63
	var f textedit.Faults
	f.Refuse(len(h.Name) > longest, "", fmt.Sprintf("a host's name is limited to %d bytes", longest))
	for label := range strings.SplitSeq(h.Name, ".") {
		if !consistsOf(label, lettersAndDigits+"-") || strings.Trim(label, "-") != label || len(label) > longestLabel {
			f.Refuse(true, "", "a host's name is labels of letters, digits and inner dashes, with dots between them")
			break
		}
	}
	return f.Err()
}

func (h *hostname) target() textedit.Target { return textedit.Target{Path: hostnameFile, Create: true} }

func (h *hostname) Relations() resource.Relations {
	r := h.target().Relations()
	if h.State == present {
		r.Owns = []resource.Claim{{Class: "the host's", Name: "name"}}
	}
	return r
}

func (h *hostname) Watches() []resource.Watch {
	return append(h.target().Watches(), resource.Watch{Feed: watch.Hostname{}})
}

func (h *hostname) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	file, err := h.editor.Plan(ctx, env, h.target(), textedit.Cutter(h.cuts))
	if file = inHostnameFile(file); h.State == absent {
		return inOrder(file), err
	}
	live, liveErr := planHostname(h.Name)
	return inOrder(live, file), errors.Join(liveErr, err)
}

// inHostnameFile leaves out the diffs, which would only repeat the names.
func inHostnameFile(plan resource.Plan) resource.Plan {
	for i := range plan.Changes {
		plan.Changes[i].Field, plan.Changes[i].Text = hostnameFile, nil
	}
	return plan
}

func planHostname(want string) (resource.Plan, error) {
	have, err := os.Hostname()
	if err != nil || have == want {
		return resource.Plan{}, err
	}
	return resource.Plan{
		Changes: []resource.Change{{Field: "name", From: textedit.Brief(have), To: textedit.Brief(want)}},
		Apply: func(context.Context) error {
			if err := unix.Sethostname([]byte(want)); err != nil {
				return resource.Untouched(fmt.Errorf("cannot set the host's name: %w", err))
			}
			return nil
		},
	}, nil
}

func (h *hostname) cuts(doc *textedit.Doc) ([]textedit.Cut, error) {
	lines := doc.Lines()
	isRight := func(at int) bool { return strings.TrimSpace(lines[at]) == h.Name }
	var names []int
	for i, line := range lines {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && (h.State == present || isRight(i)) {
			names = append(names, i)
		}
	}
	remove := func(at int) textedit.Cut { return doc.Replace("name", at, 1) }
	switch {
	case h.State == absent:
		return textedit.Each(names, remove), nil
	case len(names) == 0:
		return []textedit.Cut{doc.Replace("name", len(lines), 0, h.Name)}, nil
	}
	return textedit.KeepOne(names, isRight, func(at int) textedit.Cut { return doc.Replace("name", at, 1, h.Name) }, remove), nil
}

func (h *hostname) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := decodePrior[textedit.Raw](earlier)
	if err != nil {
		return nil, err
	}
	if p.Live == nil && h.State == present {
		name, err := os.Hostname()
		if err != nil {
			return nil, err
		}
		p.Live = new(textedit.Raw(name))
	}
	if p.File, err = h.editor.CaptureLines(ctx, env, h.target(), p.File, h.cuts, true); err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

func (h *hostname) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	p, err := decodePrior[textedit.Raw](encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	var live resource.Plan
	// A name that someone has given the host since then stays.
	if now, _ := os.Hostname(); p.Live != nil && now == h.Name {
		live, err = planHostname(string(*p.Live))
	}
	file, fileErr := textedit.Undo[textedit.Hunks](ctx, h.editor, env, p.File)
	return inOrder(live, inHostnameFile(file)), errors.Join(err, fileErr)
}

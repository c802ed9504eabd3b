// Package system provides the kinds that keep a setting of the host: as a part
// of a file (line, block, setting and hosts_entry), or both live and across
// boots (cron, hostname, mount and sysctl).
package system

import (
	"context"
	"encoding/json"
	"errors"

	"tend/internal/host/account"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/internal/undorecord"
	"tend/internal/resources/system/internal/edit"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
)

// Kinds gives the package's kinds. They share one editor, so that a line and a
// mount in the same file neither take back each other's edit nor skip its validator.
func Kinds() []resource.Kind {
	accounts, edits, units := new(account.Cache), editing{new(textedit.Editor)}, new(unitReloader)
	return append(edit.Kinds(edits.editor), []resource.Kind{
		{Name: "cron", Doc: cronDoc, Example: cronExample, New: func() resource.Spec {
			return &cron{State: present, User: "root", accounts: accounts}
		}},
		{Name: "hostname", Doc: hostnameDoc, Example: hostnameExample, New: func() resource.Spec {
			return &hostname{State: present, editing: edits}
		}},
		{Name: "mount", Doc: mountDoc, Example: mountExample, New: func() resource.Spec {
			return &mount{State: mounted, Persist: true, editing: edits, units: units}
		}},
		{Name: "sysctl", Doc: sysctlDoc, Example: sysctlExample, New: func() resource.Spec {
			return &sysctl{State: present, Persist: true}
		}},
	}...)
}

// editing is part of the kinds that edit a file which others share.
type editing struct{ editor *textedit.Editor }

func (e editing) Stop(_ context.Context, env *resource.Env) error {
	e.editor.Forget(env.ID)
	return nil
}

// inOrder joins the plans for a live state and its file. The first that fails
// ends it, so that nothing the kernel refuses is kept for the next boot.
func inOrder(plans ...resource.Plan) resource.Plan {
	var whole resource.Plan
	var applies []func(context.Context) error
	for _, plan := range plans {
		if len(plan.Changes) > 0 {
			whole.Changes = append(whole.Changes, plan.Changes...)
			applies = append(applies, safefile.Alone(plan).Apply)
		}
	}
	whole.Apply = func(ctx context.Context) error {
		for i, apply := range applies {
			if err := apply(ctx); err != nil && i > 0 {
				return touched(err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	return whole
}

// touched drops the mark of resource.Untouched from an error that came after a change.
func touched(err error) error {
	if errors.Is(err, resource.ErrUntouched) {
		return errors.New(err.Error())
	}
	return err
}

// inFile names the file in the changes to it, to tell them from those to the live state.
func inFile(path string, plan resource.Plan) resource.Plan {
	for i := range plan.Changes {
		plan.Changes[i].Field = path + ": " + plan.Changes[i].Field
	}
	return plan
}

const priorVersion = 1

// prior is the stored way back for a live state L and its file.
type prior[L any] struct {
	Version int            `json:"version"`
	Live    *L             `json:"live,omitempty"`
	File    resource.Prior `json:"file,omitempty"`
}

func decodePrior[L any](encoded resource.Prior) (p prior[L], err error) {
	if len(encoded) == 0 {
		return prior[L]{Version: priorVersion}, nil
	}
	err = json.Unmarshal(encoded, &p)
	return p, undorecord.Check(p.Version, priorVersion, err)
}

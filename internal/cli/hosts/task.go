// Package hosts is what a command sends to the hosts that it reaches by SSH, what they answer, and how that is shown.
package hosts

import (
	"errors"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/install"
	"tend/internal/cli/judged"
	"tend/internal/daemon/program"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// Task is what a host is sent. One of its fields is set.
type Task struct {
	Pass    *Pass         `json:"pass,omitempty"`
	Install *install.Wish `json:"install,omitempty"`
}

// Pass is a plan or an apply.
type Pass struct {
	DryRun bool `json:"dry_run,omitempty"`
	// Origin names the program, by its path on the machine that sends it.
	Origin string `json:"origin,omitempty"`
	// Flags are bytes, since they need not be UTF-8.
	Flags      [][]byte        `json:"flags,omitempty"`
	Policies   []deploy.Policy `json:"policies,omitempty"`
	Identities [][]byte        `json:"identities,omitempty"`
}

// Answer is what a host sends back.
type Answer struct {
	Report      *judged.Report   `json:"report,omitempty"`
	Install     *install.Outcome `json:"install,omitempty"`
	Error       string           `json:"error,omitempty"`
	Diagnostics []diag.Flat      `json:"diagnostics,omitempty"`
	Interrupted bool             `json:"interrupted,omitempty"`
	Log         string           `json:"log,omitempty"`
}

// Fail takes any error of the task. stopped says that the host was told to stop.
func (h *Answer) Fail(err error, stopped bool) {
	if faults, rejected := errors.AsType[diag.List](err); rejected {
		h.Error, h.Diagnostics = strings.TrimSuffix(faults.Render(style.Style{}), "\n"), faults.Flat()
	} else if errors.Is(err, program.ErrInterrupted) || err != nil && stopped {
		h.Error, h.Interrupted = "interrupted", true
	} else if err != nil {
		h.Error = err.Error()
	}
}

// ShortenSources names files as within the program, whose folder differs between hosts.
func (h *Answer) ShortenSources(prefix string) {
	if prefix == "/" {
		return
	}
	var shorten func(*diag.Flat)
	shorten = func(d *diag.Flat) {
		d.File = strings.TrimPrefix(d.File, prefix)
		for i := range d.Notes {
			shorten(&d.Notes[i])
		}
	}
	for i := range h.Diagnostics {
		shorten(&h.Diagnostics[i])
		h.Error = strings.ReplaceAll(h.Error, prefix, "")
	}
	var r report.Report
	if h.Report != nil {
		r = h.Report.Report
	}
	for i := range r.Holds {
		shorten(&r.Holds[i].Flat)
	}
	for _, entry := range r.Resources {
		if entry.Source != nil {
			entry.Source.File = strings.TrimPrefix(entry.Source.File, prefix)
		}
	}
}

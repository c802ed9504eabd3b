package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/godbus/dbus/v5"
)

// unit is what systemd says of a unit at one moment.
type unit struct {
	// id is the unit's own name, which differs from an alias.
	id                               unitName
	loadState, activeState, subState string
	sourcePath                       string
	// job is empty unless one is queued or under way.
	job                    dbus.ObjectPath
	needsReload, canReload bool
	// hasEnded is set if the unit has stopped since systemd loaded it, and wasSkipped if a condition barred its last start.
	hasEnded, wasSkipped bool

	// fileState is as systemctl is-enabled gives it, or empty if there is no file. Only describe sets it.
	fileState string
	// initScript names the SysV script that stands in for a unit file. Only describe sets it.
	initScript string
}

// process is what only a service has.
type process struct {
	// runsOnce is set for a oneshot that does not remain active.
	runsOnce bool
	result   string
	restarts uint32
}

type properties map[string]dbus.Variant

// property gives the zero value for what an older systemd does not have.
func property[T any](all properties, name string) T {
	v, _ := all[name].Value().(T)
	return v
}

// second gives the second member of a property that is a pair.
func second[T any](all properties, name string) (v T) {
	if pair := property[[]any](all, name); len(pair) == 2 {
		v, _ = pair[1].(T)
	}
	return v
}

func (s *systemd) properties(ctx context.Context, name unitName, of string) (all properties, err error) {
	err = s.call(ctx, name.object(), "org.freedesktop.DBus.Properties.GetAll", busName+"."+of).Store(&all)
	return all, err
}

// status reads the state that systemd has in memory.
func (s *systemd) status(ctx context.Context, name unitName) (*unit, error) {
	all, err := s.properties(ctx, name, "Unit")
	if err != nil {
		return nil, err
	}
	u := &unit{
		id:          unitName(property[string](all, "Id")),
		loadState:   property[string](all, "LoadState"),
		activeState: property[string](all, "ActiveState"),
		subState:    property[string](all, "SubState"),
		sourcePath:  property[string](all, "SourcePath"),
		needsReload: property[bool](all, "NeedDaemonReload"),
		canReload:   property[bool](all, "CanReload"),
		hasEnded:    property[uint64](all, "InactiveEnterTimestampMonotonic") != 0,
		wasSkipped:  property[uint64](all, "ConditionTimestampMonotonic") != 0 && !property[bool](all, "ConditionResult"),
	}
	if job := second[dbus.ObjectPath](all, "Job"); job != "/" {
		u.job = job
	}
	if u.id != name {
		s.signals.noteAlias(name, u.id)
	}
	return u, nil
}

// describe is status, with the state of the unit's file as it is on disk now.
func (s *systemd) describe(ctx context.Context, name unitName) (*unit, error) {
	u, err := s.status(ctx, name)
	if err != nil {
		return nil, err
	}
	err = s.manage(ctx, "GetUnitFileState", string(u.id)).Store(&u.fileState)
	if refusal := errorName(err); err != nil && refusal != "org.freedesktop.DBus.Error.FileNotFound" && refusal != busName+".NoSuchUnit" {
		return nil, fmt.Errorf("read the unit file of %s: %w", u.id, err)
	}
	if u.initScript = u.findInitScript(); u.initScript != "" {
		u.fileState = initScriptState(u.initScript)
	}
	return u, nil
}

func (s *systemd) processOf(ctx context.Context, u *unit) (process, error) {
	if !u.id.isService() {
		return process{}, nil
	}
	all, err := s.properties(ctx, u.id, "Service")
	return process{
		runsOnce: property[string](all, "Type") == "oneshot" && !property[bool](all, "RemainAfterExit"),
		result:   property[string](all, "Result"),
		restarts: property[uint32](all, "NRestarts"),
	}, err
}

func (u *unit) isActive() bool {
	return u.activeState == "active" || u.activeState == "reloading" || u.activeState == "refreshing"
}

func (u *unit) hasFailed() bool { return u.activeState == "failed" }

func (u *unit) isDown() bool { return u.activeState == "inactive" || u.hasFailed() }

func (u *unit) isMasked() bool { return strings.HasPrefix(u.fileState, "masked") }

func (u *unit) exists() bool { return u.fileState != "" || u.loadState != "not-found" }

// isStale reports whether what systemd has loaded differs from the unit's files.
func (u *unit) isStale() bool {
	return u.needsReload || u.isMasked() != (u.loadState == "masked") || u.fileState != "" && u.loadState == "not-found"
}

// runState names the unit's state in the words of the state field, where they fit.
func (u *unit) runState() string {
	switch {
	case u.isActive():
		return "running"
	case u.activeState == "inactive":
		return "stopped"
	}
	return u.activeState
}

func errNoUnit(name unitName) error { return fmt.Errorf("unit %s was not found", name) }

// runsTend reports whether this process is part of the unit.
func (s *systemd) runsTend(ctx context.Context, u *unit) bool {
	const caller = uint32(0)
	var own dbus.ObjectPath
	return s.manage(ctx, "GetUnitByPID", caller).Store(&own) == nil && own == u.id.object()
}

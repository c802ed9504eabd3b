package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"tend/integration/internal/rig"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

// ask runs a command with --json. One that prints its document may still exit with 1, as status does.
func ask[Document any](n *node, args ...string) (document Document, err error) {
	output, err := n.try(append(args, "--json")...)
	if output == "" && err != nil {
		return document, err
	}
	return document, json.Unmarshal([]byte(output), &document)
}

// awaitStatus waits until the daemon's status meets a condition, and gives it.
func (n *node) awaitStatus(condition func(report.Report) error) (status report.Report) {
	n.Helper()
	n.await(func() (err error) {
		if !n.isRunning() {
			n.Fatalf("%s is not running", n.name)
		}
		if status, err = ask[report.Report](n, "status"); err == nil {
			err = condition(status)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; its status is %.3000s", n.name, err, fmt.Sprintf("%+v", status))
		}
		return nil
	})
	return status
}

func (n *node) status() report.Report {
	n.Helper()
	return n.awaitStatus(func(report.Report) error { return nil })
}

// awaitLoaded waits until the daemon runs its program, which need not converge.
func (n *node) awaitLoaded() {
	n.Helper()
	if n.followsDeploys() {
		n.awaitGeneration(0)
	} else {
		n.awaitGeneration(1)
	}
}

func (n *node) awaitGeneration(generation int) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		if status.Daemon == nil || status.Daemon.Generation < generation {
			return errors.New("the program is not loaded")
		}
		return nil
	})
}

func (n *node) converged() report.Report {
	n.Helper()
	return n.awaitStatus(func(status report.Report) error {
		if !status.Converged {
			return errors.New("not converged")
		}
		return nil
	})
}

// load replaces the node's program, and waits until a running daemon has accepted it.
func (n *node) load(program string) {
	n.Helper()
	if !n.isRunning() || rig.HasContent(n.path(programFile), program) == nil {
		n.write(programFile, program)
		return
	}
	n.awaitLoaded()
	before := n.status().Daemon.Generation
	n.write(programFile, program)
	n.awaitGeneration(before + 1)
}

func (n *node) members() ([]fleet.Member, error) {
	list, err := ask[struct{ Members []fleet.Member }](n, "cluster", "members")
	return list.Members, err
}

// awaitMembers waits until the members, as this node lists them, meet a condition.
func (n *node) awaitMembers(condition func([]fleet.Member) error) {
	n.Helper()
	n.await(func() error {
		members, err := n.members()
		if err == nil {
			err = condition(members)
		}
		if err != nil {
			return fmt.Errorf("%s: %w; its members are %+v", n.name, err, members)
		}
		return nil
	})
}

// liveNames gives, in order, the live members that have a role, or all for the empty one.
func liveNames(members []fleet.Member, role fleet.Role) (names []string) {
	for _, member := range members {
		if member.Alive && (role == "" || member.Role == role) {
			names = append(names, member.Name)
		}
	}
	slices.Sort(names)
	return names
}

// awaitAlive waits until just these members are alive.
func (n *node) awaitAlive(names ...string) {
	n.Helper()
	n.awaitRole("", names...)
}

// awaitRole waits until just these live members have a role.
func (n *node) awaitRole(role fleet.Role, names ...string) {
	n.Helper()
	want := slices.Sorted(slices.Values(names))
	n.awaitMembers(func(members []fleet.Member) error {
		if got := liveNames(members, role); !slices.Equal(got, want) {
			return fmt.Errorf("alive with role %q are %q, want %q", role, got, want)
		}
		return nil
	})
}

// awaitVoters waits until there are this many voters, all alive, and no learner.
func (n *node) awaitVoters(count int) {
	n.Helper()
	n.awaitMembers(func(members []fleet.Member) error {
		unsettled := slices.ContainsFunc(members, func(m fleet.Member) bool {
			return m.Role == fleet.Learner || m.Role == fleet.Voter && !m.Alive
		})
		if unsettled || len(liveNames(members, fleet.Voter)) != count {
			return fmt.Errorf("want %d voters, all alive, and no learner", count)
		}
		return nil
	})
}

// awaitContent waits until a file of the node's folder holds just this text.
func (n *node) awaitContent(name, want string) {
	n.Helper()
	n.await(func() error { return rig.HasContent(n.path(name), want) })
}

// awaitGone waits until the node's folder has no such file.
func (n *node) awaitGone(name string) {
	n.Helper()
	n.await(func() error {
		if _, err := os.Lstat(n.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(fmt.Errorf("%s still has %s", n.name, name), err)
		}
		return nil
	})
}

func (n *node) awaitLog(text string) {
	n.Helper()
	n.await(func() error {
		if !strings.Contains(n.log(), text) {
			return fmt.Errorf("%s has not logged %q", n.name, text)
		}
		return nil
	})
}

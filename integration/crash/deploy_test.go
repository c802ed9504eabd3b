package crash

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
)

// voter is a cluster of one, so each kill takes the store, the coordinator and the node at once.
type voter struct {
	*site
	address string
	// latest is the last run that has ended, and trial the one that is to be rolled back.
	latest, trial int
}

func TestKillsDuringADeploy(t *testing.T) {
	campaignFor(t, 26, []string{"deploy", "discard", "rollback"}, func(s *site) {
		v := &voter{site: s, address: s.claimAddress()}
		v.attack("founding", v.launch, v.awaitConverged)
		v.launch()
		v.must(v.awaitConverged(v.Context()))
		v.edit(original)
		ship := []string{"deploy", programFolder, "--yes", "--bake", "0s"}
		_, err := v.ask(v.Context(), "deploys", "set", deploy.DefaultEnvironment, "--bake", "0s")
		v.must(err)
		v.settle(ship)

		first := v.other(original)
		second := v.other(first)
		for _, version := range []int{first, second} {
			v.edit(version)
			v.change("deploy", ship)
		}
		v.discardTrial(v.other(second))
		for _, version := range []int{first, original} {
			v.want = hostAt(version)
			v.change("rollback", []string{"rollback"})
		}
		v.must(v.checkHistory())
	})
}

// discardTrial has the node take a version on trial, and then give it up, as it does when a rollout halts.
func (v *voter) discardTrial(version int) {
	stable := v.want
	v.edit(version)
	_, err := v.ask(v.Context(), "deploy", programFolder, "--yes", "--bake", "1h", "--no-wait")
	v.must(err)
	v.must(v.awaitSettled(v.Context()))
	v.last, v.want, v.trial = v.want, stable, v.latest+1
	v.change("discard", []string{"deploys", "discard", strconv.Itoa(v.trial)})
}

// claimAddress takes a loopback subnet as the cluster's tests do, by listening on its last address.
func (s *site) claimAddress() (address string) {
	s.must(rig.WaitFor(func() error {
		subnet := fmt.Sprintf("127.%d.%d.", 1+rand.N(254), rand.N(256))
		claim, err := net.Listen("tcp", subnet+"254:7400")
		if address = subnet + "1:7400"; err == nil {
			s.Cleanup(func() { claim.Close() })
		}
		return err
	}))
	return address
}

func (v *voter) launch() { v.start("run", "--name", "solo", "--cluster-init", "--listen", v.address) }

// change gives a command, whose run must end as it should however often the node is killed.
func (v *voter) change(phase string, command []string) {
	v.Helper()
	v.attack(phase, func() {}, func(ctx context.Context) error {
		if _, err := v.ask(ctx, command...); err != nil {
			return err
		}
		return v.awaitSettled(ctx)
	})
	for v.oneIn(4) {
		v.attack(recovery, v.launch, func(ctx context.Context) error {
			_, err := v.finish(ctx, command)
			return err
		})
	}
	v.launch()
	v.settle(command)
}

func (v *voter) settle(command []string) {
	v.Helper()
	run, err := v.finish(v.Context(), command)
	v.must(err)
	v.must(v.awaitSettled(v.Context()))
	v.latest, v.last = run, v.want
}

// finish waits until the command's run has ended, and gives its number. It repeats a command that was cut off before it took effect.
func (v *voter) finish(ctx context.Context, command []string) (int, error) {
	if err := v.awaitConverged(ctx); err != nil {
		return 0, err
	}
	// Each look costs a process, so rig.WaitFor's pace would slow what it waits for.
	const pause = 150 * time.Millisecond
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(pause) {
		run, err := v.newestRun(ctx)
		end := deploy.Applied
		if run.ID == v.trial {
			end = deploy.RolledBack
		}
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case time.Now().After(deadline), run.ID > v.latest && !run.EndedAt.IsZero() && run.State != end:
			return 0, fmt.Errorf("run %d is %s: %s (%v)", run.ID, run.State, run.Reason, err) //nolint:errorlint // It may be nil.
		case err != nil:
		case run.ID == v.latest, run.ID == v.trial && run.State == deploy.RollingOut:
			if _, err := v.ask(ctx, command...); err != nil {
				return 0, err
			}
		case run.State == end:
			return run.ID, nil
		}
	}
}

func (v *voter) newestRun(ctx context.Context) (newest deploy.Run, err error) {
	var list struct{ Runs []deploy.Run }
	output, err := v.ask(ctx, "deploys", "list", "--json")
	if err == nil {
		err = json.Unmarshal(output, &list)
	}
	for _, run := range list.Runs {
		if run.ID > newest.ID {
			newest = run
		}
	}
	return newest, err
}

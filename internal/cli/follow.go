package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/api"
	"tend/internal/api/access"
	"tend/internal/base/routine"
	"tend/internal/base/style"
	"tend/internal/cli/login"
	"tend/internal/cli/show"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	// pollLength is short, since a voter that is frozen is noticed only after it.
	pollLength = 10 * time.Second
	// outageLimit is how long a command that follows a run does without any voter.
	outageLimit   = 2 * time.Minute
	retryInterval = 250 * time.Millisecond
	insuranceTTL  = fleet.Duration(12 * time.Hour)
)

type patienceFlag struct {
	Patience fleet.Duration `default:"1h" placeholder:"DURATION" help:"How long to wait in the queue, or for someone else to override or approve, or never. Then it exits with 1, and the run goes on waiting (default: ${default})."`
}

// insure lets the user of a control socket outlive its daemon, with a token for the other voters that is kept in memory only.
func (r *remote) insure(environment string) (release func()) {
	if r.session.Caller.ID != "" || len(r.session.Voters) < 2 {
		return func() {}
	}
	token, err := ask(r, api.CreateToken, api.TokenOrder{Why: api.Why{Reason: "to follow a run if this voter stops"}, Body: api.TokenTerms{
		Name: r.session.Caller.Name, Roles: []access.Role{access.Deployer, access.Approver}, Environments: access.Scope{environment}, TTL: insuranceTTL,
	}})
	if err == nil {
		err = (&login.Login{Token: token.Text, Voters: r.session.Voters, ClusterCA: r.session.CA}).Open(&r.client)
	}
	if err != nil {
		// The daemon itself may well last.
		return func() {}
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 2*time.Second)
		defer cancel()
		// If neither works, it expires.
		why := api.Why{Reason: "no longer following"}
		if _, err := api.RevokeToken.Call(ctx, &r.client, api.TokenRef{Token: token.ID, Why: why}); api.CodeOf(err) == api.Forbidden {
			_, _ = api.EndSession.Call(ctx, &r.client, why)
		}
	}
}

// persist repeats a request while no voter answers.
func persist[T any](r *remote, request func() (T, error)) (T, error) {
	for began, told := time.Now(), false; ; told = true {
		out, err := request()
		if !errors.Is(err, api.ErrUnreachable) || time.Since(began) > outageLimit {
			return out, err
		}
		if !told {
			fmt.Fprintf(r.stderr, "%s %v\nTrying again for %s\n", style.For(r.stderr).Warn("warning:"), err, outageLimit)
		}
		if !routine.Sleep(r.ctx, retryInterval) {
			return out, r.ctx.Err()
		}
	}
}

// follower shows a run until it ends.
type follower struct {
	*remote
	asks     bool
	patience time.Duration

	run deploy.Run
	// plan is nil until the run has been planned, and again if it must be planned anew.
	plan *deploy.FleetPlan
	// since is when the run was first seen in its state.
	since time.Time
}

func (f *follower) follow(run api.Run) (err error) {
	fmt.Fprintln(f.stderr, show.RunHeading(style.For(f.stderr), run.Run))
	for err == nil {
		if err = f.take(run.Run); err != nil || run.State.Ended() {
			break
		}
		wait := pollLength
		if isQueued := run.State == deploy.Queued && run.Reason != ""; (isQueued || api.Undecided(run.State)) && f.patience > 0 {
			if wait = min(wait, f.patience-time.Since(f.since)); wait <= 0 {
				if err = fmt.Errorf("nobody has decided within %s", f.patience); isQueued {
					err = fmt.Errorf("the runs ahead have not ended within %s", f.patience)
				}
				break
			}
		}
		query := api.RunQuery{RunRef: api.RunRef{Run: run.ID}, Wait: deploy.Span(wait), Tag: run.Tag}
		run, err = persist(f.remote, func() (api.Run, error) { return ask(f.remote, api.GetRun, query) })
	}
	if f.JSON {
		f.printed = true
		err = errors.Join(err, printJSON(f.stdout, runDocument{thisVersion(), f.run, f.plan}))
	}
	if f.ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return fmt.Errorf("%w\nRun %d goes on. To follow it: tend deploys show %[2]d --wait; to end it: tend deploys discard %[2]d", err, f.run.ID)
	}
	return f.conclude()
}

// take shows what is new about the run.
func (f *follower) take(run deploy.Run) error {
	before, s := f.run, style.For(f.stderr)
	if f.run = run; run.State != before.State {
		f.since = time.Now()
	}
	if err := f.showPlan(before); err != nil {
		return err
	}
	brief := run.State == deploy.PolicyCheck || run.State == deploy.Queued && run.Reason == ""
	if (run.State != before.State || run.Reason != before.Reason) && !run.State.Ended() && !brief {
		fmt.Fprintln(f.stderr, show.RunState(s, run))
		if run.State == deploy.Queued {
			fmt.Fprintln(f.stderr, "To see whether a run ahead awaits a decision: tend deploys list")
		}
	}
	for i, wave := range run.Waves {
		if wave.State != "waiting" && (i >= len(before.Waves) || wave.State != before.Waves[i].State) {
			fmt.Fprintln(f.stderr, show.Wave(s, run.Waves, i))
		}
	}
	if _, isTerminal := f.terminal(); run.State == deploy.AwaitingApproval && f.asks && isTerminal && f.session.Caller.May(access.Approve) {
		return f.askApproval()
	}
	if api.Undecided(run.State) && run.State != before.State {
		fmt.Fprintln(f.stderr, show.WayOn(run))
	}
	return nil
}

func (f *follower) showPlan(before deploy.Run) error {
	if !isPlanned(f.run) {
		f.plan = nil
		return nil
	}
	samePolicies := slices.EqualFunc(before.Policies, f.run.Policies, func(a, b deploy.PolicyResult) bool { return a.Policy == b.Policy && a.Level == b.Level })
	if f.plan != nil && samePolicies {
		return nil
	}
	plan, err := persist(f.remote, func() (*deploy.FleetPlan, error) { return f.planOf(f.run) })
	if f.plan = plan; plan != nil && !f.JSON {
		s := style.For(f.stdout)
		fmt.Fprint(f.stdout, show.Plan(s, *plan), show.Verdicts(s, f.run.Policies))
	} else if _, isTerminal := f.terminal(); plan != nil && f.asks && isTerminal {
		s := style.For(f.stderr)
		fmt.Fprint(f.stderr, show.Plan(s, *plan), show.Verdicts(s, f.run.Policies))
	}
	return err
}

func (f *follower) askApproval() error {
	fmt.Fprintf(f.stderr, "Roll run %d out to %s? [y/N] ", f.run.ID, style.Printable(f.run.Environment))
	answer := make(chan string, 1)
	go func() {
		// The end of the input is a no.
		line, _ := bufio.NewReader(f.stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	endpoint, reason := api.DiscardRun, "declined at the terminal"
	select {
	case <-f.ctx.Done():
		fmt.Fprintln(f.stderr)
		return f.ctx.Err()
	case text := <-answer:
		if text == "y" || text == "yes" {
			endpoint, reason = api.ApproveRun, "confirmed at the terminal"
		}
	}
	ruling := api.Ruling{RunRef: api.RunRef{Run: f.run.ID}, Body: api.Grounds{Reason: reason}}
	_, err := persist(f.remote, func() (api.Run, error) { return ask(f.remote, endpoint, ruling) })
	if api.CodeOf(err) == api.Conflict || errors.Is(err, api.ErrUncertain) {
		// The next look at the run tells who has decided what.
		fmt.Fprintln(f.stderr, err)
		return nil
	}
	return err
}

func (f *follower) conclude() error {
	run := f.run
	discarded := slices.ContainsFunc(run.Decisions, func(d deploy.Decision) bool { return d.Action == "discard" })
	stopped := slices.ContainsFunc(run.Policies, func(p deploy.PolicyResult) bool { return p.Outcome == "failed" && p.Level != deploy.Advisory })
	if run.State != deploy.Applied && (!run.PlanOnly || run.State != deploy.Discarded || discarded || stopped) {
		return fmt.Errorf("run %d: %s", run.ID, show.RunState(style.For(f.stderr), run))
	}
	if f.JSON {
		return nil
	}
	text := show.RunState(style.For(f.stdout), run)
	if run.PlanOnly {
		text = "planned; nothing was changed"
	}
	_, err := fmt.Fprintf(f.stdout, "run %d: %s\n", run.ID, text)
	return err
}

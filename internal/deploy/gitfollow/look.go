package gitfollow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"tend/internal/base/shortage"
	"tend/internal/base/style"
	"tend/internal/deploy/revision"
	"tend/internal/host/gitrepo"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// errOvertaken ends a look whose view is out of date.
var errOvertaken = errors.New("the settings have changed, or another voter has looked meanwhile")

// look is one pass over the branches.
type look struct {
	Config
	source   source
	progress progress
	// The versions are those of the two records as they were last seen.
	sourceVersion, progressVersion int64
	// troubled is set if something is worth another try.
	troubled bool
}

func (f *Follower) begin(ctx context.Context) (l *look, err error) {
	l = &look{Config: f.config}
	if l.source, l.sourceVersion, err = f.source(ctx); err != nil {
		return nil, err
	}
	if l.progress, l.progressVersion, err = read[progress](ctx, l.Store, progressKey); err != nil {
		return nil, err
	}
	l.progress.Version, l.progress.Tracks = recordVersion, l.progress.tracksOf(l.source.Settings)
	return l, nil
}

// save stores the progress, unless either record has changed.
func (l *look) save(ctx context.Context) error {
	record := write(progressKey, l.progress)
	if _, err := l.Store.Commit(ctx, []fleet.Guard{{Key: sourceKey, Version: l.sourceVersion}, {Key: progressKey, Version: l.progressVersion}}, record); err != nil {
		return err
	}
	// Reading it back also settles a commit whose answer was lost.
	stored, err := l.Store.Get(ctx, progressKey)
	if err != nil {
		return err
	} else if stored.Version == l.progressVersion || string(stored.Value) != string(record.Value) {
		return errOvertaken
	}
	l.progressVersion = stored.Version
	return nil
}

func (l *look) run(ctx context.Context) error {
	m, err := openMirror(l.Dir, l.source.Setup)
	var tips map[string]string
	if err == nil {
		defer m.close()
		tips, err = m.tips(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	before := l.progress.Error
	if l.progress.Error, l.troubled = brief(err), err != nil; err != nil && l.progress.Error != before {
		l.Log.Warn("cannot reach the control repository", "error", l.progress.Error)
	} else if err == nil {
		for _, b := range l.source.Branches {
			if err := l.follow(ctx, m, b, tips[b.Name]); err != nil {
				return err
			}
		}
	}
	l.progress.LookedAt = time.Now().UTC()
	return l.save(ctx)
}

// follow brings one environment's track up to a tip. It fails only if the look cannot go on.
func (l *look) follow(ctx context.Context, m *mirror, b Branch, tip string) error {
	t, known := l.progress.Tracks[b.Environment]
	if !known {
		t = track{Branch: b.Name, Folder: l.source.Folder, Ticket: rand.Text()}
	}
	if tip == t.Tip && t.State == Refused {
		return nil
	}
	before := t.Problem
	var err error
	for t.Tip = tip; t.Tip != "" && t.Tip != t.Commit && err == nil; {
		err = l.submit(ctx, m, b, &t)
	}
	switch {
	case ctx.Err() != nil || errors.Is(err, errOvertaken):
		return errOvertaken
	case tip == "":
		t.State, err = Missing, fmt.Errorf("the repository has no branch %s", b.Name)
	case err == nil:
		t.State = Submitted
	case isFinal(err):
		t.State = Refused
	default:
		t.State, l.troubled = Pending, true
	}
	if t.Problem = brief(err); err != nil && t.Problem != before {
		l.Log.Warn("a branch has no run", "branch", b.Name, "environment", b.Environment, "commit", t.Tip, "error", t.Problem)
	}
	l.progress.Tracks[b.Environment] = t
	return nil
}

func isFinal(err error) bool {
	if shortage.Explains(err.Error()) {
		return false
	}
	return errors.Is(err, deploy.ErrInvalid) || errors.Is(err, revision.ErrInvalid) || errors.Is(err, revision.ErrTooLarge) || errors.Is(err, gitrepo.ErrUnfit)
}

// submit spends the track's ticket on the branch's tip. If another voter has spent it on an earlier commit, it records that.
func (l *look) submit(ctx context.Context, m *mirror, b Branch, t *track) error {
	tip, err := m.fetch(ctx, b.Name)
	if err != nil {
		return err
	} else if t.Tip = tip; tip == t.Commit {
		return nil
	}
	r, err := m.pack(ctx, tip)
	if err != nil {
		return err
	}
	defer r.Close()
	forced, err := m.drops(ctx, tip, t.Commit)
	if err != nil {
		return err
	}
	subject, err := m.subject(ctx, tip)
	if err != nil {
		return err
	}
	s := Submission{
		Environment: b.Environment, Revision: r, Approve: b.AutoApprove && !forced,
		Request: deploy.Request{Message: subject, Commit: tip, Key: t.Ticket},
		Act:     deploy.Act{By: "git", Reason: "a push to " + b.Name},
	}
	if forced {
		s.Act.Reason = fmt.Sprintf("a forced push to %s, which dropped %.12s", b.Name, t.Commit)
	} else if s.Approve {
		s.Act.Reason += ", which " + l.source.By + " set to be approved automatically"
	}
	// This stores a new ticket before it is used, and stops a look whose settings are no longer in force.
	t.State, t.Notes = Pending, briefNotes(r.Notes())
	l.progress.Tracks[b.Environment], l.progress.LookedAt = *t, time.Now().UTC()
	if err := l.save(ctx); err != nil {
		return err
	}
	run, err := l.Submit(ctx, s)
	if err != nil {
		return err
	}
	if run.Commit = cmp.Or(run.Commit, tip); run.Commit != tip {
		if forced, err = m.drops(ctx, run.Commit, t.Commit); err != nil {
			return err
		}
	}
	t.Commit, t.Run, t.Forced, t.Ticket = run.Commit, run.ID, forced, rand.Text()
	l.Log.Info("submitted a commit", "branch", b.Name, "environment", b.Environment, "commit", t.Commit, "run", t.Run, "forced", forced)
	return nil
}

// brief keeps the record of a hundred branches within one key.
func brief(err error) string {
	if err == nil {
		return ""
	}
	return shorten(err.Error(), 1200)
}

func briefNotes(notes []string) (some []string) {
	for _, note := range notes[:min(len(notes), 4)] {
		some = append(some, shorten(note, 250))
	}
	return some
}

// shorten also blanks what could steer a terminal, since a repository and its server choose the text.
func shorten(text string, most int) string {
	return style.Harmless(style.Clip(strings.ToValidUTF8(text, ""), most))
}

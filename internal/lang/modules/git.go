package modules

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"tend/internal/base/lazy"
	"tend/internal/host/gitrepo"
)

// Limits on one module.
const (
	maxFiles     = 100_000
	maxSize      = 256 << 20
	fetchTimeout = 10 * time.Minute
)

// export writes the files of the wanted commit to a new folder, and gives that commit. The repository lasts for one fetch.
func export(ctx context.Context, r gitrepo.Repository, wanted Pin, dir string) (commit string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("git took more than %s", fetchTimeout))
	defer cancel()
	if commit, err = fetchCommit(ctx, r, wanted.URL, cmp.Or(wanted.Commit, wanted.Ref, "HEAD")); err != nil {
		return "", err
	}
	return commit, r.Export(ctx, commit, dir, gitrepo.Limits{Files: maxFiles, Size: maxSize})
}

var commitLike = lazy.Regexp(`^[0-9a-f]{7,64}$`)

func fetchCommit(ctx context.Context, r gitrepo.Repository, url, revision string) (commit string, err error) {
	err = r.Fetch(ctx, "--no-tags", "--depth=1", "--", url, revision)
	// A plain web server cannot cut the history short.
	if err != nil && strings.Contains(err.Error(), "shallow") {
		err = r.Fetch(ctx, "--no-tags", "--", url, revision)
	}
	if err == nil {
		return r.Commit(ctx, "FETCH_HEAD")
	}
	if !commitLike().MatchString(revision) {
		return "", err
	}
	// Not every server gives out a commit by its id, and none by a part of it.
	if err := r.Fetch(ctx, "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return "", err
	}
	if commit, err = r.Commit(ctx, revision); err != nil {
		return "", fmt.Errorf("the repository has no commit %s", revision)
	}
	return commit, nil
}

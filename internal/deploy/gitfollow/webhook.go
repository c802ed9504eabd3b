package gitfollow

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	// MaxPayload is above GitHub's own limit of 25 MB. A payload is hashed as it comes, and never kept or parsed.
	MaxPayload = 25 << 20
	// Senders give up after ten seconds.
	storeTimeout = 4 * time.Second

	signingPrefix = "whsec_"
)

// Receive takes a push event from GitHub, GitLab or Bitbucket, on any voter, and gives the answer. It needs no token.
// A hook only has the repository looked at, so one that is replayed does no harm.
func (f *Follower) Receive(request *http.Request) (code int, text string) {
	const tooLarge, noQuorum = "a payload may have 25 MiB", "the cluster does not answer; the next poll makes up for it"
	header := request.Header
	event := cmp.Or(header.Get("X-GitHub-Event"), header.Get("X-Gitlab-Event"), header.Get("X-Event-Key"))
	switch {
	case request.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, "a webhook is a POST"
	case request.ContentLength > MaxPayload:
		return http.StatusRequestEntityTooLarge, tooLarge
	case event == "diagnostics:ping" && header.Get("X-Hub-Signature") == "":
		// Bitbucket may test a connection with no signature.
		return http.StatusOK, "pong"
	}
	ctx, cancel := context.WithTimeout(request.Context(), storeTimeout)
	defer cancel()
	s, _, err := f.source(ctx)
	if errors.Is(err, errNotFollowing) {
		return http.StatusNotFound, "the cluster follows no repository"
	} else if err != nil {
		return http.StatusServiceUnavailable, noQuorum
	}
	proven, err := verify(s.WebhookSecret, header, http.MaxBytesReader(nil, request.Body, MaxPayload))
	switch _, isLarge := errors.AsType[*http.MaxBytesError](err); {
	case isLarge:
		return http.StatusRequestEntityTooLarge, tooLarge
	case err != nil:
		return http.StatusBadRequest, "the payload is cut short"
	case !proven:
		return http.StatusUnauthorized, "the signature or token is missing, or was not made with the webhook's secret"
	case event == "ping" || event == "diagnostics:ping":
		return http.StatusOK, "pong"
	case !movesBranches(event):
		return http.StatusOK, "this event is ignored"
	}
	// The sender may hang up, now that it has said all.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if _, err := f.config.Store.Commit(ctx, nil, ring()); err != nil {
		return http.StatusServiceUnavailable, noQuorum
	}
	return http.StatusAccepted, "the repository will be looked at"
}

// movesBranches is true too for a sender that names no event, such as a script.
func movesBranches(event string) bool {
	return slices.Contains([]string{"", "push", "Push Hook", "System Hook", "repo:refs_changed", "repo:push", "pr:merged"}, event)
}

// verify reports whether any of the proofs that senders give holds. It compares in constant time.
func verify(secret string, header http.Header, body io.Reader) (proven bool, err error) {
	hub := hmac.New(sha256.New, []byte(secret))
	// GitLab's signing token is a key in base64.
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, signingPrefix))
	if err != nil || len(key) == 0 {
		key = []byte(secret)
	}
	gitlab := hmac.New(sha256.New, key)
	gitlab.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."))
	if _, err := io.Copy(io.MultiWriter(hub, gitlab), body); err != nil {
		return false, err
	}
	hubProof, gitlabProof := "sha256="+hex.EncodeToString(hub.Sum(nil)), "v1,"+base64.StdEncoding.EncodeToString(gitlab.Sum(nil))
	return same(header.Get("X-Hub-Signature-256"), hubProof) || same(header.Get("X-Hub-Signature"), hubProof) || same(header.Get("X-Gitlab-Token"), secret) ||
		slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(given string) bool { return same(given, gitlabProof) }), nil
}

// same compares hashes, so that not even a length shows.
func same(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return hmac.Equal(a[:], b[:])
}

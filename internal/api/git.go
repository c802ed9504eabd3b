package api

import (
	"context"
	"net/http"

	"tend/internal/access"
	"tend/internal/deploy"
	"tend/internal/gitfollow"
)

// mostHookBytes is the limit of the webhook's own handler.
const mostHookBytes = 25 << 20

// GitSetup replaces what is followed.
type GitSetup struct {
	Why
	Body gitfollow.Setup
}

// HookAnswer says what a webhook has led to.
type HookAnswer struct {
	Message string `json:"message"`
}

func (s *Server) gitStatus(ctx context.Context, _ access.Grant, _ None) (gitfollow.Status, error) {
	return s.Git.Status(ctx)
}

func (s *Server) followGit(ctx context.Context, caller access.Grant, in GitSetup) (gitfollow.Receipt, error) {
	receipt, err := s.Git.Configure(ctx, in.Body, caller.Who())
	if err != nil {
		return receipt, err
	}
	return receipt, s.record(ctx, caller, deploy.Decision{Action: "follow git", Subject: receipt.URL, Reason: in.Reason})
}

func (s *Server) forgetGit(ctx context.Context, caller access.Grant, in Why) (None, error) {
	if err := s.Git.Remove(ctx); err != nil {
		return None{}, err
	}
	return None{}, s.record(ctx, caller, deploy.Decision{Action: "forget git", Subject: "the control repository", Reason: in.Reason})
}

func (s *Server) lookAtGit(ctx context.Context, _ access.Grant, _ None) (None, error) {
	return None{}, s.Git.Look(ctx)
}

func (s *Server) webhook() handler {
	h := bindRaw(GitWebhook, nil)
	h.mostBytes, h.alsoAccepted = mostHookBytes, true
	h.serve = func(w http.ResponseWriter, r *http.Request, _ access.Grant) error {
		s.Git.Webhook().ServeHTTP(w, r)
		return nil
	}
	return h
}

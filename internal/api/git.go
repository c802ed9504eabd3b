package api

import (
	"context"
	"net/http"

	"tend/internal/api/access"
	"tend/internal/deploy/gitfollow"
	"tend/internal/model/deploy"
)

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
	var environments []string
	for _, branch := range in.Body.Branches {
		environments = append(environments, branch.Environment)
	}
	if err := s.needEnvironments(ctx, caller, environments...); err != nil {
		return gitfollow.Receipt{}, err
	}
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
	// A sender may add parameters of its own, so the request is not read as others are.
	h.mostBytes, h.alsoAccepted, h.serve = gitfollow.MaxPayload, true, s.takeHook
	return h
}

func (s *Server) takeHook(w http.ResponseWriter, r *http.Request, _ access.Grant) error {
	status, text := s.Git.Receive(r)
	if status < http.StatusBadRequest {
		writeJSON(w, status, HookAnswer{text})
		return nil
	}
	refusal := &Error{Code: Internal, Message: text}
	for code, itsStatus := range statuses() {
		if status == itsStatus {
			refusal.Code = code
		}
	}
	return refusal
}

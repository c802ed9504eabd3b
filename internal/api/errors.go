package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"tend/internal/api/access"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/observe/insight"
)

// Code says what kind of error an answer is.
type Code string

// The codes.
const (
	Invalid         Code = "invalid"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	WrongMethod     Code = "wrong_method"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	// Faulty is for a program or a policy that does not check.
	Faulty Code = "faulty"
	// Busy and NoVoter promise that nothing was done, which Unavailable does not.
	Busy        Code = "busy"
	NoVoter     Code = "no_voter"
	Unavailable Code = "unavailable"
	// Silent is for a node that the voter cannot get an answer from.
	Silent   Code = "silent"
	Full     Code = "full"
	Internal Code = "internal"
)

func statuses() map[Code]int {
	return map[Code]int{
		Invalid: http.StatusBadRequest, Unauthenticated: http.StatusUnauthorized, Forbidden: http.StatusForbidden,
		NotFound: http.StatusNotFound, WrongMethod: http.StatusMethodNotAllowed, Conflict: http.StatusConflict,
		TooLarge: http.StatusRequestEntityTooLarge, Faulty: http.StatusUnprocessableEntity, Busy: http.StatusTooManyRequests,
		NoVoter: http.StatusMisdirectedRequest, Unavailable: http.StatusServiceUnavailable, Full: http.StatusInsufficientStorage,
		Internal: http.StatusInternalServerError, Silent: http.StatusBadGateway,
	}
}

// NoCluster is why a lone node refuses the routes of deploys.
const NoCluster = "this node is in no cluster, and deploys need one; start one with: tend run --cluster-init --listen HOST:PORT"

// Error is the body of every answer that is no success.
type Error struct {
	Code        Code        `json:"code"`
	Message     string      `json:"error"`
	Diagnostics []diag.Flat `json:"diagnostics,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Is lets others treat faults in a program as they do any bad input.
func (e *Error) Is(target error) bool { return e.Code == Faulty && target == deploy.ErrInvalid }

// CodeOf gives the code of a voter's refusal, or "" for any other error.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

func refuse(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func classify(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return unreadable(err)
	}
	code := Internal
	switch {
	case errors.Is(err, access.ErrRefused):
		code = Unauthenticated
	case errors.Is(err, insight.ErrVeiled):
		code = Forbidden
	case errors.Is(err, insight.ErrBusy):
		code = Busy
	case errors.Is(err, insight.ErrSilent):
		code = Silent
	case errors.Is(err, revision.ErrTooLarge):
		code = TooLarge
	case errors.Is(err, revision.ErrFull):
		code = Full
	case errors.Is(err, deploy.ErrInvalid), errors.Is(err, revision.ErrInvalid), errors.Is(err, revision.ErrUnsigned):
		code = Invalid
	case errors.Is(err, deploy.ErrNotFound):
		code = NotFound
	case errors.Is(err, deploy.ErrConflict), errors.Is(err, revision.ErrMissing):
		code = Conflict
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		code = Unavailable
	}
	// The code says as much as the start of these errors does.
	message := err.Error()
	for _, kind := range []error{deploy.ErrInvalid, deploy.ErrNotFound, deploy.ErrConflict} {
		message = strings.TrimPrefix(message, kind.Error()+": ")
	}
	return &Error{Code: code, Message: message}
}

// Refuse answers with an error.
func Refuse(w http.ResponseWriter, refusal *Error) {
	if refusal.Code == Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, statuses()[refusal.Code], refusal)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// Only a client that has gone away can make this fail.
	_ = json.NewEncoder(w).Encode(body)
}

package resource

import (
	"errors"
	"fmt"
)

// FieldError is a fault in a spec. The user sees it at the field's position.
type FieldError struct {
	_ keyed

	// Field is empty for a fault in the resource as a whole.
	Field   string
	Message string
	Hint    string
}

func (e *FieldError) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Invalid makes a FieldError.
func Invalid(field, format string, args ...any) error {
	return &FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

var (
	// ErrMissing matches the errors of Missing.
	ErrMissing = errors.New("a prerequisite is missing")
	// ErrUntouched matches the errors of Untouched.
	ErrUntouched = errors.New("nothing was changed")
)

// Missing marks a check's error as the lack of something, such as a user,
// that an earlier resource may create. Where a plan has left such changes
// unmade, the resource is pending, with the changes returned beside the error.
func Missing(err error) error { return marked{err, ErrMissing} }

// Untouched marks an apply's error as having left the host as it was, so that no refresh is owed.
func Untouched(err error) error { return marked{err, ErrUntouched} }

type marked struct{ cause, mark error }

func (m marked) Error() string   { return m.cause.Error() }
func (m marked) Unwrap() []error { return []error{m.cause, m.mark} }
